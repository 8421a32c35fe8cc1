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
	Bytes   *atomic.Int64 // of their records; may be nil
}

// Commit implements saveload.Store.
func (c CountingStore) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	outcomes := c.Store.Commit(ctx, txns)
	var committed uint64
	var bytes int64
	for i := range outcomes {
		if outcomes[i].Verdict == saveload.Committed {
			committed++
			for w := range txns[i].Writes {
				bytes += int64(len(txns[i].Writes[w].Record.Data))
			}
		}
	}
	c.Written.Add(committed)
	if c.Bytes != nil {
		c.Bytes.Add(bytes)
	}
	return outcomes
}
