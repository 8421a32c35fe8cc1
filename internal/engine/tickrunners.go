package engine

import (
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A runner lets all other goroutines go first after each slice of ticks. If they then keep the core for long, its next
	// slice is longer, so that game code that spins for ever does not stop all ticks.
	shortestSlice, longestSlice = 500 * time.Microsecond, 5 * time.Millisecond
	// longTurn is how long a tick may hold up others while a core is free to run them.
	longTurn = time.Millisecond
	// While no core is free, a tick may hold up others for busyPatience, and as long again for each that already has.
	// Another runner would only make every tick take longer, unless this one never ends.
	busyPatience, longestPatience = 50 * time.Millisecond, time.Second
)

// tickRunners runs the real engine's ticks, with one runner for each core. A runner visits an idle actor in place, so
// however many ticks are due, they take no more goroutines and no more memory.
//
// A runner whose tick does not return is replaced. The alarm sees to that: it rings every longTurn while ticks are due.
type tickRunners struct {
	pool  *pool
	epoch time.Time
	cores int

	mu       sync.Mutex
	queue    tickQueue
	active   []*tickRunner
	replaced [replacedWhileBusy + 1]int // how many runners are in each of those states
	alarm    *time.Timer
	alarmAt  time.Duration
	closed   bool
}

type runnerState uint8

const (
	runnerActive      runnerState = iota
	replacedWhileIdle             // a core was free, so its tick most likely waits for something
	replacedWhileBusy             // no core was free, so its tick most likely computes
)

type tickRunner struct {
	*tickRunners
	state     runnerState  // guarded by mu
	turnBegan atomic.Int64 // never, between slices
}

func newTickRunners(pool *pool, epoch time.Time) *tickRunners {
	s := &tickRunners{pool: pool, epoch: epoch, cores: runtime.GOMAXPROCS(0), alarmAt: never}
	s.alarm = time.AfterFunc(never, s.ring)
	s.alarm.Stop()
	return s
}

func (s *tickRunners) now() time.Duration { return time.Since(s.epoch) }

func (s *tickRunners) align(first, period time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.align(first, period)
}

func (s *tickRunners) start(t *Ticker) {
	s.mu.Lock()
	s.queue.remove(t)
	inTime := s.queue.add(t, t.next, t.period)
	now := s.now()
	s.ringInTime(now)
	s.mu.Unlock()
	if t.period > 0 && (!inTime || t.next <= now) {
		t.post()
	}
}

func (s *tickRunners) stop(t *Ticker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue.remove(t)
	if s.queue.tickers == 0 {
		s.setAlarm(never)
	}
}

func (s *tickRunners) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.tickers
}

// close ends all ticks, since an actor that is stuck never stops its own.
func (s *tickRunners) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.setAlarm(never)
}

func (s *tickRunners) setAlarm(at time.Duration) {
	if at == never || s.closed {
		s.alarmAt = never
		s.alarm.Stop()
	} else if at != s.alarmAt {
		s.alarmAt = at
		s.alarm.Reset(at - s.now())
	}
}

// ringInTime brings the alarm forward to when ticks are due, or to the next look at the runners if there are any.
func (s *tickRunners) ringInTime(now time.Duration) {
	at := s.queue.nextDue()
	if len(s.active) > 0 {
		at = max(at, now+longTurn)
	}
	if at < s.alarmAt {
		s.setAlarm(at)
	}
}

func (s *tickRunners) ring() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	punctual := now == s.alarmAt
	s.alarmAt = never
	if s.queue.nextDue() <= now && !s.closed {
		// One runner does for a light load. If ticks are still due at the next ring, every core gets one.
		wanted := 1
		if len(s.active) > 0 {
			wanted = s.replaceSlow(now, punctual)
		}
		for len(s.active) < wanted {
			r := &tickRunner{tickRunners: s}
			r.turnBegan.Store(int64(never))
			s.active = append(s.active, r)
			s.pool.submit(r, urgent)
		}
	}
	s.ringInTime(now)
}

// replaceSlow takes the runners whose ticks hold up others off the active list, and returns how many should be on it.
// While ticks wait for something and cores are free, that number doubles with each ring.
func (s *tickRunners) replaceSlow(now time.Duration, punctual bool) (wanted int) {
	inTurnFor := func(r *tickRunner) time.Duration { return now - time.Duration(r.turnBegan.Load()) }
	if !slices.ContainsFunc(s.active, func(r *tickRunner) bool { return inTurnFor(r) >= longTurn }) {
		return s.cores
	}
	state, patience := replacedWhileIdle, longTurn
	if !punctual && goroutinesWaitForACore() { // an alarm that rings on the dot has found a free core
		state, patience = replacedWhileBusy, min(busyPatience*time.Duration(1+s.replaced[replacedWhileBusy]), longestPatience)
	}
	before := len(s.active)
	s.active = slices.DeleteFunc(s.active, func(r *tickRunner) bool {
		if inTurnFor(r) < patience {
			return false
		}
		r.state = state
		s.replaced[state]++
		return true
	})
	if state == replacedWhileIdle && len(s.active) == 0 {
		return max(s.cores, 2*before)
	}
	return s.cores
}

func goroutinesWaitForACore() bool {
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(runnable)
	return runnable[0].Value.Kind() != metrics.KindUint64 || runnable[0].Value.Uint64() > 0
}

func (r *tickRunner) run() {
	defer r.retire() // also when game code calls runtime.Goexit
	now := r.now()
	sliceEnd := now + shortestSlice
	for current := r.next(nil, now); current != nil; current = r.next(current, now) {
		now = r.work(current, now, sliceEnd)
		r.turnBegan.Store(int64(never))
		if now >= sliceEnd {
			runtime.Gosched()
			yielded := now
			now = r.now()
			sliceEnd = now + min(max((now-yielded)/4, shortestSlice), longestSlice)
		}
	}
}

// work visits members of a round until none is left or the slice is over, and returns the time.
func (r *tickRunner) work(current *round, now, sliceEnd time.Duration) time.Duration {
	now = max(now, current.began)
	for {
		t, last := current.take()
		if t == nil {
			return now
		}
		if last {
			r.end(current, now)
		}
		r.turnBegan.Store(int64(now))
		t.visit(now)
		now = r.now()
		if last || now >= sliceEnd {
			return now
		}
	}
}

func (s *tickRunners) end(ended *round, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue.end(ended)
	s.ringInTime(now)
}

// next returns the round to go on with, or nil if nothing is due or there are runners enough.
func (r *tickRunner) next(current *round, now time.Duration) *round {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state != runnerActive {
		r.replaced[r.state]--
		r.state, r.active = runnerActive, append(r.active, r)
	}
	if r.closed || current != nil && len(r.active) > r.cores {
		r.leave()
		return nil
	}
	if current == nil || !current.hasMore() {
		current = r.queue.next(now)
	}
	if current == nil {
		r.leave()
	} else {
		r.ringInTime(now)
	}
	return current
}

func (r *tickRunner) retire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state != runnerActive {
		r.replaced[r.state]--
	}
	r.leave()
	if len(r.active) == 0 {
		r.setAlarm(r.queue.nextDue())
	}
}

func (r *tickRunner) leave() {
	r.active = slices.DeleteFunc(r.active, func(other *tickRunner) bool { return other == r })
}
