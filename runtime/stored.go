package runtime

import (
	"context"
	"iter"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const listPage = 1000

// StoredWorlds walks the worlds that have a checkpoint and whose names begin with prefix, open or not, in the order of
// their names. The name is in Slot.Name. It reads no checkpoint, and ends at the first error. For a large world,
// Info.Size is only that of the record which lists its parts; [Runtime.StoredContents] gives the whole.
func (rt *Runtime) StoredWorlds(ctx context.Context, prefix string) iter.Seq2[saveload.Listing, error] {
	return rt.list(ctx, saveload.SpaceWorlds, prefix)
}

// Revisions returns a world's kept checkpoints, newest first. Config.Saves.KeepWorlds says which are kept.
func (rt *Runtime) Revisions(ctx context.Context, name string) ([]saveload.Info, error) {
	head, err := rt.stored().Stat(ctx, driver.WorldKey(name))
	if err == nil && (len(head.Kept) == 0 || isRemains(head.Kept[0])) {
		return nil, about(name, saveload.ErrNotFound)
	}
	return slices.Clone(head.Kept), err
}

// isRemains reports whether a world's key holds only the mail of an ephemeral world, which is no stored world.
func isRemains(info saveload.Info) bool { return info.Schema == driver.RemainsSchema }

func (rt *Runtime) worlds() savecall.Worlds { return savecall.Worlds{Worker: rt.stored()} }

func (rt *Runtime) stored() savecall.Worker {
	return savecall.Worker{Engine: rt.engine, Ref: rt.tree.SaveWorker}
}

func (rt *Runtime) list(ctx context.Context, space saveload.Space, prefix string) iter.Seq2[saveload.Listing, error] {
	return func(yield func(saveload.Listing, error) bool) {
		for listing, err := range rt.listWithRemains(ctx, space, prefix) {
			if !isRemains(listing.Info) && !yield(listing, err) {
				return
			}
		}
	}
}

func (rt *Runtime) listWithRemains(ctx context.Context, space saveload.Space, prefix string) iter.Seq2[saveload.Listing, error] {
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
				key := saveload.Key{Space: space, Slot: listing.Slot}
				if retention.IsSamples(key) {
					continue
				}
				if chain.IsPiece(key) || !yield(listing, nil) {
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
