package simtest

import (
	"context"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
)

// The ways in which ServiceFails strikes a CallService.
const (
	serviceWorks = iota
	serviceRefuses
	serviceLosesReply
	serviceActsTwice
	serviceActsLate
	serviceFaults = serviceActsLate
)

// CallService stands for a request to a service outside the game, whose effect matters: a payment, say. effect is the service's
// side of it. It must not wait, and it runs after a seeded time of at most slowest.
//
// As with a real service, the effect lands even if ctx has ended or the caller's server has crashed meanwhile. Under
// [ServiceFails] the call may also return [ErrInjected] with no effect, after the effect or before it, or have its effect twice.
func CallService[R any](ctx context.Context, s *Sim, service string, slowest time.Duration, effect func() (R, error)) (R, error) {
	const grades = 16
	delay := slowest / grades * time.Duration(s.IntN(grades+1))
	fault := s.strikes(ServiceFails, serviceFaults)
	s.Logf("calls %s, which takes %v", service, delay)
	s.mu.Lock()
	s.landedBy = max(s.landedBy, s.Elapsed()+2*delay+time.Nanosecond)
	s.mu.Unlock()

	reply, failed := engine.NewPromise[R](s.clients, service), fmt.Errorf("%s: %w", service, ErrInjected)
	land := func() (R, error) {
		s.Logf("takes effect")
		return effect()
	}
	s.clients.Go(service, func() {
		if err := s.pause(s.ctx, delay); err != nil {
			reply.Fail(err)
			return
		}
		switch fault {
		case serviceWorks:
			reply.Resolve(land())
		case serviceRefuses:
			s.faultf("the call to %s fails, with no effect", service)
			reply.Fail(failed)
		case serviceLosesReply:
			_, _ = land()
			s.faultf("the reply from %s is lost", service)
			reply.Fail(failed)
		case serviceActsTwice:
			_, _ = land()
			s.faultf("the request to %s arrives a second time", service)
			reply.Resolve(land())
		case serviceActsLate:
			s.faultf("the call to %s fails, and its request arrives %v later", service, delay)
			reply.Fail(failed)
			if s.pause(s.ctx, delay) == nil {
				_, _ = land()
			}
		}
	})
	return reply.Wait(ctx)
}
