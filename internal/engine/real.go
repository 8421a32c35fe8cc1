package engine

import (
	"context"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

const never = time.Duration(math.MaxInt64)

// realForm keeps all timers behind one of Go's, so that thousands of them start no goroutine each.
type realForm struct {
	pool    pool
	ticks   *tickRunners
	epoch   time.Time
	waiters sync.Pool // of this engine alone, since a channel must stay in its testing/synctest bubble

	mu      sync.Mutex
	timers  timerQueue
	alarm   *time.Timer
	alarmAt time.Duration
}

// New returns an engine that runs on real threads and the real clock.
func New(log *slog.Logger) *Engine {
	r := &realForm{epoch: time.Now(), alarmAt: never}
	r.ticks = newTickRunners(&r.pool, r.epoch)
	r.alarm = time.AfterFunc(never, r.ringDue)
	r.alarm.Stop()
	return &Engine{form: r, system: NewProto(), log: log}
}

// now reads only the monotonic clock, which halves its cost and keeps a wall-clock step from moving any deadline.
func (r *realForm) now() time.Time { return r.epoch.Add(time.Since(r.epoch)) }

func (r *realForm) shortestWait() time.Duration    { return 0 }
func (r *realForm) random() uint64                 { return rand.Uint64() }
func (r *realForm) adopt(*mailbox)                 {}
func (r *realForm) uptime() time.Duration          { return time.Since(r.epoch) }
func (r *realForm) schedule(m *mailbox, u urgency) { r.pool.submit(m, u) }
func (r *realForm) start(_ string, fn func())      { r.pool.submit(runFunc(fn), urgent) }
func (r *realForm) startTicker(t *Ticker)          { r.ticks.start(t) }
func (r *realForm) stopTicker(t *Ticker)           { r.ticks.stop(t) }
func (r *realForm) overloaded() bool               { return r.ticks.queue.load.overloaded.Load() }

func (r *realForm) alignTick(first, period time.Duration) time.Duration {
	return r.ticks.align(first, period)
}

func (r *realForm) close() {
	r.ticks.close()
	r.pool.close()
}

func (r *realForm) withTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, d)
}

func (r *realForm) park(ctx context.Context, s *signal, _ string) error {
	return s.await(ctx, &r.waiters)
}

func (r *realForm) arm(t *Timer, deadline time.Time) {
	at := deadline.Sub(r.epoch)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timers.set(t, at)
	if at < r.alarmAt {
		r.setAlarm(at)
	}
}

func (r *realForm) disarm(t *Timer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timers.remove(t)
	if _, left := r.timers.next(); !left {
		r.alarm.Stop()
		r.alarmAt = never
	}
}

func (r *realForm) setAlarm(at time.Duration) {
	r.alarmAt = at
	r.alarm.Reset(at - time.Since(r.epoch))
}

// ringDue rings in batches, outside the lock that the woken actors need to set their next timer.
func (r *realForm) ringDue() {
	var batch [64]*Timer
	for {
		due := r.takeDue(batch[:0])
		for _, t := range due {
			t.ring()
		}
		if len(due) < len(batch) {
			return
		}
	}
}

func (r *realForm) takeDue(due []*Timer) []*Timer {
	now := time.Since(r.epoch)
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(due) < cap(due) {
		t := r.timers.popDue(now)
		if t == nil {
			r.alarmAt = never
			if at, ok := r.timers.next(); ok {
				r.setAlarm(at)
			}
			break
		}
		due = append(due, t)
	}
	return due
}

func (r *realForm) pendingTimers() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.timers.entries) + r.ticks.count()
}
