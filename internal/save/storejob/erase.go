package storejob

import (
	"context"
	"errors"

	"github.com/greenroom/greenroom/saveload"
)

// Erase is the removal of a user.
type Erase struct {
	Key        saveload.Key // the user's profile
	TouchFirst bool         // some write was given up, and may yet land
}

func (b *Batch) runErase(ctx context.Context) {
	if !b.gate.Acquire(1) {
		return
	}
	b.Results[0].Err = Call(b.Engine, func() error {
		if b.Erase.TouchFirst {
			if err := b.touch(ctx, b.Erase.Key); err != nil {
				return err
			}
		}
		return b.Store.Erase(ctx, b.Erase.Key.User)
	})
}

// touch gives a user a head. Erasing a user with none raises no floor, and would let a first write that was given up
// land afterwards.
func (b *Batch) touch(ctx context.Context, key saveload.Key) error {
	heads, err := Heads(ctx, b.Store, []saveload.Key{key})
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
	return Error(out.Err)
}
