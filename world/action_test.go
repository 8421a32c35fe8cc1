package world_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

const ordered = `
- kind: Experience
  name: X
  default: true
  gameFeatures: [F]
  actionSets: [Set]
  actions: [{type: Probe, id: x1}, {type: AddComponents, world: Mine, player: Purse}, {type: Probe, id: x2}]
- {kind: ActionSet, name: Set, actions: [{type: Probe, id: set}]}
- {kind: GameFeature, name: F, initialState: Installed, assets: a.txt, actions: [{type: Probe, id: f1, reads: a.txt}, {type: Probe, id: f2}]}
`

const orderedUp = "register f1, register f2, load f1, load f2, activate f1, activate f2, " +
	"register x1, load x1, activate x1, start Mine, register x2, load x2, activate x2, register set, load set, activate set"

// reverse returns the calls that undo calls.
func reverse(calls []string) (undone []string) {
	opposite := map[string]string{"register": "unregister", "load": "unload", "activate": "deactivate", "start": "stop"}
	for _, call := range slices.Backward(calls) {
		verb, subject, _ := strings.Cut(call, " ")
		undone = append(undone, opposite[verb]+" "+subject)
	}
	return undone
}

// dropAssets forgets the reading and closing of assets, which run beside the phases.
func (s *stage) dropAssets() {
	s.calls = slices.DeleteFunc(s.calls, func(call string) bool { return strings.HasSuffix(call, ".txt") })
}

func TestPhasesRunInOrderAndAreUndoneInExactReverse(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(ordered)
		w := s.open("w", "")
		s.join(w, "ana")
		s.dropAssets()
		up := s.calls
		s.expect(orderedUp, "start Purse of ana")
		s.NoError(w.Close(s.ctx))
		s.dropAssets()
		s.expect(reverse(up)...)
	})
}

func TestAFailureInAnyPhaseUndoesWhatCameBefore(t *testing.T) {
	up := strings.Split(orderedUp, ", ")
	for i, call := range up {
		for _, fault := range []func(context.Context) error{fails, panics} {
			simulateSeed(t, uint64(i), func(s *stage) {
				s.start(ordered)
				s.on[call] = fault
				w := s.openAsync("w", "")
				s.ErrorContains(w.Wait(s.ctx), "injected", call)
				s.NoError(w.Close(s.ctx))
				s.dropAssets()
				s.expect(slices.Concat(up[:i+1], reverse(up[:i]))...)
				s.Equal("F Installed 0", s.features())

				clear(s.on)
				s.open("w", "")
			})
		}
	}
}

func TestClosingDuringAnySlowPhaseCancelsItAndUndoesTheRest(t *testing.T) {
	up := strings.Split(orderedUp, ", ")
	for i, call := range up {
		if !strings.HasPrefix(call, "register") && !strings.HasPrefix(call, "load") {
			continue
		}
		simulate(t, func(s *stage) {
			s.start(ordered)
			s.on[call] = s.takes(time.Hour)
			w := s.openAsync("w", "")
			s.sleep(time.Second)
			s.Zero(s.timed(func() { s.NoError(w.Close(s.ctx)) }))
			s.ErrorIs(w.Wait(s.ctx), runtime.ErrClosed)
			s.dropAssets()
			s.expect(slices.Concat(up[:i+1], reverse(up[:i]))...)
		})
	}
}

func TestTeardownGoesOnPastAnyFailure(t *testing.T) {
	down := reverse(strings.Split(orderedUp, ", "))
	simulate(t, func(s *stage) {
		s.start(ordered)
		w := s.open("w", "")
		s.calls, s.otherwise = nil, func(ctx context.Context, _ string) error { return panics(ctx) }
		s.NoError(w.Close(s.ctx))
		s.dropAssets()
		s.expect(down...)
	})
}

func TestTeardownWaitsABoundedTime(t *testing.T) {
	for _, call := range []string{"unload x2", "unregister set", "unload f1", "unregister f2", "close a.txt"} {
		simulate(t, func(s *stage) {
			s.start(ordered)
			w := s.open("w", "")
			s.on[call] = s.hangs
			s.Equal(teardownTimeout, s.timed(func() { s.NoError(w.Close(s.ctx)) }), call)
			s.Contains(s.log.String(), "teardown went on past a failure")
			s.Equal("F Installed 0", s.features())
		})
	}
}

func TestAnActionThatOutlastsTheTimeoutIsNamedAndUndoneWhenItEnds(t *testing.T) {
	for call, named := range map[string]string{"register x2": "action Probe of X", "load set": "action Probe of Set", "load f2": "game feature F"} {
		simulate(t, func(s *stage) {
			s.start(ordered)
			s.on[call] = s.hangs
			s.LessOrEqual(s.timed(func() {
				_, err := s.rt.Open(s.ctx, "w", "")
				s.ErrorIs(err, runtime.ErrTimeout)
				s.ErrorContains(err, named)
			}), loadTimeout+teardownTimeout)
			s.calls = nil
			s.sleep(3 * time.Hour)
			s.Empty(s.live)
			s.Zero(s.count("load x2"), "no phase starts once the load is given up")
		})
	}
}

func TestTheUndoingOfAFailedPhaseHasADeadline(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(ordered)
		s.on["load x1"], s.on["unregister x1"] = fails, s.takes(time.Hour)
		s.Equal(teardownTimeout, s.timed(func() {
			_, err := s.rt.Open(s.ctx, "w", "")
			s.ErrorIs(err, errInjected)
		}))
	})
}

func TestAComponentStopsBeforeOneThatItNeeds(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(`
- {kind: Experience, name: X, actions: [{type: AddComponents, world: [Smelter, Ring]}, {type: AddComponents, world: Mine}]}
- {kind: Experience, name: Lacking, actions: [{type: AddComponents, world: Smelter}]}`)
		s.NoError(s.open("w", "X").Close(s.ctx))
		s.expect("start Ring, start Mine, start Smelter", "stop Smelter, stop Mine, stop Ring")
		_, err := s.rt.Open(s.ctx, "other", "Lacking")
		s.ErrorContains(err, "component Smelter needs Mine, which Lacking does not add")
	})
}

func TestCallbacksRunByPriorityAndPlayersSpawnAtNormal(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(`
- kind: Experience
  name: X
  actions: [{type: Probe, id: 1, callbacks: yes}, {type: Probe, id: 2, callbacks: yes}, {type: AddComponents, player: Purse}]`)
		s.on["load 2"] = s.takes(time.Second)
		w := s.openAsync("w", "X")
		s.join(w, "ana")
		s.expect("register 1, load 1, activate 1, register 2, load 2, activate 2", "high 1, high 2", "start Purse of ana, normal 1, normal 2", "low 1, low 2")
	})
}

func TestStopAtItsDeadlineCancelsTheTeardown(t *testing.T) {
	for _, call := range []string{"unload x2", "unload f1"} {
		simulate(t, func(s *stage) {
			s.start(ordered)
			s.open("w", "")
			var cause error
			s.on[call] = func(ctx context.Context) error {
				cause = s.client.Sleep(ctx, time.Hour)
				return cause
			}
			ctx, cancel := s.client.WithTimeout(s.ctx, time.Second)
			defer cancel()
			s.Equal(time.Second, s.timed(func() { s.NoError(s.rt.Stop(ctx), "the world was durable before its teardown") }))
			s.sleep(time.Millisecond)
			s.ErrorIs(cause, context.Canceled)
			clear(s.live) // what had not been undone by then never is
		})
	}
}
