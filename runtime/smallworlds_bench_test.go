package runtime_test

import (
	"context"
	goruntime "runtime"
	"strconv"
	"testing"
	"testing/fstest"

	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/internal/measure/benchhost"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

// smallState is all that a small world holds.
type smallState struct {
	Ticks, Total int
	Payload      []byte
}

type smallAdd struct{ Amount int }

func (s *smallState) Tick(*world.World) { s.Ticks++ }

// openSmallWorlds opens worlds that tick only when they are stepped and are saved only when they are asked to.
func openSmallWorlds(b *testing.B, rt *runtime.Runtime, from, to int) []*runtime.World {
	b.Helper()
	worlds := make([]*runtime.World, to-from)
	var opening errgroup.Group
	opening.SetLimit(64)
	for i := range worlds {
		opening.Go(func() (err error) {
			worlds[i], err = rt.Open(b.Context(), "world-"+strconv.Itoa(from+i), "", runtime.Paused(), runtime.Autosave(0))
			if err == nil {
				_, err = worlds[i].Save(b.Context())
			}
			return err
		})
	}
	if err := opening.Wait(); err != nil {
		b.Fatal(err)
	}
	return worlds
}

func startSmallGame(b *testing.B, payloadBytes int) *runtime.Runtime {
	b.Helper()
	const content = "{kind: Experience, name: B_Small, default: true, actions: [{type: AddComponents, world: [State]}]}"
	payload := make([]byte, payloadBytes)
	registry := world.NewRegistry()
	world.Component[smallState](registry, "State", world.Construct(func(struct{}) (*smallState, error) { return &smallState{Payload: payload}, nil }))
	world.Handle(registry, "Add", func(s *smallState, _ *world.World, command smallAdd) (int, error) {
		s.Total += command.Amount
		return s.Total, nil
	})
	rt, err := runtime.Start(b.Context(), runtime.Config{Content: fstest.MapFS{"small.yaml": {Data: []byte(content)}}, Registry: registry, DataDir: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := rt.Stop(context.Background()); err != nil {
			b.Error(err)
		}
	})
	return rt
}

func BenchmarkSmallWorldMemory(b *testing.B) {
	liveHeap := func() float64 {
		var stats goruntime.MemStats
		goruntime.GC()
		goruntime.GC() // the second empties the pools
		goruntime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	rt := startSmallGame(b, 0)
	openSmallWorlds(b, rt, 0, 1000) // these pay for what all worlds share
	before := liveHeap()
	openSmallWorlds(b, rt, 1000, 1000+b.N)
	b.ReportMetric((liveHeap()-before)/float64(b.N), "live-B/op")
}

func BenchmarkSmallWorldTick(b *testing.B) {
	w := openSmallWorlds(b, startSmallGame(b, 0), 0, 1)[0]
	b.ResetTimer()
	if _, err := w.Step(b.Context(), b.N); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkSmallWorldCommand(b *testing.B) {
	w := openSmallWorlds(b, startSmallGame(b, 0), 0, 1)[0]
	b.ReportAllocs()
	for b.Loop() {
		if _, err := runtime.Ask[int](b.Context(), w, smallAdd{1}); err != nil {
			b.Fatal(err)
		}
	}
}

// An operation is a durable command in one of 10,000 worlds of 4 KiB, with 100 under way.
func BenchmarkSmallWorldCheckpoint(b *testing.B) {
	const clients = 100
	worlds := openSmallWorlds(b, startSmallGame(b, 4<<10), 0, 10_000)
	b.ReportAllocs()
	b.ResetTimer()
	before := benchhost.CPU()
	var saving errgroup.Group
	for client := range clients {
		saving.Go(func() (err error) {
			for i := client; i < b.N && err == nil; i += clients {
				_, err = runtime.Ask[int](b.Context(), worlds[i%len(worlds)], smallAdd{1}, runtime.Durable())
			}
			return err
		})
	}
	if err := saving.Wait(); err != nil {
		b.Fatal(err)
	}
	b.StopTimer()
	b.ReportMetric(float64(benchhost.CPU()-before)/float64(b.N), "cpu-ns/op")
}
