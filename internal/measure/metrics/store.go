package metrics

import (
	"context"
	"sync/atomic"

	"github.com/greenroom/greenroom/saveload"
)

// CountingStore counts the transactions that a store commits. A runtime treats it as it would that store.
type CountingStore struct {
	saveload.Store
	Written *atomic.Uint64
}

// Commit implements saveload.Store.
func (c CountingStore) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	outcomes := c.Store.Commit(ctx, txns)
	var committed uint64
	for i := range outcomes {
		if outcomes[i].Verdict == saveload.Committed {
			committed++
		}
	}
	c.Written.Add(committed)
	return outcomes
}
