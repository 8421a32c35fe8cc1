// Package simnet is the simulated form of a network: an etcd and the wires between nodes, in memory and on the nodes' own
// engines. Each packet and each renewal of a lease is a step of its node, so a node that is paused or has crashed falls
// silent as a real one does.
package simnet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/greenroom/greenroom/internal/cluster/network"
	"github.com/greenroom/greenroom/internal/engine"
)

// Etcd is the address of the simulated etcd.
const Etcd = "etcd"

const renewalsPerLease = 3

// Conditions decides what goes wrong.
type Conditions interface {
	// Cut reports whether nothing gets from one address to another at the moment.
	Cut(from, to string) bool
	// Deliveries returns how long each copy of a packet takes. A packet that is lost has none.
	Deliveries(from, to string) []time.Duration
}

// Net connects the nodes of one run.
type Net struct {
	conditions Conditions

	mu        sync.Mutex // it is contended only on threads
	listening map[string]*node
	members   []*node // those that hold a lease, in the order of their joining
}

// New returns a net with no nodes.
func New(conditions Conditions) *Net {
	return &Net{conditions: conditions, listening: map[string]*node{}}
}

// Network returns the network of a node at an address. resigned is called when the node gives its membership up.
func (net *Net) Network(self network.Node, address string, resigned func()) network.Network {
	return &node{net: net, self: self, address: address, resigned: sync.OnceFunc(resigned)}
}

// remove ends memberships, and wakes the watches of the members that were there. The net is locked.
func (net *Net) remove(gone func(*node) bool) {
	if slices.ContainsFunc(net.members, gone) {
		net.announce()
		net.members = slices.DeleteFunc(net.members, gone)
	}
}

func (net *Net) announce() {
	for _, member := range net.members {
		member.actor.Tell(membersChanged{})
	}
}

// node implements network.Network, and is the actor that gets the node's packets and renews its lease.
type node struct {
	net      *Net
	self     network.Node
	address  string
	resigned func()

	listener  network.Listener
	actor     *engine.Ref
	actorDone *engine.Promise[struct{}]
	renewal   *engine.Timer
	renewedAt engine.Cell[time.Time]

	listing sync.Mutex // keeps the listener's lists in order
	listed  []network.Member
}

type (
	packet struct {
		data  []byte
		delay time.Duration
	}
	leaseRenewal   struct{}
	membersChanged struct{}
)

func (n *node) reachesEtcd() bool { return !n.net.conditions.Cut(n.address, Etcd) }

func (n *node) Join(ctx context.Context, listener network.Listener) error {
	e := n.self.Engine
	for !n.reachesEtcd() {
		if err := e.Sleep(ctx, n.self.Lease/renewalsPerLease); err != nil {
			return err
		}
	}
	n.listener = listener
	n.renewedAt.Set(e.Now())
	n.net.mu.Lock()
	n.actor, n.actorDone = e.Spawn("Network", n)
	n.net.announce()
	n.net.listening[n.address], n.net.members = n, append(n.net.members, n)
	n.net.mu.Unlock()
	n.list()
	return nil
}

func (n *node) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		n.renewal = c.After(n.self.Lease/renewalsPerLease, leaseRenewal{})
	case packet:
		if m.delay > 0 {
			c.After(m.delay, packet{data: m.data})
		} else {
			n.listener.Packet(m.data)
		}
	case leaseRenewal:
		if n.reachesEtcd() {
			n.renew(c.Now())
			n.list()
		}
		n.renewal.Reset(n.self.Lease / renewalsPerLease)
	case membersChanged:
		if n.reachesEtcd() {
			n.list()
		}
	}
}

// renew also ends the leases that have run out, since the simulated etcd has no timer of its own.
func (n *node) renew(now time.Time) {
	n.net.mu.Lock()
	defer n.net.mu.Unlock()
	n.net.remove(func(member *node) bool { return !member.Confirmed() })
	if slices.Contains(n.net.members, n) {
		n.renewedAt.Set(now)
	}
}

func (n *node) list() {
	n.listing.Lock()
	defer n.listing.Unlock()
	if members := n.members(); !slices.Equal(members, n.listed) {
		n.listed = members
		n.listener.Members(members)
	}
}

func (n *node) members() (members []network.Member) {
	n.net.mu.Lock()
	defer n.net.mu.Unlock()
	for _, member := range n.net.members {
		if member.self.Cluster == n.self.Cluster {
			members = append(members, network.Member{Node: member.self.ID, Address: member.address})
		}
	}
	return members
}

func (n *node) Address() string { return n.address }

func (n *node) Confirmed() bool { return n.self.Engine.Now().Sub(n.renewedAt.Get()) < n.self.Lease }

func (n *node) Lists(_ context.Context, id string) (bool, error) {
	if !n.reachesEtcd() {
		return false, errors.New("etcd does not answer")
	}
	return slices.ContainsFunc(n.members(), func(member network.Member) bool { return member.Node == id }), nil
}

func (n *node) Send(address string, data []byte) {
	n.net.mu.Lock()
	to := n.net.listening[address]
	n.net.mu.Unlock()
	if to == nil || n.net.conditions.Cut(n.address, address) {
		return
	}
	for _, delay := range n.net.conditions.Deliveries(n.address, address) {
		to.actor.Tell(packet{data, delay})
	}
}

// HangUp has nothing to drop, since a simulated packet needs no connection.
func (n *node) HangUp(string) {}

func (n *node) Resign() {
	n.resigned()
	if n.reachesEtcd() {
		n.net.mu.Lock()
		defer n.net.mu.Unlock()
		n.net.remove(func(member *node) bool { return member == n })
	}
}

func (n *node) Close() {
	if n.actor == nil {
		return
	}
	n.Resign()
	n.actor.Stop()
	_, _ = n.actorDone.Wait(context.Background()) // the engine has logged any panic
}
