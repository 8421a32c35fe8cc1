package runtime_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func TestAPanicRestartsOneWorldFromItsCheckpointAndHandlesStayValid(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		w, neighbour := l.open(rt, "w"), l.open(rt, "neighbour")
		ask[int](l, neighbour, Note{"unsaved"})
		ana := l.join(w, "ana")
		ask[int](l, ana, Take{Items: 3}, runtime.Durable())
		ask[int](l, ana, Take{Items: 4})
		late := l.join(w, "late")

		err := l.crash(w)
		assert.ErrorIs(l, err, runtime.ErrOutcomeUnknown)
		assert.ErrorIs(l, err, runtime.ErrFailed)
		assert.Regexp(l, `game code panicked" world=w tick=0 ticks_undone=0 command=Script panic=boom stack=.*harness_test.go`, l.log.String())

		assert.Equal(l, 3, ask[int](l, ana, Take{}))
		assert.Zero(l, ask[int](l, late, Take{}))
		assert.Equal(l, vaultItems-3, l.view(w).Items)
		assert.Equal(l, 1, l.status(w).Restarts)
		assert.Equal(l, []string{"unsaved"}, l.view(neighbour).Notes)
	})
}

func TestAHalfChangedStateIsNotSavedEvenByAStop(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		require.Error(l, l.crash(l.open(rt, "w")))
		require.NoError(l, rt.Stop(l.ctx))
		assert.Equal(l, vaultItems, l.view(l.open(l.start(), "w")).Items)
	})
}

func TestAWorldThatKeepsFailingBacksOffAndThenStaysFailed(t *testing.T) {
	inLab(t, func(l *lab) {
		var failures []time.Duration
		began := time.Now()
		l.game.onTick = func(*Vault, *world.World) {
			failures = append(failures, time.Since(began))
			panic("always")
		}
		rt := l.start(func(c *runtime.Config) { c.Limits.Restarts = 3 })
		w := l.open(rt, "w")
		sub := l.subscribe(l.join(w, "ana"))
		time.Sleep(time.Hour)
		synctest.Wait() // a sleep alone does not order the reading after the world's writes
		ms := time.Millisecond
		assert.Equal(l, []time.Duration{50 * ms, 150 * ms, 300 * ms, 550 * ms}, failures)
		assert.Equal(l, runtime.Failed, l.status(w).State)

		_, err := runtime.Ask[View](l.ctx, w, Look{})
		assert.ErrorIs(l, err, runtime.ErrFailed)
		assert.ErrorIs(l, err, runtime.ErrNotRun)
		_, err = rt.Open(l.ctx, "w", "")
		assert.ErrorContains(l, err, "always")
		for err = nil; err == nil; {
			_, err = sub.Next(l.ctx)
		}
		assert.ErrorIs(l, err, runtime.ErrFailed)

		began = time.Now()
		l.join(l.open(l.start(), "elsewhere", runtime.Stepped), "ana")
		assert.Zero(l, time.Since(began), "its claims are released")
		require.NoError(l, w.Close(l.ctx))
		l.view(l.open(rt, "w", runtime.Stepped))
	})
}

func TestRareFailuresNeverAddUpToTheLimit(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(func(c *runtime.Config) { c.Limits.Restarts = 1 }), "w", runtime.Stepped)
		for range 5 {
			require.ErrorIs(l, l.crash(w), runtime.ErrOutcomeUnknown)
			time.Sleep(2 * time.Minute)
		}
		assert.Equal(l, runtime.Loaded, l.status(w).State)
	})
}

func TestAPlayerWhoseJoinPanicsIsNotSeatedAgain(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		_, err := w.Join(l.ctx, "jinx")
		assert.ErrorContains(l, err, "jinxed")
		time.Sleep(time.Minute)
		assert.Empty(l, l.view(w).Players)
		assert.Equal(l, 1, l.status(w).Restarts)
	})
}

func TestAWorldThatLostItsClaimStopsAndDoesNotClaimAgain(t *testing.T) {
	notices := map[string]func(*lab, *runtime.World){
		"at a checkpoint": func(l *lab, w *runtime.World) {
			_, err := w.Save(l.ctx)
			assert.ErrorIs(l, err, saveload.ErrFenced)
		},
		"at a restart": func(l *lab, w *runtime.World) { require.Error(l, l.crash(w)) },
	}
	for name, notice := range notices {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab) {
				old := l.open(l.start(), "w")
				ask[int](l, old, Note{"durable"}, runtime.Durable())
				ask[int](l, old, Note{"stale"})
				taken := l.open(l.start(), "w")
				notice(l, old)
				time.Sleep(time.Minute)
				_, err := runtime.Ask[View](l.ctx, old, Look{})
				assert.ErrorIs(l, err, runtime.ErrLost)
				l.save(taken)
				assert.Equal(l, []string{"durable"}, l.view(taken).Notes)
			})
		})
	}
}

func TestAStuckWorldIsReportedAndDoesNotHoldStopPastItsDeadline(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		watcher := rt.Watch()
		stuck, healthy := l.open(rt, "stuck"), l.open(rt, "healthy")
		defer l.stall(stuck)()
		time.Sleep(time.Minute)
		require.Len(l, l.notices(watcher, runtime.NoticeStuck), 1)
		assert.True(l, l.status(stuck).Stuck)
		assert.False(l, l.status(healthy).Stuck)
		ask[int](l, healthy, Note{"saved"})

		began := time.Now()
		deadline, cancel := context.WithTimeout(l.ctx, time.Second)
		defer cancel()
		stopErr, ok := errors.AsType[*runtime.StopError](rt.Stop(deadline))
		require.True(l, ok)
		assert.Equal(l, time.Second, time.Since(began))
		assert.Equal(l, "not durable: world stuck: stopping timed out", stopErr.Error())
		assert.Equal(l, []string{"saved"}, l.view(l.open(l.start(), "healthy")).Notes)
	})
}

func TestASlowWorldThatCatchesUpIsNotStuckUntilOneTickIs(t *testing.T) {
	inLab(t, func(l *lab) {
		var hangs atomic.Bool
		release := make(chan struct{})
		defer close(release)
		l.game.onTick = func(*Vault, *world.World) {
			time.Sleep(200 * time.Millisecond)
			if hangs.Load() {
				<-release
			}
		}
		rt := l.start(func(c *runtime.Config) { c.Timeouts.Stuck = 300 * time.Millisecond })
		watcher := rt.Watch()
		w := l.open(rt, "slow")
		time.Sleep(time.Minute)
		assert.Zero(l, len(l.notices(watcher, runtime.NoticeStuck)))
		hangs.Store(true)
		time.Sleep(time.Second)
		assert.True(l, l.status(w).Stuck)
	})
}

func TestAnIdleWorldSleepsAndItsNextCommandWakesIt(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		w := l.open(rt, "w", runtime.SleepAfter(time.Second))
		ana := l.join(w, "ana")
		for range 10 {
			ask[int](l, ana, Take{Items: 1})
			time.Sleep(900 * time.Millisecond)
			assert.False(l, l.status(w).Asleep)
		}
		sub := l.subscribe(ana)
		time.Sleep(time.Hour)
		status := l.status(w)
		assert.True(l, status.Asleep)
		assert.Equal(l, runtime.Unloaded, status.State)
		assert.Less(l, status.Tick, uint64(220))

		assert.Equal(l, 11, ask[int](l, ana, Take{Items: 1}))
		assert.Equal(l, "Moved", l.next(sub).Name, "nothing was lost, so there is no reset")
		assert.Equal(l, []string{"joined ana"}, l.view(w).Notes)
		assert.Equal(l, status.Tick, l.view(w).Tick)

		time.Sleep(time.Hour)
		assert.Equal(l, 11, ask[int](l, l.join(l.open(rt, "next"), "ana"), Take{}), "a sleeping world lets its players go")
	})
}

func TestAWorldThatCannotSaveStaysAwake(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w", runtime.SleepAfter(time.Second))
		l.store.onCheckpoint("w", func() error { return errDisk })
		ask[int](l, w, Note{"precious"})
		time.Sleep(time.Minute)
		assert.False(l, l.status(w).Asleep)
		l.store.set(nil)
		time.Sleep(time.Minute)
		assert.True(l, l.status(w).Asleep)
		assert.Equal(l, []string{"precious"}, l.view(w).Notes)
	})
}

func TestFailuresWithASleepBetweenThemNeverAddUp(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(func(c *runtime.Config) { c.Limits.Restarts = 1 }), "w", runtime.SleepAfter(time.Second))
		for range 5 {
			require.ErrorIs(l, l.crash(w), runtime.ErrOutcomeUnknown)
			time.Sleep(time.Hour)
		}
	})
}

func TestNewcomersWhoWakeAWorldDrawTheirOwnNumbers(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w", runtime.Stepped, runtime.SleepAfter(time.Second))
		lucks := map[uint64]bool{}
		for _, name := range []string{"a", "b", "c"} {
			time.Sleep(time.Minute)
			bot := l.join(w, name, runtime.AsBot())
			l.in(w, func(_ *Vault, w *world.World) { lucks[world.Get[Body](w.Player(name)).luck] = true })
			require.NoError(l, bot.Leave(l.ctx))
		}
		assert.Len(l, lucks, 3)
	})
}

func TestWakingDoesNotRenewADroppedPlayersGrace(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w", runtime.SleepAfter(10*time.Second))
		require.NoError(l, l.join(w, "ana").Drop(l.ctx))
		for range 4 {
			time.Sleep(time.Minute)
			l.view(w)
		}
		assert.Empty(l, l.view(w).Players)
	})
}
