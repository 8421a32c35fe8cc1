package engine

import (
	"context"
	"fmt"
)

// Promise is the one answer to a request. The first Resolve counts and later ones are ignored. A nil promise stands
// for a sender that wants no answer.
type Promise[T any] struct {
	engine  *Engine
	what    string
	done    signal
	value   T
	err     error
	next    func(T, error)
	permits *Permits
	shares  *Shares
	holder  string // in shares
}

// NewPromise returns an open promise. what ends the sentence "waiting for ..." in a deadlock report.
func NewPromise[T any](e *Engine, what string) *Promise[T] {
	return &Promise[T]{engine: e, what: what}
}

// Permitted returns a promise that holds one of permits until it is answered, or nil if none is free.
func Permitted[T any](e *Engine, what string, permits *Permits) *Promise[T] {
	if !permits.Acquire(1) {
		return nil
	}
	return &Promise[T]{engine: e, what: what, permits: permits}
}

// HoldShare makes a new promise release a permit that holder has acquired from shares, just before it is answered.
func (p *Promise[T]) HoldShare(shares *Shares, holder string) { p.shares, p.holder = shares, holder }

// Failed returns a promise that has already failed. It needs no engine to be waited on.
func Failed[T any](e *Engine, err error) *Promise[T] {
	p := &Promise[T]{engine: e}
	p.Fail(err)
	return p
}

// Answer returns a promise whose result comes back to the actor as the message that wrap makes. wrap runs on the
// resolver's goroutine, so it must not touch the actor's state.
func Answer[T any](c *Context, wrap func(T, error) any) *Promise[T] {
	self := c.self
	return &Promise[T]{engine: c.Engine, next: func(value T, err error) { self.Tell(wrap(value, err)) }}
}

// Engine returns the engine that the promise waits through.
func (p *Promise[T]) Engine() *Engine { return p.engine }

// Resolve gives the answer.
func (p *Promise[T]) Resolve(value T, err error) { p.TryResolve(value, err) }

// TryResolve is Resolve that reports whether this answer was the first.
func (p *Promise[T]) TryResolve(value T, err error) bool {
	if p == nil {
		return false
	}
	p.done.mu.Lock()
	if p.done.raised.Load() {
		p.done.mu.Unlock()
		return false
	}
	if p.permits != nil {
		p.permits.Release(1)
	}
	if p.shares != nil {
		p.shares.Release(p.holder)
	}
	next := p.next
	p.value, p.err, p.next = value, err, nil
	p.done.raiseAndUnlock()
	if next != nil {
		next(value, err)
	}
	return true
}

// Fail answers with an error.
func (p *Promise[T]) Fail(err error) {
	var zero T
	p.Resolve(zero, err)
}

// Done reports whether the answer has been given.
func (p *Promise[T]) Done() bool { return p.done.raised.Load() }

// Wait blocks a job or a caller, never an actor, until the answer is there or ctx ends.
func (p *Promise[T]) Wait(ctx context.Context) (T, error) {
	if !p.Done() {
		if err := p.engine.form.park(ctx, &p.done, p.what); err != nil && !p.Done() {
			var zero T
			return zero, err
		}
	}
	return p.value, p.err
}

// Await is Wait for a request with effects: it tells a caller who gave up that the request goes on.
func (p *Promise[T]) Await(ctx context.Context) (T, error) {
	value, err := p.Wait(ctx)
	if err != nil && err == ctx.Err() { //nolint:errorlint // Wait returns it bare, and a request's own errors are wrapped
		err = fmt.Errorf("%w: the wait ended and the request goes on: %w", ErrOutcomeUnknown, err)
	}
	return value, err
}

// OnResolve runs fn on the resolver's goroutine, which may be an actor's: fn must be short and must not block.
func (p *Promise[T]) OnResolve(fn func(T, error)) {
	p.done.mu.Lock()
	if p.done.raised.Load() {
		p.done.mu.Unlock()
		fn(p.value, p.err)
		return
	}
	if earlier := p.next; earlier != nil {
		p.next = func(value T, err error) {
			earlier(value, err)
			fn(value, err)
		}
	} else {
		p.next = fn
	}
	p.done.mu.Unlock()
}

// Then runs a user's callback in a background job once the answer is there.
func (p *Promise[T]) Then(fn func(T, error)) {
	p.OnResolve(func(value T, err error) {
		p.engine.Go("callback", func() { fn(value, err) })
	})
}
