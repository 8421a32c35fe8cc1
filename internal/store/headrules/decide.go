// Package headrules holds the rules that every store applies to heads. It does no I/O, and never changes a head that
// it is given, so stores may share heads with their callers.
package headrules

import (
	"fmt"

	"github.com/greenroom/greenroom/saveload"
)

const (
	// DefaultHistory is how many revisions a key keeps when its head does not say.
	DefaultHistory = 2
	// RecentWrites is how many write ids a head remembers.
	RecentWrites = 4
)

// Validate refuses a transaction that no head could allow. Its errors match saveload.ErrInvalid.
func Validate(txn saveload.Txn) error {
	if len(txn.Writes) == 0 {
		return fmt.Errorf("%w: a transaction has no writes", saveload.ErrInvalid)
	}
	repeat := FirstRepeat(len(txn.Writes), func(i int) saveload.Key { return txn.Writes[i].Key })
	for i := range txn.Writes {
		w := &txn.Writes[i]
		if problem := problemOf(w); problem != "" {
			return fmt.Errorf("%w: the write to %s %s", saveload.ErrInvalid, w.Key, problem)
		}
		if i == repeat {
			return fmt.Errorf("%w: a transaction writes to %s twice", saveload.ErrInvalid, w.Key)
		}
	}
	return nil
}

// FirstRepeat returns the index of the first of count keys that equals an earlier one, or -1.
func FirstRepeat(count int, key func(i int) saveload.Key) int {
	if count < 2 {
		return -1
	}
	seen := make(map[saveload.Key]bool, count)
	for i := range count {
		if seen[key(i)] {
			return i
		}
		seen[key(i)] = true
	}
	return -1
}

func problemOf(w *saveload.Write) string {
	switch {
	case w.Key.Space > saveload.SpaceProfiles:
		return "is in an unknown space"
	case w.Kind > saveload.WriteTouch:
		return "is of an unknown kind"
	case w.Kind == saveload.WriteClaim && w.Holder == "":
		return "is a claim with no holder"
	case w.History < 0:
		return "asks for a negative history"
	}
	return ""
}

// Decide judges a valid transaction, given the present head of each write's key. If apply is true, the store must
// write out.Heads and the records of the puts; otherwise it changes nothing. Out.Records is left to the store.
func Decide(txn saveload.Txn, heads []saveload.Head) (out saveload.Outcome, apply bool) {
	for i := range txn.Writes {
		if madeBy(&heads[i], txn.Writes[i].Expect+1, txn.ID) {
			return saveload.Outcome{Verdict: saveload.Committed, Heads: heads}, false
		}
	}
	if err := Conflict(txn, heads); err != nil {
		return saveload.Outcome{Verdict: saveload.Conflicted, Err: err, Heads: heads}, false
	}
	next := make([]saveload.Head, len(heads))
	for i := range txn.Writes {
		next[i] = after(heads[i], &txn.Writes[i], txn.ID)
	}
	return saveload.Outcome{Verdict: saveload.Committed, Heads: next}, true
}

func madeBy(h *saveload.Head, serial uint64, id saveload.WriteID) bool {
	return serial <= h.Serial && h.Serial-serial < uint64(len(h.Recent)) && h.Recent[h.Serial-serial] == id
}

// Conflict returns why the heads do not allow the transaction, or nil. Every claim is checked before any serial,
// because a stale serial invites a retry and a lost claim forbids one.
func Conflict(txn saveload.Txn, heads []saveload.Head) error {
	for i := range txn.Writes {
		w, h := &txn.Writes[i], &heads[i]
		if w.Epoch != 0 && (h.Holder == "" || h.Epoch != w.Epoch) {
			return saveload.ErrFenced
		}
	}
	for i := range txn.Writes {
		w, h := &txn.Writes[i], &heads[i]
		if w.Epoch == 0 && h.Holder != "" && w.Kind != saveload.WriteClaim && !w.Force {
			return saveload.ErrClaimed
		}
	}
	for i := range txn.Writes {
		if heads[i].Serial != txn.Writes[i].Expect {
			return saveload.ErrConflict
		}
	}
	return nil
}

func after(h saveload.Head, w *saveload.Write, id saveload.WriteID) saveload.Head {
	h.Serial++
	h.Voided = false
	h.Recent = prepend(id, h.Recent, RecentWrites)
	switch w.Kind {
	case saveload.WritePut:
		h.Revision++
		if w.History != 0 {
			h.History = w.History
		}
		info := w.Record.Info
		info.Revision, info.SavedAt = h.Revision, info.SavedAt.UTC()
		h.Kept = prepend(info, h.Kept, history(h))
	case saveload.WriteDelete:
		h.Revision++
		h.Kept = nil
	case saveload.WriteClaim:
		h.Epoch++
		h.Holder = w.Holder
	case saveload.WriteTouch:
	}
	switch {
	case w.Epoch != 0 && w.Release:
		h.Holder = ""
	case w.Epoch == 0 && w.Kind != saveload.WriteClaim && h.Holder != "":
		h.Epoch++
		h.Holder = ""
	}
	return h
}

func history(h saveload.Head) int {
	if h.History == 0 {
		return DefaultHistory
	}
	return h.History
}

func prepend[T any](first T, rest []T, limit int) []T {
	list := make([]T, min(len(rest)+1, limit))
	list[0] = first
	copy(list[1:], rest)
	return list
}

// Refuse is the outcome of a transaction that wrote nothing.
func Refuse(err error) saveload.Outcome {
	return saveload.Outcome{Verdict: saveload.Refused, Err: err}
}

// Same gives n transactions one verdict and cause.
func Same(n int, verdict saveload.Verdict, err error) []saveload.Outcome {
	outs := make([]saveload.Outcome, n)
	for i := range outs {
		outs[i] = saveload.Outcome{Verdict: verdict, Err: err}
	}
	return outs
}

// Claims reports whether the transaction's outcome must carry records.
func Claims(txn saveload.Txn) bool {
	for i := range txn.Writes {
		if txn.Writes[i].Kind == saveload.WriteClaim {
			return true
		}
	}
	return false
}
