package engine

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// Actor receives one message at a time: first [Started], last [Stopping].
//
// An actor that panics is stopped and never restarted; its parent decides what follows on [Terminated].
type Actor interface {
	Receive(c *Context, message any)
}

// Request is a message that is owed an answer. The engine refuses it if its receiver has stopped, or panics over it.
type Request interface {
	Refuse(err error)
}

// Started is an actor's first message.
type Started struct{}

// Stopping is an actor's last message, and its chance to answer what it still owes.
type Stopping struct {
	Cause error // the actor's own panic, or nil
}

// Terminated tells a parent that a child and all below it have stopped. It overtakes the child's last messages.
type Terminated struct {
	Child *Ref
	Cause error // the child's panic, or nil
}

// Turn shows an observer that an actor is about to get a message. An observer that panics then stands for a bug in it.
type Turn struct{ Actor string }

// Ref is an actor's address.
type Ref struct {
	box mailbox
	pid atomic.Pointer[actor.PID]
	// panicked is written by the actor before it stops and read by its parent afterwards.
	panicked *PanicError
	done     *Promise[struct{}] // of a root actor
}

// cause returns the panic that stops the actor, or nil.
func (r *Ref) cause() error {
	if r.panicked == nil {
		return nil
	}
	return r.panicked
}

// Name returns the name given to Spawn.
func (r *Ref) Name() string { return r.box.name }

// Tell queues a message. It never blocks.
func (r *Ref) Tell(message any) { r.box.PostUserMessage(message) }

// TellRoutine is Tell for a message that can wait: on a busy machine, actors with other messages run first. The order
// within the mailbox stays as it is.
func (r *Ref) TellRoutine(message any) { r.box.post(message, routine) }

// Stop stops the actor and its children ahead of their queued messages, which are refused.
func (r *Ref) Stop() { r.box.PostSystemMessage(&actor.Stop{}) }

// Turn identifies the message that the actor is handling, and is 0 when it is idle. The same number twice means that
// the actor has been stuck in between.
func (r *Ref) Turn() uint64 {
	if turn := r.box.turn.Load(); turn%2 == 1 {
		return turn
	}
	return 0
}

// FollowsTurn reports whether the present turn comes right after one that Turn has named. Only the actor itself may ask.
func (r *Ref) FollowsTurn(earlier uint64) bool { return earlier != 0 && r.box.turn.Load() == earlier+2 }

// Context is an actor's view of the engine. It stays the same for the actor's life, and is valid during its turns.
type Context struct {
	*Engine
	self   *Ref
	proto  actor.Context
	actor  Actor
	timers *Timer // a list through Timer.sibling
	ticker *Ticker
}

// Spawn starts a root actor. The promise resolves when it and all below it have stopped.
func (e *Engine) Spawn(name string, a Actor) (*Ref, *Promise[struct{}]) {
	c := e.newContext(name, a)
	c.self.done = NewPromise[struct{}](e, "the end of "+name)
	spawn(e.system.Root, c)
	return c.self, c.self.done
}

// Spawn starts a child.
func (c *Context) Spawn(name string, a Actor) *Ref {
	child := c.newContext(name, a)
	spawn(c.proto, child)
	return child.self
}

func (e *Engine) newContext(name string, a Actor) *Context {
	ref := &Ref{box: mailbox{engine: e, name: name}}
	ref.box.owner = ref
	e.actors.Add(1)
	e.form.adopt(&ref.box)
	return &Context{Engine: e, self: ref, actor: a}
}

// Self returns the actor's own address.
func (c *Context) Self() *Ref { return c.self }

// adapter presents a Context to Proto.Actor. It lets no panic reach Proto.Actor's supervision, whose restart can revive
// a stopping actor and which loses the notice of one that panics while stopping.
type adapter Context

func (a *adapter) Receive(proto actor.Context) {
	c := (*Context)(a)
	c.proto = proto
	switch message := proto.Message().(type) {
	case *actor.Started:
		c.deliver(Started{})
	case *actor.Stopping:
		c.stop()
	case *actor.Stopped:
		c.actors.Add(-1)
		if c.self.done != nil {
			c.self.done.Resolve(struct{}{}, c.self.cause())
		} else {
			c.endedChildren.Store(proto.Self().Id, c.self)
		}
	case *actor.Terminated:
		ended, _ := c.endedChildren.LoadAndDelete(message.Who.Id)
		child := ended.(*Ref)
		c.deliver(Terminated{Child: child, Cause: child.cause()})
	case *Timer:
		if message.due() {
			c.deliver(message.message)
		}
	case *Ticker:
		message.queued.Store(false)
		message.deliver(c.Uptime())
	default:
		c.deliver(message)
	}
}

func (c *Context) deliver(message any) {
	if c.self.box.closed { // only the actor's own turn writes that
		return
	}
	returned := false
	defer func() {
		if !returned {
			c.interrupt(message, recover())
		}
	}()
	if _, last := message.(Stopping); c.showsTurns && !last {
		c.Observe(Turn{Actor: c.self.Name()})
	}
	c.actor.Receive(c, message)
	returned = true
}

// interrupt ends a turn that did not return. value is its panic, or nil after runtime.Goexit.
func (c *Context) interrupt(message, value any) {
	cause := Recovered(value)
	if survivor, ok := c.actor.(Interruptible); ok && value == nil {
		cause, _ = errors.AsType[*PanicError](Isolate(func() error { survivor.Interrupted(message, cause); return nil }))
	}
	if cause != nil {
		c.fail(message, cause)
	}
}

func (c *Context) fail(message any, p *PanicError) {
	c.LogPanic("an actor panicked", p, "actor", c.self.Name(), "message", fmt.Sprintf("%T", message))
	if c.self.panicked == nil {
		c.self.panicked = p
	}
	if request, ok := message.(Request); ok {
		request.Refuse(fmt.Errorf("%w: %s failed: %w", ErrOutcomeUnknown, c.self.Name(), p))
	}
	c.self.Stop()
}

func (c *Context) stop() {
	c.deliver(Stopping{Cause: c.self.cause()})
	c.ticker.Stop()
	for c.timers != nil {
		c.timers.Stop()
	}
	c.self.box.close()
}
