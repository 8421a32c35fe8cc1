package runtime_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func tinyPieces(c *runtime.Config) { c.Saves.MaxPayloadBytes = 8 << 10 }

// Two worlds get the same random inputs. One is never resumed. The other is saved, fails to be saved, crashes and is reopened.
// The depot's main table is also compared with a map.
func TestAWorldOfDeltasResumesAsOneThatNeverStopped(t *testing.T) {
	for seed := range uint64(15) {
		inLab(t, func(l *lab) {
			g, random := newDepot(l), rand.New(rand.NewPCG(seed, 0))
			rt := g.start(tinyPieces, func(c *runtime.Config) { c.Limits.IdempotencyKeys, c.Limits.Restarts = 8, 1000 })
			unbroken, broken := l.open(rt, "unbroken"), l.open(rt, "broken")
			model, twins := map[uint32]Crate{}, []**runtime.World{&unbroken, &broken}
			joinBoth := func() {
				l.join(unbroken, "ana")
				l.join(broken, "bea")
			}
			joinBoth()
			for step := range 150 {
				switch choice, variant := random.IntN(20), random.Uint64(); {
				case choice < 10:
					g.do(unbroken, func(d *Depot, w *world.World) { meddle(d, w, variant, model) })
					g.do(broken, func(d *Depot, w *world.World) { meddle(d, w, variant, map[uint32]Crate{}) })
				case choice < 12:
					key := runtime.IdempotencyKey(fmt.Sprint(variant % 12))
					require.Equal(l, ask[int](l, unbroken, Ring{Number: step}, key), ask[int](l, broken, Ring{Number: step}, key), "seed %d", seed)
				case choice < 14:
					for _, w := range twins {
						l.step(*w, 2)
						if variant%3 == 0 {
							require.NoError(l, (*w).Switch(l.ctx, []string{"Depot", "NoAnnex"}[variant%2]))
						}
					}
				case choice < 17:
					l.save(broken)
				case choice == 17:
					l.store.onCheckpoint("broken", func() error { return saveload.ErrFull })
					_, _ = broken.Save(l.ctx) // it fails unless nothing has changed
					l.store.set(nil)
				case choice == 18:
					l.save(broken)
					_, err := runtime.Ask[int](l.ctx, broken, g.work(func(d *Depot, _ *world.World) error {
						d.Crates.Set(1, Crate{Weight: -1})
						panic("boom")
					}))
					require.ErrorIs(l, err, runtime.ErrFailed)
				default:
					require.NoError(l, broken.Close(l.ctx))
					broken = l.open(rt, "broken")
					joinBoth()
				}
				want, got := g.survey(unbroken), g.survey(broken)
				for _, table := range []string{"locker of ", "cart of "} {
					got.Tables[table+"ana"] = got.Tables[table+"bea"]
					delete(got.Tables, table+"bea")
				}
				require.Equal(l, want, got, "seed %d, step %d", seed, step)
				require.Equal(l, model, got.Tables["depot"], "seed %d, step %d", seed, step)
			}
		})
	}
}

// meddle makes a change that follows from the seed, and does to the model what it does to the depot's main table.
func meddle(d *Depot, w *world.World, seed uint64, model map[uint32]Crate) {
	random, tables := rand.New(rand.NewPCG(seed, 0)), tablesOf(d, w)
	names := append(slices.Sorted(maps.Keys(tables)), "depot", "depot")
	name := names[random.IntN(len(names))]
	table, span := tables[name], uint32(400)
	if name != "depot" {
		model, span = map[uint32]Crate{}, 40
	}
	switch key := random.Uint32N(span); random.IntN(14) {
	case 0, 1, 2:
		for range random.Uint32N(span / 2) {
			key = random.Uint32N(span)
			table.Set(key, Crate{Weight: int(key)})
			model[key] = Crate{Weight: int(key)}
		}
	case 3, 4, 5, 6:
		for id := key; id < key+8; id++ {
			if crate := table.Edit(id); crate != nil && len(crate.Labels) < 3 {
				crate.Labels = append(crate.Labels, fmt.Sprint(seed%100))
				model[id] = Crate{crate.Weight, slices.Clone(crate.Labels)}
			}
		}
	case 7, 8:
		for id := key; id < key+8; id++ {
			table.Delete(id)
			delete(model, id)
		}
	case 9:
		if random.IntN(3) == 0 {
			*table = Crates{}
			clear(model)
		}
	case 10:
		d.Manual = strings.Repeat("m", random.IntN(300))
	case 11:
		world.After(w, time.Duration(random.IntN(500))*time.Millisecond, Ring{Number: int(key)})
		w.Cancel(world.Timer(random.IntN(8)))
	case 12:
		if bot := w.Player("bot"); bot != nil {
			bot.Kick("it is not needed")
		} else if _, err := w.AddBot("bot"); err != nil {
			panic(err)
		}
	default:
		world.Every(w, time.Second, Ring{Number: -1})
	}
}

func TestACheckpointCostsWhatHasChanged(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		rt := g.start()
		w := l.open(rt, "w")
		ask[int](l, w, Stock{To: 50_000})
		for i := range 500 {
			ask[string](l, w, Echo{Bytes: 500}, runtime.IdempotencyKey(fmt.Sprint(i)))
		}
		g.do(w, func(d *Depot, w *world.World) {
			for i := range 500 {
				world.After(w, time.Hour, Ring{Padding: strings.Repeat("t", 500)})
				require.NoError(l, world.Send(w, "nowhere", Ring{Padding: strings.Repeat("l", 500)}))
				_, err := w.AddBot(fmt.Sprint("bot ", i))
				require.NoError(l, err)
			}
			world.Get[Annex](w).Crates.Set(0, Crate{Labels: []string{strings.Repeat("a", 100_000)}})
			d.Manual = strings.Repeat("m", 100_000)
		})
		l.save(w)
		time.Sleep(time.Minute) // the letters find no receiver, and parking them writes them once more
		l.save(w)
		require.Greater(l, l.status(w).StoredBytes, int64(1<<20))

		const small = 6 << 10 // a root, with the small deltas that wait in it
		check := func() {
			assert.Less(l, g.cost(w, func() { ask[int](l, w, Stock{From: 7, To: 8, Weight: 1}) }), int64(small))
			assert.Less(l, g.cost(w, func() { l.step(w, 1) }), int64(small))
			assert.Less(l, g.cost(w, func() { ask[int](l, w, Scrap{From: 9, To: 10}, runtime.IdempotencyKey(time.Now().String())) }), int64(small))
			assert.Less(l, g.cost(w, func() { g.do(w, func(_ *Depot, w *world.World) { w.Cancel(world.After(w, time.Hour, Ring{}) - 1) }) }), int64(small))
			assert.Less(l, g.cost(w, func() { l.join(w, "ana") }), int64(small))
		}
		check()
		before := g.written.Load()
		require.NoError(l, w.Close(l.ctx))
		w = l.open(rt, "w")
		check()
		require.NoError(l, w.Switch(l.ctx, "NoAnnex"))
		l.save(w)
		assert.Less(l, g.written.Load()-before, int64(10*small), "closing, resuming and switching rewrite nothing")
	})
}

func TestAStoredMapLoadsIntoATableAndRowsMigrateWithTheirComponent(t *testing.T) {
	type mapDepot struct{ Crates map[uint32]Crate }
	type tableDepot struct{ Crates Crates }
	type newDepot struct{ Kilos world.Table[uint32, float64] }
	toKilos := saveload.Migrate(1, func(old tableDepot) (next newDepot, err error) {
		for id, crate := range old.Crates.All() {
			next.Kilos.Set(id, float64(crate.Weight)/2)
		}
		return next, nil
	})
	inLab(t, func(l *lab) {
		run := func(register func(*world.Registry)) int {
			rt := l.start(tinyPieces, func(c *runtime.Config) {
				c.Registry = world.NewRegistry()
				c.Content = tree(`{kind: Experience, name: E, default: true, actions: [{type: AddComponents, world: [Depot]}]}`)
				register(c.Registry)
			})
			w := l.open(rt, "w", runtime.Stepped)
			sum := ask[int](l, w, Work{}, runtime.Durable())
			require.NoError(l, rt.Stop(l.ctx))
			return sum
		}
		run(func(r *world.Registry) {
			world.Component[mapDepot](r, "Depot")
			world.Handle(r, "Work", func(d *mapDepot, _ *world.World, _ Work) (int, error) {
				d.Crates = map[uint32]Crate{}
				for id := range uint32(200) {
					d.Crates[id] = Crate{Weight: 2}
				}
				return 0, nil
			})
		})
		for rows := 201; rows < 204; rows++ {
			assert.Equal(l, rows, run(func(r *world.Registry) {
				world.Component[tableDepot](r, "Depot")
				world.Handle(r, "Work", func(d *tableDepot, _ *world.World, _ Work) (int, error) {
					d.Crates.Set(uint32(d.Crates.Len()), Crate{Weight: 2})
					return d.Crates.Len(), nil
				})
			}))
		}
		for sum := 204; sum < 207; sum++ {
			assert.Equal(l, sum, run(func(r *world.Registry) {
				world.Component[newDepot](r, "Depot", world.Version(2, toKilos))
				world.Handle(r, "Work", func(d *newDepot, _ *world.World, _ Work) (sum int, _ error) {
					*d.Kilos.Edit(0)++
					for _, kilos := range d.Kilos.All() {
						sum += int(kilos)
					}
					return sum, nil
				})
			}))
		}
	})
}
