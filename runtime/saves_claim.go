package runtime

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/request"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	firstClaimPoll = 2 * time.Millisecond
	maxClaimPoll   = 250 * time.Millisecond
	// maxClaimHolders bounds a claimant's wait while a slot passes from hand to hand: each holder is given its own time
	// to save, up to this many.
	maxClaimHolders = 4
)

type slotGrant = request.Grant[saveload.Info]

func grantOf(state messages.SlotState) slotGrant {
	return slotGrant{Epoch: state.Epoch, Info: state.Info, Payload: state.Payload, Err: state.Err}
}

// Claim tries until the slot is free or its holder's time is up. A failed try is what asks a holder in this runtime.
func (s *saves) Claim(ctx context.Context, slot request.Slot, holder string, asked func(slotGrant)) (slotGrant, error) {
	claim := messages.Change{
		Key: saveKey(slot), Kind: saveload.WriteClaim, Holder: cmp.Or(holder, s.node, "greenroom"),
		Asked: func(state messages.SlotState) { asked(grantOf(state)) },
	}
	var takeOverAt time.Time
	for holders, poll := 0, firstClaimPoll; ; poll = min(2*poll, maxClaimPoll) {
		state, err := s.tryClaim(ctx, claim)
		held, isHeld := errors.AsType[*messages.Held](err)
		if !isHeld {
			return grantOf(state), err
		}
		if held.Epoch != claim.From && holders < maxClaimHolders {
			holders, poll, takeOverAt = holders+1, firstClaimPoll, s.engine.Now().Add(s.options.ClaimWait)
		}
		if claim.From = held.Epoch; holders == maxClaimHolders {
			claim.From = 0
		}
		if err := s.engine.Sleep(ctx, max(0, min(poll, takeOverAt.Sub(s.engine.Now())))); err != nil {
			return slotGrant{}, err
		}
		claim.TakeOver = !s.engine.Now().Before(takeOverAt)
	}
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
