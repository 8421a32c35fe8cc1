package engine

import (
	"runtime"
	"runtime/debug"
	"sync"
)

// Game code may call runtime.Goexit, most often through a test's t.FailNow. No recover stops that, so the engine has two
// ways to treat it as a panic. [Isolate] spends a goroutine, and returns to its caller. A turn or a [Job] spends nothing,
// and is cut short.

const goexitText = "runtime.Goexit was called, perhaps by t.FailNow"

// Interruptible is an actor that can go on after runtime.Goexit has cut one of its turns short. Any other is stopped, as
// after a panic.
type Interruptible interface {
	Actor
	// Interrupted ends the turn in place of Receive.
	Interrupted(message any, cause *PanicError)
}

// Isolate is [Catch] that also returns runtime.Goexit as a *PanicError. The caller waits while fn runs on another goroutine.
func Isolate(fn func() error) error {
	end := runApart(fn)
	switch {
	case end.returned:
		return end.err
	case end.value == any(taskKilled{}):
		panic(end.value)
	}
	return &PanicError{Value: describePanic(end.value), Stack: end.stack}
}

// ending is how a function ended. If it did not return, value is its panic, or nil after runtime.Goexit.
type ending struct {
	returned bool
	err      error // what it returned
	value    any
	stack    string
	running  sync.WaitGroup
}

func runApart(fn func() error) *ending {
	end := new(ending)
	end.running.Add(1)
	go func() {
		defer func() {
			if !end.returned {
				end.value, end.stack = recover(), string(debug.Stack())
			}
			end.running.Done()
		}()
		end.err = fn()
		end.returned = true
	}()
	end.running.Wait()
	return end
}

// survive runs a simulation's loop, and starts it again whenever runtime.Goexit in a runtime's actor or job has ended its
// goroutine. A Goexit in the test's own code goes on to the caller.
func (s *Sim) survive(loop func() error) error {
	defer func() { s.current = nil }()
	end := runApart(loop)
	for !end.returned && end.value != any(taskKilled{}) {
		task := s.current
		switch {
		case end.value != nil:
			panic(describePanic(end.value) + "\n" + end.stack)
		case task == nil || task.node == s.nodes[0] || task.box != nil && task.box.foreign:
			runtime.Goexit()
		}
		end = runApart(func() error {
			task.cutShort(s)
			s.endStep()
			s.steps++
			return loop()
		})
	}
	return end.err
}

// cutShort does what is left of the task's step.
func (t *Task) cutShort(s *Sim) {
	if t.box == nil {
		t.coroutine, t.body = nil, nil
		s.system.Watch.running.Store(nil)
	} else if t.box.keep() {
		t.node.schedule(t.box, urgent)
	}
}
