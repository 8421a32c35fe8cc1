package indexedjournal

import (
	"sync/atomic"
	"time"
)

// sweepRest is the time between two sweeps of a busy store. Each reads the whole index, so a store that makes garbage
// quickly is allowed more of it.
const sweepRest = 100 * time.Millisecond

// sweepPlan says when the next sweep is due. At first one is.
type sweepPlan struct {
	garbage     atomic.Int64 // made since the last sweep
	dueAt       atomic.Int64 // this much garbage calls for a sweep at once
	dueRestedAt atomic.Int64 // this much calls for one once sweepRest has passed
	ended       atomic.Pointer[time.Time]
	exhausted   atomic.Bool // the last sweep was tight, and left no work
}

func (p *sweepPlan) due() bool {
	garbage := p.garbage.Load()
	return garbage >= p.dueAt.Load() || garbage >= p.dueRestedAt.Load() && !p.sweptWithin(sweepRest)
}

func (p *sweepPlan) sweptWithin(period time.Duration) bool {
	ended := p.ended.Load()
	return ended != nil && time.Since(*ended) < period
}

// swept records a sweep that has seen that much garbage, and how much calls for the next in a calm and a busy store.
func (p *sweepPlan) swept(garbage, calm, busy int64) {
	now := time.Now()
	p.ended.Store(&now)
	p.garbage.Add(-garbage)
	p.dueRestedAt.Store(calm)
	p.dueAt.Store(max(calm, busy))
}

// spareBytes is how much of the retired segments to keep for reuse: enough to last until the next sweep, while saves
// call for sweeps.
func (p *sweepPlan) spareBytes(how strictness) int64 {
	switch {
	case how == tight || !p.sweptWithin(time.Minute):
		return 0
	case p.sweptWithin(2 * sweepRest):
		return 2 * p.dueAt.Load()
	}
	return 2 * p.dueRestedAt.Load()
}
