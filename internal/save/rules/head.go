package rules

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Head is as much of a saveload.Head as the rules need.
type Head struct {
	serial, revision, epoch uint64
	holder                  string
	newest                  uint64 // the revision of the value, or 0 if there is none
	schema                  string
	version                 int
	voided                  bool
}

// Serial returns the serial that a write on this head expects.
func (h *Head) Serial() uint64 { return h.serial }

// Newest returns the revision of the key's value, or 0 if it has none.
func (h *Head) Newest() uint64 { return h.newest }

// HeldAt reports whether the key is under the claim of an epoch.
func (h *Head) HeldAt(epoch uint64) bool { return h.holder != "" && h.epoch == epoch }

// HeadsOf is HeadOf for each of a store's heads.
func HeadsOf(stored []saveload.Head) []Head {
	heads := make([]Head, len(stored))
	for i := range stored {
		heads[i] = HeadOf(&stored[i])
	}
	return heads
}

// HeadOf keeps what the rules need of a store's head.
func HeadOf(h *saveload.Head) Head {
	seen := Head{serial: h.Serial, revision: h.Revision, epoch: h.Epoch, holder: h.Holder, voided: h.Voided}
	if len(h.Kept) > 0 {
		seen.newest, seen.schema, seen.version = h.Kept[0].Revision, h.Kept[0].Schema, h.Kept[0].Version
	}
	return seen
}

// Allowed returns why the heads do not allow the changes, or nil. A lost claim comes first, since it forbids a retry.
func Allowed(changes []messages.Change, heads []Head) error {
	for i := range changes {
		if c, h := &changes[i], &heads[i]; c.Epoch != 0 && (h.holder == "" || h.epoch != c.Epoch) {
			return &saveload.Error{Key: c.Key, Err: saveload.ErrFenced}
		}
	}
	for i := range changes {
		if err := heads[i].allows(&changes[i]); err != nil {
			return &saveload.Error{Key: changes[i].Key, Err: err}
		}
	}
	return nil
}

func (h *Head) allows(c *messages.Change) error {
	mayIgnoreHolder := c.Epoch != 0 || c.Force
	if c.Kind == saveload.WriteClaim {
		mayIgnoreHolder = c.TakeOver && (c.From == 0 || c.From == h.epoch)
	}
	overwrites := c.Kind == saveload.WritePut && h.newest != 0 && !c.Replace
	switch {
	case h.holder != "" && !mayIgnoreHolder:
		return &messages.Held{Holder: h.holder, Epoch: h.epoch}
	case c.MakesSerial != 0 && c.MakesSerial != h.serial+1:
		return fmt.Errorf("%w: someone else has written or claimed it meanwhile", saveload.ErrConflict)
	case c.IfPresent && h.newest == 0:
		return saveload.ErrNotFound
	case c.IfAbsent && h.newest != 0:
		return fmt.Errorf("%w: it holds revision %d, and was to be absent", saveload.ErrConflict, h.newest)
	case c.IfRevision != 0 && h.newest == 0:
		return fmt.Errorf("%w: it is absent, and was to hold revision %d", saveload.ErrConflict, c.IfRevision)
	case c.IfRevision != 0 && h.newest != c.IfRevision:
		return fmt.Errorf("%w: it holds revision %d, not %d", saveload.ErrConflict, h.newest, c.IfRevision)
	case overwrites && h.schema != c.Schema:
		return fmt.Errorf("%w: it holds %s, which %s does not overwrite without Replace",
			saveload.ErrWrongSchema, request.DescribeSchema(h.schema), request.DescribeSchema(c.Schema))
	case overwrites && h.version > c.Version:
		return fmt.Errorf("%w: it holds version %d, which version %d does not overwrite without Replace",
			saveload.ErrTooNew, h.version, c.Version)
	}
	return nil
}

// After returns what c made of the head that it expected. The store's present head may be later, if c was sent twice.
func (h *Head) After(c *messages.Change) messages.SlotState {
	state := messages.SlotState{Serial: h.serial + 1, Revision: h.revision, Epoch: h.epoch, Holder: h.holder}
	if ChangesData(c) {
		state.Revision++
	}
	switch {
	case c.Epoch != 0 && c.Release:
		state.Holder = ""
	case c.Kind == saveload.WriteClaim:
		state.Epoch, state.Holder, state.Unreleased = h.epoch+1, c.Holder, h.holder != "" || h.voided
	case c.Epoch == 0 && h.holder != "":
		state.Epoch, state.Holder = h.epoch+1, ""
	}
	return state
}

// NeverWritten reports whether the heads of a Conflicted outcome prove that no earlier copy of txn was written: one of
// them has not moved, or still lists the write that took the serial which txn would have made.
func NeverWritten(txn saveload.Txn, heads []saveload.Head) bool {
	if len(heads) != len(txn.Writes) {
		return false
	}
	for i := range heads {
		h, expect := &heads[i], txn.Writes[i].Expect
		if h.Serial == expect {
			return true
		}
		if since := h.Serial - expect; h.Serial > expect && since <= uint64(len(h.Recent)) && h.Recent[since-1] != txn.ID {
			return true
		}
	}
	return false
}
