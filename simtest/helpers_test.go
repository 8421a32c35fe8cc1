package simtest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

func TestARetriedCommandWithAKeyRunsOnceWhateverFails(t *testing.T) {
	passes(t, func(s *simtest.Sim) {
		ana := s.Session("ana", "valley", s.Start(farming()))
		s.Faults(simtest.AllFaults)
		acknowledged := 0
		for range 3 {
			grain, err := simtest.Retry[int](ana, Reap{Grain: 1}, runtime.Durable(), ana.NewKey())
			if err != nil {
				return
			}
			acknowledged++
			require.Equal(s, acknowledged, grain)
		}
		s.Reached("all three")
	}, simtest.Seeds(60), simtest.MustReach("all three", "server started again", "command sent again under its key"))
}

func TestRetryEndsAtALastingRefusalAndAfterItsAttempts(t *testing.T) {
	passes(t, func(s *simtest.Sim) {
		runs := 0
		host := s.Session("", "valley", s.Start(mining(func(*Mine) { runs++; panic(simtest.ErrInjected) })))
		_, err := simtest.Retry[int](host, Reap{})
		require.ErrorIs(s, err, runtime.ErrUnknownCommand)
		require.Zero(s, s.Elapsed())

		host.Attempts = 3
		_, err = simtest.Retry[int](host, Dig{})
		require.ErrorIs(s, err, runtime.ErrOutcomeUnknown)
		require.Equal(s, 3, runs)
	}, simtest.Seeds(5))
}

func TestASessionOpensAWorldThatHasGivenUpAgain(t *testing.T) {
	passes(t, func(s *simtest.Sim) {
		panics := 4
		cfg := mining(func(m *Mine) {
			if panics--; panics >= 0 {
				panic(simtest.ErrInjected)
			}
			m.Ore++
		})
		cfg.Limits.Restarts = 1
		ore, err := simtest.Retry[int](s.Session("", "valley", s.Start(cfg)), Dig{})
		require.NoError(s, err)
		require.Equal(s, 1, ore)
	}, simtest.Seeds(5))
}

func TestAServicesEffectAndItsReplyCanPart(t *testing.T) {
	passes(t, func(s *simtest.Sim) {
		s.Inject(simtest.Fault(s.IntN(2)) * simtest.ServiceFails)
		charges := 0
		_, err := simtest.CallService(s.Context(), s, "bank", time.Second, func() (int, error) { charges++; return charges, nil })
		atReply := charges
		s.Eventually("nothing", time.Second, func() error { return nil })
		s.Reached(fmt.Sprint("failed ", errors.Is(err, simtest.ErrInjected), ", charged ", atReply, " and then ", charges))
	}, simtest.Seeds(100), simtest.MustReach(
		"failed false, charged 1 and then 1", "failed false, charged 2 and then 2",
		"failed true, charged 0 and then 0", "failed true, charged 1 and then 1", "failed true, charged 0 and then 1"))
}

func TestAServiceCallThatIsInFlightAtACrashLands(t *testing.T) {
	passes(t, func(s *simtest.Sim) {
		called, charges := false, 0
		server := s.Start(gameOf(func(_ *plainShop, w *world.World) (int, error) {
			return world.Later(w, func(ctx context.Context) (int, error) {
				called = true
				return simtest.CallService(ctx, s, "bank", time.Minute, func() (int, error) { charges++; return 0, nil })
			}, func(int, error) (int, error) { return 0, nil })
		}, nil))
		runtime.AskAsync[int](open(s, server), Poke{})
		s.Until("the call", func() bool { return called })
		server.Crash()
		if charges == 0 {
			s.Reached("in flight")
		}
		s.Eventually("nothing", 0, func() error { return nil })
		require.Equal(s, 1, charges)
	}, simtest.MustReach("in flight"))
}

func TestEventuallyEndsTheFaultsAndWaitsForNoLongerThanItSays(t *testing.T) {
	ripensAfter := func(span time.Duration) func(*simtest.Sim) {
		return func(s *simtest.Sim) {
			s.Inject(simtest.ServiceFails)
			s.Faults(simtest.ServiceFails)
			s.Eventually("the corn ripens", time.Minute, func() error {
				require.NoError(s, s.Call(s.Context(), "weather", 0))
				if s.Elapsed() < span {
					return errors.New("it is green")
				}
				return nil
			})
		}
	}
	passes(t, ripensAfter(time.Minute))
	assert.Equal(t, "1m0s after the faults have ended, still: it is green", breaks(t, "the corn ripens", ripensAfter(time.Minute+1)).Message)
}

func TestAStateThatNoRunReachesFailsTheSearch(t *testing.T) {
	f := breaks(t, "required state", func(s *simtest.Sim) { s.Reached("auction won") }, simtest.Seeds(3), simtest.MustReach("auction won", "auction one"))
	assert.Equal(t, `none of 3 runs has reached "auction one"; did you mean "auction won"?`, f.Message)
}

func TestLookupsTellWhatIsNotStoredFromAZeroValue(t *testing.T) {
	passes(t, func(s *simtest.Sim) {
		server := s.Start(farming())
		stored := func() [3]bool {
			_, farm := simtest.LookupWorld[Farm](s, "valley")
			_, basket := simtest.LookupProfile[Basket](s, "ana")
			_, note := simtest.LookupSave(s, text, slot)
			return [3]bool{farm, basket, note}
		}
		require.Equal(s, [3]bool{}, stored())
		_, err := simtest.Retry[int](s.Session("ana", "valley", server), Reap{}, runtime.Durable())
		require.NoError(s, err)
		_, err = text.Save(s.Context(), server.Runtime().Saves(), slot, "")
		require.NoError(s, err)
		require.Equal(s, [3]bool{true, true, true}, stored())
	}, simtest.Seeds(2))
}
