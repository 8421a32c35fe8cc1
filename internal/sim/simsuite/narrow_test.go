package simsuite

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
)

// These scenarios are narrow, for cases that the wide one meets seldom.

func plainConfig(s *simtest.Sim) runtime.Config {
	return runtime.Config{
		Content: content, Registry: newRegistry(s, new(atomic.Int64)),
		Worlds: []runtime.WorldOption{runtime.TickRate(1), runtime.Autosave(0)},
	}
}

func hostOf(s *simtest.Sim, cfg runtime.Config) *client {
	c := &client{town: &town{Sim: s}, server: s.Start(cfg), place: worlds[0]}
	require.NoError(s, c.open(s.Context()))
	return c
}

func TestClosingAWorldThatWasTakenOverSaysSo(t *testing.T) {
	simtest.Run(t, func(s *simtest.Sim) {
		first := hostOf(s, plainConfig(s))
		require.NoError(s, first.ask(s.Context(), first.world, Lock{}, 0))
		require.NoError(s, hostOf(s, plainConfig(s)).world.Wait(s.Context()))
		require.Error(s, first.ask(s.Context(), first.world, Lock{}, 1))
		require.ErrorIs(s, first.world.Close(s.Context()), runtime.ErrLost)
	}, simtest.Seeds(20))
}

func TestStopPastItsDeadlineNamesAWorldThatWasFallingAsleep(t *testing.T) {
	report := simtest.Run(t, func(s *simtest.Sim) {
		cfg := plainConfig(s)
		cfg.Worlds = append(cfg.Worlds, runtime.SleepAfter(time.Second))
		c := hostOf(s, cfg)
		require.NoError(s, c.world.Wait(s.Context()))
		s.Sleep(time.Millisecond) // for the first checkpoint
		require.NoError(s, c.ask(s.Context(), c.world, Lock{}, 0))
		s.Inject(simtest.Stall)
		notes.LoadAsync(c.server.Runtime().Saves(), slots[0]) // so that it is SaveWorker that stalls
		s.Sleep(2 * time.Second)
		ctx, cancel := s.WithTimeout(s.Context(), time.Millisecond)
		defer cancel()
		if c.server.Stop(ctx) != nil { // otherwise the built-in checks look for the command in the store
			s.Reached("named")
		}
	}, simtest.Seeds(100))
	require.Positive(t, report.Reached["named"])
}

func TestACommandBehindADoubtfulClaimIsOnlyNotRun(t *testing.T) {
	report := simtest.Run(t, func(s *simtest.Sim) {
		cfg := plainConfig(s)
		cfg.Saves.ResolveTimeout = time.Millisecond
		s.Faults(simtest.LostReply | simtest.LateWrite)
		c := hostOf(s, cfg)
		if c.ask(s.Context(), c.world, Lock{}, 0) != nil {
			s.Reached("refused")
		}
	}, simtest.Seeds(200))
	require.Positive(t, report.Reached["refused"])
}
