package engine

import "time"

// timerRuns is a timerQueue in which timers that are set one after another for the same deadline share one entry.
// Worlds tick on a common grid, so most ticks cost no work on the heap.
//
// Invariant: only the first timer of a run is in the queue, and only the newest run grows.
type timerRuns struct {
	queue  timerQueue
	last   *Timer // of the newest run, or nil
	lastAt time.Duration
	count  int
}

func (r *timerRuns) set(t *Timer, at time.Duration) {
	r.remove(t)
	if r.last != nil && r.lastAt == at {
		r.last.run.next, t.run.previous = t, r.last
	} else {
		r.queue.set(t, at)
	}
	r.last, r.lastAt = t, at
	r.count++
}

func (r *timerRuns) remove(t *Timer) {
	previous, next := t.run.previous, t.run.next
	switch {
	case previous != nil:
		previous.run.next = next
	case t.position == 0:
		return
	case next != nil:
		r.queue.entries[t.position-1].timer, next.position, t.position = next, t.position, 0
	default:
		r.queue.remove(t)
	}
	if next != nil {
		next.run.previous = previous
	}
	if r.last == t {
		r.last = previous
	}
	t.run.previous, t.run.next = nil, nil
	r.count--
}

func (r *timerRuns) next() (at time.Duration, ok bool) { return r.queue.next() }

// popDue returns the first timer due at now, or nil.
func (r *timerRuns) popDue(now time.Duration) *Timer {
	if at, ok := r.next(); !ok || at > now {
		return nil
	}
	t := r.queue.entries[0].timer
	r.remove(t)
	return t
}
