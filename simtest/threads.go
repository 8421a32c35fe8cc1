package simtest

import (
	"context"
	"fmt"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simcheck"
)

// How long a run on threads may take, and then its leftovers.
const (
	threadsTimeout = 2 * time.Minute
	threadsGrace   = 15 * time.Second
)

// threaded runs the scenario on the real engine.
func (x *explorer) threaded(seed uint64) outcome {
	s := x.newSim(plan{seed: seed})
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s.cancel = cancel
	s.setClients(ctx, engine.New(silent()))
	defer s.clients.Close()

	ended := make(chan struct{})
	s.clients.Go("scenario", func() {
		defer close(ended)
		s.main()
	})
	select {
	case <-ended:
	case <-ctx.Done():
	case <-time.After(threadsTimeout):
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a Builder takes every write
		s.fail(checkEnds, fmt.Sprintf("still running after %v:\n%s", threadsTimeout, &stacks))
	}
	s.waitForAll()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.over = true
	return outcome{failure: s.failure, reached: s.reached}
}

// waitForAll waits for all that the run started to end, after a failure too.
func (s *Sim) waitForAll() {
	left := func() (census engine.Census) {
		s.mu.Lock()
		defer s.mu.Unlock()
		census.Jobs = s.clients.Census().Jobs
		for _, p := range s.processes {
			c := p.engine.Census()
			census = engine.Census{Actors: census.Actors + c.Actors, Timers: census.Timers + c.Timers, Jobs: census.Jobs + c.Jobs}
		}
		return census
	}
	for deadline := time.Now().Add(threadsGrace); left() != (engine.Census{}); time.Sleep(time.Millisecond) {
		s.stopServers()
		if census := left(); time.Now().After(deadline) {
			s.fail(simcheck.NothingLeft, fmt.Sprintf("%d actors, %d timers and %d jobs are left", census.Actors, census.Timers, census.Jobs))
			return
		}
	}
}
