package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	goruntime "runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/internal/measure/benchdata"
	"github.com/greenroom/greenroom/internal/measure/benchhost"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

const (
	period   = time.Second / 20
	autosave = 5 * time.Second
)

// cargo does next to nothing in a tick, so that what is measured is the cost of getting there.
type cargo struct {
	Ticks   uint64
	Payload []byte

	source *benchdata.Source
}

func (c *cargo) Tick(*world.World) { c.Ticks, c.Payload = c.Ticks+1, c.source.Payload(rand.Uint64()) }

func openWorlds(ctx context.Context, rt *runtime.Runtime, from, to int, options ...runtime.WorldOption) error {
	var opening errgroup.Group
	opening.SetLimit(256)
	for i := from; i < to; i++ {
		opening.Go(func() error {
			_, err := rt.Open(ctx, "world-"+strconv.Itoa(i), "", options...)
			return err
		})
	}
	return opening.Wait()
}

// usage is what a runtime and its process did while they were watched.
type usage struct{ cores, saves, ticks, late, skipped float64 }

func (s *session) watch(ctx context.Context, rt *runtime.Runtime) (usage, error) {
	wait := func(d time.Duration) {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	wait(s.base.Duration / 10)
	before, err := rt.Stats(ctx)
	start, cpu := time.Now(), benchhost.CPU()
	wait(s.base.Duration)
	cores := float64(benchhost.CPU()-cpu) / float64(time.Since(start))
	after, afterErr := rt.Stats(ctx)
	if after.SavesRefused+after.SavesUnknown > 0 {
		err = errors.Join(err, errors.New("a save failed"))
	}
	return usage{
		cores, float64(after.SavesCommitted - before.SavesCommitted), float64(after.Ticks - before.Ticks),
		float64(after.LateTicks - before.LateTicks), float64(after.SkippedTicks - before.SkippedTicks),
	}, errors.Join(err, afterErr, ctx.Err())
}

func (s *session) worlds(ctx context.Context) error {
	source, err := benchdata.New(s.base.Payloads, 4<<10)
	if err != nil {
		return err
	}
	game := gameOf[cargo](world.Construct(func(struct{}) (*cargo, error) { return &cargo{source: source}, nil }))
	f, err := s.medians(func() ([]float64, error) {
		ours, err := s.withRuntime(ctx, game, func(rt *runtime.Runtime) ([]float64, error) {
			if err := openWorlds(ctx, rt, 0, s.shrunk(10_000), runtime.Autosave(autosave)); err != nil {
				return nil, err
			}
			u, err := s.watch(ctx, rt)
			return []float64{100 * (u.ticks - u.late) / (u.ticks + u.skipped), u.cores, u.saves}, err
		})
		if err != nil {
			return nil, err
		}
		theirs, err := s.withRuntime(ctx, runtime.Config{}, func(rt *runtime.Runtime) ([]float64, error) { return s.tickers(ctx, rt, source) })
		return append(ours, theirs...), err
	})
	if err == nil {
		fmt.Fprintf(s.out, "greenroom: %.3f cores, %.0f saves; a goroutine and a ticker per world: %.3f cores, %.0f saves\n", f[1], f[2], f[3], f[4])
		s.atLeast("percent of ticks that began within one period", f[0], 99)
		s.atMost("CPU / that of a goroutine and a ticker per world", f[1]/f[3], 0.5)
	}
	return err
}

func (s *session) manyWorlds(ctx context.Context) error {
	source, err := benchdata.New(s.base.Payloads, 4<<10)
	if err != nil {
		return err
	}
	game := gameOf[cargo](world.Construct(func(struct{}) (*cargo, error) { return &cargo{source: source}, nil }))
	for _, worlds := range []int{s.shrunk(50_000), s.shrunk(100_000)} {
		f, err := s.medians(func() ([]float64, error) {
			return s.withRuntime(ctx, game, func(rt *runtime.Runtime) ([]float64, error) {
				if err := openWorlds(ctx, rt, 0, worlds, runtime.Autosave(30*time.Second)); err != nil {
					return nil, err
				}
				u, err := s.watch(ctx, rt)
				return []float64{100 * (u.ticks - u.late) / (u.ticks + u.skipped), u.cores, u.saves, float64(benchhost.Memory() >> 20)}, err
			})
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(s.out, "%d worlds: %.3f cores, %.0f saves, %.0f MiB\n", worlds, f[1], f[2], f[3])
		s.atLeast("percent of ticks that began within one period", f[0], 99)
	}
	return nil
}

// tickers does the same work with a goroutine and a ticker for each world. It saves through the same store, so
// only the way to run worlds differs.
func (s *session) tickers(ctx context.Context, rt *runtime.Runtime, source *benchdata.Source) ([]float64, error) {
	const ticksPerSave = uint64(autosave / period)
	var running sync.WaitGroup
	defer running.Wait()
	for i := range s.shrunk(10_000) {
		stop := make(chan struct{})
		defer close(stop)
		running.Go(func() {
			time.Sleep(rand.N(period)) // worlds do not open at one instant
			state, slot, ticker := cargo{Ticks: rand.N(ticksPerSave), source: source}, saveload.Slot{User: strconv.Itoa(i), Name: "world"}, time.NewTicker(period)
			defer ticker.Stop()
			for {
				select {
				case <-ticker.C:
				case <-stop:
					return
				}
				state.Tick(nil)
				if state.Ticks%ticksPerSave == 0 {
					saveload.Raw.SaveAsync(rt.Saves(), slot, state.Payload)
				}
			}
		})
	}
	u, err := s.watch(ctx, rt)
	return []float64{u.cores, u.saves}, err
}

type entity struct {
	ID           int
	Kind         string
	X, Y, DX, DY float64
	Health       int
}

type crowd struct{ Entities []entity }

func (c *crowd) Tick(*world.World) {
	for i := range c.Entities {
		e := &c.Entities[i]
		e.X, e.Y = e.X+e.DX, e.Y+e.DY
	}
}

func (c *crowd) Snapshot() *crowd { return &crowd{slices.Clone(c.Entities)} }

func (s *session) entities(ctx context.Context) error {
	game := gameOf[crowd](world.Construct(func(struct{}) (*crowd, error) {
		c := &crowd{make([]entity, s.shrunk(50_000))}
		for i := range c.Entities {
			c.Entities[i] = entity{ID: i, Kind: "kind-" + strconv.Itoa(i%32), DX: rand.Float64(), DY: rand.Float64(), Health: rand.IntN(100)}
		}
		return c, nil
	}))
	var missed float64 // in all the runs
	f, err := s.medians(func() ([]float64, error) {
		return s.withRuntime(ctx, game, func(rt *runtime.Runtime) ([]float64, error) {
			if err := openWorlds(ctx, rt, 0, 1, runtime.Autosave(time.Second)); err != nil {
				return nil, err
			}
			u, err := s.watch(ctx, rt)
			missed += u.late + u.skipped
			return []float64{u.ticks, u.saves, u.cores}, err
		})
	})
	if err == nil {
		fmt.Fprintf(s.out, "%.0f ticks and %.0f checkpoints in a run, on %.3f cores\n", f[0], f[1], f[2])
		s.atMost("ticks skipped or over a period late, in all runs", missed, 0)
	}
	return err
}

func (s *session) idle(ctx context.Context) error {
	first, more := s.shrunk(1000), s.shrunk(10_000) // the first pay for what all worlds share
	f, err := s.medians(func() ([]float64, error) {
		return s.withRuntime(ctx, gameOf[counter](), func(rt *runtime.Runtime) ([]float64, error) {
			err := openWorlds(ctx, rt, 0, first)
			before := heapInUse()
			err = errors.Join(err, openWorlds(ctx, rt, first, first+more))
			return []float64{(heapInUse() - before) / float64(more) / 1024}, err
		})
	})
	if err == nil {
		s.atMost("KiB of heap and stacks for each further world", f[0], 16)
	}
	return err
}

// heapInUse returns the bytes of the live heap and the stacks.
func heapInUse() float64 {
	var stats goruntime.MemStats
	goruntime.GC()
	goruntime.GC() // the second empties the pools
	goruntime.ReadMemStats(&stats)
	return float64(stats.HeapInuse + stats.StackInuse)
}
