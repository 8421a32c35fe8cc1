package actors

import (
	"errors"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/rules"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// heldClaim is a claim whose holder is in this runtime and wants to be asked for it.
type heldClaim struct {
	state messages.SlotState
	asked func(messages.SlotState) // nil once it has been
}

// heldClaims is those claims, by key.
type heldClaims map[saveload.Key]*heldClaim

// askHolder tells a holder in this runtime that a claim has failed because of its own.
func (claims heldClaims) askHolder(e *engine.Engine, cm *commit, err error) {
	by, isHeld := errors.AsType[*messages.Held](err)
	for i := 0; isHeld && i < len(cm.Changes); i++ {
		c := &cm.Changes[i]
		if held := claims[c.Key]; c.Kind == saveload.WriteClaim && held != nil && held.asked != nil && held.state.Epoch == by.Epoch {
			asked, state := held.asked, held.state
			held.asked = nil
			e.Go("callback", func() { asked(state) })
		}
	}
}

// see forgets a claim that a key's head shows to have ended.
func (claims heldClaims) see(key saveload.Key, head *rules.Head) {
	if held := claims[key]; held != nil && !head.HeldAt(held.state.Epoch) {
		delete(claims, key)
	}
}

func (claims heldClaims) dropUser(user string) {
	maps.DeleteFunc(claims, func(key saveload.Key, _ *heldClaim) bool { return key.User == user })
}

// releases returns a commit that releases each claim, in the order of the keys.
func (claims heldClaims) releases() (commits []*messages.Commit) {
	for _, key := range slices.SortedFunc(maps.Keys(claims), headrules.Compare) {
		release := messages.Change{Key: key, Kind: saveload.WriteTouch, Epoch: claims[key].state.Epoch, Release: true}
		commits = append(commits, &messages.Commit{Changes: []messages.Change{release}})
	}
	return commits
}
