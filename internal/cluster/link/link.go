// Package link numbers the messages between two nodes. Proto.Actor's transport drops what is on its way when a
// connection breaks, so a link sends that again, and passes over what it has seen. It does no I/O and reads no clock.
package link

import "time"

const (
	heartbeat      = 500 * time.Millisecond
	firstResend    = 300 * time.Millisecond
	maxResendDelay = 2 * time.Second
)

// Frame is what one end hands to the other.
type Frame struct {
	Epoch  uint64 `cbor:"1,keyasint,omitempty"`
	Number uint64 `cbor:"2,keyasint,omitempty"` // 0 if there is no body
	Ack    uint64 `cbor:"3,keyasint,omitempty"` // the last number that the sender has received
	Body   []byte `cbor:"4,keyasint,omitempty"`
}

// Link is one end.
//
// Invariant: within an epoch, the bodies received are a prefix of those sent. An end that hears nothing for too long
// gives up on the rest and starts the next epoch, and each end reports that break before any later body.
type Link struct {
	patience time.Duration

	epoch, sent, received uint64
	unacked               [][]byte // the last of them is number sent
	ackOwed               bool

	heardAt, spokeAt, resendAt time.Time
	resendDelay                time.Duration
}

// New returns an end that breaks after a silence of patience.
func New(now time.Time, patience time.Duration) *Link {
	return &Link{patience: patience, heardAt: now}
}

// Send returns the frame for a body, which it keeps until the other end has it.
func (l *Link) Send(now time.Time, body []byte) Frame {
	if l.Flushed() {
		l.awaitAck(now, firstResend)
	}
	l.sent++
	l.unacked = append(l.unacked, body)
	return l.frame(now, l.sent, body)
}

// Heartbeat returns a frame with no body.
func (l *Link) Heartbeat(now time.Time) Frame { return l.frame(now, 0, nil) }

// Flushed reports whether nothing waits for an acknowledgement.
func (l *Link) Flushed() bool { return len(l.unacked) == 0 }

// Receive reports whether the other end broke the link before this frame, and whether its body is the next one.
func (l *Link) Receive(now time.Time, f Frame) (broken, next bool) {
	if f.Epoch < l.epoch {
		return false, false
	}
	if broken = f.Epoch > l.epoch; broken {
		l.restart(now, f.Epoch)
	}
	l.heardAt = now
	if acked := l.sent - uint64(len(l.unacked)); f.Ack > acked && f.Ack <= l.sent {
		clear(l.unacked[:f.Ack-acked])
		l.unacked = l.unacked[f.Ack-acked:]
		l.awaitAck(now, firstResend)
	}
	l.ackOwed = l.ackOwed || f.Number != 0
	if next = f.Number == l.received+1; next {
		l.received++
	}
	return broken, next
}

// Tick returns the frames that are due, and reports whether the link has just broken.
func (l *Link) Tick(now time.Time) (frames []Frame, broken bool) {
	if broken = now.Sub(l.heardAt) >= l.patience; broken {
		l.restart(now, l.epoch+1)
	}
	if !l.Flushed() && !now.Before(l.resendAt) {
		l.awaitAck(now, min(2*l.resendDelay, maxResendDelay))
		first := l.sent + 1 - uint64(len(l.unacked))
		for i, body := range l.unacked {
			frames = append(frames, l.frame(now, first+uint64(i), body))
		}
	}
	if l.ackOwed || now.Sub(l.spokeAt) >= heartbeat {
		frames = append(frames, l.Heartbeat(now))
	}
	return frames, broken
}

func (l *Link) frame(now time.Time, number uint64, body []byte) Frame {
	l.spokeAt, l.ackOwed = now, false
	return Frame{Epoch: l.epoch, Number: number, Ack: l.received, Body: body}
}

func (l *Link) awaitAck(now time.Time, delay time.Duration) {
	l.resendAt, l.resendDelay = now.Add(delay), delay
}

func (l *Link) restart(now time.Time, epoch uint64) {
	*l = Link{patience: l.patience, epoch: epoch, heardAt: now}
}
