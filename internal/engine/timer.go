package engine

import "time"

// Timer sends its actor a message later. Only that actor uses it. A timer that was stopped or reset delivers nothing
// from before, and every timer stops with its actor.
type Timer struct {
	engine *Engine
	fire   func() // set instead of owner for the engine's own timers

	owner    *Context
	message  any
	deadline time.Time
	armed    bool
	sibling  struct{ previous, next *Timer }

	position int // in the timerQueue, counted from 1; guarded by the form
}

// NewTimer returns a timer that is not running.
func (c *Context) NewTimer(message any) *Timer {
	return &Timer{engine: c.Engine, owner: c, message: message}
}

// After starts a timer.
func (c *Context) After(d time.Duration, message any) *Timer {
	t := c.NewTimer(message)
	t.Reset(d)
	return t
}

// Reset makes the timer fire once, after d.
func (t *Timer) Reset(d time.Duration) { t.At(t.engine.Now().Add(d)) }

// Soon makes the timer fire once, after the messages that are waiting.
func (t *Timer) Soon() { t.Reset(t.engine.form.shortestWait()) }

// At makes the timer fire once, at the given time.
func (t *Timer) At(deadline time.Time) {
	if t.owner != nil && !t.armed {
		t.link()
	}
	t.deadline = deadline
	t.engine.form.arm(t, deadline)
}

// Armed reports whether the timer has a message yet to deliver.
func (t *Timer) Armed() bool { return t != nil && t.armed }

// Stop cancels the timer. A nil timer is already stopped.
func (t *Timer) Stop() {
	if t == nil || t.owner != nil && !t.armed {
		return
	}
	if t.armed {
		t.unlink()
	}
	t.engine.form.disarm(t)
}

func (t *Timer) ring() {
	if t.owner == nil {
		t.fire()
		return
	}
	t.owner.self.Tell(t)
}

// due tells a ring that still counts from one that was queued before a Stop or a Reset.
func (t *Timer) due() bool {
	if !t.armed || t.engine.Now().Before(t.deadline) {
		return false
	}
	t.unlink()
	return true
}

func (t *Timer) link() {
	t.armed = true
	t.sibling.previous, t.sibling.next = nil, t.owner.timers
	if t.owner.timers != nil {
		t.owner.timers.sibling.previous = t
	}
	t.owner.timers = t
}

func (t *Timer) unlink() {
	t.armed = false
	previous, next := t.sibling.previous, t.sibling.next
	if previous != nil {
		previous.sibling.next = next
	} else {
		t.owner.timers = next
	}
	if next != nil {
		next.sibling.previous = previous
	}
	t.sibling.previous, t.sibling.next = nil, nil
}
