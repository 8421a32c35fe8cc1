package engine

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// turnsBeforeYield keeps a busy actor from holding a core against the others.
const turnsBeforeYield = 256

// mailbox replaces Proto.Actor's own, which never gives memory back, drops requests silently when its actor stops, and
// cannot hand over one message at a time.
//
// Invariant: while scheduled is set, exactly one runner owns the mailbox.
type mailbox struct {
	engine  *Engine
	owner   *Ref
	name    string
	invoker actor.MessageInvoker
	turn    atomic.Uint64 // odd during a turn
	task    *Task         // in a simulation

	mu        sync.Mutex
	system    []any // most actors get one at their start, and none until they stop
	user      fifo[any]
	scheduled bool
	suspended bool
	closed    bool

	foreign bool // it belongs to a test's own Proto.Actor actor
}

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

func (m *mailbox) Start() {}

func (m *mailbox) UserMessageCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.user.len()
}

func (m *mailbox) PostUserMessage(message any) { m.post(message, urgent) }

func (m *mailbox) post(message any, u urgency) {
	m.mu.Lock()
	if m.closed {
		m.mu.Unlock()
		refuse(message)
		return
	}
	m.user.push(message)
	m.unlockAndSchedule(u)
}

func (m *mailbox) PostSystemMessage(message any) {
	m.mu.Lock()
	m.system = append(m.system, message)
	m.unlockAndSchedule(urgent)
}

func (m *mailbox) unlockAndSchedule(u urgency) {
	wasIdle := !m.scheduled
	m.scheduled = true
	m.mu.Unlock()
	if wasIdle {
		m.engine.form.schedule(m, u)
	}
}

// take returns the next message, system messages first, or gives the mailbox up.
func (m *mailbox) take() (message any, system, ok bool) {
	m.mu.Lock()
	switch {
	case len(m.system) > 0:
		message, system, ok = m.system[0], true, true
		m.system = m.system[1:]
		if len(m.system) == 0 {
			m.system = nil
		}
	case m.user.len() > 0 && !m.suspended:
		message, ok = m.user.pop(), true
	default:
		m.scheduled = false
	}
	m.mu.Unlock()
	return message, system, ok
}

// keep reports whether take would return a message, and otherwise gives the mailbox up.
func (m *mailbox) keep() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scheduled = len(m.system) > 0 || m.user.len() > 0 && !m.suspended
	return m.scheduled
}

// seize makes the caller the runner of a mailbox that is idle.
func (m *mailbox) seize() bool {
	m.mu.Lock()
	wasIdle := !m.scheduled
	m.scheduled = true
	m.mu.Unlock()
	return wasIdle
}

// release ends a turn in a seized mailbox, and leaves what came meanwhile to another runner.
func (m *mailbox) release() {
	m.turn.Add(1)
	if m.keep() {
		m.engine.form.schedule(m, urgent)
	}
}

func (m *mailbox) run() {
	emptied := false
	defer func() {
		if !emptied { // runtime.Goexit is ending this goroutine, so another takes the mailbox over
			m.engine.form.schedule(m, urgent)
		}
	}()
	for turns := 1; ; turns++ {
		message, system, ok := m.take()
		if !ok {
			emptied = true
			return
		}
		m.invoke(message, system)
		if turns%turnsBeforeYield == 0 {
			runtime.Gosched()
		}
	}
}

func (m *mailbox) invoke(message any, system bool) {
	m.turn.Add(1)
	defer func() {
		m.turn.Add(1)
		// Only a foreign Proto.Actor actor gets here; greenroom's own recover in their adapter.
		if value := recover(); value != nil {
			m.engine.LogPanic("an actor panicked", Recovered(value), "actor", m.name)
			m.invoker.EscalateFailure(value, message)
		}
	}()
	if !system {
		m.invoker.InvokeUserMessage(message)
		return
	}
	switch message.(type) {
	case *actor.SuspendMailbox:
		m.suspended = true
	case *actor.ResumeMailbox:
		m.suspended = false
	default:
		m.invoker.InvokeSystemMessage(message)
	}
}

// close refuses what is queued and all that comes later.
func (m *mailbox) close() {
	m.mu.Lock()
	m.closed = true
	left := m.user
	m.user = fifo[any]{}
	m.mu.Unlock()
	for left.len() > 0 {
		refuse(left.pop())
	}
}

func refuse(message any) {
	if request, ok := message.(Request); ok {
		request.Refuse(ErrStopped)
	}
}
