package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Profile returns a user's player component T as it was last saved, through its migrations. It claims nothing and disturbs no
// world, so for a user who is playing it may be as old as that world's autosave interval. The error matches saveload.ErrNotFound
// if the user has no profile, or no T in it.
func Profile[T any](ctx context.Context, rt *Runtime, user string) (component T, err error) {
	if err := driver.CheckName("user", user); err != nil {
		return component, err
	}
	profile, err := rt.stored().ReadProfile(ctx, user)
	if err != nil {
		return component, err
	}
	return componentOf[T](rt, user, profile)
}

// ProfileRevision says which revision of a profile [ProfileAt] has read.
type ProfileRevision struct {
	Revision uint64
	SavedAt  time.Time
	// ReplacedAt is zero if this was the stored profile at the time that was asked for. Otherwise it is the nearest sample
	// before that time: the profile was saved again at ReplacedAt, and the revisions from then to that time are not kept.
	ReplacedAt time.Time
}

// ProfileAt is [Profile] as of an earlier time: it reads the newest kept revision that was saved at that time or before it.
// Config.Saves.KeepProfiles says which revisions are kept. If none is that old, the error matches saveload.ErrNotFound, and says
// when the oldest was saved. It matches that too if the revision has no T in it, and then the revision is not zero.
func ProfileAt[T any](ctx context.Context, rt *Runtime, user string, at time.Time) (component T, revision ProfileRevision, err error) {
	if err := driver.CheckName("user", user); err != nil {
		return component, revision, err
	}
	var profile driver.Profile
	found, err := retention.Find(ctx, rt.stored(), driver.ProfileKey(user), at)
	if err == nil {
		revision = ProfileRevision{Revision: found.Info.Revision, SavedAt: found.Info.SavedAt, ReplacedAt: found.ReplacedAt}
		profile, err = driver.DecodeProfile(found.Info, found.Value)
	}
	if _, named := errors.AsType[*saveload.Error](err); err != nil && !named {
		err = &saveload.Error{Key: driver.ProfileKey(user), Err: err}
	}
	if err == nil {
		component, err = componentOf[T](rt, user, profile)
	}
	return component, revision, err
}

func componentOf[T any](rt *Runtime, user string, profile driver.Profile) (component T, _ error) {
	loaded := new(T)
	if err := engine.Catch(func() error { return rt.cfg.Game.ReadComponent(driver.ScopePlayer, profile.Components, loaded) }); err != nil {
		return component, &saveload.Error{Key: driver.ProfileKey(user), Err: err}
	}
	return *loaded, nil
}

// Whereabouts says where a user is.
type Whereabouts struct {
	// World is the world that has the user's profile now, or empty if none has. A player who has dropped is in their world until
	// the grace period is over.
	World string
	// Last is the world that the user was in at their profile's last save, ephemeral worlds apart. It is where to take a player
	// who comes back and is in no world.
	Last string
}

// LocatePlayer says which world a user is in, on any node, and which they were last in. It wakes and opens nothing. For a user
// whom no world has seen, both are empty.
func (rt *Runtime) LocatePlayer(ctx context.Context, user string) (where Whereabouts, err error) {
	if err := driver.CheckName("user", user); err != nil {
		return where, err
	}
	head, err := rt.stored().Stat(ctx, driver.ProfileKey(user))
	if err != nil {
		return where, err
	}
	profile, err := rt.stored().ReadProfile(ctx, user)
	if err != nil && !errors.Is(err, saveload.ErrNotFound) {
		return where, err
	}
	where.Last = profile.Books.World
	node, world, _ := strings.Cut(head.Holder, " ")
	held, err := rt.holds(ctx, node, world, user)
	if held {
		where.World = world
	}
	return where, err
}

// Rejoin joins a user to the world that they are in, or else were last in, and opens that if it is closed. It creates no world, so
// a player whose ephemeral world has ended gets the one before it. The error matches saveload.ErrNotFound if there is no such world,
// as for a new user.
func (rt *Runtime) Rejoin(ctx context.Context, user string, options ...JoinOption) (*Player, error) {
	where, err := rt.LocatePlayer(ctx, user)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{where.World, where.Last} {
		if name == "" {
			continue
		}
		w, err := rt.Open(ctx, name, "", ResumeOnly())
		if err == nil {
			return w.Join(ctx, user, options...)
		}
		if !errors.Is(err, saveload.ErrNotFound) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("a world of the user %q is %w", user, saveload.ErrNotFound)
}

// holds reports whether a world that has claimed a profile is still running. A claim outlasts a runtime that has crashed.
func (rt *Runtime) holds(ctx context.Context, node, world, user string) (bool, error) {
	if node == rt.cfg.Node {
		_, err := rt.Lookup(ctx, world)
		if errors.Is(err, saveload.ErrNotFound) {
			return false, nil
		}
		return err == nil, err
	}
	peers := rt.cfg.Peers.Get()
	if node == "" || peers == nil {
		return false, nil
	}
	held, _ := peers.Probe(node, world, user).Wait(ctx) // a node that cannot be reached has lost its players
	return held, ctx.Err()
}

// SendToPlayer gives a user a player's command with the host's authority: the player needs no ability for it. So a command that no
// pawn data grants can come only from the host or from game code, and never from a client.
//
// It returns once the command is durable in the user's inbox. The command then runs exactly once, after those that were sent
// before it. If the user is in a world, it has run by then, unless that world takes longer than Saves.ClaimWait. Otherwise it runs
// when they next join a world that has its component. Its reply is dropped, and an error from its handler is logged.
//
// After [ErrOutcomeUnknown] it is safe to call again with the same [IdempotencyKey] or [Receipt]: an inbox remembers its latest
// 1,024 keys, apart from those of [Ask]. A key that was used for a command of another type gives saveload.ErrInvalid. A full inbox
// gives [ErrOverloaded].
func SendToPlayer[C any](ctx context.Context, rt *Runtime, user string, command C, options ...AskOption) error {
	m := &messages.Post{User: user}
	for _, option := range options {
		m.Key = cmp.Or(option.receipt, option.key, m.Key)
	}
	err := cmp.Or(driver.CheckName("user", user), checkIdempotencyKey(m.Key))
	if err == nil {
		err = engine.Catch(func() error {
			t, err := rt.cfg.Game.Command(command)
			if err == nil {
				_, err = t.Clone(command) // it refuses a value that is nested too deep
			}
			if err == nil {
				m.Command, err = rt.cfg.Game.PackForPlayer(command, &rt.cfg.Limits)
			}
			return err
		})
	}
	if err != nil {
		return worlderr.NotRun(err)
	}
	_, err = call(ctx, rt, rt.tree.PostOffice, "a command to reach an inbox", func(ask messages.Ask[[]uint64]) any {
		m.Ask = ask
		return m
	})
	if err == engine.ErrStopped { //nolint:errorlint // only the engine's own refusal is bare
		return worlderr.NotRun(err)
	}
	return err
}
