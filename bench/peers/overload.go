package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	goruntime "runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

// excess is worlds whose ticks ask for more than the machine has.
type excess struct {
	name          string
	worldsPerCore int
	tickRate      int
	tickCost      time.Duration
}

var excesses = []excess{
	{"cheap ticks", 12_000, 500, 0},
	{"ticks of 2 ms", 75, 20, 2 * time.Millisecond},
}

// worker computes for its cost in each tick.
type worker struct {
	Ticks, Total int

	cost *atomic.Int64
}

func (w *worker) Tick(*world.World) {
	w.Ticks++
	if cost := time.Duration(w.cost.Load()); cost > 0 {
		for began := time.Now(); time.Since(began) < cost; {
		}
	}
}

func (s *session) overload(ctx context.Context) error {
	for _, load := range excesses {
		var cost atomic.Int64
		game := gameOf[worker](world.Construct(func(struct{}) (*worker, error) { return &worker{cost: &cost}, nil }))
		world.Handle(game.Registry, "Add", func(w *worker, _ *world.World, command add) (int, error) {
			w.Total += command.Amount
			return w.Total, nil
		})
		f, err := s.medians(func() ([]float64, error) {
			cost.Store(int64(load.tickCost))
			return s.withRuntime(ctx, game, func(rt *runtime.Runtime) ([]float64, error) { return s.overloadOnce(ctx, rt, load) })
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(s.out, "%s: %.1f times as many were due as ran; at most %.0f goroutines; a live heap of %.0f MiB, then %.0f MiB\n", load.name, f[0], f[6], f[7], f[8])
		s.atLeast("percent of due checkpoints that happened", f[1], 90)
		s.atMost("p99 of a command, in ms", f[2], 100)
		s.atMost("p99 of Status, in ms", f[3], 100)
		s.atMost("p99 of a durable command, in ms", f[4], 250)
		s.atMost("worlds reported stuck", f[5], 0)
		s.atMost("ms from the load's end until no tick is late", f[9], 1000)
	}
	return nil
}

func (s *session) overloadOnce(ctx context.Context, rt *runtime.Runtime, load excess) ([]float64, error) {
	worlds := make([]*runtime.World, s.shrunk(load.worldsPerCore*goruntime.GOMAXPROCS(0)))
	interval := s.base.Duration / 2
	if err := openWorlds(ctx, rt, 0, len(worlds), runtime.TickRate(load.tickRate), runtime.Autosave(interval), runtime.Paused()); err != nil {
		return nil, err
	}
	for i := range worlds {
		var err error
		worlds[i], err = rt.Lookup(ctx, "world-"+strconv.Itoa(i))
		if err != nil {
			return nil, err
		}
	}
	// A new world's first checkpoint must not count as an autosave.
	if err := eachWorld(ctx, worlds, func(w *runtime.World, ctx context.Context) error { _, err := w.Save(ctx); return err }); err != nil {
		return nil, err
	}
	// The load starts only now, since calls that are made one after another would each wait behind it.
	if err := eachWorld(ctx, worlds, (*runtime.World).Unpause); err != nil {
		return nil, err
	}
	calls := []func(*runtime.World) error{
		func(w *runtime.World) error { _, err := runtime.Ask[int](ctx, w, add{1}); return err },
		func(w *runtime.World) error { _, err := w.Status(ctx); return err },
		func(w *runtime.World) error {
			_, err := runtime.Ask[int](ctx, w, add{1}, runtime.Durable())
			return err
		},
	}
	firstMemory := heapInUse()
	before, err := rt.Stats(ctx)
	began, goroutines := time.Now(), 0
	latencies := make([][]float64, len(calls))
	var callers errgroup.Group
	for i, call := range calls {
		callers.Go(func() error {
			for len(latencies[i]) == 0 || time.Since(began) < s.base.Duration {
				called := time.Now()
				if err := call(worlds[rand.IntN(len(worlds))]); err != nil {
					return err
				}
				latencies[i] = append(latencies[i], time.Since(called).Seconds()*1000)
				if i == 0 {
					goroutines = max(goroutines, goruntime.NumGoroutine())
				}
				time.Sleep(10 * time.Millisecond)
			}
			return nil
		})
	}
	err = errors.Join(err, callers.Wait())
	after, afterErr := rt.Stats(ctx)
	elapsed := time.Since(began)
	lastMemory := heapInUse()
	if err := errors.Join(err, afterErr); err != nil {
		return nil, err
	}
	recovery, err := endLoad(ctx, rt, worlds)
	p99 := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)*99/100] }
	autosaves := float64(after.SavesCommitted-before.SavesCommitted) - float64(len(latencies[2]))
	return []float64{
		elapsed.Seconds() * float64(len(worlds)*load.tickRate) / float64(max(after.Ticks-before.Ticks, 1)),
		100 * autosaves / (float64(len(worlds)) * float64(elapsed) / float64(interval)),
		p99(latencies[0]), p99(latencies[1]), p99(latencies[2]), float64(max(before.Stuck, after.Stuck)),
		float64(goroutines), firstMemory / (1 << 20), lastMemory / (1 << 20), recovery.Seconds() * 1000,
	}, err
}

func eachWorld(ctx context.Context, worlds []*runtime.World, call func(*runtime.World, context.Context) error) error {
	var calling errgroup.Group
	calling.SetLimit(1024)
	for _, w := range worlds {
		calling.Go(func() error { return call(w, ctx) })
	}
	return calling.Wait()
}

// endLoad pauses all but a fiftieth of the worlds. It returns how long it then takes until the runtime says that it is not
// overloaded, and 99% of the ticks in a tenth of a second are on time. It gives up after five seconds.
func endLoad(ctx context.Context, rt *runtime.Runtime, worlds []*runtime.World) (time.Duration, error) {
	err := eachWorld(ctx, worlds[1+len(worlds)/50:], (*runtime.World).Pause)
	began := time.Now()
	for err == nil && time.Since(began) < 5*time.Second {
		before, beforeErr := rt.Stats(ctx)
		time.Sleep(100 * time.Millisecond)
		after, afterErr := rt.Stats(ctx)
		err = errors.Join(beforeErr, afterErr)
		missed := after.LateTicks - before.LateTicks + after.SkippedTicks - before.SkippedTicks
		if !after.Overloaded && 100*missed <= after.Ticks-before.Ticks {
			break
		}
	}
	return time.Since(began), err
}
