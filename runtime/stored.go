package runtime

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/greenroom/greenroom/internal/driver"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const listPage = 1000

// StoredWorlds walks the worlds that have a checkpoint and whose names begin with prefix, open or not, in the order of
// their names. The name is in Slot.Name. It reads no checkpoint, and ends at the first error.
func (rt *Runtime) StoredWorlds(ctx context.Context, prefix string) iter.Seq2[saveload.Listing, error] {
	return rt.list(ctx, saveload.SpaceWorlds, prefix)
}

// Revisions returns a world's kept checkpoints, newest first. Config.Saves.History says how many are kept.
func (rt *Runtime) Revisions(ctx context.Context, name string) ([]saveload.Info, error) {
	head, err := rt.stat(ctx, driver.WorldKey(name))
	if err == nil && len(head.Kept) == 0 {
		err = about(name, saveload.ErrNotFound)
	}
	return append([]saveload.Info(nil), head.Kept...), err
}

// Delete removes a closed world with its history, and with the commands that wait in its outbox. Its players' profiles stay.
func (rt *Runtime) Delete(ctx context.Context, name string) error {
	_, err := rt.commit(ctx, messages.Change{Key: driver.WorldKey(name), Kind: saveload.WriteDelete, IfPresent: true})
	return err
}

// ForkOptions adjust a fork.
type ForkOptions struct {
	// Revision is the checkpoint to copy. Zero means the newest.
	Revision uint64
	// Seed, unless nil, restarts the fork's random source, so that forks of one checkpoint go different ways.
	Seed *uint64
}

// Fork stores a copy of a checkpoint under a new name, for Open to resume. The original may be running.
//
// Nothing in a fork reaches a real profile: it has private copies of its seated players' newest profiles, and makes one
// for whoever joins later. As after any resume, a player is absent until Join, and the seat is held for Timeouts.Grace.
// A fork cannot send commands to other worlds, and has none of the original's unsent ones. Its save slots are the real ones.
func (rt *Runtime) Fork(ctx context.Context, from, to string, options ForkOptions) error {
	if err := driver.CheckName("world", to); err != nil {
		return err
	}
	c, err := rt.readWithProfiles(ctx, from, options.Revision)
	if err != nil {
		return err
	}
	c.Fork, c.Mail = true, driver.Mail{Origin: rt.engine.Random()}
	if options.Seed != nil {
		c.Reseed(*options.Seed)
	}
	_, err = rt.writeWorld(ctx, to, c, messages.Change{IfAbsent: true})
	if errors.Is(err, saveload.ErrConflict) || errors.Is(err, ErrOpen) {
		return about(to, ErrExists)
	}
	return err
}

// readWithProfiles reads again if the world traded with its players in between, so that both sides are of one instant.
func (rt *Runtime) readWithProfiles(ctx context.Context, name string, revision uint64) (*driver.Checkpoint, error) {
	const attempts = 20
	for range attempts {
		c, _, err := rt.readWorld(ctx, name, revision)
		if err != nil {
			return nil, err
		}
		copied, err := rt.copyProfiles(ctx, c)
		if err != nil || !copied || revision != 0 {
			return c, err
		}
		if after, _, err := rt.readWorld(ctx, name, 0); err != nil || after.Exchanges == c.Exchanges {
			return c, err
		}
	}
	return nil, about(name, fmt.Errorf("%w each of %d times that it was read; pause it", saveload.ErrConflict, attempts))
}

func (rt *Runtime) copyProfiles(ctx context.Context, c *driver.Checkpoint) (copied bool, err error) {
	for _, seat := range c.Seats {
		if _, private := c.Private[seat.User]; private {
			continue
		}
		profile, err := rt.readProfile(ctx, seat.User)
		if err != nil && !errors.Is(err, saveload.ErrNotFound) {
			return false, err
		}
		if c.Private == nil {
			c.Private = map[string]driver.Profile{}
		}
		c.Private[seat.User], copied = profile, true
	}
	return copied, nil
}

// RollbackOptions adjust a rollback.
type RollbackOptions struct {
	// Force rolls back although that may duplicate or lose items, and although the newest checkpoint cannot be read.
	Force bool
}

// Rollback makes a kept checkpoint of a closed world its newest again, under a new revision, which it returns. If the world
// has changed a profile, or exchanged a command with another world, since then, it fails with [ErrEntangled].
func (rt *Runtime) Rollback(ctx context.Context, name string, revision uint64, options RollbackOptions) (uint64, error) {
	if err := invalidUnless(revision != 0, "a rollback needs a revision"); err != nil {
		return 0, err
	}
	c, _, err := rt.readWorld(ctx, name, revision)
	if err != nil {
		return 0, err
	}
	newest, newestRevision, err := rt.readWorld(ctx, name, 0)
	switch {
	case err != nil && !options.Force:
		return 0, err
	case err != nil:
		// Numbers that the lost checkpoint used must not be used again.
		c.Mail.Origin = rt.engine.Random()
		c.Exchanges++
	case newest.Exchanges != c.Exchanges && !options.Force:
		return 0, about(name, fmt.Errorf("%w revision %d; rolling back would duplicate or lose items, so it must be forced", ErrEntangled, revision))
	case newest.Exchanges != c.Exchanges:
		c.Mail, c.Exchanges = newest.Mail, newest.Exchanges+1
	}
	return rt.writeWorld(ctx, name, c, messages.Change{IfRevision: newestRevision, Replace: options.Force})
}

func (rt *Runtime) readWorld(ctx context.Context, name string, revision uint64) (*driver.Checkpoint, uint64, error) {
	state, err := rt.load(ctx, driver.WorldKey(name), revision)
	if err != nil {
		return nil, 0, err
	}
	c, err := driver.DecodeCheckpoint(state.Info, state.Payload)
	return c, state.Info.Revision, about(name, err)
}

func (rt *Runtime) readProfile(ctx context.Context, user string) (profile driver.Profile, err error) {
	key := driver.ProfileKey(user)
	state, err := rt.load(ctx, key, 0)
	if err != nil {
		return profile, err
	}
	if profile, err = driver.DecodeProfile(state.Info, state.Payload); err != nil {
		err = &saveload.Error{Key: key, Err: err}
	}
	return profile, err
}

func (rt *Runtime) writeWorld(ctx context.Context, name string, c *driver.Checkpoint, change messages.Change) (revision uint64, err error) {
	change.Key, change.Schema, change.Version = driver.WorldKey(name), driver.CheckpointSchema, driver.FormatVersion
	if change.Payload, err = c.Encode(); err != nil {
		return 0, about(name, err)
	}
	return rt.commit(ctx, change)
}

// commit changes a world under no claim, so the store itself refuses it while the world is open anywhere.
func (rt *Runtime) commit(ctx context.Context, change messages.Change) (uint64, error) {
	committed, err := call(ctx, rt, rt.tree.SaveWorker, "a commit", func(ask messages.Ask[messages.Committed]) any {
		return &messages.Commit{Changes: []messages.Change{change}, Reply: ask.Reply}
	})
	if errors.Is(err, saveload.ErrClaimed) {
		return 0, about(change.Key.Name, fmt.Errorf("%w; close it first, or open and close it if its runtime died", ErrOpen))
	}
	if err != nil {
		return 0, err
	}
	return committed.Slots[0].Revision, nil
}

func (rt *Runtime) load(ctx context.Context, key saveload.Key, revision uint64) (messages.SlotState, error) {
	m := &messages.Load{Key: key, Revision: revision, Reply: engine.NewPromise[messages.SlotState](rt.engine, "a load")}
	rt.tree.SaveWorker.Tell(m)
	return m.Reply.Wait(ctx)
}

func (rt *Runtime) stat(ctx context.Context, key saveload.Key) (saveload.Head, error) {
	m := &messages.Stat{Key: key, Reply: engine.NewPromise[saveload.Head](rt.engine, "a slot's head")}
	rt.tree.SaveWorker.Tell(m)
	return m.Reply.Wait(ctx)
}

func (rt *Runtime) list(ctx context.Context, space saveload.Space, prefix string) iter.Seq2[saveload.Listing, error] {
	return func(yield func(saveload.Listing, error) bool) {
		query := saveload.Query{AllUsers: true, Prefix: prefix, Limit: listPage}
		for {
			m := &messages.List{Space: space, Query: query, Reply: engine.NewPromise[[]saveload.Listing](rt.engine, "a list")}
			rt.tree.SaveWorker.Tell(m)
			page, err := m.Reply.Wait(ctx)
			if err != nil {
				yield(saveload.Listing{}, err)
				return
			}
			for _, listing := range page {
				if !yield(listing, nil) {
					return
				}
			}
			if len(page) < listPage {
				return
			}
			query.After = &page[len(page)-1].Slot
		}
	}
}
