package engine

import (
	"sync/atomic"
	"time"
)

// tickGrain is how finely ticks are spread over their period. Those of one grain share a wake-up of the process.
const tickGrain = time.Millisecond

// Ticker sends its actor a message again and again, as the engine's least urgent work. At most one message waits at a
// time, so an actor that falls behind owes ticks, and has no backlog.
//
// An actor has at most one Ticker, and only that actor uses it. It stops with the actor. Its times are those of
// [Engine.Uptime].
type Ticker struct {
	owner   *Context
	message any
	running bool
	next    time.Duration // when the first tick that has not been taken is due
	period  time.Duration // 0 for a single tick
	began   time.Duration // when the present tick's turn began
	queued  atomic.Bool   // its message waits in the mailbox

	footprint *Footprint // or nil

	cohort *cohort // on the real engine, which guards it
	timer  *Timer  // in a simulation
}

// Attach makes t the actor's ticker, which is not running yet. The actor holds it by value, next to what a tick reads.
func (c *Context) Attach(t *Ticker, message any) {
	t.owner, t.message, c.ticker = c, message, t
}

// NewFootprint gives the ticker a footprint with the engine's own part in it, for the actor to add to before the next Start.
func (t *Ticker) NewFootprint() *Footprint {
	t.footprint = new(Footprint)
	t.footprint.Add(t, t.owner, &t.owner.self.box)
	return t.footprint
}

// Start makes a tick due after each period from now. The first may come up to a millisecond early, and on an engine with a
// thousand tickers or more, up to half a period early or late.
func (t *Ticker) Start(period time.Duration) {
	first := t.owner.Uptime() + period
	t.StartAt(t.owner.form.alignTick(first-first%period%tickGrain, period), period)
}

// StartAt makes a tick due at first, and after each period from then on. first is less than two periods away.
func (t *Ticker) StartAt(first, period time.Duration) {
	t.running, t.next, t.period = true, first, period
	t.owner.form.startTicker(t)
}

// Soon makes a single tick due, after the messages that are waiting.
func (t *Ticker) Soon() { t.StartAt(t.owner.Uptime()+t.owner.form.shortestWait(), 0) }

// Stop cancels all ticks, also one whose message is in the mailbox. A nil ticker is already stopped.
func (t *Ticker) Stop() {
	if t != nil && t.running {
		t.running = false
		t.owner.form.stopTicker(t)
	}
}

// Take is for the turn of a periodic tick. It returns how many ticks are due, which is at least one, and how late the
// first of them is. They are not due again.
func (t *Ticker) Take() (owed int, late time.Duration) {
	owed, late = 1, t.began-t.next
	if late >= t.period {
		owed += int(late / t.period)
	}
	t.next += time.Duration(owed) * t.period
	return owed, late
}

// Period returns the time between two ticks.
func (t *Ticker) Period() time.Duration { return t.period }

// Next returns when the next tick is due.
func (t *Ticker) Next() time.Duration { return t.next }

// post queues the ticker's message, unless it is waiting already.
func (t *Ticker) post() {
	if !t.queued.Swap(true) {
		t.owner.self.TellRoutine(t)
	}
}

// visit runs the tick on the caller's goroutine if the actor is idle, and otherwise queues it.
func (t *Ticker) visit(now time.Duration) {
	box := &t.owner.self.box
	if !box.seize() {
		t.post()
		return
	}
	box.turn.Add(1)
	defer box.release()
	t.deliver(now)
}

// deliver passes over a tick from before a Stop or a Start.
func (t *Ticker) deliver(now time.Duration) {
	if !t.running || now < t.next {
		return
	}
	if t.period == 0 {
		t.Stop()
	}
	t.began = now
	t.owner.deliver(t.message)
}

// nextOnGrid returns the first time after now that lies a whole number of periods after due.
func nextOnGrid(due, period, now time.Duration) time.Duration {
	return due + (1+(now-due)/period)*period
}

// alignTick leaves a simulation's ticks where they are, since it has no cohorts.
func (*simNode) alignTick(first, _ time.Duration) time.Duration { return first }
