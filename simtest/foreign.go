package simtest

import "github.com/asynkron/protoactor-go/actor"

// Props is actor.PropsFromProducer for a Proto.Actor actor of your own that the simulation schedules. Make the props of
// its children here too, and spawn it from [Sim.Root]. It must not use futures, receive timeouts, Proto.Actor's
// scheduler or routers, which run on real time or goroutines of their own.
func (s *Sim) Props(name string, producer actor.Producer, options ...actor.PropsOption) *actor.Props {
	return s.clients.Foreign(name, producer, func(pid *actor.PID) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.foreign = append(s.foreign, pid)
	}, options)
}

// Root returns the context that spawns actors from [Sim.Props] and sends to them.
func (s *Sim) Root() *actor.RootContext { return s.clients.Root() }
