package replay_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/world/testarmory"
	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func startOn(b *testing.B, cfg runtime.Config) *runtime.Runtime {
	cfg.Content, cfg.Registry = testarmory.Content, testarmory.Registry(testarmory.Rules{})
	rt, err := runtime.Start(b.Context(), cfg)
	require.NoError(b, err)
	return rt
}

// BenchmarkRecordingCost gives the command rate of recorded worlds as a share of that of plain ones, on the default store. The
// two take turns, so that a drift of the machine's speed meets both.
func BenchmarkRecordingCost(b *testing.B) {
	for _, load := range []struct{ worlds, clients int }{{1, 1}, {1, 16}, {64, 64}, {1000, 1000}} {
		b.Run(fmt.Sprintf("%d worlds, %d clients", load.worlds, load.clients), func(b *testing.B) {
			rt := startOn(b, runtime.Config{DataDir: b.TempDir(), Worlds: []runtime.WorldOption{runtime.Stepped}})
			var players [2][]*runtime.Player
			for side, keep := range []time.Duration{0, time.Hour} {
				for i := range load.clients {
					w, err := rt.Open(b.Context(), fmt.Sprint(side, "-", i%load.worlds), "", runtime.Record(keep))
					require.NoError(b, err)
					p, err := w.Join(b.Context(), fmt.Sprint("player-", side, "-", i))
					require.NoError(b, err)
					players[side] = append(players[side], p)
				}
			}
			const commands = 400_000
			var took [2]time.Duration
			for b.Loop() {
				for side := range players {
					began := time.Now()
					polish(b, players[side], commands/load.clients)
					require.NoError(b, rt.FlushRecordings(b.Context()))
					took[side] += time.Since(began)
				}
			}
			b.ReportMetric(float64(commands*b.N)/took[0].Seconds(), "plain/s")
			b.ReportMetric(took[0].Seconds()/took[1].Seconds(), "recorded/plain")
			require.NoError(b, rt.Stop(b.Context()))
		})
	}
}

func polish(b *testing.B, players []*runtime.Player, each int) {
	var clients sync.WaitGroup
	for _, p := range players {
		clients.Go(func() {
			for i := range each {
				if _, err := runtime.Ask[struct{}](b.Context(), p, testarmory.Polish{Times: i}); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	clients.Wait()
}

// BenchmarkReplaySpeed gives the ticks a second of a replay, which compares the state as it goes, as a share of those of a plain
// world that runs flat out.
func BenchmarkReplaySpeed(b *testing.B) {
	const ticks = 2_000_000
	store := memstore.New()
	rt := startOn(b, runtime.Config{Store: store, Worlds: []runtime.WorldOption{runtime.Stepped}})
	step := func(name string, keep time.Duration) time.Duration {
		w, err := rt.Open(b.Context(), name, "", runtime.Record(keep))
		require.NoError(b, err)
		began := time.Now()
		_, err = w.Step(b.Context(), ticks)
		require.NoError(b, err)
		return time.Since(began)
	}
	step("recorded", time.Hour)
	require.NoError(b, rt.FlushRecordings(b.Context()))
	r, err := replay.Open(b.Context(), game(testarmory.Rules{}), history.In(store), "recorded")
	require.NoError(b, err)
	var live, replayed time.Duration
	for b.Loop() {
		live += step("plain", 0)
		began := time.Now()
		report, err := r.Verify(b.Context())
		replayed += time.Since(began)
		require.True(b, err == nil && report.Same() && report.Ticks == ticks)
	}
	b.ReportMetric(float64(ticks*b.N)/live.Seconds(), "fast-ticks/s")
	b.ReportMetric(live.Seconds()/replayed.Seconds(), "replay/fast")
	require.NoError(b, r.Close())
	require.NoError(b, rt.Stop(b.Context()))
}
