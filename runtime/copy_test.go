package runtime_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func TestACopyGoesItsOwnWayAndIsNeverStored(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		rt := g.start(tinyPieces)
		w := l.open(rt, "w")
		l.join(w, "ana")
		ask[int](l, w, Stock{To: 1000}, runtime.Durable())
		relabel := func(label string) func(*Depot, *world.World) {
			return func(d *Depot, w *world.World) {
				assert.Equal(l, "w", w.Name())
				for _, table := range tablesOf(d, w) {
					table.Set(2000, Crate{Labels: []string{label}})
				}
				crate := d.Crates.Edit(5)
				crate.Labels = append(crate.Labels[:0], label)
				world.After(w, time.Millisecond, Ring{Number: len(label)})
			}
		}
		g.do(w, relabel("unsaved"))
		original, written := g.survey(w), g.written.Load()

		whatIf, err := w.Copy(l.ctx)
		require.NoError(l, err)
		ana := l.join(whatIf, "ana")
		assert.Equal(l, original, g.survey(whatIf))
		g.do(whatIf, relabel("what if"+"!"))
		ask[int](l, ana, Pay{})
		l.step(whatIf, 1)
		changed := g.survey(whatIf)
		assert.Equal(l, []int{7, 8}, changed.Rung)
		assert.Equal(l, original, g.survey(w))

		second, err := whatIf.Copy(l.ctx)
		require.NoError(l, err)
		require.NoError(l, ana.Leave(l.ctx))
		_, err = whatIf.Save(l.ctx)
		require.ErrorIs(l, err, saveload.ErrInvalid)
		require.NoError(l, whatIf.Close(l.ctx))
		l.join(second, "ana")
		assert.Equal(l, changed, g.survey(second))
		_, err = runtime.Ask[int](l.ctx, second, g.work(func(*Depot, *world.World) error { panic("boom") }))
		require.ErrorIs(l, err, runtime.ErrFailed)
		time.Sleep(time.Minute)
		assert.Equal(l, runtime.Failed, l.status(second).State)
		assert.Equal(l, written, g.written.Load())

		require.NoError(l, rt.Stop(l.ctx))
		w = l.open(g.start(tinyPieces), "w")
		l.join(w, "ana")
		assert.Equal(l, original, g.survey(w), "the copy has not taken the changes that the original had yet to save")
	})
}

func TestACopyCanBeReseeded(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		w := l.open(g.start(), "w")
		draw := func(w *runtime.World, err error) (drawn uint64) {
			require.NoError(l, err)
			g.do(w, func(_ *Depot, w *world.World) { drawn = w.Rand().Uint64() })
			return drawn
		}
		same, other := draw(w.Copy(l.ctx)), draw(w.Copy(l.ctx, runtime.Seed(1)))
		assert.Equal(l, same, draw(w, nil))
		assert.NotEqual(l, same, other)
	})
}
