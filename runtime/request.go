package runtime

import (
	"context"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// receiver is an actor, or what stands in for one.
type receiver interface{ Tell(message any) }

// call sends a request that no limit applies to, and waits for its answer.
func call[T any](ctx context.Context, rt *Runtime, to receiver, what string, request func(messages.Ask[T]) any) (T, error) {
	if err := ctx.Err(); err != nil {
		var none T
		return none, worlderr.NotRun(err)
	}
	reply := engine.NewPromise[T](rt.engine, what)
	to.Tell(request(messages.Ask[T]{Reply: reply}))
	return reply.Await(ctx)
}

// limited sends a request that counts toward Limits.Commands, and waits for its answer.
func limited[T any](ctx context.Context, w *World, to *engine.Ref, what string, request func(messages.Ask[T]) any) (T, error) {
	reply, err := permit[T](ctx, w, what)
	if err != nil {
		var none T
		return none, err
	}
	to.Tell(request(messages.Ask[T]{Reply: reply}))
	value, err := reply.Await(ctx)
	return value, about(w.Name(), w.explain(err))
}

func tell(ctx context.Context, w *World, to *engine.Ref, what string, request func(messages.Ask[struct{}]) any) error {
	_, err := limited(ctx, w, to, what, request)
	return err
}

// urgent sends a request that gets through however busy the world is.
func urgent[T any](ctx context.Context, w *World, to *engine.Ref, what string, request func(messages.Ask[T]) any) (T, error) {
	value, err := call(ctx, w.rt, to, what, request)
	return value, about(w.Name(), w.explain(err))
}

func permit[T any](ctx context.Context, w *World, what string) (*engine.Promise[T], error) {
	if err := ctx.Err(); err != nil {
		return nil, worlderr.NotRun(err)
	}
	if reply := engine.Permitted[T](w.rt.engine, what, w.link.Permits); reply != nil {
		return reply, nil
	}
	return nil, about(w.Name(), worlderr.NotRun(fmt.Errorf("%w: %d requests are waiting, which is Limits.Commands", ErrOverloaded, w.link.Permits.Limit())))
}

// explain replaces the engine's refusal for an actor that is gone with the reason why it is.
func (w *World) explain(err error) error {
	if err != engine.ErrStopped { //nolint:errorlint // only the engine's own refusal is bare
		return err
	}
	if ended := w.link.Phase.Get().Ended; ended != nil {
		err = ended
	}
	return worlderr.NotRun(err)
}
