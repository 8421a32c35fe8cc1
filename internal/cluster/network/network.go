// Package network is the one seam between a node and the rest of its cluster: who the members are, and how packets
// reach them. Package protonet is its real form, on Proto.Actor and etcd, and package simnet is its simulated form.
package network

import (
	"context"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
)

// MaxPacketBytes bounds one packet: a message of 4 MiB, and its header.
const MaxPacketBytes = 4<<20 + 1<<9

// Member is a node of a cluster. A node that starts again is a new member, though it may have the same address.
type Member struct{ Node, Address string }

// Node is what a network needs to know about the node that it serves.
type Node struct {
	Cluster string // the cluster's name
	ID      string
	Lease   time.Duration // how long the node may be silent and stay a member
	Engine  *engine.Engine
}

// Listener hears from a network. Its methods must not block.
type Listener interface {
	// Members gets all the members, one list at a time and never an older after a newer. A list without this node means
	// that its membership has ended.
	Members(members []Member)
	// Packet gets what another node has sent. Packets may be lost, repeated or out of order.
	Packet(data []byte)
}

// Network is one node's view of its cluster. Only Join, Lists and Close may block.
type Network interface {
	// Join makes the node a member, and gives the listener its first list. Call Close after an error too.
	Join(ctx context.Context, listener Listener) error
	// Address returns where the others reach this node, once it has joined.
	Address() string
	// Confirmed reports whether the lease was renewed recently enough for the node to be a member still.
	Confirmed() bool
	// Lists reports whether a node is a member right now, which the listener may not have heard yet.
	Lists(ctx context.Context, node string) (bool, error)
	// Send passes a packet on, with no promise that it arrives.
	Send(address string, data []byte)
	// HangUp drops the connection to an address, with what waits for it. The next Send makes another.
	HangUp(address string)
	// Resign ends the membership. It may be called more than once.
	Resign()
	// Close resigns, and ends all that the network has started.
	Close()
}

// Simulator makes the network of a simulated node.
type Simulator func(Node) Network

type simulatorKey struct{}

// WithSimulator has the nodes that start with the returned context get their networks from simulator.
func WithSimulator(ctx context.Context, simulator Simulator) context.Context {
	return context.WithValue(ctx, simulatorKey{}, simulator)
}

// SimulatorOf returns the context's simulator, or nil.
func SimulatorOf(ctx context.Context) Simulator {
	simulator, _ := ctx.Value(simulatorKey{}).(Simulator)
	return simulator
}
