package engine

import (
	"context"
	"iter"
)

// Task is what a simulation schedules: an actor, or a coroutine that runs a job or a client.
type Task struct {
	ID   int
	Name string

	node *simNode
	box  *mailbox

	resume func() (struct{}, bool)
	cancel func()
	yield  func(struct{}) bool
	wait   wait
}

// wait is what a parked coroutine needs in order to go on.
type wait struct {
	ctx    context.Context //nolint:containedctx // the scheduler polls it
	signal *signal
	node   *simNode
	what   string
}

func (w *wait) over() bool { return w.signal.raised.Load() || w.node.crashed || w.ctx.Err() != nil }

// taskKilled unwinds a coroutine whose process has crashed.
type taskKilled struct{}

func (t *Task) step(s *Sim) {
	if t.box == nil {
		s.report(t, nil)
		t.resume()
		return
	}
	message, system, ok := t.box.take()
	if !ok {
		return
	}
	s.report(t, message)
	t.box.invoke(message, system)
	if t.box.keep() {
		t.node.schedule(t.box)
	}
}

func (s *Sim) report(t *Task, message any) {
	if s.OnStep != nil {
		s.OnStep(Step{At: s.elapsed, Task: t, Message: message})
	}
}

func (t *Task) begin(fn func()) {
	t.resume, t.cancel = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if value := recover(); value != nil && value != any(taskKilled{}) {
				panic(value)
			}
		}()
		t.yield = yield
		fn()
	})
}

// kill runs the coroutine's deferred calls; any wait in them unwinds it further.
func (t *Task) kill(s *Sim) {
	killer := s.current
	s.current = t
	t.cancel()
	s.current = killer
}
