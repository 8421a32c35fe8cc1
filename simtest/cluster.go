package simtest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/greenroom/greenroom/internal/cluster/network"
	"github.com/greenroom/greenroom/internal/cluster/simnet"
)

// wires is what lies between a run's cluster nodes, and between them and their etcd. The faults of a cluster strike here.
type wires struct {
	sim *Sim
	net *simnet.Net

	mu        sync.Mutex
	addresses []string
	cuts      []cut
}

// cut stops all that goes from one address to another, for a time. An empty address stands for every one.
type cut struct {
	from, to string
	until    time.Duration
}

func newWires(s *Sim) *wires {
	w := &wires{sim: s}
	w.net = simnet.New(w)
	return w
}

// connect has a runtime that starts with the returned context find its cluster here. p is nil if the scenario starts it.
func (w *wires) connect(ctx context.Context, p *process) context.Context {
	return network.WithSimulator(ctx, func(node network.Node) network.Network {
		w.mu.Lock()
		defer w.mu.Unlock()
		address, resigned := fmt.Sprint("runtime ", len(w.addresses)+1), func() {}
		if p != nil {
			address, resigned = p.server.name, func() { p.resigned.Store(true) }
		}
		if !slices.Contains(w.addresses, address) {
			w.addresses = append(w.addresses, address)
		}
		return w.net.Network(node, address, resigned)
	})
}

// Cut implements simnet.Conditions.
func (w *wires) Cut(from, to string) bool {
	w.maybePartition(from, to)
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.cuts, func(c cut) bool {
		return (c.from == "" || c.from == from) && (c.to == "" || c.to == to) && w.sim.Elapsed() < c.until
	})
}

func (w *wires) maybePartition(from, to string) {
	const shapes = 3
	s := w.sim
	variant := s.strikes(Partition, shapes*len(spans))
	if variant == 0 {
		return
	}
	span := s.span((variant-1)/shapes + 1)
	switch (variant - 1) % shapes {
	case 0:
		s.faultf("%s and %s cannot reach each other for %v", from, to, span)
		w.cut(from, to, span)
		w.cut(to, from, span)
	case 1:
		s.faultf("nothing gets from %s to %s for %v", from, to, span)
		w.cut(from, to, span)
	default:
		s.faultf("%s is cut off for %v", from, span)
		w.cut(from, "", span)
		w.cut("", from, span)
	}
}

func (w *wires) cut(from, to string, span time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cuts = append(w.cuts, cut{from, to, w.sim.Elapsed() + span})
}

var atOnce = []time.Duration{0}

// Deliveries implements simnet.Conditions.
func (w *wires) Deliveries(from, to string) []time.Duration {
	const longestDelay = 4 // of spans
	s := w.sim
	if s.strikes(LostMessage, 1) > 0 {
		s.faultf("a message from %s to %s is lost", from, to)
		return nil
	}
	variant := s.strikes(LateMessage, 2*longestDelay)
	switch {
	case variant == 0:
		return atOnce
	case variant <= longestDelay:
		s.faultf("a message from %s to %s takes %v", from, to, s.span(variant))
		return []time.Duration{s.span(variant)}
	}
	again := s.span(variant - longestDelay)
	s.faultf("a message from %s to %s arrives again after %v", from, to, again)
	return []time.Duration{0, again}
}

// Isolate cuts a cluster's server off from the other servers and from etcd, for a span of time. It still reaches the
// store, and its clients reach it. It does not block.
func (v *Server) Isolate(span time.Duration) {
	v.sim.faultf("%s is cut off for %v", v.name, span)
	v.sim.wires.cut(v.name, "", span)
	v.sim.wires.cut("", v.name, span)
}

// Separate keeps two servers of a cluster from reaching each other, for a span of time. Both still reach etcd, and so
// stay members. It does not block.
func (v *Server) Separate(other *Server, span time.Duration) {
	v.sim.faultf("%s and %s cannot reach each other for %v", v.name, other.name, span)
	v.sim.wires.cut(v.name, other.name, span)
	v.sim.wires.cut(other.name, v.name, span)
}

// Freeze keeps all of a server's actors and jobs from running for a span of time, as a stopped process or a frozen machine
// does. It does not block. Threads cannot be paused, so there it is [Server.Isolate].
func (v *Server) Freeze(span time.Duration) {
	switch p := v.running(); {
	case v.sim.core == nil:
		v.Isolate(span)
	case p != nil:
		v.sim.faultf("%s is paused for %v", p.name, span)
		p.pausedUntil = max(p.pausedUntil, v.sim.Elapsed()+span)
	}
}

// pausedFor gives the fault Freeze its chance, and returns for how long the process stays paused.
func (s *Sim) pausedFor(p *process, task string) time.Duration {
	if p.server != nil && p.server.cfg.Cluster != nil && p.pausedUntil <= s.core.Elapsed() {
		if variant := s.strikesAt(Freeze, task, len(spans)); variant > 0 {
			s.faultf("%s is paused for %v", p.name, s.span(variant))
			p.pausedUntil = s.core.Elapsed() + s.span(variant)
		}
	}
	return p.pausedUntil - s.core.Elapsed()
}
