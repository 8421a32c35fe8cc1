// Package batching decides how many waiting writes go to the store together. It reads no clock.
package batching

import "slices"

const (
	maxWrites = 512
	maxBytes  = 1 << 20 // a batch takes writes until it has this much
	// A batch aims at this share of the recent peak, so that while one batch is on its way to the disk, another is being
	// sealed and a third is back with its callers.
	shares = 3
)

// Queue cuts writes into batches of even size. Callers who each wait for their last write come back together, one by
// one. Sent as they come, the first few would each take a job and a sync, and all the rest would be sealed in one job, on
// one core, while the disk stood still.
type Queue[W any] struct {
	writes  []W
	sizes   []int
	bytes   int
	peak    int // about the most writes that have lately been waiting or running
	hurried bool
}

// Push adds a write.
func (q *Queue[W]) Push(write W, bytes int) {
	q.writes, q.sizes, q.bytes = append(q.writes, write), append(q.sizes, bytes), q.bytes+bytes
}

// Len returns how many writes are waiting.
func (q *Queue[W]) Len() int { return len(q.writes) }

func (q *Queue[W]) share() int { return min(q.peak/shares, maxWrites) }

// Due reports whether the waiting writes are worth a batch beside those that are running.
func (q *Queue[W]) Due() bool {
	return q.hurried || len(q.writes) >= q.share()-q.share()/8 || q.bytes >= maxBytes
}

// Hurry makes the waiting writes due.
func (q *Queue[W]) Hurry() { q.hurried = len(q.writes) > 0 }

// Take returns the next batch, given how many writes are running.
func (q *Queue[W]) Take(running int) []W {
	const leastWorthSplitting = 32
	q.peak = max(running+len(q.writes), q.peak*7/8)
	limit := min(len(q.writes), maxWrites, max(q.share()+q.share()/8, leastWorthSplitting))
	count, bytes := 0, 0
	for ; count < limit && bytes < maxBytes; count++ {
		bytes += q.sizes[count]
	}
	batch := slices.Clone(q.writes[:count])
	q.writes, q.sizes = slices.Delete(q.writes, 0, count), slices.Delete(q.sizes, 0, count)
	q.bytes, q.hurried = q.bytes-bytes, false
	return batch
}
