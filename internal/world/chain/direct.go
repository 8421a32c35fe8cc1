package chain

import (
	"context"
	"math"

	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/saveload"
)

// Direct reads worlds straight from a store, for a program that has no runtime.
type Direct struct{ Store saveload.Store }

// StartLoad implements Store. The load happens when it is waited for.
func (d Direct) StartLoad(ctx context.Context, key saveload.Key, revision uint64) Pending {
	return func() (loaded saveload.Loaded[[]byte], err error) {
		stored, err := d.Store.Load(ctx, key, revision)
		if err != nil {
			return loaded, err
		}
		loaded.Info = stored.Info
		loaded.Info.Schema, loaded.Info.Version, loaded.Value, err = record.Open(key, stored.Data, math.MaxInt64)
		return loaded, err
	}
}

// List implements Store.
func (d Direct) List(ctx context.Context, query saveload.Query) ([]saveload.Listing, error) {
	return d.Store.List(ctx, saveload.SpaceWorlds, query)
}
