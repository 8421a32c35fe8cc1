package actors

import (
	"errors"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// heldClaim is a claim whose holder is in this runtime and wants to be asked for it.
type heldClaim struct {
	state messages.SlotState
	asked func(messages.SlotState) // nil once it has been
}

// askHolder tells a holder in this runtime that a claim has failed because of its own.
func (w *saveWorker) askHolder(cm *commit, err error) {
	by, isHeld := errors.AsType[*messages.Held](err)
	for i := 0; isHeld && i < len(cm.Changes); i++ {
		c := &cm.Changes[i]
		if held := w.claims[c.Key]; c.Kind == saveload.WriteClaim && held != nil && held.asked != nil && held.state.Epoch == by.Epoch {
			asked, state := held.asked, held.state
			held.asked = nil
			w.c.Go("callback", func() { asked(state) })
		}
	}
}

func (w *saveWorker) releaseClaims() {
	for _, key := range slices.SortedFunc(maps.Keys(w.claims), headrules.Compare) {
		release := messages.Change{Key: key, Kind: saveload.WriteTouch, Epoch: w.claims[key].state.Epoch, Release: true}
		_ = w.submit(w.newCommit(&messages.Commit{Changes: []messages.Change{release}})) // a release is never refused
	}
	clear(w.claims)
}
