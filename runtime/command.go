package runtime

import (
	"cmp"
	"context"
	"reflect"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// Sender is who a command comes from: a [*World] for the host, or a [*Player].
type Sender interface {
	from() (*World, messages.Sender)
}

func (w *World) from() (*World, messages.Sender) { return w, messages.Sender{} }
func (p *Player) from() (*World, messages.Sender) {
	seat := p.seat.Get()
	return seat.world, seat.sender
}

// AskOption adjusts one command.
type AskOption struct {
	durable      bool
	key, receipt string
}

// Durable holds the reply back until the command's effect is in a checkpoint. Commands that wait together share one.
func Durable() AskOption { return AskOption{durable: true} }

// IdempotencyKey makes a command idempotent. If the same sender has already succeeded with that key, the command is not run again,
// and the first reply is returned. Keys are saved with the effects of their commands. An empty key is no key.
//
// Only this world remembers the key, so use it for the host's commands. For a player, who may be in another world by the time of the
// retry, use [Receipt].
func IdempotencyKey(key string) AskOption { return AskOption{key: key} }

// Receipt is [IdempotencyKey] for a player's command. The key and the reply are kept in the player's profile, so a retry is safe in
// whichever world they are by then. A profile keeps its newest Limits.Receipts keys, and 32 KiB of their replies.
//
// Ask refuses it from the host with saveload.ErrInvalid, since the host has no profile. [SendToPlayer] takes it, but keeps the
// key in the user's inbox. The keys of SendToPlayer and of Ask are separate sets, so a command that is given through both runs twice.
func Receipt(key string) AskOption { return AskOption{receipt: key} }

// Ask gives a command or a query to a world, and returns its reply, which must be an R. With R as any, it takes a command
// from world.Registry.DecodeCommand. One goroutine's commands run in the order in which it gave them.
//
// The error matches [ErrNotRun], or matches [ErrOutcomeUnknown], or is the handler's own.
func Ask[R, C any](ctx context.Context, from Sender, command C, options ...AskOption) (R, error) {
	return send[R](ctx, from, command, nil, options).Wait(ctx)
}

// AskAsync is [Ask] without the wait. The command is copied before it returns.
func AskAsync[R, C any](from Sender, command C, options ...AskOption) Reply[R] {
	return send[R](context.Background(), from, command, nil, options)
}

// Reply is the coming answer to a command.
type Reply[R any] struct {
	world  *World
	answer *engine.Promise[any]
}

// Wait returns the answer, as [Ask] does. Giving up does not cancel the command.
func (r Reply[R]) Wait(ctx context.Context) (R, error) { return r.typed(r.answer.Await(ctx)) }

// Done reports whether the answer is there.
func (r Reply[R]) Done() bool { return r.answer.Done() }

// Then calls fn with the answer, in the background.
func (r Reply[R]) Then(fn func(R, error)) {
	r.answer.Then(func(value any, err error) { fn(r.typed(value, err)) })
}

func (r Reply[R]) typed(value any, err error) (R, error) {
	reply, _ := value.(R)
	return reply, r.world.explain(err)
}

// commandRoute is looked up once, since commands are the busiest path.
var commandRoute = messages.RouteOf(new(messages.Command))

func send[R any](ctx context.Context, from Sender, command any, subscriber *engine.Stream[messages.Event], options []AskOption) Reply[R] {
	w, sender := from.from()
	m := &messages.Command{Sender: sender, Subscription: messages.Subscription{Subscriber: subscriber}}
	for _, option := range options {
		m.Durable = m.Durable || option.durable
		m.Request.Key, m.Request.Receipt = cmp.Or(option.key, m.Request.Key), cmp.Or(option.receipt, m.Request.Receipt)
	}
	var answer *engine.Promise[any]
	err := w.checkCommand(m, command, reflect.TypeFor[R]())
	if err == nil {
		answer, err = post(ctx, w, commandRoute, m)
	}
	if err != nil {
		answer = engine.Failed[any](w.rt.engine, err)
	}
	return Reply[R]{w, answer}
}

func (w *World) checkCommand(m *messages.Command, command any, reply reflect.Type) error {
	t, err := w.rt.cfg.Game.Command(command)
	if err == nil {
		err = t.CheckReply(reply)
	}
	if err == nil && (m.Request.Key != "" || m.Request.Receipt != "") {
		err = cmp.Or(checkIdempotencyKey(m.Request.Key), checkIdempotencyKey(m.Request.Receipt),
			invalidUnless(m.Request.Receipt == "" || m.User != "", "a Receipt is kept in a profile, and the host has none; use IdempotencyKey"))
	}
	if err == nil {
		command, err = t.Clone(command)
	}
	if err != nil {
		return worlderr.NotRun(err)
	}
	m.Request.Type, m.Request.Command = t, command
	m.Durable = m.Durable || t.AlwaysDurable
	return nil
}

func checkIdempotencyKey(key string) error {
	if len(key) <= driver.MaxNameBytes {
		return nil
	}
	return invalidUnless(false, "the idempotency key has %d bytes, and the limit is %d", len(key), driver.MaxNameBytes)
}
