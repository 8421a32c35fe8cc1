package mesh

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/fxamacker/cbor/v2"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/greenroom/greenroom/internal/cluster/link"
)

// inboxName holds the version of the protocol. Nodes of different versions refuse each other's messages, and log
// both versions. Raise it whenever a node of the last release would misread something in package wire.
const inboxName = "greenroom-2"

// peer is another member.
type peer struct {
	node, address string
	leaving       atomic.Bool

	mu     sync.Mutex // also keeps the handler's calls about this node in order
	link   *link.Link
	parted bool
}

// packet names both ends, since an address outlives its node.
type packet struct {
	link.Frame
	From    string `cbor:"5,keyasint"`
	To      string `cbor:"6,keyasint"`
	Leaving bool   `cbor:"7,keyasint,omitempty"`
	Evict   bool   `cbor:"8,keyasint,omitempty"` // the sender has seen the receiver leave
}

// Send queues at most MaxBodyBytes for a node, which may be this one. If it returns false, nothing was sent.
func (m *Mesh) Send(node string, body []byte) bool {
	if m.out() {
		return false
	}
	if node == m.cfg.Node {
		m.handler.Received(node, body)
		return true
	}
	p := m.view.Get().peers[node]
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.parted {
		m.transmit(p, p.link.Send(time.Now(), body))
	}
	return !p.parted
}

func (m *Mesh) transmit(p *peer, frame link.Frame) {
	m.post(p.address, packet{Frame: frame, To: p.node, Leaving: m.leaving.Load()})
}

func (m *Mesh) post(address string, p packet) {
	p.From = m.cfg.Node
	if data, err := cbor.Marshal(p); err == nil && !m.closed.Load() && address != m.Address() {
		m.system.Root.Send(actor.NewPID(address, inboxName), wrapperspb.Bytes(data))
	}
}

func (m *Mesh) receive(data []byte) {
	var in packet
	if err := cbor.Unmarshal(data, &in); err != nil {
		m.cfg.Log.Error("a message from another node cannot be read", "error", err)
		return
	}
	p := m.view.Get().peers[in.From]
	switch {
	case in.To != m.cfg.Node || m.evicted.Load():
	case p == nil:
		// A node that is not known yet will send again.
		if address, _ := m.formerAddress(in.From); address != "" && !in.Evict {
			m.post(address, packet{To: in.From, Evict: true})
		}
	case in.Evict:
		m.evict(p.address + " has seen it leave")
	default:
		if in.Leaving && !p.leaving.Swap(true) {
			m.rearrange()
		}
		m.accept(p, in.Frame)
	}
}

func (m *Mesh) accept(p *peer, frame link.Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.parted {
		return
	}
	broken, next := p.link.Receive(time.Now(), frame)
	if broken {
		m.handler.Lost(p.node)
	}
	if next {
		m.handler.Received(p.node, frame.Body)
	}
}

// tick reports whether the peer has been silent for too long.
func (m *Mesh) tick(p *peer) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.parted {
		return false
	}
	frames, broken := p.link.Tick(time.Now())
	if broken {
		m.cfg.Log.Warn("a node does not answer", "node", p.node, "address", p.address)
		m.handler.Lost(p.node)
		m.hangUp(p.address)
	}
	for _, frame := range frames {
		m.transmit(p, frame)
	}
	return broken
}

func (m *Mesh) part(p *peer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parted = true
	m.handler.Lost(p.node)
	m.hangUp(p.address)
}

func (m *Mesh) hangUp(address string) {
	m.system.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: address})
}

func (m *Mesh) flushed() bool {
	for _, p := range m.view.Get().peers {
		p.mu.Lock()
		flushed := p.link.Flushed()
		p.mu.Unlock()
		if !flushed {
			return false
		}
	}
	return true
}

// inbox takes packets on their connection's own goroutine, so that one busy node holds up no other.
type inbox struct{ mesh *Mesh }

func (i inbox) SendUserMessage(_ *actor.PID, message any) {
	if data, ok := message.(*wrapperspb.BytesValue); ok {
		i.mesh.receive(data.Value)
	}
}

func (inbox) SendSystemMessage(*actor.PID, any) {}
func (inbox) Stop(*actor.PID)                   {}
