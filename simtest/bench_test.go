package simtest_test

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

type (
	quarry struct{ Taken int }
	sack   struct{ Stones int }
	hew    struct{}
)

func quarryConfig() runtime.Config {
	reg := world.NewRegistry()
	world.Component[quarry](reg, "Quarry")
	world.PlayerComponent[sack](reg, "Sack")
	world.Handle(reg, "Hew", func(q *quarry, p *world.Player, _ hew) (int, error) {
		q.Taken++
		world.Get[sack](p).Stones++
		return q.Taken, nil
	}, world.AlwaysGranted())
	cfg := runtime.Config{Registry: reg, Content: fstest.MapFS{"e.yaml": {Data: []byte(
		`{kind: Experience, default: true, actions: [{type: AddComponents, world: [Quarry], player: [Sack]}]}`)}}}
	cfg.Saves.ClaimWait = time.Millisecond
	return cfg
}

// BenchmarkSchedules has four players play in two worlds of a small game, before and after a crash. Each gives seven plain
// commands and then a durable one, in each life of the server. Give it -cpu 1,2.
func BenchmarkSchedules(b *testing.B) {
	b.Run("default checks", func(b *testing.B) { benchmarkSchedules(b, 0) })
	b.Run("no contracts", func(b *testing.B) {
		benchmarkSchedules(b, simtest.StoredIsLive|simtest.QueriesOnlyRead|simtest.ResumesAlike)
	})
}

func benchmarkSchedules(b *testing.B, skipped simtest.Contract) {
	cfg, worlds, users := quarryConfig(), []string{"north", "south"}, []string{"ana", "bo", "cy", "di"}
	play := func(s *simtest.Sim, server *simtest.Server, name, user string) {
		w, err := server.Runtime().Open(s.Context(), name, "")
		require.NoError(s, err)
		p, err := w.Join(s.Context(), user)
		require.NoError(s, err)
		for range 7 {
			_, err = runtime.Ask[int](s.Context(), p, hew{})
			require.NoError(s, err)
		}
		_, err = runtime.Ask[int](s.Context(), p, hew{}, runtime.Durable())
		require.NoError(s, err)
	}
	report, err := simtest.Explore(func(s *simtest.Sim) {
		server := s.Start(cfg)
		for life := range 2 {
			for i, user := range users {
				s.Go(user, func() { play(s, server, worlds[i%2], user) })
			}
			if s.Wait(); life == 0 {
				server.Crash()
			}
		}
		for i, user := range users {
			require.Equal(s, 16, simtest.StoredProfile[sack](s, user).Stones)
			require.Equal(s, 32, simtest.StoredWorld[quarry](s, worlds[i%2]).Taken)
		}
	}, simtest.Seeds(b.N), simtest.Parallel(), simtest.Skip(skipped))
	require.NoError(b, err)
	require.Nil(b, report.Failure, "%v", report.Failure)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "schedules/s")
	b.ReportMetric(float64(report.Steps)/float64(b.N), "steps/schedule")
}
