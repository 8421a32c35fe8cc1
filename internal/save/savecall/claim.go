package savecall

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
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
	// Probe, if set, asks a holder whether it is alive and still holds the key. It returns nil if the holder cannot be asked.
	Probe func(holder string) *engine.Promise[bool]
	// Patience is how long to wait for holders that answer their probes. Then the claim fails.
	Patience time.Duration
}

// Claim tries until the key is free or its holder has been silent for its time, and then takes it over. A holder that answers
// keeps the key, since to take it would undo all that the holder is trying to save.
func (c Claimant) Claim(ctx context.Context, claim messages.Change) (messages.SlotState, error) {
	var takeOverAt time.Time
	var epoch uint64
	var probe *engine.Promise[bool]
	giveUpAt := c.Engine.Now().Add(c.Patience)
	startWait := func(holder string) {
		takeOverAt = c.Engine.Now().Add(c.Wait)
		if c.Probe != nil {
			probe = c.Probe(holder)
		}
	}
	for holders, poll := 0, firstPoll; ; poll = min(2*poll, maxPoll) {
		state, err := c.Try(ctx, claim)
		held, isHeld := errors.AsType[*messages.Held](err)
		if !isHeld {
			return state, err
		}
		if held.Epoch != epoch {
			poll = firstPoll
			if holders >= maxHolders && probe != nil && !c.Engine.Now().Before(giveUpAt) {
				return state, stillHeld(err)
			}
			if holders < maxHolders || probe != nil {
				holders++
				startWait(held.Holder)
			}
		}
		abandoned, waitErr := c.await(ctx, held.Holder, poll, takeOverAt)
		if waitErr != nil {
			return messages.SlotState{}, waitErr
		}
		overdue := !c.Engine.Now().Before(takeOverAt)
		if overdue && !abandoned && saidAlive(ctx, probe) {
			if !c.Engine.Now().Before(giveUpAt) {
				return state, stillHeld(err)
			}
			overdue = false
			startWait(held.Holder)
		}
		epoch, claim.From, claim.TakeOver = held.Epoch, held.Epoch, abandoned || overdue
		if overdue && holders >= maxHolders && probe == nil {
			claim.From = 0 // whoever has it by then
		}
	}
}

func saidAlive(ctx context.Context, probe *engine.Promise[bool]) bool {
	if probe == nil || !probe.Done() {
		return false
	}
	alive, err := probe.Wait(ctx)
	return alive && err == nil
}

func stillHeld(held error) error {
	return fmt.Errorf("%w, which has not been able to save it yet: %w", held, saveload.ErrUnavailable)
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
