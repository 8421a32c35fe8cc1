package runtime

import (
	"cmp"
	"context"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Claim needs no way to ask a holder: a failed try is what asks one in this runtime.
func (s *saves) Claim(ctx context.Context, slot saveload.Slot, holder string, asked func(messages.SlotState)) (messages.SlotState, error) {
	claim := messages.Change{
		Key: saveKey(slot), Kind: saveload.WriteClaim, Holder: cmp.Or(holder, s.node, "greenroom"), Asked: asked,
	}
	return savecall.Claimant{Engine: s.engine, Wait: s.options.ClaimWait, Try: s.tryClaim}.Claim(ctx, claim)
}

func (s *saves) tryClaim(ctx context.Context, claim messages.Change) (messages.SlotState, error) {
	if err := ctx.Err(); err != nil {
		return messages.SlotState{}, err
	}
	if err := s.takeRoom(0); err != nil {
		return messages.SlotState{}, err
	}
	w := &write{saves: s, single: [1]messages.Change{claim}}
	w.Changes = w.single[:]
	answer := engine.NewPromise[messages.Committed](s.engine, "a claim")
	s.send(w, func(committed messages.Committed, err error) {
		w.free()
		answer.Resolve(committed, err)
	})
	committed, err := answer.Wait(ctx)
	if err == nil {
		return committed.Slots[0], nil
	}
	// A claim that lands after its caller has gone would keep everyone out.
	answer.OnResolve(func(committed messages.Committed, err error) {
		if err == nil {
			release := messages.Change{Key: claim.Key, Kind: saveload.WriteTouch, Epoch: committed.Slots[0].Epoch, Release: true}
			s.worker.Tell(&messages.Commit{Changes: []messages.Change{release}})
		}
	})
	return messages.SlotState{}, err
}
