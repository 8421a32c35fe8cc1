package engine

import (
	"container/heap"
	"time"
)

// timerQueue orders timers by deadline, and those with the same deadline by when they were set.
type timerQueue struct {
	entries  timerHeap
	sequence uint64
}

type timerEntry struct {
	at       time.Duration // since the engine's epoch
	sequence uint64
	timer    *Timer
}

func (q *timerQueue) set(t *Timer, at time.Duration) {
	q.sequence++
	if t.position == 0 {
		q.entries = append(q.entries, timerEntry{})
		t.position = len(q.entries)
	}
	q.entries[t.position-1] = timerEntry{at: at, sequence: q.sequence, timer: t}
	heap.Fix(&q.entries, t.position-1)
}

func (q *timerQueue) remove(t *Timer) {
	if t.position != 0 {
		heap.Remove(&q.entries, t.position-1)
	}
}

func (q *timerQueue) next() (at time.Duration, ok bool) {
	if len(q.entries) == 0 {
		return 0, false
	}
	return q.entries[0].at, true
}

// popDue returns the first timer due at now, or nil.
func (q *timerQueue) popDue(now time.Duration) *Timer {
	if at, ok := q.next(); !ok || at > now {
		return nil
	}
	t := q.entries[0].timer
	q.remove(t)
	return t
}

type timerHeap []timerEntry

func (h *timerHeap) Len() int { return len(*h) }

func (h *timerHeap) Less(i, j int) bool {
	a, b := &(*h)[i], &(*h)[j]
	return a.at < b.at || a.at == b.at && a.sequence < b.sequence
}

func (h *timerHeap) Swap(i, j int) {
	entries := *h
	entries[i], entries[j] = entries[j], entries[i]
	entries[i].timer.position, entries[j].timer.position = i+1, j+1
}

// Push completes heap.Interface; set appends by itself, to spare an allocation.
func (h *timerHeap) Push(entry any) { *h = append(*h, entry.(timerEntry)) }

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	(*h)[last].timer.position = 0
	(*h)[last] = timerEntry{}
	*h = (*h)[:last]
	return nil
}
