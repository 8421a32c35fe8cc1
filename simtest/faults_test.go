package simtest_test

import (
	"context"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/simtest"
)

func TestEachFaultStrikesWhereTheTestSays(t *testing.T) {
	const settled = time.Second // by when a new server has nothing left to do
	save := func(s *simtest.Sim, server *simtest.Server) error {
		_, err := text.Save(s.Context(), server.Runtime().Saves(), slot, "new")
		return err
	}
	late := func(s *simtest.Sim, server *simtest.Server) {
		_ = save(s, server)
		require.Greater(s, s.Elapsed(), settled)
	}
	resolved := func(s *simtest.Sim, server *simtest.Server) {
		require.NoError(s, save(s, server))
		require.Greater(s, s.Elapsed(), settled, "it is sent again after a pause")
		require.Equal(s, "new", simtest.StoredSave(s, text, slot))
	}
	for fault, expect := range map[simtest.Fault]func(*simtest.Sim, *simtest.Server){
		simtest.StoreSlow: late, simtest.Stall: late, simtest.LostReply: resolved, simtest.LateWrite: resolved,
		simtest.StoreDown: func(s *simtest.Sim, v *simtest.Server) { require.ErrorIs(s, save(s, v), saveload.ErrUnavailable) },
		simtest.StoreFull: func(s *simtest.Sim, v *simtest.Server) { require.ErrorIs(s, save(s, v), saveload.ErrFull) },
		simtest.Crash:     func(s *simtest.Sim, v *simtest.Server) { require.ErrorIs(s, save(s, v), runtime.ErrOutcomeUnknown) },
		simtest.ServiceFails: func(s *simtest.Sim, _ *simtest.Server) {
			require.ErrorIs(s, s.Call(s.Context(), "payments", 0), simtest.ErrInjected)
		},
		simtest.AssetFails: func(s *simtest.Sim, v *simtest.Server) {
			_, err := v.Runtime().Open(s.Context(), "valley", "")
			require.ErrorIs(s, err, simtest.ErrInjected)
		},
		simtest.AssetHangs: func(s *simtest.Sim, v *simtest.Server) {
			_, _ = v.Runtime().Open(s.Context(), "valley", "")
			require.Greater(s, s.Elapsed(), settled)
		},
		simtest.Panic: func(s *simtest.Sim, v *simtest.Server) {
			_, err := v.Runtime().Open(s.Context(), "valley", "")
			require.ErrorContains(s, err, "panic: injected fault")
		},
	} {
		t.Run(fault.String(), func(t *testing.T) {
			report := passes(t, func(s *simtest.Sim) {
				server := s.Start(mining(addOre))
				s.Sleep(settled)
				s.Inject(fault)
				expect(s, server)
			})
			assert.Equal(t, report.Runs, report.Reached["fault "+fault.String()])
		})
	}
}

func TestACrashKeepsOnlyWhatIsDurable(t *testing.T) {
	for name, options := range map[string][]simtest.Option{"simulated": nil, "on threads": {simtest.OnThreads(), simtest.Seeds(2)}} {
		t.Run(name, func(t *testing.T) {
			passes(t, func(s *simtest.Sim) {
				cfg := mining(addOre)
				cfg.Saves.ClaimWait, cfg.Worlds = time.Millisecond, []runtime.WorldOption{runtime.Autosave(0)}
				server := s.Start(cfg)
				w := open(s, server)
				require.NoError(s, dig(s, w, runtime.Durable()))
				require.NoError(s, dig(s, w))
				server.Crash()
				ore, err := runtime.Ask[int](s.Context(), open(s, server), Dig{})
				require.NoError(s, err)
				require.Equal(s, 2, ore)
			}, options...)
		})
	}
}

func TestASecondServerTakesAWorldOver(t *testing.T) {
	passes(t, func(s *simtest.Sim) {
		first := open(s, s.Start(mining(addOre)))
		require.NoError(s, dig(s, open(s, s.Start(mining(addOre))), runtime.Durable()))
		require.Error(s, dig(s, first, runtime.Durable()))
		require.Equal(s, 1, simtest.StoredWorld[Mine](s, "valley").Ore)
	})
}

func TestAnHourOfAutosavesPassesOnTheVirtualClock(t *testing.T) {
	passes(t, func(s *simtest.Sim) {
		w := open(s, s.Start(mining(addOre)))
		s.Sleep(time.Hour)
		status, err := w.Status(s.Context())
		require.NoError(s, err)
		require.InDelta(s, 72_000, status.Tick, 1)
		require.InDelta(s, 361, status.Revision, 1)
	}, simtest.Seeds(1))
}

func TestATimeoutEndsACallToAService(t *testing.T) {
	report := passes(t, func(s *simtest.Sim) {
		ctx, cancel := s.WithTimeout(s.Context(), 59*time.Second)
		defer cancel()
		if err := s.Call(ctx, "payments", 2*time.Minute); err != nil {
			require.ErrorIs(s, err, context.DeadlineExceeded)
			require.Equal(s, 59*time.Second, s.Elapsed())
			s.Reached("timed out")
		}
	})
	assert.Positive(t, report.Reached["timed out"])
	assert.Less(t, report.Reached["timed out"], report.Runs)
}

func TestOwnActorsRunUnderTheScheduler(t *testing.T) {
	f := breaks(t, "the assertion", func(s *simtest.Sim) {
		var heard []string
		parent := s.Props("parent", func() actor.Actor {
			return actor.ReceiveFunc(func(c actor.Context) {
				switch m := c.Message().(type) {
				case *actor.Started:
					for _, name := range []string{"first", "second"} {
						c.Spawn(s.Props(name, func() actor.Actor {
							return actor.ReceiveFunc(func(c actor.Context) { c.Send(c.Parent(), name) })
						}))
					}
				case string:
					heard = append(heard, m)
				}
			})
		})
		_, err := s.Root().SpawnNamed(parent, "parent") // the name is free again in each run
		require.NoError(s, err)
		s.Until("both children", func() bool { return len(heard) == 2 })
		require.Equal(s, []string{"first", "second"}, heard, "their order")
	})
	assert.Contains(t, f.Message, "their order")
	assert.Contains(t, f.String(), `parent: gets "second"`)
}
