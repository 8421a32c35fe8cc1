// Package mesh makes a cluster of a network's members and packets: it says where each world belongs, by Proto.Actor's
// rendezvous hash, carries messages once and in order, and finds out when this node is no member any more.
//
// It takes time and goroutines from the engine, so a simulation runs it as it is.
package mesh

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/cluster/link"
	"github.com/greenroom/greenroom/internal/cluster/network"
	"github.com/greenroom/greenroom/internal/engine"
)

const (
	// MaxBodyBytes bounds one message.
	MaxBodyBytes = 4 << 20

	flushWait = time.Second
	// silentLeases is how many leases a member may be silent for. It is more than one, so that etcd speaks first.
	silentLeases = 2
)

// Why a message was not sent.
var (
	ErrNoNode  = errors.New("the node is no member")
	ErrBacklog = errors.New("too much waits to be sent to the node")
)

// Handler hears from a mesh. Its methods must neither block nor send.
type Handler interface {
	// Received gets each of a node's messages at most once, and those of one lane in order.
	Received(from string, body []byte)
	// Lost says that messages to and from a node may have been dropped, and comes before any later one.
	Lost(node string)
	// Changed says that worlds may belong elsewhere.
	Changed()
	// Evicted says, once, that this node is no longer a member.
	Evicted(reason string)
}

// Mesh is one member of a cluster.
type Mesh struct {
	node    network.Node
	network network.Network
	handler Handler
	log     *slog.Logger

	ticker     *engine.Ref
	tickerDone *engine.Promise[struct{}]

	leaving, evicted, closed atomic.Bool
	view                     engine.Cell[view]

	mu       sync.Mutex        // orders changes of view
	departed map[string]string // the addresses, where known, of the nodes that have left
}

// New returns a mesh that has yet to be started.
func New(node network.Node, net network.Network, handler Handler) *Mesh {
	return &Mesh{node: node, network: net, handler: handler, log: node.Engine.Log(), departed: map[string]string{}}
}

// Start joins the network. After an error nothing is left running.
func (m *Mesh) Start(ctx context.Context) error {
	if err := m.network.Join(ctx, m); err != nil {
		m.Close()
		return err
	}
	m.ticker, m.tickerDone = m.node.Engine.Spawn("Links", &ticker{mesh: m})
	return nil
}

func (m *Mesh) now() time.Time { return m.node.Engine.Now() }

// ticker is the actor that lets time pass for the links.
type ticker struct {
	mesh  *Mesh
	timer *engine.Timer
}

type tick struct{}

func (t *ticker) Receive(c *engine.Context, message any) {
	m := t.mesh
	switch message := message.(type) {
	case engine.Started:
		t.timer = c.After(link.TickEvery, tick{})
	case tick:
		if m.evicted.Load() {
			return
		}
		for _, p := range m.view.Get().ordered {
			// While only etcd is silent, nobody can have been evicted, and the worlds may as well go on.
			if m.tick(p) && !m.Confirmed() {
				m.Evict("it hears neither from etcd nor from " + p.address)
			}
		}
		t.timer.Reset(link.TickEvery)
	case engine.Stopping:
		if message.Cause != nil {
			m.Evict("its links have failed: " + message.Cause.Error())
		}
	}
}

// Evict takes this node out of the cluster for good.
func (m *Mesh) Evict(reason string) {
	if !m.closed.Load() && m.evicted.CompareAndSwap(false, true) {
		m.network.Resign()
		m.handler.Evicted(reason)
	}
}

// Address returns where the others reach this node.
func (m *Mesh) Address() string { return m.network.Address() }

// Confirmed reports whether etcd has renewed this node's lease recently enough for it to be a member still.
func (m *Mesh) Confirmed() bool { return m.network.Confirmed() }

// Evicted reports whether the cluster has gone on without this node.
func (m *Mesh) Evicted() bool { return m.evicted.Load() }

// Leaving reports whether Leave was called.
func (m *Mesh) Leaving() bool { return m.leaving.Load() }

// Leave has the worlds placed on the other nodes. This one stays a member, so that nobody takes it for dead.
func (m *Mesh) Leave() {
	if m.leaving.Swap(true) {
		return
	}
	m.rearrange()
	for _, p := range m.view.Get().ordered {
		p.mu.Lock()
		p.link.Greet()
		m.transmit(p)
		p.mu.Unlock()
	}
}

// Close gives what was sent a moment to arrive, and ends the membership.
func (m *Mesh) Close() {
	e, until := m.node.Engine, m.now().Add(flushWait)
	for pause := time.Millisecond; !m.flushed() && !m.evicted.Load() && m.now().Before(until); pause += pause / 2 {
		if e.Sleep(context.Background(), pause) != nil {
			break // a simulated process has crashed
		}
	}
	m.closed.Store(true)
	if m.ticker != nil {
		m.ticker.Stop()
		_, _ = m.tickerDone.Wait(context.Background()) // the engine has logged any panic
	}
	m.network.Close()
	for _, p := range m.view.Get().ordered {
		m.network.HangUp(p.address)
	}
}
