package mesh

import (
	"sync"
	"sync/atomic"

	"github.com/fxamacker/cbor/v2"

	"github.com/greenroom/greenroom/internal/cluster/link"
)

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

// Send queues at most MaxBodyBytes for a node, which may be this one. Bodies of one lane arrive in order, and lanes take
// turns while the node is slow. If too much waits for the node already, the link breaks, and the handler hears of the
// loss. After ErrNoNode, nothing was sent.
func (m *Mesh) Send(node, lane string, body []byte) error { return m.queue(node, lane, body, false) }

// Offer is Send for a body that its sender can do without. It fails with ErrBacklog long before the link would break.
func (m *Mesh) Offer(node, lane string, body []byte) error { return m.queue(node, lane, body, true) }

func (m *Mesh) queue(node, lane string, body []byte, refusable bool) error {
	if m.out() {
		return ErrNoNode
	}
	if node == m.node.ID {
		m.handler.Received(node, body)
		return nil
	}
	p := m.view.Get().peers[node]
	if p == nil {
		return ErrNoNode
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.parted:
		return ErrNoNode
	case refusable && !p.link.HasRoom(lane, len(body)):
		return ErrBacklog
	}
	if broken := p.link.Send(m.now(), lane, body); broken {
		m.log.Warn("too much waits for a node, and is dropped", "node", p.node, "address", p.address)
		m.lose(p)
	}
	m.transmit(p)
	return nil
}

// transmit sends the frames that are due. The peer is locked.
func (m *Mesh) transmit(p *peer) {
	now := m.now()
	for frame, due := p.link.Next(now); due; frame, due = p.link.Next(now) {
		m.post(p.address, packet{Frame: frame, To: p.node, Leaving: m.leaving.Load()})
	}
}

func (m *Mesh) post(address string, p packet) {
	p.From = m.node.ID
	if data, err := cbor.Marshal(p); err == nil && !m.closed.Load() && address != m.Address() {
		m.network.Send(address, data)
	}
}

// Packet implements network.Listener.
func (m *Mesh) Packet(data []byte) {
	var in packet
	if err := cbor.Unmarshal(data, &in); err != nil {
		m.log.Error("a message from another node cannot be read", "error", err)
		return
	}
	p := m.view.Get().peers[in.From]
	switch {
	case in.To != m.node.ID || m.evicted.Load():
	case p == nil:
		// A node that is not known yet will send again.
		if address, _ := m.formerAddress(in.From); address != "" && !in.Evict {
			m.post(address, packet{To: in.From, Evict: true})
		}
	case in.Evict:
		m.Evict(p.address + " has seen it leave")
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
	broken, next := p.link.Receive(m.now(), frame)
	if broken {
		m.handler.Lost(p.node)
	}
	if next {
		m.handler.Received(p.node, frame.Body)
		if p.leaving.Load() {
			p.link.Greet() // its Close waits for the acknowledgement
		}
	}
	m.transmit(p)
}

// tick reports whether the peer has been silent for too long.
func (m *Mesh) tick(p *peer) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.parted {
		return false
	}
	broken := p.link.Tick(m.now())
	if broken {
		m.log.Warn("a node does not answer", "node", p.node, "address", p.address)
		m.lose(p)
	}
	m.transmit(p)
	return broken
}

func (m *Mesh) part(p *peer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parted = true
	m.lose(p)
}

// lose reports that messages were dropped, and drops those that the network still holds. The peer is locked.
func (m *Mesh) lose(p *peer) {
	m.handler.Lost(p.node)
	m.network.HangUp(p.address)
}

// Reset breaks every link, so that this node and the others give up what they had of each other, and begin again.
func (m *Mesh) Reset() {
	m.handler.Lost(m.node.ID)
	for _, p := range m.view.Get().ordered {
		p.mu.Lock()
		if !p.parted {
			p.link.Break(m.now())
			m.handler.Lost(p.node)
			m.transmit(p)
		}
		p.mu.Unlock()
	}
}

func (m *Mesh) flushed() bool {
	for _, p := range m.view.Get().ordered {
		p.mu.Lock()
		flushed := p.link.Flushed()
		p.mu.Unlock()
		if !flushed {
			return false
		}
	}
	return true
}
