// Package mesh is the seam to Proto.Actor's cluster: its etcd provider and member list say who is there, its rendezvous
// hash says where a world belongs, and its remote package carries the messages.
//
// It starts neither grains nor gossip. A grain's end is a scan of all the node's grains and a broadcast, a lookup blocks
// for 5 s on a dead node, and a moved grain starts before the old one has ended.
package mesh

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/remote"

	"github.com/greenroom/greenroom/internal/engine"
)

const (
	// MaxBodyBytes bounds one message.
	MaxBodyBytes = 4 << 20

	tickEvery = 50 * time.Millisecond
	flushWait = time.Second
	// silentLeases is how many leases a member may be silent for. It is more than one, so that etcd speaks first.
	silentLeases = 2
)

// Config is checked by the caller.
type Config struct {
	Name, Node string
	Host       string
	Port       int
	Advertise  string
	TLS        *tls.Config
	Etcd       []string
	EtcdTLS    *tls.Config
	Lease      time.Duration
	Log        *slog.Logger
}

// Handler hears from a mesh. Its methods must neither block nor send.
type Handler interface {
	// Received gets each of a node's messages at most once, and in order.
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
	cfg     Config
	handler Handler
	system  *actor.ActorSystem
	remote  *remote.Remote
	etcd    *registry
	stop    context.CancelFunc
	ticking sync.WaitGroup

	leaving, evicted, closed atomic.Bool
	view                     engine.Cell[view]

	mu       sync.Mutex        // orders changes of view
	departed map[string]string // the addresses, where known, of the nodes that have left
}

// New returns a mesh that has yet to be started.
func New(cfg Config, handler Handler) *Mesh {
	return &Mesh{cfg: cfg, handler: handler, departed: map[string]string{}}
}

// Start listens and joins. After an error nothing is left running.
func (m *Mesh) Start(ctx context.Context) error {
	life, stop := context.WithCancel(context.Background())
	m.stop = stop
	keep := context.AfterFunc(ctx, stop)
	err := engine.Catch(func() error { return m.join(life) })
	if panicked, ok := errors.AsType[*engine.PanicError](err); ok {
		err = errors.New(panicked.Value) // which is how Proto.Actor reports a port that is taken
	}
	if !keep() {
		err = errors.Join(ctx.Err(), err)
	}
	if err != nil {
		m.Close()
		return err
	}
	m.ticking.Go(func() { m.tickUntil(life) })
	return nil
}

func (m *Mesh) join(life context.Context) (err error) {
	m.system = engine.NewProto()
	m.system.ID = m.cfg.Node
	m.system.ProcessRegistry.Add(inbox{m}, inboxName)
	transport := m.transport(life)
	member := cluster.New(m.system, cluster.Configure(group, nil, nil, transport))
	member.Remote = remote.NewRemote(m.system, transport)
	member.Remote.Start()
	m.remote = member.Remote
	m.system.EventStream.Subscribe(func(event any) {
		if topology, ok := event.(*cluster.ClusterTopology); ok {
			m.adopt(topology)
		}
	})
	m.etcd = &registry{prefix: "/greenroom/" + m.cfg.Name, node: m.cfg.Node, peers: m.Peers, lease: m.cfg.Lease, life: life}
	if err := m.etcd.join(member, m.cfg.Etcd, m.cfg.EtcdTLS); err != nil {
		return fmt.Errorf("etcd at %q: %w", m.cfg.Etcd, err)
	}
	return nil
}

func (m *Mesh) tickUntil(life context.Context) {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-life.Done():
			return
		case <-ticker.C:
		}
		if m.evicted.Load() {
			m.etcd.leave()
			return
		}
		for _, p := range m.view.Get().peers {
			// While only etcd is silent, nobody can have been evicted, and the worlds may as well go on.
			if m.tick(p) && !m.Confirmed() {
				m.evict("it hears neither from etcd nor from " + p.address)
			}
		}
	}
}

func (m *Mesh) evict(reason string) {
	if !m.closed.Load() && m.evicted.CompareAndSwap(false, true) {
		m.handler.Evicted(reason)
	}
}

// Address returns where the others reach this node.
func (m *Mesh) Address() string { return m.system.Address() }

// Confirmed reports whether etcd has renewed this node's lease recently enough for it to be a member still.
func (m *Mesh) Confirmed() bool { return m.etcd.confirmed() }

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
	for _, p := range m.view.Get().peers {
		p.mu.Lock()
		m.transmit(p, p.link.Heartbeat(time.Now()))
		p.mu.Unlock()
	}
}

// Close gives what was sent a moment to arrive, and ends the membership.
func (m *Mesh) Close() {
	for until := time.Now().Add(flushWait); !m.flushed() && !m.evicted.Load() && time.Now().Before(until); {
		time.Sleep(tickEvery / 10)
	}
	m.closed.Store(true)
	if m.etcd != nil {
		m.etcd.leave()
	}
	m.stop()
	m.ticking.Wait()
	if m.etcd != nil {
		m.etcd.close()
	}
	if m.remote != nil {
		m.remote.Shutdown(false) // the graceful form can panic, and waits 10 s for the other nodes
	}
	for _, p := range m.view.Get().peers {
		m.hangUp(p.address)
	}
}
