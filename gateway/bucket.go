package gateway

import "time"

// verdict is what a bucket says of one message.
type verdict uint8

const (
	allowed  verdict = iota
	tooFast          // the message is past the rate
	flooding         // so were a whole burst of messages, with no time to recover between them
)

// bucket limits a rate. It holds two seconds' worth of messages, and as many refusals.
type bucket struct {
	perSecond          float64
	messages, refusals float64 // what is left of each
	filled             time.Time
}

func newBucket(perSecond int, now time.Time) bucket {
	rate := float64(perSecond)
	return bucket{perSecond: rate, messages: 2 * rate, refusals: 2 * rate, filled: now}
}

func (b *bucket) take(now time.Time) verdict {
	gained, burst := now.Sub(b.filled).Seconds()*b.perSecond, 2*b.perSecond
	b.messages, b.refusals, b.filled = min(burst, b.messages+gained), min(burst, b.refusals+gained), now
	switch {
	case b.messages >= 1:
		b.messages--
		return allowed
	case b.refusals >= 1:
		b.refusals--
		return tooFast
	default:
		return flooding
	}
}
