package simsuite

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
)

// twoWorldsAndACrash has four players trade durably in two worlds, before and after a crash.
func twoWorldsAndACrash(s *simtest.Sim) {
	t := &town{Sim: s, unit: time.Second}
	cfg := runtime.Config{Content: content, Registry: newRegistry(s, new(atomic.Int64))}
	cfg.Saves.ClaimWait = time.Millisecond
	server := s.Start(cfg)
	s.AlwaysStored("coins are conserved", t.conserved)
	round := func(trades int) {
		for i, user := range users {
			c := &client{town: t, user: user, server: server, place: worlds[i%2]}
			s.Go(user, func() {
				require.NoError(s, c.join(s.Context()))
				for range trades {
					require.NoError(s, c.ask(s.Context(), c.player, Take{Coins: 1}, 1))
				}
			})
		}
		s.Wait()
	}
	round(2)
	server.Crash()
	round(2)
}

// BenchmarkSchedules runs the suite's large game, and checks an invariant over all stored state after each transaction.
// Give it -cpu 1,2.
func BenchmarkSchedules(b *testing.B) {
	report, err := simtest.Explore(twoWorldsAndACrash, simtest.Seeds(b.N), simtest.Parallel())
	require.NoError(b, err)
	require.Nil(b, report.Failure, "%v", report.Failure)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "schedules/s")
	b.ReportMetric(float64(report.Steps)/float64(b.N), "steps/schedule")
}
