package main

import (
	"context"
	"fmt"
	"math"

	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/saveload"
)

// contents are what a record holds.
type contents struct {
	info    saveload.Info
	payload []byte
}

// load reads and checks a revision, or the newest for revision 0. It reads any size, whatever limit it was saved under.
func load(ctx context.Context, store saveload.Store, key saveload.Key, revision uint64) (contents, error) {
	stored, err := store.Load(ctx, key, revision)
	if err != nil {
		return contents{}, err
	}
	schema, version, payload, err := record.Open(key, stored.Data, math.MaxInt64)
	if err != nil {
		return contents{}, err
	}
	if info := stored.Info; schema != info.Schema || version != info.Version || int64(len(payload)) != info.Size {
		return contents{}, fmt.Errorf("%w: the record is not the one that the slot lists", saveload.ErrCorrupt)
	}
	return contents{stored.Info, payload}, nil
}

// revisionPrefix is how an error names a revision. Some of a store's errors begin with it, and some do not.
func revisionPrefix(revision uint64) string { return fmt.Sprintf("revision %d: ", revision) }

func headOf(ctx context.Context, store saveload.Store, key saveload.Key) (saveload.Head, error) {
	heads, err := store.Heads(ctx, []saveload.Key{key})
	if err != nil {
		return saveload.Head{}, err
	}
	return heads[0], nil
}

// eachListing visits every key that the query selects, a page at a time. It leaves out the pieces of worlds, and the
// samples of profiles.
func eachListing(ctx context.Context, store saveload.Store, space saveload.Space, q saveload.Query, visit func(saveload.Key, saveload.Listing) error) error {
	return eachKey(ctx, store, space, q, func(key saveload.Key, listing saveload.Listing) error {
		if chain.IsPiece(key) || retention.IsSamples(key) {
			return nil
		}
		return visit(key, listing)
	})
}

// eachKey is eachListing, and leaves nothing out.
func eachKey(ctx context.Context, store saveload.Store, space saveload.Space, q saveload.Query, visit func(saveload.Key, saveload.Listing) error) error {
	q.Limit = 1000
	for {
		page, err := store.List(ctx, space, q)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, listing := range page {
			if err := visit(saveload.Key{Space: space, Slot: listing.Slot}, listing); err != nil {
				return err
			}
		}
		q.After = &page[len(page)-1].Slot
	}
}
