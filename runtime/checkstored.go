package runtime

import (
	"context"
	"errors"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// CheckStored is a dry run for a deploy. It loads every stored world and profile through this build's components,
// migrations and content, and returns what would fail. It writes and claims nothing, so it can run against a backup, or
// against a shared store that is in use. The error is for a check that could not be finished.
//
// It holds one world in memory at a time. A problem that matches [ErrOrphaned] would not stop a world from opening.
func (rt *Runtime) CheckStored(ctx context.Context) ([]*saveload.Error, error) {
	var problems []*saveload.Error
	for _, space := range []saveload.Space{saveload.SpaceWorlds, saveload.SpaceProfiles} {
		for listing, err := range rt.listWithRemains(ctx, space, "") {
			if err != nil {
				return problems, err
			}
			key := saveload.Key{Space: space, Slot: listing.Slot}
			var found []error
			err = engine.Isolate(func() (err error) {
				if isRemains(listing.Info) {
					found, err = rt.checkRemains(ctx, key)
				} else {
					found, err = rt.checkStored(ctx, key)
				}
				return err
			})
			if ctx.Err() != nil || errors.Is(err, saveload.ErrUnavailable) || errors.Is(err, ErrStopped) {
				return problems, errors.Join(err, ctx.Err())
			}
			if named, ok := errors.AsType[*saveload.Error](err); ok {
				err = named.Err
			}
			if err != nil && !errors.Is(err, saveload.ErrNotFound) {
				found = append(found, err)
			}
			for _, problem := range found {
				problems = append(problems, &saveload.Error{Key: key, Err: problem})
			}
		}
	}
	return problems, nil
}

func (rt *Runtime) checkStored(ctx context.Context, key saveload.Key) ([]error, error) {
	if key.Space == saveload.SpaceProfiles {
		return rt.checkUser(ctx, key)
	}
	var c *driver.Checkpoint
	err := chain.Read(ctx, rt.worlds(), key.Name, 0, func(s *chain.Snapshot) (err error) {
		c, err = driver.ReadCheckpoint(ctx, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	if edition := rt.cfg.Edition.Get(); edition != nil {
		var choice experience.Choice
		if choice, err = edition.Content.Choose(experience.Sources{Checkpoint: c.Experience}); err == nil {
			_, _, err = edition.Resume(choice, c.Features)
		}
	}
	return rt.cfg.Game.CheckCheckpoint(c), err
}

// checkRemains checks the mail that an ephemeral world has left under its key.
func (rt *Runtime) checkRemains(ctx context.Context, key saveload.Key) ([]error, error) {
	loaded, err := rt.stored().Load(ctx, key, 0)
	if err != nil || !isRemains(loaded.Info) {
		return nil, err
	}
	mail, err := driver.DecodeRemains(loaded.Info, loaded.Value)
	if err != nil {
		return nil, err
	}
	return rt.cfg.Game.CheckCheckpoint(&driver.Checkpoint{Mail: mail}), nil
}

// checkUser checks a profile, or an inbox.
func (rt *Runtime) checkUser(ctx context.Context, key saveload.Key) ([]error, error) {
	game := rt.cfg.Game
	profile, err := rt.stored().ReadProfile(ctx, key.User)
	if !driver.IsInbox(key) {
		return append(game.CheckSaved(driver.ScopePlayer, profile.Components), game.CheckWaiting(profile.Books, driver.Inbox{})...), err
	}
	inbox, err := rt.stored().ReadInbox(ctx, key.User)
	return game.CheckWaiting(driver.Books{Inbox: profile.Books.Inbox}, inbox), err
}
