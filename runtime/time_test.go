package runtime_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

func TestWorldsTickAtTheirOwnRates(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		slow, quick := l.open(rt, "slow"), l.open(rt, "quick", runtime.TickRate(50))
		time.Sleep(10*time.Second + time.Millisecond)
		assert.EqualValues(l, 200, l.view(slow).Tick)
		assert.EqualValues(l, 500, l.view(quick).Tick)
		l.in(quick, func(_ *Vault, w *world.World) {
			assert.Equal(l, 20*time.Millisecond, w.TickLength())
			assert.Equal(l, 10*time.Second, w.Time())
		})

		require.NoError(l, quick.Close(l.ctx))
		closedAt := time.Now()
		time.Sleep(time.Hour)
		status := l.status(l.open(rt, "quick"))
		assert.Equal(l, 50, status.TickRate, "the rate is saved")
		assert.WithinDuration(l, closedAt, status.SavedAt, 0)
	})
}

func TestAPausedWorldServesCommandsAndDoesNotMakeUpForThePause(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		_, err := w.Step(l.ctx, 1)
		require.ErrorIs(l, err, runtime.ErrNotRun)

		require.NoError(l, w.Pause(l.ctx))
		time.Sleep(time.Minute)
		assert.Zero(l, l.view(w).Tick)
		l.step(w, 3000)
		l.step(w, 0)
		require.NoError(l, w.Unpause(l.ctx))
		time.Sleep(time.Second + time.Millisecond)
		assert.EqualValues(l, 3020, l.view(w).Tick)
		assert.Zero(l, l.status(w).SkippedTicks)
	})
}

func TestAFastWorldTicksWithoutTheClockAndStillAnswers(t *testing.T) {
	inLab(t, func(l *lab) {
		reached := make(chan struct{})
		l.game.onTick = func(_ *Vault, w *world.World) {
			if w.Tick() == 5000 {
				close(reached)
			}
		}
		began := time.Now()
		w := l.open(l.start(), "w", runtime.Fast)
		<-reached
		require.NoError(l, w.SetPace(l.ctx, runtime.Stepped))
		stoppedAt := l.view(w).Tick
		assert.Zero(l, time.Since(began))
		time.Sleep(time.Minute)
		assert.Equal(l, stoppedAt, l.view(w).Tick)
	})
}

func TestAStalledWorldSkipsTicksAndItsNeighboursKeepTheirRate(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		stalled, neighbour := l.open(rt, "stalled"), l.open(rt, "neighbour")
		l.in(stalled, func(*Vault, *world.World) { time.Sleep(5*time.Second + time.Millisecond) })
		synctest.Wait()
		status := l.status(stalled)
		assert.EqualValues(l, 5, status.Tick)
		assert.EqualValues(l, 95, status.SkippedTicks)
		assert.EqualValues(l, 5, status.LateTicks)
		assert.EqualValues(l, 100, l.view(neighbour).Tick)

		time.Sleep(time.Second)
		assert.EqualValues(l, 25, l.view(stalled).Tick)
	})
}

func TestTimersFireInWorldTimeInOrder(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w", runtime.Stepped, runtime.TickRate(10))
		var repeating world.Timer
		l.in(w, func(_ *Vault, w *world.World) {
			world.After(w, 250*time.Millisecond, Note{"late"})
			world.After(w, 0, Note{"first"})
			world.After(w, 0, Note{"second"})
			assert.True(l, w.Cancel(world.After(w, 0, Note{"cancelled"})))
			repeating = world.Every(w, 200*time.Millisecond, Note{"again"})
		})
		l.step(w, 4)
		l.in(w, func(_ *Vault, w *world.World) { assert.True(l, w.Cancel(repeating)) })
		l.step(w, 10)
		assert.Equal(l, []string{"first", "second", "again", "late", "again"}, l.view(w).Notes)
	})
}

func TestATimerAndItsComponentWaitOutAnExperienceThatLacksThem(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		w := l.open(rt, "w", runtime.Stepped)
		l.in(w, func(v *Vault, w *world.World) {
			v.Items = 7
			world.After(w, time.Second, Note{"rang"})
		})
		require.NoError(l, w.Switch(l.ctx, "Bare"))
		l.step(w, 100)
		require.NoError(l, w.Close(l.ctx))

		w = l.open(rt, "w", runtime.Stepped)
		_, err := runtime.Ask[View](l.ctx, w, Look{})
		require.ErrorIs(l, err, runtime.ErrUnknownCommand)
		l.step(w, 1)
		require.NoError(l, w.Switch(l.ctx, "Trading"))
		l.step(w, 1)
		assert.Equal(l, []string{"rang"}, l.view(w).Notes)
		assert.Equal(l, 7, l.view(w).Items)
	})
}

func TestARunThatWasStoppedAndResumedEndsLikeOneThatNeverStopped(t *testing.T) {
	run := func(seed uint64, stopAfter func(tick int) bool) (end View) {
		inLab(t, func(l *lab) {
			l.game.onTick = func(v *Vault, w *world.World) {
				switch w.Rand().IntN(12) {
				case 0:
					world.After(w, time.Duration(w.Rand().IntN(900))*time.Millisecond, Note{fmt.Sprint("set at ", w.Tick())})
				case 1:
					_, _ = w.AddBot(fmt.Sprint("bot", w.Rand().IntN(4))) // the comparison shows how it went
				case 2:
					if bot := w.Player(fmt.Sprint("bot", w.Rand().IntN(4))); bot != nil {
						bot.Kick("tired")
					}
				}
				for p := range w.Players() {
					_, _ = world.Do[int](p, Take{Items: w.Rand().IntN(2)}) // the vault may be empty
				}
			}
			var rt *runtime.Runtime
			var w *runtime.World
			for tick := range 120 {
				if rt == nil {
					rt = l.start()
					w = l.open(rt, "w", runtime.Stepped, runtime.Seed(seed))
					l.join(w, "ana")
				}
				l.step(w, 1)
				if end = l.view(w); stopAfter(tick) {
					require.NoError(l, rt.Stop(l.ctx))
					rt = nil
				}
			}
		})
		return end
	}
	var ends []View
	for seed := range uint64(8) {
		stops := rand.New(rand.NewPCG(seed, 0))
		straight := run(seed, func(int) bool { return false })
		assert.Equal(t, straight, run(seed, func(int) bool { return stops.IntN(15) == 0 }), "seed %d", seed)
		assert.NotContains(t, ends, straight, "each seed has its own course")
		ends = append(ends, straight)
	}
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	system := engine.NewSystem()
	run := func(seed uint64) string {
		var trace []byte
		sim := engine.NewSim(system, seed)
		defer sim.Close()
		sim.OnStep = func(step engine.Step) { trace = fmt.Appendln(trace, step) }
		cfg := runtime.Config{Content: tree(testContent), Registry: (&game{}).registry(), Store: memstore.New()}
		require.NoError(t, sim.Run(100_000, func(ctx context.Context, client *engine.Engine) {
			for life := 1; life <= 2; life++ {
				trace = fmt.Appendln(trace, playOneLife(ctx, t, client, cfg, life))
			}
		}))
		return string(trace)
	}
	distinct := map[string]bool{}
	for seed := range uint64(200) {
		trace := run(seed)
		require.Equal(t, trace, run(seed), "seed %d", seed)
		distinct[trace] = true
	}
	assert.Len(t, distinct, 200)
}

func playOneLife(ctx context.Context, t *testing.T, client *engine.Engine, cfg runtime.Config, life int) View {
	rt, err := runtime.Start(ctx, cfg)
	require.NoError(t, err)
	w, err := rt.Open(ctx, "w", "", runtime.Autosave(100*time.Millisecond))
	require.NoError(t, err)
	var joins []*engine.Promise[int]
	for _, user := range []string{"ana", "bo"} {
		joins = append(joins, engine.NewPromise[int](client, user))
		engine.Job(user, joins[len(joins)-1], func() (int, error) {
			p, err := w.Join(ctx, user)
			if err != nil {
				return 0, err
			}
			return runtime.Ask[int](ctx, p, Take{Items: 1})
		})
	}
	for _, join := range joins {
		items, err := join.Wait(ctx)
		require.NoError(t, err)
		assert.Equal(t, life, items)
	}
	require.NoError(t, client.Sleep(ctx, 300*time.Millisecond))
	_, err = w.Save(ctx)
	require.NoError(t, err)
	view, err := runtime.Ask[View](ctx, w, Look{})
	require.NoError(t, err)
	require.NoError(t, rt.Stop(ctx))
	return view
}

func TestASecondIsAsManyTicksAsTheRate(t *testing.T) {
	for _, rate := range []int{7, 30, 60, 144} {
		inLab(t, func(l *lab) {
			w := l.open(l.start(), "w", runtime.Stepped, runtime.TickRate(rate))
			l.step(w, 4)
			l.in(w, func(_ *Vault, w *world.World) { world.After(w, time.Second, Note{"due"}) })
			l.step(w, rate-1)
			assert.Empty(l, l.view(w).Notes, rate)
			l.step(w, 1)
			assert.Len(l, l.view(w).Notes, 1, rate)
		})
	}
}
