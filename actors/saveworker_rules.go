package actors

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

func changesData(c *messages.Change) bool {
	return c.Kind == saveload.WritePut || c.Kind == saveload.WriteDelete
}

func touchesSaves(m *messages.Commit) bool {
	for i := range m.Changes {
		if m.Changes[i].Key.Space == saveload.SpaceSaves {
			return true
		}
	}
	return false
}

// head is as much of a saveload.Head as the rules need.
type head struct {
	serial, revision, epoch uint64
	holder                  string
	newest                  uint64 // the revision of the value, or 0 if there is none
	schema                  string
	version                 int
}

func headOf(h *saveload.Head) head {
	seen := head{serial: h.Serial, revision: h.Revision, epoch: h.Epoch, holder: h.Holder}
	if len(h.Kept) > 0 {
		seen.newest, seen.schema, seen.version = h.Kept[0].Revision, h.Kept[0].Schema, h.Kept[0].Version
	}
	return seen
}

// allowed returns why the heads do not allow the changes, or nil. A lost claim comes first, since it forbids a retry.
func allowed(changes []messages.Change, heads []head) error {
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

func (h *head) allows(c *messages.Change) error {
	mayIgnoreHolder := c.Epoch != 0 || c.Force
	if c.Kind == saveload.WriteClaim {
		mayIgnoreHolder = c.TakeOver && (c.From == 0 || c.From == h.epoch)
	}
	overwrites := c.Kind == saveload.WritePut && h.newest != 0 && !c.Replace
	switch {
	case h.holder != "" && !mayIgnoreHolder:
		return &messages.Held{Holder: h.holder, Epoch: h.epoch}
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

// after returns what c made of the head that it expected. The store's present head may be later, if c was sent twice.
func (h *head) after(c *messages.Change) messages.SlotState {
	state := messages.SlotState{Revision: h.revision, Epoch: h.epoch, Holder: h.holder}
	if changesData(c) {
		state.Revision++
	}
	switch {
	case c.Epoch != 0 && c.Release:
		state.Holder = ""
	case c.Kind == saveload.WriteClaim:
		state.Epoch, state.Holder = h.epoch+1, c.Holder
	case c.Epoch == 0 && h.holder != "":
		state.Epoch, state.Holder = h.epoch+1, ""
	}
	return state
}

// neverWritten reports whether the heads of a Conflicted outcome prove that no earlier copy of txn was written: one of
// them has not moved, or still lists the write that took the serial which txn would have made.
func neverWritten(txn saveload.Txn, heads []saveload.Head) bool {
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
