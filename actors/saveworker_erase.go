package actors

import (
	"context"
	"errors"

	"github.com/greenroom/greenroom/saveload"
)

func (b *batch) runErase(ctx context.Context) {
	if !b.gate.Acquire(1) {
		return
	}
	b.results[0].Err = callStore(b.engine, func() error {
		if b.fence {
			if err := b.touch(ctx, b.erase.Key()); err != nil {
				return err
			}
		}
		return b.Store.Erase(ctx, b.erase.User)
	})
}

// touch gives a user a head. Erasing a user with none raises no floor, and would let a first write that was given up
// land afterwards.
func (b *batch) touch(ctx context.Context, key saveload.Key) error {
	heads, err := storeHeads(ctx, b.Store, []saveload.Key{key})
	if err != nil {
		if errors.Is(err, saveload.ErrCorrupt) {
			return nil // a damaged head is still a head
		}
		return err
	}
	write := saveload.Write{Key: key, Kind: saveload.WriteTouch, Expect: heads[0].Serial, Force: true}
	out := b.Store.Commit(ctx, []saveload.Txn{{ID: b.newID(), Writes: []saveload.Write{write}}})[0]
	if out.Verdict == saveload.Committed || out.Verdict == saveload.Conflicted {
		return nil
	}
	return storeError(out.Err)
}
