package savecall

import (
	"context"
	"errors"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
)

const (
	firstPoll = time.Millisecond
	maxPoll   = 250 * time.Millisecond
	// maxHolders bounds a claimant's wait while a key passes from hand to hand: each holder is given its own time to
	// save, up to this many.
	maxHolders = 4
)

// Claimant takes keys from their holders.
type Claimant struct {
	Engine *engine.Engine
	// Wait is how long a holder has to save and release.
	Wait time.Duration
	// Try commits a claim.
	Try func(context.Context, messages.Change) (messages.SlotState, error)
	// Ask, if set, asks a holder to save and release, and reports whether it has abandoned the key.
	Ask func(ctx context.Context, holder string) (abandoned bool, err error)
}

// Claim tries until the key is free or its holder's time is up, and then takes it over.
func (c Claimant) Claim(ctx context.Context, claim messages.Change) (messages.SlotState, error) {
	var takeOverAt time.Time
	var epoch uint64
	for holders, poll := 0, firstPoll; ; poll = min(2*poll, maxPoll) {
		state, err := c.Try(ctx, claim)
		held, isHeld := errors.AsType[*messages.Held](err)
		if !isHeld {
			return state, err
		}
		if held.Epoch != epoch {
			if poll = firstPoll; holders < maxHolders {
				holders, takeOverAt = holders+1, c.Engine.Now().Add(c.Wait)
			}
		}
		abandoned, err := c.await(ctx, held.Holder, poll, takeOverAt)
		if err != nil {
			return messages.SlotState{}, err
		}
		overdue := !c.Engine.Now().Before(takeOverAt)
		epoch, claim.From, claim.TakeOver = held.Epoch, held.Epoch, abandoned || overdue
		if overdue && holders == maxHolders {
			claim.From = 0 // whoever has it by then
		}
	}
}

func (c Claimant) await(ctx context.Context, holder string, poll time.Duration, until time.Time) (abandoned bool, err error) {
	waiting, cancel := c.Engine.WithTimeout(ctx, until.Sub(c.Engine.Now()))
	defer cancel()
	if c.Ask != nil {
		abandoned, err = c.Ask(waiting, holder)
	}
	if err == nil && !abandoned {
		_ = c.Engine.Sleep(waiting, poll) // its error only means that the holder's time is up
	}
	if err == nil {
		err = ctx.Err()
	}
	return abandoned, err
}
