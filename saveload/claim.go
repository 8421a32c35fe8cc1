package saveload

import (
	"context"
	"errors"
)

// Claim is the sole right to write to a slot. Pass it as a [SaveOption]: a write without it fails with [ErrClaimed],
// and once it is released or taken over a write with it fails with [ErrFenced]. The store itself checks both.
type Claim struct {
	saves Saves
	slot  Slot
	grant grant
}

// ClaimSlot claims a slot, and reads its value in the same step; [Schema.Claimed] decodes that. holder is the name that
// others are shown, and defaults to the node's.
//
// If the slot is held, ClaimSlot waits up to [Options.ClaimWait] for a release, for up to four holders in turn, and then
// takes over. A holder in the same runtime is told first: its asked function, unless nil, is called once on a goroutine
// of the runtime, and should save and release. A runtime that stops in good order releases the claims that are left.
func ClaimSlot(ctx context.Context, saves Saves, slot Slot, holder string, asked func(*Claim)) (*Claim, error) {
	granted, err := serviceOf(saves).Claim(ctx, slot, holder, func(granted grant) {
		if asked != nil {
			asked(&Claim{saves: saves, slot: slot, grant: granted})
		}
	})
	if err != nil {
		return nil, named(Key{Slot: slot}, err)
	}
	return &Claim{saves: saves, slot: slot, grant: granted}, nil
}

// Slot returns the slot that was claimed.
func (c *Claim) Slot() Slot { return c.slot }

// Epoch returns a number that is higher than that of every earlier claim on the slot.
func (c *Claim) Epoch() uint64 { return c.grant.Epoch }

// Release ends the claim, after the slot's accepted saves. It does nothing to a claim that has already ended.
func (c *Claim) Release(ctx context.Context) error {
	_, err := awaitWrite(ctx, Key{Slot: c.slot}, func() *Op[uint64] {
		touch := newCall(c.slot, WriteTouch, c)
		touch.Release = true
		return serviceOf(c.saves).Write(touch)
	})
	if errors.Is(err, ErrFenced) {
		return nil
	}
	return err
}

func (c *Claim) adjust(t call) call {
	t.Claimed = true
	if c != nil {
		t.ClaimKey.Slot, t.Epoch = c.slot, c.grant.Epoch
	}
	return t
}
