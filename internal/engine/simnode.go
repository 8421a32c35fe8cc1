package engine

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var errCrashed = fmt.Errorf("%w: the runtime crashed", ErrOutcomeUnknown)

// simNode is the simulated form of an engine.
type simNode struct {
	sim     *Sim
	engine  *Engine
	boxes   []*mailbox
	crashed bool
	closed  bool
}

func (n *simNode) now() time.Time  { return n.sim.epoch.Add(n.sim.elapsed) }
func (n *simNode) random() uint64  { return n.sim.random.Uint64() }
func (n *simNode) disarm(t *Timer) { n.sim.timers.remove(t) }
func (n *simNode) close()          { n.closed = true }

func (n *simNode) uptime() time.Duration { return n.sim.elapsed }

// overloaded is never so, since a turn takes no virtual time.
func (n *simNode) overloaded() bool { return false }

func (n *simNode) startTicker(t *Ticker) {
	if t.timer == nil {
		t.timer = &Timer{engine: n.engine, fire: func() {
			t.post()
			if t.period > 0 {
				t.timer.At(n.sim.epoch.Add(nextOnGrid(t.next, t.period, n.sim.elapsed)))
			}
		}}
	}
	t.timer.At(n.sim.epoch.Add(t.next))
}

func (n *simNode) stopTicker(t *Ticker) { t.timer.Stop() }

// shortestWait is not zero, or an actor that always has more to do would keep the virtual clock still.
func (n *simNode) shortestWait() time.Duration { return time.Millisecond }

func (n *simNode) newTask(name string) *Task {
	n.sim.tasks++
	return &Task{ID: n.sim.tasks, Name: name, node: n}
}

func (n *simNode) adopt(m *mailbox) {
	m.task = n.newTask(m.name)
	m.task.box = m
	n.boxes = append(n.boxes, m)
}

func (n *simNode) schedule(m *mailbox, _ urgency) {
	if !n.crashed {
		n.sim.makeReady(m.task)
	}
}

func (n *simNode) start(name string, fn func()) {
	if !n.crashed {
		task := n.newTask(name)
		task.body = fn
		if n.sim.OnStart != nil {
			n.sim.OnStart(task)
		}
		n.sim.makeReady(task)
	}
}

func (n *simNode) arm(t *Timer, at time.Time) {
	if !n.crashed {
		n.sim.timers.set(t, at.Sub(n.sim.epoch))
	}
}

func (n *simNode) park(ctx context.Context, s *signal, what string) error {
	n.sim.suspend(wait{ctx: ctx, signal: s, node: n, what: what})
	if s.raised.Load() {
		return nil
	}
	err := errCrashed
	if !n.crashed {
		err = ctx.Err()
	}
	if n.sim.OnGiveUp != nil {
		n.sim.OnGiveUp(what, err)
	}
	return err
}

func (n *simNode) pendingTimers() int {
	count := 0
	for _, entry := range n.sim.timers.entries {
		if entry.timer.engine == n.engine {
			count++
		}
	}
	return count
}

func (n *simNode) withTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	timer := &Timer{engine: n.engine, fire: func() { cancel(context.DeadlineExceeded) }}
	timer.Reset(d)
	return simDeadline{ctx}, func() {
		timer.Stop()
		cancel(context.Canceled)
	}
}

// simDeadline reports a virtual timeout as a real one would. It has no Deadline, which callers would compare with the
// real clock.
type simDeadline struct{ context.Context } //nolint:containedctx // it is a context

func (c simDeadline) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}
