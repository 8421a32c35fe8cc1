package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
)

// A node whose hosts and guests fail more often than this leaves the cluster.
const (
	maxFailures   = 5
	failurePeriod = time.Minute
)

// shard is the host and the guest that serve some of a node's worlds. The supervisor replaces either after a panic.
type shard struct{ host, guest engine.Cell[*engine.Ref] }

// supervisor is the parent of a node's hosts and guests.
//
// One that panics has forgotten what it told the other nodes. So the supervisor starts another and breaks every link,
// which is a failure that all nodes know how to get over: they give up what they had of each other, and find it again.
type supervisor struct {
	*node
	started  *engine.Promise[struct{}]
	failures []time.Time
	restarts uint64
}

func (s *supervisor) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		for i := range s.shards {
			s.startHost(c, i)
			s.startGuest(c, i)
		}
		s.started.Resolve(struct{}{}, nil)
	case engine.Terminated:
		if m.Cause != nil {
			s.replace(c, m)
		}
	}
}

func (s *supervisor) startHost(c *engine.Context, i int) {
	s.shards[i].host.Set(c.Spawn(fmt.Sprint("Host ", i), newHost(s.node)))
}

// startGuest gives each new guest IDs of its own, so that it takes no answer to an earlier one for its own.
func (s *supervisor) startGuest(c *engine.Context, i int) {
	s.shards[i].guest.Set(c.Spawn(fmt.Sprint("Guest ", i), newGuest(s.node, s.restarts<<48)))
}

func (s *supervisor) replace(c *engine.Context, ended engine.Terminated) {
	s.restarts++
	for i := range s.shards {
		switch ended.Child {
		case s.shards[i].host.Get():
			s.startHost(c, i)
		case s.shards[i].guest.Get():
			s.startGuest(c, i)
		}
	}
	if cause := s.eviction.Get(); cause != nil {
		s.tellAll(evicted{cause})
	}
	now := c.Now()
	s.failures = append(slices.DeleteFunc(s.failures, func(at time.Time) bool { return now.Sub(at) > failurePeriod }), now)
	if len(s.failures) > maxFailures {
		s.mesh.Evict(fmt.Sprintf("its actors keep failing, last %s with %v", ended.Child.Name(), ended.Cause))
	}
	s.mesh.Reset()
}
