// Package engine is the one seam between greenroom and Proto.Actor, time, randomness, goroutines and waiting.
//
// It has two forms. [New] runs on real threads and the real clock. A [Sim] runs one message at a time, in an order and
// with a clock that follow from a seed. Actors cannot tell them apart.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// The errors that the engine itself gives. Public packages export them under their own names.
var (
	ErrStopped        = errors.New("stopped")
	ErrOverloaded     = errors.New("overloaded")
	ErrOutcomeUnknown = errors.New("the outcome is unknown")
)

// PanicError is a recovered panic.
type PanicError struct {
	Value string
	Stack string
}

func (p *PanicError) Error() string { return "panic: " + p.Value }

// Catch runs fn and returns its error, or its panic as a *PanicError.
func Catch(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = Recovered(value)
		}
	}()
	return fn()
}

// Recovered turns the result of recover into an error, in which nil stands for runtime.Goexit. It lets a simulation's own
// unwinding pass.
func Recovered(value any) *PanicError {
	if _, killed := value.(taskKilled); killed {
		panic(value)
	}
	return &PanicError{Value: describePanic(value), Stack: string(debug.Stack())}
}

func describePanic(value any) string {
	if value == nil {
		return goexitText
	}
	return fmt.Sprint(value)
}

// form is what differs between the real engine and a simulated one.
type form interface {
	now() time.Time
	uptime() time.Duration
	random() uint64
	// shortestWait is the shortest delay of a timer that still lets other work run first.
	shortestWait() time.Duration
	adopt(m *mailbox)
	schedule(m *mailbox, u urgency)
	start(name string, fn func())
	arm(t *Timer, at time.Time)
	disarm(t *Timer)
	// alignTick returns when a new periodic ticker had best begin, which is within half a period of first.
	alignTick(first, period time.Duration) time.Duration
	startTicker(t *Ticker)
	stopTicker(t *Ticker)
	overloaded() bool
	// park waits until s is raised, and otherwise returns why it gave up.
	park(ctx context.Context, s *signal, what string) error
	withTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc)
	pendingTimers() int
	close()
}

// Engine runs one runtime's actors, timers and background jobs. Its methods are safe from any goroutine.
type Engine struct {
	form     form
	system   *actor.ActorSystem
	log      *slog.Logger
	observer func(event any)
	// showsTurns says whether the observer gets a Turn before each message.
	showsTurns bool
	actors     atomic.Int64
	jobs       atomic.Int64
	// endedChildren holds the *Ref of each child that has stopped, by its Proto.Actor id, until its parent has been told.
	endedChildren sync.Map
}

type factoryKey struct{}

// WithFactory makes [Open] get its engine from factory.
func WithFactory(ctx context.Context, factory func(*slog.Logger) *Engine) context.Context {
	return context.WithValue(ctx, factoryKey{}, factory)
}

// Open returns an engine from the context's factory, or else a real one.
func Open(ctx context.Context, log *slog.Logger) *Engine {
	if factory, ok := ctx.Value(factoryKey{}).(func(*slog.Logger) *Engine); ok {
		return factory(log)
	}
	return New(log)
}

// Log returns the host's logger.
func (e *Engine) Log() *slog.Logger { return e.log }

// Now returns the time.
func (e *Engine) Now() time.Time { return e.form.now() }

// Uptime returns the time since a fixed instant at or before the engine's start. It is cheaper than Now.
func (e *Engine) Uptime() time.Duration { return e.form.uptime() }

// Overloaded reports whether tickers have lately been due more often than the machine can run them.
func (e *Engine) Overloaded() bool { return e.form.overloaded() }

// Random returns 64 random bits.
func (e *Engine) Random() uint64 { return e.form.random() }

// WithTimeout is context.WithTimeout on the engine's clock.
func (e *Engine) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return e.form.withTimeout(ctx, d)
}

// Sleep blocks a job or a caller, never an actor, for d or until ctx ends.
func (e *Engine) Sleep(ctx context.Context, d time.Duration) error {
	done := new(signal)
	timer := &Timer{engine: e, fire: done.raise}
	timer.Reset(d)
	defer timer.Stop()
	return e.form.park(ctx, done, "a sleep")
}

// Go runs fn in the background. A panic in it is logged.
func (e *Engine) Go(name string, fn func()) {
	e.jobs.Add(1)
	e.form.start(name, func() {
		defer func() {
			e.jobs.Add(-1)
			if value := recover(); value != nil {
				e.LogPanic("a background job panicked", Recovered(value), "job", name)
			}
		}()
		fn()
	})
}

// Job runs work in the background and gives its result, or its panic or runtime.Goexit, to reply.
func Job[T any](name string, reply *Promise[T], work func() (T, error)) {
	e := reply.engine
	e.Go(name, func() {
		var result T
		var err error
		returned := false
		defer func() {
			if !returned {
				err = Recovered(recover())
			}
			if panicked, ok := errors.AsType[*PanicError](err); ok {
				e.LogPanic("a background job panicked", panicked, "job", name)
			}
			reply.Resolve(result, err)
		}()
		result, err = work()
		returned = true
	})
}

// LogPanic logs a panic with its stack.
func (e *Engine) LogPanic(message string, p *PanicError, attrs ...any) {
	e.log.Error(message, append(attrs, "panic", p.Value, "stack", p.Stack)...)
	if e.Observed() {
		e.Observe(p)
	}
}

// SetObserver has fn receive every event passed to Observe, and a [Turn] before each message. Call it before anything runs
// on the engine.
func (e *Engine) SetObserver(fn func(event any)) { e.observer, e.showsTurns = fn, fn != nil }

// SetObserverWithoutTurns is SetObserver for a simulation, which sees each turn as a step already.
func (e *Engine) SetObserverWithoutTurns(fn func(event any)) { e.observer, e.showsTurns = fn, false }

// Observed reports whether a test listens to Observe. Check it before building an event.
func (e *Engine) Observed() bool { return e.observer != nil }

// Observe shows an event to the listening test.
func (e *Engine) Observe(event any) { e.observer(event) }

// Census counts what is alive on an engine. Actors and timers have no goroutine for a leak detector to find.
type Census struct{ Actors, Timers, Jobs int }

// Census counts what is alive now.
func (e *Engine) Census() Census {
	return Census{Actors: int(e.actors.Load()), Timers: e.form.pendingTimers(), Jobs: int(e.jobs.Load())}
}

// Close lets the engine's idle goroutines end. What is still running or comes later runs, and then ends too.
func (e *Engine) Close() { e.form.close() }
