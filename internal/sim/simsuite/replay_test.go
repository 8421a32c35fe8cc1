package simsuite

import (
	"errors"
	"io"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
)

// recordFor keeps some recordings so briefly that they take keyframes, and drop old ones, within a run.
func recordFor(s *simtest.Sim) runtime.WorldOption {
	return runtime.Record([]time.Duration{time.Hour, 4 * time.Second}[s.IntN(2)])
}

// replaysTheSame stops the servers, and runs all that they have recorded again.
func replaysTheSame(s *simtest.Sim, servers []*simtest.Server, game replay.Game) {
	ctx := s.Context()
	for _, server := range servers {
		_ = server.Stop(ctx) // what it cannot save is not promised
	}
	archive := history.In(s.Store())
	for span, err := range archive.Worlds(ctx, "") {
		require.NoError(s, err)
		r, err := replay.Open(ctx, game, archive, span.World)
		if errors.Is(err, replay.ErrNotRecorded) { // a crash has come between the first keyframe and its entries
			continue
		}
		require.NoError(s, err)
		report, err := r.Verify(ctx)
		require.NoError(s, err)
		requireSame(s, report)
		if report.Comparisons > 0 {
			s.Reached("a recording replayed the same")
		}
		// A seek starts from the newest keyframe, which Verify only compares with.
		if err := r.SeekTime(ctx, span.To); !errors.Is(err, replay.ErrNotRecorded) && !errors.Is(err, io.EOF) {
			require.NoError(s, err)
		}
		require.NoError(s, r.Close())
	}
}

// requireSame passes over the panics that the simulation has injected into an input, which a replay does not have.
func requireSame(s *simtest.Sim, report replay.Report) {
	for _, d := range report.Differences {
		injected := strings.Contains(d.What, "it panicked in the recording") && strings.Contains(d.What, simtest.ErrInjected.Error())
		require.True(s, injected, "world %s does not replay the same: %v", report.World, d)
	}
}
