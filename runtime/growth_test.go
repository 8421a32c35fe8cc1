package runtime_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

type (
	growHoard  struct{}
	emptyHoard struct{}
)

// hoard is a way to add 2,000 bytes to a depot, and a way to take all of them out again.
type hoard struct{ grow, empty func(*Depot, *world.World) }

var hoardedText = strings.Repeat("h", 2000)

func hoardInField() hoard {
	return hoard{func(d *Depot, _ *world.World) { d.Manual += hoardedText }, func(d *Depot, _ *world.World) { d.Manual = "" }}
}

// hoardInRows edits the first rows of the depot's table in turn.
func hoardInRows(rows uint32) hoard {
	var next uint32
	return hoard{func(d *Depot, _ *world.World) {
		crate := d.Crates.Edit(next % rows)
		crate.Labels = append(crate.Labels, hoardedText)
		next++
	}, func(d *Depot, _ *world.World) {
		for id := range rows {
			d.Crates.Edit(id).Labels = nil
		}
	}}
}

func hoardInTable(name string) hoard {
	return hoard{func(d *Depot, w *world.World) {
		table := tablesOf(d, w)[name]
		table.Set(uint32(table.Len()), Crate{Labels: []string{hoardedText}})
	}, func(d *Depot, w *world.World) { *tablesOf(d, w)[name] = Crates{} }}
}

// open returns a depot with 200 small rows and a player.
func (h hoard) open(l *lab, limit func(*runtime.Config)) *runtime.World {
	w := l.open(newDepot(l).start(limit, func(c *runtime.Config) {
		world.Handle(c.Registry, "Grow", func(d *Depot, w *world.World, _ growHoard) (int, error) { h.grow(d, w); return 0, nil })
		world.Handle(c.Registry, "Empty", func(d *Depot, w *world.World, _ emptyHoard) (int, error) { h.empty(d, w); return 0, nil })
	}), "w")
	_, err := w.Join(l.ctx, "ana")
	require.NoError(l, err)
	ask[int](l, w, Stock{To: 200}, runtime.Durable())
	return w
}

// growUntilRefused tries a checkpoint after each command.
func growUntilRefused(l *lab, w *runtime.World) (accepted int, err error) {
	for ; accepted < 100; accepted++ {
		if _, err = runtime.Ask[int](l.ctx, w, growHoard{}); err != nil {
			break
		}
		_, _ = w.Save(l.ctx)
	}
	return accepted, err
}

func TestEveryKindOfGrowthIsRefusedPastALimitUntilTheWorldHasShrunk(t *testing.T) {
	limits := map[string]func(*runtime.Config){
		"Limits.WorldBytes":     func(c *runtime.Config) { c.Limits.WorldBytes = 40_000 },
		"Saves.MaxPayloadBytes": func(c *runtime.Config) { c.Saves.MaxPayloadBytes = 40_000 },
	}
	for _, test := range []struct {
		name, limit string
		hoard       hoard
	}{
		{"a field", "Limits.WorldBytes", hoardInField()},
		{"many rows", "Limits.WorldBytes", hoardInRows(100)},
		{"one row", "Limits.WorldBytes", hoardInRows(1)},
		{"a pawn", "Limits.WorldBytes", hoardInTable("cart of ana")},
		{"a field", "Saves.MaxPayloadBytes", hoardInField()},
		{"one row", "Saves.MaxPayloadBytes", hoardInRows(1)},
		{"a profile", "Saves.MaxPayloadBytes", hoardInTable("locker of ana")},
	} {
		t.Run(test.name+" past "+test.limit, func(t *testing.T) {
			inLab(t, func(l *lab) {
				w := test.hoard.open(l, limits[test.limit])
				for range 2 {
					accepted, err := growUntilRefused(l, w)
					require.ErrorIs(l, err, runtime.ErrNotRun)
					require.ErrorIs(l, err, saveload.ErrTooLarge)
					assert.ErrorContains(l, err, test.limit)
					assert.InDelta(l, 21, accepted, 3)

					for range 300 {
						ask[string](l, w, Echo{}) // its counter takes more bytes as it goes up
					}
					_, err = runtime.Ask[int](l.ctx, w, growHoard{})
					require.ErrorIs(l, err, runtime.ErrNotRun)

					ask[int](l, w, emptyHoard{})
					_, err = w.Save(l.ctx)
					require.NoError(l, err)
				}
				require.NoError(l, w.Close(l.ctx))
			})
		})
	}
}

func TestAComponentThatNearlyFillsItsRecordMayStillGrow(t *testing.T) {
	inLab(t, func(l *lab) {
		w := hoardInField().open(l, func(c *runtime.Config) { c.Saves.MaxPayloadBytes = 41_000 })
		for range 20 {
			ask[int](l, w, growHoard{}, runtime.Durable())
		}
		for range 400 {
			ask[int](l, w, Ring{}, runtime.Durable())
		}
	})
}

func TestSmallStepsOfGrowthAddUpToARefusal(t *testing.T) {
	inLab(t, func(l *lab) {
		w := hoardInField().open(l, func(c *runtime.Config) { c.Limits.WorldBytes = 40_000 })
		_, err := growUntilRefused(l, w)
		require.Error(l, err)
		for range 300 {
			_, err = runtime.Ask[int](l.ctx, w, Ring{})
		}
		require.ErrorIs(l, err, saveload.ErrTooLarge)
	})
}
