package engine

import "sync/atomic"

// Permits bounds what senders may have queued for an actor. Senders acquire; whoever answers releases.
type Permits struct {
	limit int64
	used  atomic.Int64
}

// NewPermits returns limit permits.
func NewPermits(limit int64) *Permits { return &Permits{limit: limit} }

// Acquire takes n permits if that many are free. It never waits.
func (p *Permits) Acquire(n int64) bool {
	for {
		used := p.used.Load()
		if used+n > p.limit {
			return false
		}
		if p.used.CompareAndSwap(used, used+n) {
			return true
		}
	}
}

// Release gives n permits back.
func (p *Permits) Release(n int64) { p.used.Add(-n) }

// Used returns how many permits are out.
func (p *Permits) Used() int64 { return p.used.Load() }

// Limit returns how many permits there are.
func (p *Permits) Limit() int64 { return p.limit }
