package runtime_test

import (
	"fmt"
	goruntime "runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

// A tick that sleeps for under a millisecond holds its runner as one that computes would, in virtual time.
func TestOverloadCostsTicksFairlyAndNothingElse(t *testing.T) {
	defer goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(2))
	inLab(t, func(l *lab) {
		var cost, inTick, mostInTick atomic.Int64
		l.game.onTick = func(*Vault, *world.World) {
			mostInTick.Store(max(mostInTick.Load(), inTick.Add(1)))
			time.Sleep(time.Duration(cost.Load()))
			inTick.Add(-1)
		}
		rt := l.start(func(c *runtime.Config) {
			c.RefuseWorldsInOverload, c.Timeouts.Stuck = true, 100*time.Millisecond
			c.Limits.CatchUp = 1 // or a turn would sleep for longer than that millisecond
		})
		var worlds []*runtime.World
		for i := range 375 { // three times what two cores can run
			worlds = append(worlds, l.open(rt, fmt.Sprint("w", i), runtime.Autosave(time.Second)))
		}
		stats := func() runtime.Stats {
			stats, err := rt.Stats(l.ctx)
			require.NoError(l, err)
			return stats
		}
		require.False(l, rt.Overloaded())
		before := stats()
		cost.Store(int64(800 * time.Microsecond))
		time.Sleep(2 * time.Second)

		during := stats()
		assert.True(l, during.Overloaded)
		assert.Zero(l, during.Stuck)
		assert.EqualValues(l, 2, mostInTick.Load(), "one runner for each core")
		assert.InEpsilon(l, 2*20*len(worlds), during.Ticks+during.SkippedTicks, 0.1, "a tick runs or is counted")
		assert.InEpsilon(l, 2*len(worlds), during.SavesCommitted-before.SavesCommitted, 0.1)
		var ticks []uint64
		for _, w := range worlds {
			ticks = append(ticks, l.status(w).Tick)
		}
		assert.Less(l, slices.Max(ticks), 2*slices.Min(ticks))

		asked := time.Now()
		ask[int](l, worlds[200], Note{"through"}, runtime.Durable())
		assert.Less(l, time.Since(asked), 10*time.Millisecond)
		_, err := rt.Open(l.ctx, "new", "")
		require.ErrorIs(l, err, runtime.ErrOverloaded)
		l.open(rt, "w7")

		cost.Store(0)
		time.Sleep(time.Second)
		after := stats()
		assert.False(l, after.Overloaded)
		l.open(rt, "new")
		time.Sleep(100 * time.Millisecond)
		assert.Equal(l, after.LateTicks, stats().LateTicks)
	})
}

func TestWorldsThatAreStuckInATickStarveNoOther(t *testing.T) {
	inLab(t, func(l *lab) {
		release := make(chan struct{})
		l.game.onTick = func(_ *Vault, w *world.World) {
			if w.Name() != "healthy" {
				<-release
			}
		}
		rt := l.start(func(c *runtime.Config) { c.Timeouts.Stuck = 400 * time.Millisecond })
		for i := range 100 {
			l.open(rt, fmt.Sprint("stuck", i))
		}
		healthy := l.open(rt, "healthy")
		time.Sleep(time.Second + time.Millisecond)
		status := l.status(healthy)
		assert.Equal(l, [3]uint64{20, 0, 0}, [3]uint64{status.Tick, status.LateTicks, status.SkippedTicks})
		stats, err := rt.Stats(l.ctx)
		require.NoError(l, err)
		assert.Equal(l, 100, stats.Stuck)
		assert.False(l, stats.Overloaded)
		close(release)
	})
}

func TestWorldsThatSpinOnEveryCoreStarveNoOther(t *testing.T) {
	defer goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(1))
	l := &lab{T: t, ctx: t.Context(), store: &faultyStore{Store: memstore.New()}, game: &game{}}
	var spinning, ticksSince atomic.Int64
	done := make(chan struct{})
	l.game.onTick = func(_ *Vault, w *world.World) {
		if w.Name() != "healthy" {
			for spinning.Add(1); ticksSince.Load() < 3; {
			}
		} else if spinning.Load() >= 2 && ticksSince.Add(1) == 3 {
			close(done)
		}
	}
	rt := l.start()
	for _, name := range []string{"healthy", "a", "b"} {
		l.open(rt, name)
	}
	<-done
	require.NoError(t, rt.Stop(l.ctx))
}

func TestOnePlayerCannotTakeAllOfAWorldsPermits(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(func(c *runtime.Config) { c.Limits.Commands = 8 }), "w")
		ana, bo := l.join(w, "ana"), l.join(w, "bo")
		for range 2 { // the second time shows that the share comes back
			release := make(chan struct{})
			runtime.AskAsync[int](w, l.script(func(*Vault, *world.World) (int, error) { <-release; return 0, nil }))
			refused := 0
			for range 20 {
				if reply := runtime.AskAsync[int](ana, Take{Items: 1}); reply.Done() {
					_, err := reply.Wait(l.ctx)
					require.ErrorIs(l, err, runtime.ErrOverloaded)
					refused++
				}
			}
			assert.Equal(l, 18, refused)
			other := runtime.AskAsync[int](bo, Take{Items: 1})
			close(release)
			_, err := other.Wait(l.ctx)
			require.NoError(l, err)
			synctest.Wait()
		}
	})
}

func TestWorldsAreListedInTheOrderOfOpeningAsOthersClose(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		var want []string
		for i := range 12 {
			want = append(want, l.open(rt, fmt.Sprint("w", i), runtime.Stepped).Name())
		}
		names := func(statuses []runtime.Status, err error) (names []string) {
			require.NoError(l, err)
			for _, status := range statuses {
				names = append(names, status.Name)
			}
			return names
		}
		for _, i := range []int{3, 0, 7, 7, 2, 11, 5} {
			name := want[i]
			require.NoError(l, l.open(rt, name).Close(l.ctx))
			want = slices.Delete(want, i, i+1)
			assert.Equal(l, want, names(rt.Worlds(l.ctx)))
			want = append(want, l.open(rt, name, runtime.Stepped).Name())
		}
	})
}
