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

// call sends a request to an actor that all worlds share, and waits for its answer.
func call[T any](ctx context.Context, rt *Runtime, to receiver, what string, request func(messages.Ask[T]) any) (T, error) {
	if err := ctx.Err(); err != nil {
		var none T
		return none, worlderr.NotRun(err)
	}
	reply := engine.NewPromise[T](rt.engine, what)
	to.Tell(request(messages.Ask[T]{Reply: reply}))
	return reply.Await(ctx)
}

// worldRequest is a request of [messages.Routes] whose answer is a T.
type worldRequest[T any] interface {
	messages.Request
	Expect(*engine.Engine, *messages.World, *messages.Route, string) (*engine.Promise[T], error)
}

// askWorld sends a request to a world, and waits for its answer.
func askWorld[T any](ctx context.Context, w *World, m worldRequest[T]) (T, error) {
	reply, err := post(ctx, w, messages.RouteOf(m), m)
	if err != nil {
		var none T
		return none, err
	}
	value, err := reply.Await(ctx)
	return value, about(w.Name(), w.explain(err))
}

// tellWorld is askWorld for requests whose answer is only an error.
func tellWorld(ctx context.Context, w *World, m worldRequest[struct{}]) error {
	_, err := askWorld(ctx, w, m)
	return err
}

// post sends a request to a world, and returns the promise of its answer. After an error it has sent nothing.
func post[T any](ctx context.Context, w *World, route *messages.Route, m worldRequest[T]) (*engine.Promise[T], error) {
	switch err := ctx.Err(); {
	case route == nil:
		return nil, worlderr.NotRun(fmt.Errorf("a %T has no row in messages.Routes", m))
	case err != nil && route.Admission == messages.Urgent:
		return nil, about(w.Name(), worlderr.NotRun(err))
	case err != nil:
		return nil, worlderr.NotRun(err)
	}
	reply, err := m.Expect(w.rt.engine, w.link, route, messages.UserOf(m))
	if err != nil {
		return nil, about(w.Name(), worlderr.NotRun(err))
	}
	if escort := messages.EscortOf(m); escort != nil {
		escort.Send(route, m)
	} else {
		route.Tell(w.link, m)
	}
	return reply, nil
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
