package saveload

import (
	"context"

	"github.com/greenroom/greenroom/internal/engine"
)

// Op is a request under way. It ends exactly once, whether or not anyone waits for it.
type Op[T any] engine.Promise[T]

func (op *Op[T]) promise() *engine.Promise[T] { return (*engine.Promise[T])(op) }

// Wait returns the result, or ctx's error if ctx ends first. Giving up cancels nothing, and Wait may be called again.
func (op *Op[T]) Wait(ctx context.Context) (T, error) { return op.promise().Wait(ctx) }

// Then has fn called once with the result, on a goroutine of the runtime. It may block, and may save again: the slot
// is already free. A panic in it is logged.
func (op *Op[T]) Then(fn func(T, error)) { op.promise().Then(fn) }

// Done reports whether the result is there.
func (op *Op[T]) Done() bool { return op.promise().Done() }

// derive returns an Op that finish resolves from op's value. finish may run on an actor, so it must be quick.
func derive[From, To any](op *Op[From], finish func(From, *engine.Promise[To])) *Op[To] {
	derived := engine.NewPromise[To](op.promise().Engine(), "a load")
	op.promise().OnResolve(func(value From, err error) {
		if err != nil {
			derived.Fail(err)
			return
		}
		finish(value, derived)
	})
	return (*Op[To])(derived)
}

// awaitRead starts a read, unless ctx has ended, and waits for it.
func awaitRead[T any](ctx context.Context, key Key, start func() *Op[T]) (value T, err error) {
	if err := ctx.Err(); err != nil {
		return value, named(key, err)
	}
	value, err = start().Wait(ctx)
	return value, named(key, err)
}

// awaitWrite starts a write, unless ctx has ended, and waits for it. A write that outlasts ctx may still commit.
func awaitWrite[T any](ctx context.Context, key Key, start func() *Op[T]) (value T, err error) {
	if err := ctx.Err(); err != nil {
		return value, named(key, err)
	}
	value, err = start().promise().Await(ctx)
	return value, named(key, err)
}
