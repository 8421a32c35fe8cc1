// Package protonet is the real form of a network. Proto.Actor's cluster, with the provider in package etcdprovider, says
// who is there, and its remote package carries the packets.
//
// It starts neither grains nor gossip. A grain's end is a scan of all the node's grains and a broadcast, a lookup blocks
// for 5 s on a dead node, and a moved grain starts before the old one has ended.
package protonet

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"strconv"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/greenroom/greenroom/internal/cluster/etcdprovider"
	"github.com/greenroom/greenroom/internal/cluster/network"
	"github.com/greenroom/greenroom/internal/engine"
)

const (
	// inboxName holds the version of the protocol. Nodes of different versions refuse each other's messages, and log
	// both versions. Raise it whenever a node of the last release would misread something in package wire or link.
	inboxName = "greenroom-2"
	// group is the cluster's name as Proto.Actor knows it, and part of each node's key.
	group = "nodes"
)

// Config is checked by the caller.
type Config struct {
	Host      string
	Port      int
	Advertise string
	TLS       *tls.Config

	Etcd                   []string
	EtcdTLS                *tls.Config
	EtcdUser, EtcdPassword string
}

// Network implements network.Network.
type Network struct {
	*etcdprovider.Provider
	cfg       Config
	log       *slog.Logger
	system    *actor.ActorSystem
	remote    *remote.Remote // nil unless it listens
	hangUpAll context.CancelFunc
}

// New returns a network that has yet to be joined.
func New(cfg Config, node network.Node) *Network {
	n := &Network{cfg: cfg, log: node.Engine.Log(), system: engine.NewProto()}
	n.system.ID = node.ID
	n.Provider = etcdprovider.New(etcdprovider.Config{
		Endpoints: cfg.Etcd, TLS: cfg.EtcdTLS, User: cfg.EtcdUser, Password: cfg.EtcdPassword,
		Prefix: "/greenroom/" + node.Cluster + "/" + group + "/" + group + "@", Lease: node.Lease, Log: n.log,
	})
	return n
}

// Join implements network.Network.
func (n *Network) Join(ctx context.Context, listener network.Listener) error {
	keep := context.AfterFunc(ctx, n.Resign)
	err := engine.Catch(func() error { return n.join(listener) })
	if panicked, ok := errors.AsType[*engine.PanicError](err); ok {
		err = errors.New(panicked.Value) // which is how Proto.Actor reports a port that is taken
	}
	if !keep() {
		err = errors.Join(ctx.Err(), err)
	}
	return err
}

func (n *Network) join(listener network.Listener) error {
	life, hangUpAll := context.WithCancel(context.Background())
	n.hangUpAll = hangUpAll
	n.system.ProcessRegistry.Add(inbox{listener}, inboxName)
	transport := n.transport(life)
	member := cluster.New(n.system, cluster.Configure(group, n.Provider, nil, transport))
	// The member list writes to its Remote's list of blocked nodes, which a Remote that listens reads without a lock. So it gets
	// one that never starts. The mesh itself takes nothing from a node that has left.
	member.Remote = remote.NewRemote(n.system, transport)
	listening := remote.NewRemote(n.system, transport)
	listening.Start()
	n.remote = listening
	n.system.EventStream.Subscribe(func(event any) {
		if topology, ok := event.(*cluster.ClusterTopology); ok {
			listener.Members(membersOf(topology))
		}
	})
	return member.Config.ClusterProvider.StartMember(member)
}

func membersOf(topology *cluster.ClusterTopology) (members []network.Member) {
	for _, m := range topology.Members {
		members = append(members, network.Member{Node: m.Id, Address: net.JoinHostPort(m.Host, strconv.Itoa(int(m.Port)))})
	}
	return members
}

// Address implements network.Network.
func (n *Network) Address() string { return n.system.Address() }

// Send implements network.Network.
func (n *Network) Send(address string, data []byte) {
	n.system.Root.Send(actor.NewPID(address, inboxName), wrapperspb.Bytes(data))
}

// HangUp implements network.Network.
func (n *Network) HangUp(address string) {
	n.system.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: address})
}

// Close implements network.Network.
func (n *Network) Close() {
	_ = n.Shutdown(true) // it cannot fail
	n.hangUpAll()
	if n.remote != nil {
		n.remote.Shutdown(false) // the graceful form can panic, and waits 10 s for the other nodes
	}
}

// inbox takes packets on their connection's own goroutine, so that one busy node holds up no other.
type inbox struct{ listener network.Listener }

func (i inbox) SendUserMessage(_ *actor.PID, message any) {
	if data, ok := message.(*wrapperspb.BytesValue); ok {
		i.listener.Packet(data.Value)
	}
}

func (inbox) SendSystemMessage(*actor.PID, any) {}
func (inbox) Stop(*actor.PID)                   {}
