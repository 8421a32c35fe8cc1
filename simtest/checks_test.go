package simtest_test

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

func TestADeadlockSaysWhoWaitsForWhat(t *testing.T) {
	f := breaks(t, "no deadlock", func(s *simtest.Sim) {
		s.Go("ana", func() { s.Until("bo's offer", func() bool { return false }) })
	})
	assert.Contains(t, f.Message, "ana waits for bo's offer")
}

func TestARunThatNeverEndsSaysWhoWaitsForWhat(t *testing.T) {
	f := breaks(t, "the run ends", func(s *simtest.Sim) {
		events, err := runtime.Subscribe(s.Context(), open(s, s.Start(mining(addOre))))
		require.NoError(s, err)
		_, _ = events.Next(s.Context())
	}, simtest.MaxSteps(2000))
	assert.Contains(t, f.Message, "scenario waits for an event")
	assert.Less(t, strings.Count(f.String(), "\n"), 500)
}

func waitOnAChannel(release chan struct{}) { <-release }

func TestCodeThatBlocksFailsWithItsStack(t *testing.T) {
	for name, scenario := range map[string]func(chan struct{}) func(*simtest.Sim){
		"client": func(release chan struct{}) func(*simtest.Sim) {
			return func(s *simtest.Sim) { s.Go("ana", func() { waitOnAChannel(release) }) }
		},
		"handler": func(release chan struct{}) func(*simtest.Sim) {
			return digOnce(func(*Mine) { waitOnAChannel(release) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			release := make(chan struct{})
			defer close(release)
			f := breaks(t, "nothing blocks", scenario(release))
			assert.Contains(t, f.Message, "chan receive")
			assert.Contains(t, f.Message, "waitOnAChannel")
		})
	}
}

func TestAHandlerThatWaitsThroughTheSimFails(t *testing.T) {
	f := breaks(t, "nothing panics", func(s *simtest.Sim) { digOnce(func(*Mine) { s.Sleep(time.Second) })(s) })
	assert.Contains(t, f.Message, "an actor, or code outside the simulation, waited for a sleep")
}

func TestAWalkOverAMapIsNamedAtItsStep(t *testing.T) {
	f := breaks(t, "deterministic", digOnce(func(m *Mine) {
		for name := range map[string]int{"a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "f": 6} {
			m.Order = append(m.Order, name)
		}
	}))
	assert.Contains(t, f.Message, fmt.Sprintf("first differ at step %d", len(f.Steps)))
	assert.Regexp(t, `in the handler of Dig in world valley:\nMine.Order is \[.*\] in one run, and \[.*\] in another`, f.Message)
}

func TestAFailureThatDoesNotComeAgainIsOneOfDeterminism(t *testing.T) {
	runs := 0
	f := breaks(t, "deterministic", func(s *simtest.Sim) {
		if runs++; runs == 30 {
			s.Errorf("once only")
		}
	})
	assert.Contains(t, f.Message, "once only")
}

func TestTwoPointersToOneValueSurviveASave(t *testing.T) {
	passes(t, digOnce(func(m *Mine) { m.Left = new(1); m.Right = m.Left }))
}

func TestAPointerIntoAnotherValueDoesNotSurviveASave(t *testing.T) {
	f := breaks(t, "survives saving", digOnce(func(m *Mine) { m.Left = &m.Ore }))
	assert.Contains(t, f.Message, "Mine and Mine.Left")
}

type (
	Lender   struct{ Coins *int }
	Borrower struct{ Coins *int }
)

func (b *Borrower) Init(w *world.World) {
	b.Coins = new(1)
	world.Get[Lender](w).Coins = b.Coins
}

func TestPointersOfTwoComponentsToOneValueDoNotSurviveASave(t *testing.T) {
	f := breaks(t, "survives saving", func(s *simtest.Sim) {
		cfg := mining(addOre)
		cfg.Content = fstest.MapFS{"content.yaml": {Data: []byte(
			"{kind: Experience, name: Loan, default: true, actions: [{type: AddComponents, world: [Lender, Borrower]}]}")}}
		cfg.Registry = world.NewRegistry()
		world.Component[Lender](cfg.Registry, "Lender")
		world.Component[Borrower](cfg.Registry, "Borrower")
		open(s, s.Start(cfg))
	})
	assert.Contains(t, f.Message, "Lender.Coins and Borrower.Coins")
}

// halved loses a bit each time that it is loaded.
type halved int

func (h halved) MarshalBinary() ([]byte, error)     { return []byte{byte(h)}, nil }
func (h *halved) UnmarshalBinary(data []byte) error { *h = halved(data[0] / 2); return nil }

type Lossy struct{ Level halved }

func (l *Lossy) Init(*world.World) { l.Level = 8 }

func TestStateThatLoadsAsAnotherValueIsNamed(t *testing.T) {
	f := breaks(t, "survives saving", func(s *simtest.Sim) {
		cfg := mining(addOre)
		cfg.Registry = world.NewRegistry()
		world.Component[Lossy](cfg.Registry, "Mine")
		open(s, s.Start(cfg))
	})
	assert.Contains(t, f.Message, "Lossy.Level")
}

func TestOnlyAnInjectedPanicIsExpected(t *testing.T) {
	f := breaks(t, "nothing panics", digOnce(func(m *Mine) { m.Ore = *m.Left }))
	assert.Contains(t, f.Message, "checks_test.go")
	breaks(t, "nothing panics", func(s *simtest.Sim) { s.Go("ana", func() { panic("in a client") }) })
	passes(t, digOnce(func(*Mine) { panic(simtest.ErrInjected) }))
}

func TestWhatIsLeftAtTheEndFails(t *testing.T) {
	start := func(s *simtest.Sim) *runtime.Runtime {
		rt, err := runtime.Start(s.Context(), runtime.Config{Store: s.Store()})
		require.NoError(s, err)
		return rt
	}
	passes(t, func(s *simtest.Sim) { require.NoError(s, start(s).Stop(s.Context())) })
	assert.Contains(t, breaks(t, "nothing is left", func(s *simtest.Sim) { start(s) }).Message, "did not stop it")
	f := breaks(t, "nothing is left", func(s *simtest.Sim) {
		text.SaveAsync(s.Start(runtime.Config{}).Runtime().Saves(), slot, "a").Then(func(uint64, error) {
			s.Until("a lost signal", func() bool { return false })
		})
	})
	assert.Contains(t, f.Message, "callback waits for a lost signal")
}

func TestInvariantsSeeLiveAndStoredState(t *testing.T) {
	scenario := func(live, stored int) func(*simtest.Sim) {
		return func(s *simtest.Sim) {
			w := open(s, s.Start(mining(addOre)))
			s.Always("live", func() error {
				for _, w := range s.Worlds() {
					if world.Get[Mine](w).Ore == live {
						return errors.New("seen")
					}
				}
				return nil
			})
			s.AlwaysStored("stored", func() error {
				if simtest.StoredWorld[Mine](s, "valley").Ore == stored {
					return errors.New("seen")
				}
				return nil
			})
			s.Sleep(time.Millisecond) // for the first checkpoint
			require.NoError(s, errors.Join(dig(s, w), dig(s, w, runtime.Durable()), dig(s, w)))
		}
	}
	breaks(t, "live", scenario(1, -1))
	breaks(t, "stored", scenario(-1, 2))
	passes(t, scenario(4, 4))
}

func TestAnAssertionEndsTheRunFromAnywhere(t *testing.T) {
	for name, scenario := range map[string]func(s *simtest.Sim, fail func()){
		"scenario":  func(_ *simtest.Sim, fail func()) { fail() },
		"handler":   func(s *simtest.Sim, fail func()) { digOnce(func(*Mine) { fail() })(s) },
		"invariant": func(s *simtest.Sim, fail func()) { s.Always("", func() error { fail(); return nil }) },
	} {
		for _, options := range [][]simtest.Option{nil, {simtest.OnThreads(), simtest.Seeds(1)}} {
			if name == "invariant" && options != nil {
				continue
			}
			f := breaks(t, "the assertion at checks_test.go", func(s *simtest.Sim) {
				scenario(s, func() {
					require.Equal(s, 1, 2, name)
					t.Error("it went on")
				})
			}, options...)
			assert.Contains(t, f.Message, name)
			assert.NotContains(t, f.Message, "Error Trace")
		}
	}
}

func TestMistakesInAScenarioAreNamed(t *testing.T) {
	for message, scenario := range map[string]func(*simtest.Sim){
		"brings its own store":         func(s *simtest.Sim) { s.Start(runtime.Config{DataDir: "data"}) },
		`"Mine"`:                       func(s *simtest.Sim) { s.Start(runtime.Config{Content: mining(addOre).Content}) },
		"is not a registered world":    func(s *simtest.Sim) { simtest.StoredWorld[Dig](s, "valley") },
		"pass the Sim to assertions":   func(*simtest.Sim) { goruntime.Goexit() },
		"no handler is registered for": func(s *simtest.Sim) { simtest.StoredMail[context.Context](s, "valley") },
	} {
		assert.Contains(t, breaks(t, "the scenario is valid", scenario).Message, message)
	}
}

// The sender of Poke has not asked for Durable, and yet its reply waits for a checkpoint, which may land after a panic.
func TestAReplyThatHasWaitedForACheckpointIsNotTakenForAnUnsavedChange(t *testing.T) {
	type (
		pay   struct{}
		crash struct{}
	)
	cfg := gameOf(func(_ *plainShop, w *world.World) (int, error) { return world.Do[int](w, pay{}) }, nil)
	world.Handle(cfg.Registry, "Pay", func(p *plainShop, w *world.World, _ pay) (int, error) { return sell(p, w) }, world.AlwaysDurable())
	world.Handle(cfg.Registry, "Crash", func(*plainShop, *world.World, crash) (int, error) { panic(simtest.ErrInjected) })
	for name, command := range map[string]any{"sent": pay{}, "given by a handler": Poke{}} {
		t.Run(name+", then a save", func(t *testing.T) {
			passes(t, func(s *simtest.Sim) {
				w := open(s, s.Start(cfg))
				_, err := runtime.Ask[int](s.Context(), w, command)
				require.NoError(s, err)
				_, err = w.Save(s.Context())
				require.NoError(s, err)
			})
		})
		t.Run(name+", then a panic", func(t *testing.T) {
			passes(t, func(s *simtest.Sim) {
				w := open(s, s.Start(cfg))
				s.Sleep(time.Millisecond) // for the first checkpoint
				paid := runtime.AskAsync[int](w, command)
				_, _ = runtime.Ask[int](s.Context(), w, crash{})
				if !paid.Done() {
					s.Reached("the panic overtakes the reply")
				}
				_ = w.Close(s.Context())
				_, err := paid.Wait(s.Context())
				require.NoError(s, err)
				require.Equal(s, 1, simtest.StoredWorld[plainShop](s, "valley").Sold)
			}, simtest.MustReach("the panic overtakes the reply"))
		})
	}
}

func TestTheStoredFunctionsKeepOneLargeWorldAtATime(t *testing.T) {
	type atlas struct{ Terrain []byte }
	const size = 2 << 20
	cfg := gameOf(func(c *atlas, _ *world.World) (int, error) { c.Terrain = make([]byte, size); return 0, nil }, nil)
	passes(t, func(s *simtest.Sim) {
		rt := s.Start(cfg).Runtime()
		for _, name := range []string{"hill", "valley"} {
			w, err := rt.Open(s.Context(), name, "")
			require.NoError(s, err)
			_, err = runtime.Ask[int](s.Context(), w, Poke{}, runtime.Durable())
			require.NoError(s, err)
		}
		for _, name := range []string{"hill", "valley", "hill"} {
			require.Equal(s, size, len(simtest.StoredWorld[atlas](s, name).Terrain))
			require.Equal(s, 1, simtest.DecodedWorlds(s))
		}
	}, simtest.Seeds(1))
}

func TestEachReadOfAStoredTableIsACopyOfTheNewestRevision(t *testing.T) {
	type shelves struct{ Rows world.Table[int, []int] }
	cfg := gameOf(func(c *shelves, _ *world.World) (int, error) { c.Rows.Set(c.Rows.Len(), []int{7}); return 0, nil }, nil)
	passes(t, func(s *simtest.Sim) {
		w := open(s, s.Start(cfg))
		for rows := 1; rows <= 3; rows++ {
			_, err := runtime.Ask[int](s.Context(), w, Poke{}, runtime.Durable())
			require.NoError(s, err)
			for range 2 {
				stored := simtest.StoredWorld[shelves](s, "valley")
				require.Equal(s, rows, stored.Rows.Len())
				row := *stored.Rows.Edit(0)
				require.Equal(s, []int{7}, row)
				row[0]++
				stored.Rows.Set(-1, nil)
			}
		}
	}, simtest.Seeds(2))
}
