package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/internal/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type actorFunc func(c *engine.Context, message any)

func (f actorFunc) Receive(c *engine.Context, message any) { f(c, message) }

type request struct{ *engine.Promise[int] }

func (r request) Refuse(err error) { r.Fail(err) }

func newRequest(e *engine.Engine) request { return request{engine.NewPromise[int](e, "an answer")} }

// inBothForms runs a test on the real engine and on the simulated one, and checks that it leaves nothing behind.
func inBothForms(t *testing.T, test func(ctx context.Context, t *testing.T, e *engine.Engine)) {
	t.Helper()
	settle := func(ctx context.Context, t *testing.T, e *engine.Engine) {
		test(ctx, t, e)
		require.NoError(t, e.Sleep(ctx, time.Second))
		assert.Zero(t, e.Census())
	}
	t.Run("real", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			e := engine.New(slog.New(slog.DiscardHandler))
			defer e.Close()
			settle(t.Context(), t, e)
		})
	})
	t.Run("simulated", func(t *testing.T) {
		system := engine.NewSystem()
		for seed := range uint64(20) {
			sim := engine.NewSim(system, seed)
			assert.NoError(t, sim.Run(100_000, func(ctx context.Context, e *engine.Engine) { settle(ctx, t, e) }))
			sim.Close()
		}
	})
}

func TestStoppingAnActorRefusesWhatIsQueuedAndWhatComesLater(t *testing.T) {
	inBothForms(t, func(ctx context.Context, t *testing.T, e *engine.Engine) {
		queued := newRequest(e)
		ref, ended := e.Spawn("a", actorFunc(func(c *engine.Context, message any) {
			if message == (engine.Started{}) {
				c.Self().Tell(queued)
				c.After(time.Hour, "a timer that must not outlive its actor")
				c.Self().Stop()
			}
		}))
		_, err := ended.Wait(ctx)
		require.NoError(t, err)
		late := newRequest(e)
		ref.Tell(late)
		for _, r := range []request{queued, late} {
			_, err = r.Wait(ctx)
			assert.ErrorIs(t, err, engine.ErrStopped)
		}
	})
}

func TestAPanicStopsAnActorOnceAndTellsItsCallerAndItsParent(t *testing.T) {
	inBothForms(t, func(ctx context.Context, t *testing.T, e *engine.Engine) {
		fatal, starts := newRequest(e), 0
		child := actorFunc(func(_ *engine.Context, message any) {
			if message == (engine.Started{}) {
				starts++
				return
			}
			panic("in a request, and again while stopping")
		})
		var cause error
		_, ended := e.Spawn("parent", actorFunc(func(c *engine.Context, message any) {
			switch m := message.(type) {
			case engine.Started:
				c.Spawn("child", child).Tell(fatal)
			case engine.Terminated:
				cause = m.Cause
				c.Self().Stop()
			}
		}))
		_, err := fatal.Wait(ctx)
		assert.ErrorIs(t, err, engine.ErrOutcomeUnknown)
		_, err = ended.Wait(ctx)
		require.NoError(t, err)
		assert.ErrorContains(t, cause, "in a request")
		assert.Equal(t, 1, starts)
	})
}

func TestAParentEndsOnlyAfterChildrenThatPanicWhileItStops(t *testing.T) {
	inBothForms(t, func(ctx context.Context, t *testing.T, e *engine.Engine) {
		_, ended := e.Spawn("parent", actorFunc(func(c *engine.Context, message any) {
			if message == (engine.Started{}) {
				for range 50 {
					c.Spawn("child", actorFunc(func(*engine.Context, any) { panic("always") }))
				}
				c.Self().Stop()
			}
		}))
		_, err := ended.Wait(ctx)
		require.NoError(t, err)
		assert.Zero(t, e.Census().Actors)
	})
}

func TestTimersFireInOrderAndNotAfterAStopOrAReset(t *testing.T) {
	inBothForms(t, func(ctx context.Context, t *testing.T, e *engine.Engine) {
		var fired []string
		var stopped, moved *engine.Timer
		began := e.Now()
		_, ended := e.Spawn("a", actorFunc(func(c *engine.Context, message any) {
			if message == (engine.Started{}) {
				c.After(3*time.Second, "last")
				c.After(time.Second, "first")
				stopped, moved = c.After(time.Second, "stopped"), c.After(time.Second, "moved")
			}
			name, rang := message.(string)
			if rang {
				fired = append(fired, name+" "+c.Now().Sub(began).String())
			}
			switch name {
			case "first": // the other two are due too, and may be in the mailbox already
				stopped.Stop()
				moved.Reset(time.Second)
			case "last":
				c.Self().Stop()
			}
		}))
		_, err := ended.Wait(ctx)
		require.NoError(t, err)
		assert.Equal(t, []string{"first 1s", "moved 2s", "last 3s"}, fired)
	})
}

func TestAPromiseWakesEveryWaiterWithItsFirstAnswer(t *testing.T) {
	inBothForms(t, func(ctx context.Context, t *testing.T, e *engine.Engine) {
		permits := engine.NewPermits(1)
		p := engine.Permitted[int](e, "a number", permits)
		assert.Nil(t, engine.Permitted[int](e, "another", permits))
		var waiters []*engine.Promise[int]
		for range 3 {
			waiters = append(waiters, engine.NewPromise[int](e, "a waiter"), engine.NewPromise[int](e, "a callback"))
			engine.Job("waiter", waiters[len(waiters)-2], func() (int, error) { return p.Wait(ctx) })
			p.Then(waiters[len(waiters)-1].Resolve)
		}
		impatient, cancel := e.WithTimeout(ctx, time.Minute)
		defer cancel()
		_, err := p.Wait(impatient)
		assert.ErrorIs(t, err, context.DeadlineExceeded)

		assert.True(t, p.TryResolve(7, nil))
		assert.False(t, p.TryResolve(8, errors.New("too late")))
		assert.Zero(t, permits.Used())
		for _, waiter := range waiters {
			value, err := waiter.Wait(ctx)
			require.NoError(t, err)
			assert.Equal(t, 7, value)
		}
	})
}

func TestAJobsPanicIsItsAnswer(t *testing.T) {
	inBothForms(t, func(ctx context.Context, t *testing.T, e *engine.Engine) {
		answer := engine.NewPromise[int](e, "a job")
		engine.Job("job", answer, func() (int, error) { panic("boom") })
		e.Go("callback", func() { panic("must not end the process") })
		_, err := answer.Wait(ctx)
		panicked, ok := errors.AsType[*engine.PanicError](err)
		require.True(t, ok)
		assert.Contains(t, panicked.Stack, "engine_test.go")
	})
}

func TestAStreamDropsTheOldestAndEndsAfterTheRest(t *testing.T) {
	inBothForms(t, func(ctx context.Context, t *testing.T, e *engine.Engine) {
		var topic engine.Topic[int]
		stream := engine.NewStream[int](e, "an item", 2)
		topic.Add(stream)
		for item := range 5 {
			topic.Publish(item)
		}
		topic.End(engine.ErrStopped)
		var got [][2]int
		item, missed, err := stream.Next(ctx)
		for ; err == nil; item, missed, err = stream.Next(ctx) {
			got = append(got, [2]int{item, missed})
		}
		assert.Equal(t, [][2]int{{3, 3}, {4, 0}}, got)
		assert.ErrorIs(t, err, engine.ErrStopped)
	})
}

func TestStuckActorsStarveNoOthers(t *testing.T) {
	e := engine.New(slog.New(slog.DiscardHandler))
	defer e.Close()
	const stuck = 200
	var all sync.WaitGroup
	all.Add(stuck)
	var ends []*engine.Promise[struct{}]
	for range stuck {
		_, ended := e.Spawn("stuck", actorFunc(func(c *engine.Context, message any) {
			if message == (engine.Started{}) {
				assert.NotZero(t, c.Self().Turn())
				all.Done()
				all.Wait()
				c.Self().Stop()
			}
		}))
		ends = append(ends, ended)
	}
	for _, ended := range ends {
		_, err := ended.Wait(t.Context())
		require.NoError(t, err)
	}
}

func TestAMailboxKeepsItsOrderAndGivesMemoryBackAfterABurst(t *testing.T) {
	const burst = 500_000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var log strings.Builder
	e := engine.New(slog.New(slog.NewTextHandler(&log, nil)))
	defer e.Close()
	before, next, drained := heap(), 0, newRequest(e)
	ref, ended := e.Spawn("a", actorFunc(func(c *engine.Context, message any) {
		switch m := message.(type) {
		case engine.Started:
			for i := range burst {
				c.Self().Tell(i)
			}
			c.Self().Tell(drained)
		case int:
			if m == next {
				next++
			}
		case request:
			m.Resolve(next, nil)
		}
	}))
	inOrder, err := drained.Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, burst, inOrder)
	assert.Less(t, heap()-before, int64(1<<20), "the ring alone took 8 MiB")
	ref.Stop()
	_, err = ended.Wait(t.Context())
	require.NoError(t, err)
	assert.Empty(t, log.String(), "Proto.Actor says nothing")
}
