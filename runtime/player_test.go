package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

func TestHooksSeeEachJoinAndLeaveAndMayRefuse(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		w := l.open(rt, "w")
		require.NoError(l, l.join(w, "ana").Leave(l.ctx))
		_, err := w.Join(l.ctx, "mallory")
		assert.ErrorIs(l, err, runtime.ErrRefused)
		assert.ErrorIs(l, err, errBanned)
		assert.Equal(l, []string{"joined ana", "leaving ana", "left ana"}, l.view(w).Notes)

		synctest.Wait()
		heads, err := l.store.Heads(l.ctx, []saveload.Key{{Space: saveload.SpaceProfiles, Slot: saveload.Slot{User: "mallory"}}})
		require.NoError(l, err)
		assert.Empty(l, heads[0].Holder)
		assert.Empty(l, heads[0].Kept)
	})
}

func TestAThousandCallersOpenOneWorldAndFiftyOfAHundredGetSeats(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		watcher := rt.Watch()
		var callers sync.WaitGroup
		var seated, turnedAway atomic.Int64
		for i := range 1000 {
			callers.Go(func() {
				w := l.open(rt, "w", runtime.MaxPlayers(50))
				if i >= 100 {
					return
				}
				if _, err := w.Join(l.ctx, fmt.Sprint("user", i)); err == nil {
					seated.Add(1)
				} else if errors.Is(err, runtime.ErrWorldFull) {
					turnedAway.Add(1)
				}
			})
		}
		callers.Wait()
		assert.Len(l, l.notices(watcher, runtime.NoticeLoaded), 1)
		assert.EqualValues(l, 50, seated.Load())
		assert.EqualValues(l, 50, turnedAway.Load())
	})
}

func TestAFullWorldDoesNotPullAPlayerOutOfAnother(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		full, home := l.open(rt, "full", runtime.MaxPlayers(1)), l.open(rt, "home")
		l.join(full, "bo")
		ana := l.join(home, "ana")
		_, err := full.Join(l.ctx, "ana")
		assert.ErrorIs(l, err, runtime.ErrWorldFull)
		assert.Equal(l, 1, ask[int](l, ana, Take{Items: 1}))
	})
}

func TestJoiningAgainKeepsThePawnAndMakesTheOldHandleStale(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w", runtime.Stepped)
		old := l.join(w, "ana")
		l.step(w, 7)
		fresh := l.join(w, "ana")

		_, err := runtime.Ask[int](l.ctx, old, Take{Items: 1})
		assert.ErrorIs(l, err, runtime.ErrStale)
		require.NoError(l, old.Leave(l.ctx))
		require.NoError(l, old.Drop(l.ctx))
		assert.Equal(l, 1, ask[int](l, fresh, Take{Items: 1}))
		assert.Equal(l, 7, l.view(w).Ages["ana"])
		assert.Equal(l, []string{"joined ana"}, l.view(w).Notes)
	})
}

func TestADroppedPlayersSeatIsHeldForTheGracePeriod(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Timeouts.Grace = time.Second })
		w := l.open(rt, "w", runtime.Stepped, runtime.MaxPlayers(1))
		require.NoError(l, l.join(w, "ana").Drop(l.ctx))
		l.step(w, 19)
		_, err := w.Join(l.ctx, "bo")
		assert.ErrorIs(l, err, runtime.ErrWorldFull)
		l.in(w, func(_ *Vault, w *world.World) { assert.False(l, w.Player("ana").Connected()) })

		ana := l.join(w, "ana")
		l.step(w, 100)
		assert.Equal(l, 119, l.view(w).Ages["ana"])
		ask[int](l, ana, Take{Items: 4})
		require.NoError(l, ana.Drop(l.ctx))
		l.step(w, 20)
		assert.Equal(l, []string{"joined ana", "leaving ana", "left ana"}, l.view(w).Notes)
		assert.Equal(l, 4, ask[int](l, l.join(l.open(rt, "next"), "ana"), Take{}))
	})
}

func TestAResumedWorldHoldsSeatsAndThenSaysWhoLeft(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Timeouts.Grace = time.Second })
		w := l.open(rt, "w", runtime.Stepped)
		l.join(w, "ana")
		l.join(w, "bo")
		ask[int](l, l.join(w, "robot", runtime.AsBot()), Take{Items: 3})
		l.step(w, 5)
		require.NoError(l, w.Close(l.ctx))

		w = l.open(rt, "w", runtime.Stepped)
		assert.Equal(l, []string{"robot"}, l.view(w).Players)
		l.join(w, "ana")
		assert.Equal(l, 3, ask[int](l, l.join(w, "robot", runtime.AsBot()), Take{}))
		_, err := w.Join(l.ctx, "robot")
		assert.ErrorIs(l, err, runtime.ErrRefused)
		l.step(w, 20)
		view := l.view(w)
		assert.Equal(l, map[string]int{"ana": 25, "robot": 25}, view.Ages)
		assert.Equal(l, []string{"joined ana", "joined bo", "joined robot", "left bo"}, view.Notes)
		assert.Zero(l, ask[int](l, l.join(l.open(rt, "other"), "robot"), Take{}), "a bot has no real profile")
	})
}

func TestAKickedPlayerIsToldWhyAndKeepsTheProfile(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		ana := l.join(w, "ana")
		ask[int](l, ana, Take{Items: 2})
		sub := l.subscribe(ana)
		l.in(w, func(_ *Vault, w *world.World) {
			w.Player("ana").Kick("too loud")
			world.Get[Bag](w.Player("ana")).Items++
		})
		_, err := sub.Next(l.ctx)
		assert.ErrorContains(l, err, "too loud")
		assert.Equal(l, 3, ask[int](l, l.join(w, "ana"), Take{}))
	})
}

func TestAJoinWhoseCallerHasGoneDoesNotHoldASeatForEver(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		l.store.set(func(saveload.Txn) error { return taking(time.Second)() })
		impatient, cancel := context.WithTimeout(l.ctx, time.Millisecond)
		defer cancel()
		_, err := w.Join(impatient, "ana")
		require.ErrorIs(l, err, context.DeadlineExceeded)
		time.Sleep(time.Minute)
		assert.Equal(l, []string{"joined ana", "leaving ana", "left ana"}, l.view(w).Notes)
	})
}

func TestAPlayerWhoMovesOnDuringASaveHasTheNewestProfileInOneWorld(t *testing.T) {
	for _, leaves := range []bool{true, false} {
		inLab(t, func(l *lab) {
			rt := l.start()
			last, next := l.open(rt, "last"), l.open(rt, "next")
			ana := l.join(last, "ana")
			ask[int](l, ana, Take{Items: 6})
			l.store.onCheckpoint("last", taking(2*time.Second))
			if leaves {
				go func() { assert.NoError(l, ana.Leave(l.ctx)) }()
				synctest.Wait()
			}
			assert.Equal(l, 6, ask[int](l, l.join(next, "ana"), Take{}))
			assert.Empty(l, l.view(last).Players)
			assert.Equal(l, vaultItems-6, l.view(last).Items)
			assert.Zero(l, l.status(last).Restarts)
		})
	}
}

func TestTakingAGiversProfileBeforeTheCheckpointLeavesOneItem(t *testing.T) {
	inLab(t, func(l *lab) {
		here := l.open(l.start(), "here")
		ana, bo := l.join(here, "ana"), l.join(here, "bo")
		ask[int](l, ana, Take{Items: 1}, runtime.Durable())
		ask[int](l, ana, Give{To: "bo", Items: 1})

		began := time.Now()
		elsewhere := l.open(l.start(), "elsewhere")
		assert.Equal(l, 1, ask[int](l, l.join(elsewhere, "ana"), Take{}))
		assert.Equal(l, 5*time.Second, time.Since(began), "the holder had its time")

		_, err := here.Save(l.ctx)
		assert.ErrorIs(l, err, saveload.ErrFenced)
		assert.Zero(l, ask[int](l, bo, Take{}), "the gift was dropped with the unsaved state")
		assert.Equal(l, []string{"bo"}, l.view(here).Players)
		_, err = runtime.Ask[int](l.ctx, ana, Take{})
		assert.ErrorIs(l, err, runtime.ErrStale)
		l.save(here)
	})
}

func TestItemsAreConservedWhereverTheProcessDiesOrAPlayerDrops(t *testing.T) {
	system := engine.NewSystem()
	died := 0
	for seed := range uint64(400) {
		sim := engine.NewSim(system, seed)
		cfg := runtime.Config{Content: tree(testContent), Registry: (&game{}).registry(), Store: memstore.New()}
		require.NoError(t, sim.Run(1_000_000, func(ctx context.Context, client *engine.Engine) {
			var doomed *engine.Engine
			rt, err := runtime.Start(engine.WithFactory(ctx, func(log *slog.Logger) *engine.Engine {
				doomed = sim.NewEngine(log)
				return doomed
			}), cfg)
			require.NoError(t, err)
			death, steps := engine.NewPromise[int](client, "the moment of death"), uint64(0)
			death.Then(func(int, error) { sim.Crash(doomed) })
			sim.OnStep = func(engine.Step) {
				if steps++; steps > seed/2 {
					death.Resolve(0, nil)
				}
			}
			if trade(ctx, rt) != nil {
				died++
			}
			sim.Crash(doomed)
			assert.Equal(t, 2*vaultItems, countItems(ctx, t, cfg), "seed %d", seed)
		}))
		sim.Close()
	}
	assert.Greater(t, died, 50, "many runs die in the middle")
	assert.Less(t, died, 400, "and some see the end")
}

func trade(ctx context.Context, rt *runtime.Runtime) (err error) {
	do := func(step func() error) {
		if err == nil {
			err = step()
		}
	}
	var a, b *runtime.World
	var ana, bo *runtime.Player
	do(func() (err error) { a, err = rt.Open(ctx, "a", ""); return err })
	do(func() (err error) { b, err = rt.Open(ctx, "b", ""); return err })
	do(func() (err error) { ana, err = a.Join(ctx, "ana"); return err })
	do(func() (err error) { bo, err = a.Join(ctx, "bo"); return err })
	do(func() (err error) { _, err = runtime.Ask[int](ctx, ana, Take{Items: 9}, runtime.Durable()); return err })
	do(func() (err error) { _, err = runtime.Ask[int](ctx, ana, Give{To: "bo", Items: 4}); return err })
	do(func() error { return bo.Drop(ctx) })
	do(func() (err error) { bo, err = b.Join(ctx, "bo"); return err })
	do(func() (err error) { _, err = runtime.Ask[int](ctx, bo, Take{Items: 2}); return err })
	do(func() error { return bo.Leave(ctx) })
	return err
}

func countItems(ctx context.Context, t *testing.T, cfg runtime.Config) (total int) {
	rt, err := runtime.Start(ctx, cfg)
	require.NoError(t, err)
	for name, user := range world.Sorted(map[string]string{"a": "ana", "b": "bo"}) {
		w, err := rt.Open(ctx, name, "")
		require.NoError(t, err)
		_, err = w.Join(ctx, user)
		require.NoError(t, err)
		view, err := runtime.Ask[View](ctx, w, Look{})
		require.NoError(t, err)
		total += view.Items + view.Bags[user]
	}
	require.NoError(t, rt.Stop(ctx))
	return total
}

func TestErasingAUserMakesOpenWorldsForget(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		past, now := l.open(rt, "past"), l.open(rt, "now")
		l.join(past, "ana")
		ask[int](l, l.join(now, "ana"), Take{Items: 5}, runtime.IdempotencyKey("k"))
		bo := l.join(now, "bo")
		ask[int](l, bo, Take{Items: 1})

		require.NoError(l, saveload.Erase(l.ctx, rt.Saves(), "ana"))
		l.save(now)
		assert.Empty(l, l.view(past).Notes)
		assert.Equal(l, []string{"joined bo"}, l.view(now).Notes)
		assert.Equal(l, 1, ask[int](l, bo, Take{}))
		assert.Equal(l, 2, ask[int](l, l.join(now, "ana"), Take{Items: 2}, runtime.IdempotencyKey("k")), "neither profile nor key is left")
	})
}

func TestErasingNobodyLeavesTheHostsKeysAlone(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		w := l.open(rt, "w")
		ask[int](l, w, Note{"once"}, runtime.IdempotencyKey("k"))
		assert.ErrorIs(l, saveload.Erase(l.ctx, rt.Saves(), ""), saveload.ErrInvalid)
		assert.ErrorIs(l, w.Forget(l.ctx, ""), saveload.ErrInvalid)
		ask[int](l, w, Note{"twice"}, runtime.IdempotencyKey("k"))
		assert.Equal(l, []string{"once"}, l.view(w).Notes)
	})
}

func TestWorkThatOutlastsAnErasureDoesNotBringTheNameBack(t *testing.T) {
	type Redeem struct{}
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) {
			world.Handle(c.Registry, "Redeem", func(v *Vault, p *world.Player, _ Redeem) (int, error) {
				return slowly(p.World(), v)
			}, world.AlwaysGranted())
		})
		w := l.open(rt, "w", runtime.Stepped)
		redeemed := runtime.AskAsync[int](l.join(w, "anastasia"), Redeem{}, runtime.IdempotencyKey("k"))
		require.NoError(l, saveload.Erase(l.ctx, rt.Saves(), "anastasia"))
		_, err := redeemed.Wait(l.ctx)
		require.NoError(l, err)
		stored, err := l.store.Load(l.ctx, driver.WorldKey("w"), l.save(w))
		require.NoError(l, err)
		_, _, checkpoint, err := record.Open(driver.WorldKey("w"), stored.Data, 1<<20)
		require.NoError(l, err)
		assert.NotContains(l, string(checkpoint), "anastasia")
	})
}

func TestAWorldThatWasTakenOverLeavesItsSuccessorsPlayersAlone(t *testing.T) {
	inLab(t, func(l *lab) {
		stale := l.open(l.start(), "w", runtime.Stepped)
		l.save(stale)
		live := l.open(l.start(), "w", runtime.Stepped)
		ask[int](l, l.join(live, "ana"), Take{Items: 5})
		_, err := stale.Join(l.ctx, "ana")
		assert.ErrorIs(l, err, runtime.ErrLost)
		_, err = runtime.Ask[View](l.ctx, stale, Look{})
		assert.ErrorIs(l, err, runtime.ErrLost, "it has found out, and ends")
		l.save(live)
		assert.Equal(l, 5, l.view(live).Bags["ana"])
	})
}
