package engine

import (
	"context"
	"iter"
	"sync/atomic"
	"time"
)

// Task is what a simulation schedules: an actor, or a coroutine that runs a job or a client.
type Task struct {
	ID   int
	Name string
	// Rank and Mark are for whoever sets Sim.Pick.
	Rank, Mark int

	node *simNode
	box  *mailbox

	body      func()
	coroutine *coroutine // from its first step to its last
	wait      wait
}

// Engine returns the engine that the task runs on.
func (t *Task) Engine() *Engine { return t.node.engine }

// IsActor tells an actor from a job or a client.
func (t *Task) IsActor() bool { return t.box != nil }

// wait is what a parked task needs in order to go on: a signal or a condition, or else the end of ctx.
type wait struct {
	ctx       context.Context //nolint:containedctx // the scheduler polls it
	signal    *signal
	condition func() bool
	node      *simNode
	what      string
}

func (w *wait) over() bool {
	return w.signal != nil && w.signal.raised.Load() || w.node.crashed || w.ctx != nil && w.ctx.Err() != nil ||
		w.condition != nil && w.condition()
}

// taskKilled unwinds a coroutine whose process has crashed.
type taskKilled struct{}

func (t *Task) step(s *Sim) {
	if t.box == nil {
		s.report(t, nil)
		t.resume(s.system)
		return
	}
	message, system, ok := t.box.take()
	if !ok {
		return
	}
	s.report(t, message)
	t.box.invoke(message, system)
	if t.box.keep() {
		t.node.schedule(t.box, urgent)
	}
}

func (s *Sim) report(t *Task, message any) {
	if s.OnStep != nil {
		s.OnStep(Step{At: s.elapsed, Task: t, Message: message})
	}
}

// suspend parks the running coroutine.
func (s *Sim) suspend(w wait) {
	task := s.current
	if task == nil || task.box != nil {
		panic("an actor, or code outside the simulation, waited for " + w.what)
	}
	if !task.node.crashed {
		task.wait = w
		s.parked = append(s.parked, task)
		task.coroutine.yield(struct{}{})
	}
	if task.node.crashed {
		panic(taskKilled{})
	}
}

// Until blocks the running coroutine until condition holds or ctx ends. The condition is tried between steps.
func (s *Sim) Until(ctx context.Context, what string, condition func() bool) error {
	for !condition() {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.suspend(wait{ctx: ctx, condition: condition, node: s.nodes[0], what: what})
	}
	return nil
}

// Yield lets other tasks run before the running coroutine goes on.
func (s *Sim) Yield() {
	s.suspend(wait{condition: func() bool { return true }, node: s.nodes[0], what: "its turn"})
}

// Elapsed returns the virtual time since the start.
func (s *Sim) Elapsed() time.Duration { return s.elapsed }

// coroutine runs one task after another, on a stack that has already grown.
type coroutine struct {
	task      *Task // nil while idle
	goroutine atomic.Uint64
	resume    func() (struct{}, bool)
	end       func()
	yield     func(struct{}) bool
}

func newCoroutine(watched bool) *coroutine {
	c := &coroutine{}
	c.resume, c.end = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		if watched {
			c.goroutine.Store(goroutineID())
		}
		for more := true; more; more = yield(struct{}{}) {
			c.run()
			c.task = nil
		}
	})
	return c
}

func (c *coroutine) run() {
	defer func() {
		if value := recover(); value != nil && value != any(taskKilled{}) {
			panic(value)
		}
	}()
	c.task.body()
}

func (t *Task) resume(system *System) {
	if t.coroutine == nil {
		if last := len(system.idle) - 1; last >= 0 {
			t.coroutine, system.idle = system.idle[last], system.idle[:last]
		} else {
			t.coroutine = newCoroutine(system.keep)
		}
		t.coroutine.task = t
	}
	c := t.coroutine
	outer := system.Watch.running.Swap(c)
	c.resume()
	system.Watch.running.Store(outer)
	if c.task == nil {
		t.coroutine, t.body, system.idle = nil, nil, append(system.idle, c)
	}
}

// kill runs the coroutine's deferred calls; any wait in them unwinds it further.
func (t *Task) kill(s *Sim) {
	if t.coroutine != nil {
		killer := s.current
		s.current = t
		t.resume(s.system)
		s.current = killer
	}
}

// Adopt is for the goroutine that will run the system's simulations. It keeps their coroutines for the next one until
// release is called, and lets the system's Watch find them.
func (s *System) Adopt() (release func()) {
	s.keep = true
	s.Watch.scheduler.Store(goroutineID())
	return func() {
		s.keep = false
		s.endIdle()
	}
}

func (s *System) endIdle() {
	for _, c := range s.idle {
		c.end()
	}
	s.idle = nil
}
