package runtime

import (
	"context"
	"errors"
	"strings"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

const maxKeyBytes = 64

// Player is a handle to one Join of a player. It stays valid while the world sleeps or restarts, and follows the player
// through world.Travel. Once the player leaves, drops, is kicked, or joins again here or elsewhere, it is stale.
type Player struct {
	seat   engine.Cell[*seat]
	escort *escort
}

// JoinOption adjusts a Join.
type JoinOption struct{ adjust func(*messages.Join) }

// AsBot joins a bot, whose profile lives in the world and goes when the bot leaves. It also gives a handle to a bot that
// game code has added.
func AsBot() JoinOption { return JoinOption{func(j *messages.Join) { j.Bot = true }} }

// WithPawn gives the player its own pawn data, in place of the experience's default.
func WithPawn(pawnData string) JoinOption {
	return JoinOption{func(j *messages.Join) { j.PawnData = pawnData }}
}

// Join seats a user, and waits until the experience has loaded and the pawn has spawned.
//
// The user's profile is in one world at a time, so a world that has it is first asked to save it and let the player go.
// That comes after a trial of the join, so a player who is refused stays where they were.
// Joining again keeps the seat and the pawn, and makes the earlier handle stale.
func (w *World) Join(ctx context.Context, user string, options ...JoinOption) (*Player, error) {
	seat, err := w.firstSeat(ctx, user, options)
	if err != nil {
		return nil, err
	}
	seat.awaitJourney()
	return seat.player, nil
}

// firstSeat joins a user under a new handle, which does not await a journey yet.
func (w *World) firstSeat(ctx context.Context, user string, options []JoinOption) (*seat, error) {
	if err := driver.CheckName("user", user); err != nil {
		return nil, worlderr.NotRun(err)
	}
	join := &messages.Join{User: user}
	for _, option := range options {
		option.adjust(join)
	}
	p := &Player{escort: new(escort)}
	seat, err := p.takeSeat(ctx, w, join)
	if err != nil {
		return nil, err
	}
	p.seat.Set(seat)
	return seat, nil
}

func (p *Player) takeSeat(ctx context.Context, w *World, join *messages.Join) (*seat, error) {
	user, pawnData := join.User, join.PawnData
	reply, err := post(ctx, w, messages.RouteOf(join), join)
	if err != nil {
		return nil, err
	}
	session, err := reply.Await(ctx)
	if err == nil {
		s := &seat{player: p, world: w, pawnData: pawnData}
		s.sender = messages.Sender{User: user, Session: session, Escort: s}
		return s, nil
	}
	// A join that lands after its caller has gone would hold a seat for ever.
	reply.OnResolve(func(session uint64, err error) {
		if err == nil {
			w.link.State.Tell(&messages.Drop{Sender: messages.Sender{User: user, Session: session}})
		}
	})
	if strings.HasPrefix(err.Error(), driver.ProfileKey(user).String()+":") {
		return nil, err // it is about the profile, which is no part of the world
	}
	return nil, about(w.Name(), w.explain(err))
}

// User returns the player's name.
func (p *Player) User() string { return p.seat.Get().sender.User }

// World returns the player's world. That changes when they have traveled.
func (p *Player) World() *World { return p.seat.Get().world }

// Leave takes the player out, and returns once the profile is durable and free. On a stale handle, or in a world that has
// closed, it does nothing.
func (p *Player) Leave(ctx context.Context) error {
	w, sender := p.from()
	err := tellWorld(ctx, w, &messages.Leave{Sender: sender})
	if errors.Is(err, ErrNotRun) && errors.Is(err, ErrClosed) {
		return p.World().Close(ctx) // its final checkpoint is what frees the profile
	}
	return err
}

// Drop says that the player's connection has gone. The player stays in the world for Timeouts.Grace, and then leaves,
// unless there is a new Join. That is world time, which stands still in a paused or sleeping world. On a stale handle, or
// in a world that has ended, it does nothing.
func (p *Player) Drop(ctx context.Context) error {
	w, sender := p.from()
	err := tellWorld(ctx, w, &messages.Drop{Sender: sender})
	if errors.Is(err, ErrNotRun) && ctx.Err() == nil {
		return nil
	}
	return err
}

// Press turns a key into input actions and those into commands, runs them, and returns their names. A key that is not
// mapped runs nothing. It stops at the first command that fails or is not granted, and returns the names of those before it
// with the error. That matches [ErrNotRun] only if none has run.
func (p *Player) Press(ctx context.Context, key string) ([]string, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	w, sender := p.from()
	return askWorld(ctx, w, &messages.Press{Sender: sender, Key: key})
}

// Keys returns the player's key for each mapping that can be remapped, by the mapping's name.
func (p *Player) Keys(ctx context.Context) (map[string]string, error) { return p.remap(ctx, "", "") }

// Remap gives a mapping another key for this player. That is saved in the profile, and outlives the mapping's context. An
// empty key puts the default back.
func (p *Player) Remap(ctx context.Context, mapping, key string) error {
	if err := errors.Join(checkKey(key), invalidUnless(mapping != "", "the mapping's name is empty")); err != nil {
		return err
	}
	_, err := p.remap(ctx, mapping, key)
	return err
}

func (p *Player) remap(ctx context.Context, mapping, key string) (map[string]string, error) {
	w, sender := p.from()
	return askWorld(ctx, w, &messages.Remap{Sender: sender, Mapping: mapping, Key: key})
}

func checkKey(key string) error {
	return invalidUnless(len(key) <= maxKeyBytes, "a key's name has %d bytes, and the limit is %d", len(key), maxKeyBytes)
}
