// Package link numbers the messages between two nodes. A network drops what is on its way when a connection breaks, so
// a link sends that again, and passes over what it has seen. It does no I/O and reads no clock.
package link

import "time"

// TickEvery is how often Tick should be called.
const TickEvery = 250 * time.Millisecond

const (
	heartbeat      = 2 * TickEvery
	firstResend    = TickEvery + 50*time.Millisecond // an acknowledgement may wait for a tick
	maxResendDelay = 2 * time.Second

	// windowBytes ends the sending of new bodies until some have been acknowledged.
	windowBytes = 4 << 20
	// maxProbeBytes is the largest body that is sent again on a mere suspicion.
	maxProbeBytes = 64 << 10
	// These bound what waits behind the window: for one lane and for all, as HasRoom sees it, and before the link breaks.
	laneBytes     = 16 << 20
	backlogBytes  = 64 << 20
	breakingBytes = 128 << 20
)

// Frame is what one end hands to the other.
type Frame struct {
	Epoch  uint64 `cbor:"1,keyasint,omitempty"`
	Number uint64 `cbor:"2,keyasint,omitempty"` // 0 if there is no body
	Ack    uint64 `cbor:"3,keyasint,omitempty"` // the last number that the sender has received
	Body   []byte `cbor:"4,keyasint,omitempty"`
	// Sent is set if there is no body. It is the last number that the sender has sent.
	Sent uint64 `cbor:"9,keyasint,omitempty"`
	// Gap says that the sender has heard of a later number than Ack+1, or of that one without getting it.
	Gap bool `cbor:"10,keyasint,omitempty"`
}

// Link is one end. After each of its other methods, call Next until no frame is due.
//
// Invariant: within an epoch, the bodies received in each lane are a prefix of those sent in it. An end that hears
// nothing for too long, or has too much waiting, gives up on the rest and starts the next epoch. Each end reports that
// break before any later body.
//
// A late acknowledgement may only mean that the other end is slow, so it costs one small frame. The whole window is sent
// again only when the other end reports a gap.
type Link struct {
	patience time.Duration
	epoch    uint64

	// What this end sends.
	waiting                backlog
	window                 [][]byte // sent and not acknowledged; the last of them is number sent
	windowBytes            int
	sent                   uint64
	resendNext, resendLast uint64 // the numbers that are due again
	probe, resend          backoff

	// What it receives.
	received  uint64
	owedBytes int // of the bodies that it has not acknowledged
	gap       bool

	heartbeatDue     bool
	heardAt, spokeAt time.Time
}

// backoff spaces out the repeats of something that has not helped yet.
type backoff struct {
	next  time.Time
	delay time.Duration
}

// try reports whether the next repeat is due, and if so counts it.
func (b *backoff) try(now time.Time) bool {
	if now.Before(b.next) {
		return false
	}
	b.delay = min(max(2*b.delay, firstResend), maxResendDelay)
	b.next = now.Add(b.delay)
	return true
}

// New returns an end that breaks after a silence of patience.
func New(now time.Time, patience time.Duration) *Link {
	return &Link{patience: patience, heardAt: now}
}

// HasRoom reports whether a body of a size is within the limits of what should wait.
func (l *Link) HasRoom(lane string, size int) bool {
	return l.waiting.bytesIn(lane)+cost(size) <= laneBytes && l.waiting.bytes+cost(size) <= backlogBytes
}

// Send keeps a body until the other end has it. It reports whether the link broke instead, because too much waits.
func (l *Link) Send(now time.Time, lane string, body []byte) (broken bool) {
	if l.waiting.bytes+cost(len(body)) > breakingBytes {
		l.Break(now)
		return true
	}
	l.waiting.push(lane, body)
	return false
}

// Greet makes a frame due, even if there is nothing to say.
func (l *Link) Greet() { l.heartbeatDue = true }

// Break gives up on all that has not been acknowledged, in both directions.
func (l *Link) Break(now time.Time) { l.restart(now, l.epoch+1) }

// Flushed reports whether nothing waits for an acknowledgement.
func (l *Link) Flushed() bool { return len(l.window) == 0 && l.waiting.empty() }

// Receive reports whether the other end broke the link before this frame, and whether its body is the next one.
func (l *Link) Receive(now time.Time, f Frame) (broken, next bool) {
	if f.Epoch < l.epoch {
		return false, false
	}
	broken = f.Epoch > l.epoch
	if broken {
		l.restart(now, f.Epoch)
	}
	l.heardAt = now
	l.acknowledge(now, f)
	next = f.Number == l.received+1
	switch {
	case next:
		l.received++
		l.gap = false
	case max(f.Number, f.Sent) > l.received:
		// Not for each of the bodies behind the gap, and not for a report of the other end's own gap, which it would answer in turn.
		l.heartbeatDue = l.heartbeatDue || !l.gap || f.Number == 0 && !f.Gap
		l.gap = true
	}
	if f.Number != 0 {
		l.owedBytes += cost(len(f.Body))
		l.heartbeatDue = l.heartbeatDue || l.owedBytes >= windowBytes/4
	}
	return broken, next
}

func (l *Link) acked() uint64 { return l.sent - uint64(len(l.window)) }

func (l *Link) acknowledge(now time.Time, f Frame) {
	if f.Ack > l.acked() && f.Ack <= l.sent {
		for l.acked() < f.Ack {
			l.windowBytes -= cost(len(shift(&l.window)))
		}
		l.awaitAck(now)
		l.resend = backoff{}
	}
	if f.Gap && f.Ack == l.acked() && l.resend.try(now) {
		l.resendNext, l.resendLast = f.Ack+1, l.sent
	}
}

// Tick lets time pass, and reports whether the link has just broken.
func (l *Link) Tick(now time.Time) (broken bool) {
	broken = now.Sub(l.heardAt) >= l.patience
	if broken {
		l.Break(now)
	}
	if len(l.window) > 0 && l.probe.try(now) {
		l.heartbeatDue = true
		if len(l.window[0]) <= maxProbeBytes {
			l.resendNext, l.resendLast = l.acked()+1, l.acked()+1
		}
	}
	l.heartbeatDue = l.heartbeatDue || l.owedBytes > 0 || now.Sub(l.spokeAt) >= heartbeat
	return broken
}

// Next returns a frame that is due, if there is one.
func (l *Link) Next(now time.Time) (f Frame, due bool) {
	l.resendNext = max(l.resendNext, l.acked()+1)
	switch {
	case l.resendNext <= l.resendLast:
		f.Number, f.Body = l.resendNext, l.window[l.resendNext-l.acked()-1]
		l.resendNext++
	case !l.waiting.empty() && l.windowBytes < windowBytes:
		if len(l.window) == 0 {
			l.awaitAck(now)
		}
		l.sent++
		f.Number, f.Body = l.sent, l.waiting.pop()
		l.window = append(l.window, f.Body)
		l.windowBytes += cost(len(f.Body))
	case l.heartbeatDue:
		f.Sent, l.heartbeatDue = l.sent, false
	default:
		return f, false
	}
	f.Epoch, f.Ack, f.Gap = l.epoch, l.received, l.gap
	l.spokeAt, l.owedBytes = now, 0
	return f, true
}

func (l *Link) awaitAck(now time.Time) {
	l.probe = backoff{next: now.Add(firstResend), delay: firstResend}
}

func (l *Link) restart(now time.Time, epoch uint64) {
	*l = Link{patience: l.patience, epoch: epoch, heardAt: now, heartbeatDue: true}
}
