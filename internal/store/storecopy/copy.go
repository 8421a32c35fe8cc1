// Package storecopy copies one store into another.
package storecopy

import (
	"context"
	"fmt"

	"github.com/greenroom/greenroom/saveload"
)

// A batch ends at whichever limit comes first, so memory stays bounded by that and by the largest key.
const (
	batchEntries = 1000
	batchBytes   = 8 << 20
)

// Copy puts everything in from, as of one instant, into to. Claims are not carried over. It fails with
// saveload.ErrConflict at the first batch that holds a key which to already has. After a failure, to holds a part
// of the keys, each of them whole.
//
// Progress, unless nil, is told after each batch how many keys and bytes of records have been copied in all.
func Copy(ctx context.Context, from, to saveload.Store, progress func(keys int, bytes int64)) error {
	c := NewFiller(to, progress)
	if err := from.Dump(ctx, func(e saveload.Entry) error { return c.Add(ctx, e) }); err != nil {
		return err
	}
	return c.Flush(ctx)
}

// Filler puts entries into a store in batches.
type Filler struct {
	to       saveload.Store
	progress func(keys int, bytes int64)

	batch        []saveload.Entry
	keys         int
	bytes        int64
	bytesFlushed int64
}

// NewFiller takes the arguments of Copy.
func NewFiller(to saveload.Store, progress func(keys int, bytes int64)) *Filler {
	return &Filler{to: to, progress: progress}
}

// Add may keep the entry until Flush.
func (c *Filler) Add(ctx context.Context, e saveload.Entry) error {
	c.batch = append(c.batch, e)
	if e.Floor == nil {
		c.keys++
	}
	for _, record := range e.Records {
		c.bytes += int64(len(record))
	}
	if len(c.batch) < batchEntries && c.bytes-c.bytesFlushed < batchBytes {
		return nil
	}
	return c.Flush(ctx)
}

// Flush stores the entries that are waiting.
func (c *Filler) Flush(ctx context.Context) error {
	if len(c.batch) == 0 {
		return nil
	}
	if err := c.to.Fill(ctx, c.batch); err != nil {
		return fmt.Errorf("writing the copy: %w", err)
	}
	c.batch, c.bytesFlushed = nil, c.bytes
	if c.progress != nil {
		c.progress(c.keys, c.bytes)
	}
	return nil
}
