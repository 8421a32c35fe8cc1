package gateway

import (
	"sync"
	"time"
)

const (
	// A ping follows every so many patches or bytes.
	patchesPerPing = 50
	bytesPerPing   = 256 << 10
	// maxUnansweredPings stops the patches.
	maxUnansweredPings = 2
)

// pace finds out, through pings, whether a client is there and keeps up.
//
// The buffers of the network and of a browser would take minutes' worth of patches for a slow client, and so make it play in
// the past. A pong proves that the client has applied all that came before its ping. While too many are missing, no patch is
// taken from the view, whose next one then has the newest state.
type pace struct {
	conn     *connection
	answered chan struct{} // wakes awaitClient

	patches, bytes int // since the last ping that followed a patch; they belong to the connection's patchFeed

	mu         sync.Mutex
	unanswered int
	waitedFrom time.Time // the last pong, or the ping that ended a time with none unanswered
	timer      *time.Timer
}

// start sends a ping three times in each span of Limits.Silence, until the connection has ended.
func (p *pace) start() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(p.interval(), p.beat)
	p.conn.onGone(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.timer.Stop()
	})
}

func (p *pace) interval() time.Duration { return p.conn.gateway.cfg.Limits.Silence / 3 }

func (p *pace) beat() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch silence := p.conn.gateway.cfg.Limits.Silence; {
	case p.conn.ctx.Err() != nil:
		return
	case p.unanswered == 0:
		p.expectPong()
		p.conn.outbox.push(outgoing{Type: typePing})
	case time.Since(p.waitedFrom) >= silence:
		p.conn.end(refusal(codeSilent, "a ping must be answered within %v", silence))
	}
	p.timer.Reset(p.interval())
}

// expectPong needs the lock.
func (p *pace) expectPong() {
	if p.unanswered == 0 {
		p.waitedFrom = time.Now()
	}
	p.unanswered++
}

func (p *pace) ponged() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unanswered == 0 {
		p.conn.end(refusal(codeProtocol, "a pong must answer a ping"))
		return
	}
	p.unanswered--
	p.waitedFrom = time.Now()
	select {
	case p.answered <- struct{}{}:
	default:
	}
}

// countPatch counts a patch that is about to be written, and reports whether a ping must follow it.
func (p *pace) countPatch(bytes int) (pingFollows bool) {
	p.patches++
	p.bytes += bytes
	if p.patches < patchesPerPing && p.bytes < bytesPerPing {
		return false
	}
	p.patches, p.bytes = 0, 0
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expectPong()
	return true
}

// awaitClient returns once the client is ready for another patch, or the connection has ended.
func (p *pace) awaitClient() {
	for p.behind() {
		select {
		case <-p.answered:
		case <-p.conn.ctx.Done():
			return
		}
	}
}

func (p *pace) behind() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.unanswered >= maxUnansweredPings
}
