package cluster_test

import (
	goruntime "runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

func noCable(_ *runtime.Config, c *cluster.Config) { c.Advertise = "" }

func BenchmarkCommand(b *testing.B) {
	s := newSite(b)
	near, far := s.pair(noCable)
	here := s.open(near, near, runtime.Stepped)
	for _, route := range []struct {
		name  string
		world *runtime.World
	}{{"direct", must(near.Lookup(s.ctx, here.Name()))}, {"same-node", here}, {"other-node", s.open(near, far, runtime.Stepped)}} {
		b.Run(route.name+"/one-at-a-time", func(b *testing.B) {
			for b.Loop() {
				must(runtime.Ask[string](s.ctx, route.world, Echo{16}))
			}
		})
		b.Run(route.name+"/256-in-flight", func(b *testing.B) {
			var window [256]runtime.Reply[string]
			for i := range b.N + len(window) {
				if i >= len(window) {
					must(window[i%len(window)].Wait(s.ctx))
				}
				if i < b.N {
					window[i%len(window)] = runtime.AskAsync[string](route.world, Echo{16})
				}
			}
		})
	}
}

func heapBytes() float64 {
	goruntime.GC()
	var stats goruntime.MemStats
	goruntime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkHandOver drains a node, through PostgreSQL. Run it with -benchtime 1x.
func BenchmarkHandOver(b *testing.B) {
	const worlds = 5000
	s := newSite(b)
	store := must(pgstore.Open(s.ctx, testservers.StartPostgres(b).URL, pgstore.Options{}))
	b.Cleanup(func() { require.NoError(b, store.Close()) })
	s.store = store
	stays := s.start(noCable)
	for range b.N {
		b.StopTimer()
		leaves := s.start(noCable)
		s.awaitMembers(stays, leaves)
		before := heapBytes()
		var handles []*runtime.World
		for range worlds {
			handles = append(handles, must(stays.OpenAsync(s.ctx, s.nameOn(leaves), "", runtime.Stepped)))
		}
		for _, w := range handles {
			require.NoError(b, w.Wait(s.ctx))
			must(runtime.Ask[int](s.ctx, w, Append{Entry: 1}))
		}
		b.ReportMetric((heapBytes()-before)/worlds, "B/world")
		b.StartTimer()
		require.NoError(b, leaves.Stop(s.ctx))
		for _, w := range handles {
			require.Equal(b, []int{1}, s.entries(w))
		}
	}
	b.ReportMetric(float64(b.N*worlds)/b.Elapsed().Seconds(), "worlds/s")
}
