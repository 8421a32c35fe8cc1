package runtime

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/driver"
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
	head, err := rt.stored().Stat(ctx, driver.WorldKey(name))
	if err == nil && len(head.Kept) == 0 {
		err = about(name, saveload.ErrNotFound)
	}
	return slices.Clone(head.Kept), err
}

// Delete removes a closed world with its history, and with the commands that wait in its outbox. Its players' profiles stay.
func (rt *Runtime) Delete(ctx context.Context, name string) error {
	_, err := rt.commit(ctx, messages.Change{Key: driver.WorldKey(name), Kind: saveload.WriteDelete, IfPresent: true})
	return err
}

func (rt *Runtime) readWorld(ctx context.Context, name string, revision uint64) (*driver.Checkpoint, uint64, error) {
	loaded, err := rt.stored().Load(ctx, driver.WorldKey(name), revision)
	if err != nil {
		return nil, 0, err
	}
	c, err := driver.DecodeCheckpoint(loaded.Info, loaded.Value)
	return c, loaded.Info.Revision, about(name, err)
}

func (rt *Runtime) readProfile(ctx context.Context, user string) (profile driver.Profile, err error) {
	key := driver.ProfileKey(user)
	loaded, err := rt.stored().Load(ctx, key, 0)
	if err != nil {
		return profile, err
	}
	if profile, err = driver.DecodeProfile(loaded.Info, loaded.Value); err != nil {
		err = &saveload.Error{Key: key, Err: err}
	}
	return profile, err
}

func (rt *Runtime) writeWorld(ctx context.Context, name string, c *driver.Checkpoint, change messages.Change) (revision uint64, err error) {
	change.Key, change.Schema, change.Version = driver.WorldKey(name), driver.CheckpointSchema, driver.FormatVersion
	change.Payload, err = c.Encode()
	if err != nil {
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

func (rt *Runtime) stored() savecall.Worker {
	return savecall.Worker{Engine: rt.engine, Ref: rt.tree.SaveWorker}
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
