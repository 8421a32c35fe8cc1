package engine

import (
	"container/heap"
	"slices"
	"sync/atomic"
	"time"
)

// cohortSize is the most tickers that share one entry of the queue, and so one use of its lock.
const cohortSize = 128

// crowd is the number of periodic tickers from which their memory no longer stays in the processor's caches.
const crowd = 1000

// grid is the times at which a ticker is due: each period, at an offset from the engine's start.
type grid struct{ period, offset time.Duration }

// cohort is tickers that are due together. A ticker stays in its cohort from tick to tick, so a tick costs no work on
// the queue.
type cohort struct {
	grid     grid
	due      time.Duration
	served   time.Duration // when its last round began
	members  []member      // a round may be reading them, so none is overwritten
	position int           // in the heap, counted from 1; 0 during its round
}

type member struct {
	ticker    *Ticker
	footprint *Footprint // or nil
}

// round is one pass over a cohort. Any number of runners may take members from it.
type round struct {
	cohort  *cohort
	members []member
	began   time.Duration
	taken   atomic.Int32
}

// take returns a member that nobody has visited, or nil. Whoever gets the last one must end the round.
func (r *round) take() (t *Ticker, last bool) {
	taken := int(r.taken.Add(1))
	if taken > len(r.members) {
		return nil, false
	}
	r.prefetchAfter(taken - 1)
	return r.members[taken-1].ticker, taken == len(r.members)
}

// prefetchAfter fetches the memory of the members that follow one. A footprint itself must have arrived before it is read.
func (r *round) prefetchAfter(visited int) {
	const lead = 2
	if next := visited + 2*lead; next < len(r.members) {
		prefetchFootprint(r.members[next].footprint)
	}
	if next := visited + lead; next < len(r.members) && r.members[next].footprint != nil {
		prefetch(r.members[next].footprint)
	}
}

func (r *round) hasMore() bool { return int(r.taken.Load()) < len(r.members) }

// tickQueue decides which tickers are visited next. It reads no clock and takes no lock.
//
// The cohort that has been due for longest goes first, and is next due after the start of its round. So when there are
// more ticks than the machine can run, the cohorts take turns, and all lose ticks alike.
type tickQueue struct {
	waiting  cohortHeap
	rounds   []*round                  // begun and not ended, oldest first
	withRoom map[grid][]*cohort        // the periodic cohorts that are not full
	filling  map[time.Duration]*cohort // by period: the one that a ticker has joined last, while it has room
	tickers  int
	periodic int // of the tickers
	load     loadGauge
}

// align moves a new ticker's first tick by at most half a period, so that in a crowd it joins the tickers that began just
// before it. Actors that began together lie side by side in memory, and cost much less to visit together than apart.
func (q *tickQueue) align(first, period time.Duration) time.Duration {
	c := q.filling[period]
	if c == nil || q.periodic < crowd {
		return first
	}
	later := ((c.grid.offset-first)%period + period) % period
	if later > period/2 {
		later -= period
	}
	return first + later
}

// add puts a ticker in a cohort. It reports false if that cohort's next round is too late for the ticker's first tick.
func (q *tickQueue) add(t *Ticker, first, period time.Duration) (inTime bool) {
	var at grid
	if period > 0 {
		at = grid{period, first % period}
	}
	var c *cohort
	if roomy := q.withRoom[at]; len(roomy) > 0 {
		c = roomy[len(roomy)-1]
	} else {
		c = &cohort{grid: at, due: first}
		heap.Push(&q.waiting, c)
		q.offerRoom(c)
	}
	c.members, t.cohort = append(c.members, member{t, t.footprint}), c
	if period > 0 {
		q.filling[period] = c
	}
	if len(c.members) == cohortSize {
		q.withdrawRoom(c)
	}
	q.tickers++
	if period > 0 {
		q.periodic++
	}
	return c.due <= first
}

func (q *tickQueue) remove(t *Ticker) {
	c := t.cohort
	if c == nil {
		return
	}
	if len(c.members) == cohortSize {
		q.offerRoom(c)
	}
	i := slices.IndexFunc(c.members, func(m member) bool { return m.ticker == t })
	c.members, t.cohort = slices.Concat(c.members[:i], c.members[i+1:]), nil
	if len(c.members) == 0 {
		q.withdrawRoom(c)
		if c.position != 0 {
			heap.Remove(&q.waiting, c.position-1)
		}
	}
	q.tickers--
	if c.grid.period > 0 {
		q.periodic--
	}
	if q.periodic == 0 {
		q.load.reset()
	}
}

func (q *tickQueue) offerRoom(c *cohort) {
	if c.grid.period == 0 {
		return
	}
	if q.withRoom == nil {
		q.withRoom, q.filling = map[grid][]*cohort{}, map[time.Duration]*cohort{}
	}
	q.withRoom[c.grid] = append(q.withRoom[c.grid], c)
}

func (q *tickQueue) withdrawRoom(c *cohort) {
	if q.filling[c.grid.period] == c {
		delete(q.filling, c.grid.period)
	}
	if rest := slices.DeleteFunc(q.withRoom[c.grid], func(other *cohort) bool { return other == c }); len(rest) > 0 {
		q.withRoom[c.grid] = rest
	} else {
		delete(q.withRoom, c.grid)
	}
}

// nextDue returns when there is next something to do, or never.
func (q *tickQueue) nextDue() time.Duration {
	switch {
	case len(q.rounds) > 0:
		return q.rounds[0].began
	case len(q.waiting) > 0:
		return q.waiting[0].due
	}
	return never
}

// next returns the round that a runner should work on, or nil. Runners that share a round slow each other down, so one
// joins another's only if that has taken long, or if nothing else is due.
func (q *tickQueue) next(now time.Duration) *round {
	var begun *round
	if i := slices.IndexFunc(q.rounds, (*round).hasMore); i >= 0 {
		begun = q.rounds[i]
	}
	if begun != nil && now-begun.began >= longTurn || len(q.waiting) == 0 || q.waiting[0].due > now {
		return begun
	}
	c := heap.Pop(&q.waiting).(*cohort)
	if period := c.grid.period; period > 0 {
		q.load.count(now, len(c.members), now-c.due, period)
	}
	r := &round{cohort: c, members: c.members, began: now}
	q.rounds = append(q.rounds, r)
	return r
}

// end queues a cohort again once its round's last member has been taken.
func (q *tickQueue) end(r *round) {
	q.rounds = slices.DeleteFunc(q.rounds, func(other *round) bool { return other == r })
	if c := r.cohort; c.grid.period > 0 && len(c.members) > 0 {
		c.due, c.served = nextOnGrid(c.due, c.grid.period, r.began), r.began
		heap.Push(&q.waiting, c)
	}
}

type cohortHeap []*cohort

func (h *cohortHeap) Len() int { return len(*h) }

func (h *cohortHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return a.due < b.due || a.due == b.due && a.served < b.served
}

func (h *cohortHeap) Swap(i, j int) {
	cohorts := *h
	cohorts[i], cohorts[j] = cohorts[j], cohorts[i]
	cohorts[i].position, cohorts[j].position = i+1, j+1
}

func (h *cohortHeap) Push(added any) {
	c := added.(*cohort)
	*h = append(*h, c)
	c.position = len(*h)
}

func (h *cohortHeap) Pop() any {
	last := len(*h) - 1
	c := (*h)[last]
	c.position, (*h)[last] = 0, nil
	*h = (*h)[:last]
	return c
}
