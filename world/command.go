package world

import (
	"context"
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// Handle registers the command C, with the reply R, on the component T.
//
// A handler that takes a *World is for the host, for timers and for other worlds. One that takes a *Player is for
// players whose pawn has been granted the command, and T may then be one of that player's components too. A handler that
// returns an error should have changed nothing: the world is not rolled back.
//
// Commands and replies are copied on their way in and out, so neither side can change the other's memory. They
// are values, not pointers, unless they are protobuf messages.
func Handle[T any, O Owner, C, R any](r *Registry, name string, handler func(*T, O, C) (R, error), options ...CommandOption) {
	addCommand(r, name, handler, false, options)
}

// Query is [Handle] for a handler that changes nothing. A query gives a world no reason to save, and one that emits,
// sends or sets a timer panics.
func Query[T any, O Owner, Q, R any](r *Registry, name string, handler func(*T, O, Q) (R, error), options ...CommandOption) {
	addCommand(r, name, handler, true, options)
}

func addCommand[T any, O Owner, C, R any](r *Registry, name string, handler func(*T, O, C) (R, error), readOnly bool, options []CommandOption) {
	c := driver.CommandType{
		Name: name, GoType: reflect.TypeFor[C](), Reply: reflect.TypeFor[R](), Receiver: reflect.TypeFor[T](),
		ForPlayers: reflect.TypeFor[O]() == reflect.TypeFor[*Player](), ReadOnly: readOnly,
		Lineage: driver.Lineage{Version: 1}, Replies: driver.Lineage{Version: 1},
		Clone: cloner[C](), CloneReply: cloner[R](),
		Run: func(component any, o driver.Owner, command any) (any, error) {
			return handler(component.(*T), ownerAs[O](o), command.(C))
		},
	}
	for _, option := range options {
		option.applyToCommand(&c)
	}
	for _, mistake := range append(c.Mistakes(c.GoType, false), c.Replies.Mistakes(c.Reply, false)...) {
		r.core().Fail("command", name, mistake)
	}
	for _, t := range []reflect.Type{c.GoType, c.Reply} {
		r.core().Fail("command", name, codec.Check(t, false))
		if t.Kind() == reflect.Pointer && !codec.IsMessage(t.Elem()) {
			r.core().Fail("command", name, fmt.Errorf("commands and replies are values: use %v, not %v", t.Elem(), t))
		}
	}
	r.core().AddCommand(c)
}

// CommandOption adjusts a command.
type CommandOption interface{ applyToCommand(*driver.CommandType) }

type commandOption func(*driver.CommandType)

func (o commandOption) applyToCommand(c *driver.CommandType) { o(c) }

// AlwaysGranted lets every player give the command, whatever the pawn's abilities and init state.
func AlwaysGranted() CommandOption {
	return commandOption(func(c *driver.CommandType) { c.AlwaysGranted = true })
}

// AlwaysDurable makes every caller of the command wait until its effect is in a checkpoint, as runtime.Durable does. That holds
// too when the command comes from a key or from [Do]. From a timer or a tick, it starts a checkpoint at once.
func AlwaysDurable() CommandOption {
	return commandOption(func(c *driver.CommandType) { c.AlwaysDurable = true })
}

// OnReturn takes a command back in the world that gave it to [Send] or [SendToPlayer], when the receiver's handler returned an error or
// was not there, or when the receiver stayed away for too long. Put
// back here whatever the command carried. It runs exactly once for each refused command.
func OnReturn[T, C any](takeBack func(component *T, w *World, command C, cause error)) CommandOption {
	return commandOption(func(c *driver.CommandType) {
		c.Returned = &driver.ReturnHandler{
			Receiver: reflect.TypeFor[T](), Command: reflect.TypeFor[C](),
			Run: func(component any, w *driver.World, command any, cause error) {
				takeBack(component.(*T), (*World)(w), command.(C), cause)
			},
		}
	})
}

// Do gives a command from inside the world, as the host or as a player such as a bot, under the same checks as from
// outside.
func Do[R any, O Owner, C any](from O, command C) (reply R, err error) {
	o := ownerOf(from)
	t, err := o.World.Game().Command(command)
	if err == nil {
		err = t.CheckReply(reflect.TypeFor[R]())
	}
	var copied any
	if err == nil {
		copied, err = t.Clone(command)
	}
	if err != nil {
		return reply, worlderr.NotRun(err)
	}
	result, err := o.Do(t, copied)
	if result != nil {
		reply, _ = t.CopyOfReply(result).(R)
	}
	return reply, err
}

// Send gives a host's command to another world, exactly once and in order. The command waits in this world's checkpoint,
// goes once that is durable, and opens the receiver if it is closed. It is tried for as long as this world is open and
// the receiver cannot take it. If the receiver does not exist or has failed for good, it goes back to [OnReturn] after the
// runtime's Timeouts.Mail. An error means that it is not sent: the
// outbox is full, this world is a fork, the name is not a world's, or C is not a host's command.
//
// Such a command is called a letter, and letters on their way are mail.
func Send[C any](w *World, to string, command C) error { return w.core().Send(to, command, true) }

// SendWithAutosave is [Send] for a command that is in no hurry. Send starts a checkpoint at once. This one waits for the next
// checkpoint that the world takes anyway, at the latest its next autosave, and keeps its place in the order. In a world without
// autosave it is the same as Send.
func SendWithAutosave[C any](w *World, to string, command C) error {
	return w.core().Send(to, command, false)
}

// SendToPlayer gives a user a player's command, exactly once and in order: now if they are in any world, and otherwise when they
// next join one. It has the host's authority, so the player needs no ability for it. Like [Send], it waits in this world's
// checkpoint, and goes once that is durable. If the handler returns an error, or the user's inbox is full, the command goes back to
// [OnReturn] in this world. An error means that it is not sent, as for Send.
func SendToPlayer[C any](w *World, user string, command C) error {
	return w.core().SendToPlayer(user, command)
}

// Go runs work in the background, and then runs then inside the world. Work must not touch the world.
//
// Work is not saved. When the world restarts or closes, its context is cancelled and then never runs; nor does it
// once a switch has removed or remade the component that started the work. To see it through regardless,
// note it in a component and start it again from Start. A player may have left by the time then runs: see
// [Player.Present]. Go fails only when too many of the world's jobs are running.
func Go[X any](w *World, work func(context.Context) (X, error), then func(X, error)) error {
	return w.core().Background(reflect.TypeFor[X](), untyped(work), func(result any, err error) (any, error) {
		typed, _ := result.(X)
		then(typed, err)
		return nil, nil
	}, false)
}

// Later is [Go] for a handler that cannot answer yet: the handler returns what Later returns, and the caller gets what
// then returns. If the world restarts or closes first, the caller is told that the outcome is unknown. Later fails, and starts
// nothing, when too many of the world's jobs are running. It panics in a command that comes from a timer, a key, [Do] or
// another world.
func Later[X, R any](w *World, work func(context.Context) (X, error), then func(X, error) (R, error)) (R, error) {
	var none R
	return none, w.core().Background(reflect.TypeFor[X](), untyped(work), func(result any, err error) (any, error) {
		typed, _ := result.(X)
		return then(typed, err)
	}, true)
}

func untyped[X any](work func(context.Context) (X, error)) func(context.Context) (any, error) {
	return func(ctx context.Context) (any, error) { return work(ctx) }
}
