package storetest

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// request is one call to a store. One of its fields is set.
type request struct {
	Txn   *saveload.Txn
	Heads []saveload.Key
	Load  *saveload.Key
	List  *saveload.Query
	Erase string

	Revision uint64 // with Load
}

// answer is what a request returns, in plain form.
type answer struct {
	Verdict saveload.Verdict
	Err     error
	Heads   []saveload.Head
	Records []saveload.Record
	List    []saveload.Listing
}

func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) }

func plainError(err error) error {
	for _, known := range []error{saveload.ErrConflict, saveload.ErrClaimed, saveload.ErrFenced, saveload.ErrNotFound} {
		if errors.Is(err, known) {
			return known
		}
	}
	return err
}

func answerOf(out saveload.Outcome) answer {
	out = plainOutcome(out)
	return answer{Verdict: out.Verdict, Err: plainError(out.Err), Heads: out.Heads, Records: out.Records}
}

// ask makes one call: several transactions, or one request of another kind.
func ask(ctx context.Context, store saveload.Store, requests []request) []answer {
	answers := make([]answer, len(requests))
	switch r, a := requests[0], &answers[0]; {
	case r.Txn != nil:
		var txns []saveload.Txn
		for _, r := range requests {
			txns = append(txns, *r.Txn)
		}
		outs := store.Commit(ctx, txns)
		for i := range min(len(outs), len(answers)) {
			answers[i] = answerOf(outs[i])
		}
	case r.Heads != nil:
		heads, err := store.Heads(ctx, r.Heads)
		*a = answer{Heads: mapped(heads, plainHead), Err: err}
	case r.Load != nil:
		record, err := store.Load(ctx, *r.Load, r.Revision)
		a.Err = plainError(err)
		if err == nil {
			a.Records = []saveload.Record{plainRecord(record)}
		}
	case r.List != nil:
		list, err := store.List(ctx, saveload.SpaceSaves, *r.List)
		*a = answer{List: mapped(list, plainListing), Err: err}
	default:
		a.Err = store.Erase(ctx, r.Erase)
	}
	return answers
}

// model is a store as a value: a step returns a new one.
type model struct {
	entries map[saveload.Key]saveload.Entry
	floors  map[string]uint64 // by user, since the users of a workload share no bucket
}

func newModel() model { return model{map[saveload.Key]saveload.Entry{}, map[string]uint64{}} }

func (m model) head(key saveload.Key) saveload.Head {
	if e, ok := m.entries[key]; ok {
		return e.Head
	}
	return headrules.Blank(m.floors[key.User])
}

func (m model) record(key saveload.Key, revision uint64) (saveload.Record, bool) {
	e := m.entries[key]
	if i := headrules.Find(e.Head, revision); i >= 0 {
		return saveload.Record{Info: e.Head.Kept[i], Data: e.Records[i]}, true
	}
	return saveload.Record{}, false
}

func (m model) step(r request) (next model, a answer) {
	switch {
	case r.Txn != nil:
		return m.commit(*r.Txn)
	case r.Heads != nil:
		for _, key := range r.Heads {
			a.Heads = append(a.Heads, m.head(key))
		}
	case r.Load != nil:
		if record, ok := m.record(*r.Load, r.Revision); ok {
			return m, answer{Records: []saveload.Record{record}}
		}
		a.Err = saveload.ErrNotFound
	case r.List != nil:
		for _, key := range slices.SortedFunc(maps.Keys(m.entries), headrules.Compare) {
			if head := m.head(key); key.Space == saveload.SpaceSaves && len(head.Kept) > 0 {
				a.List = append(a.List, saveload.Listing{Slot: key.Slot, Info: head.Kept[0], Holder: head.Holder})
			}
		}
	default:
		return m.erase(r.Erase), a
	}
	return m, a
}

func (m model) commit(t saveload.Txn) (model, answer) {
	var heads []saveload.Head
	for _, w := range t.Writes {
		heads = append(heads, m.head(w.Key))
	}
	out, apply := headrules.Decide(t, heads)
	if apply {
		m.entries = maps.Clone(m.entries)
		for i, w := range t.Writes {
			records := m.entries[w.Key].Records
			if w.Kind == saveload.WritePut {
				records = append([][]byte{w.Record.Data}, records...)
			}
			m.entries[w.Key] = saveload.Entry{Key: w.Key, Head: out.Heads[i], Records: plainSlice(records[:len(out.Heads[i].Kept)])}
		}
	}
	if out.Verdict == saveload.Committed && headrules.Claims(t) {
		out.Records = make([]saveload.Record, len(t.Writes))
		for i, w := range t.Writes {
			if w.Kind == saveload.WriteClaim {
				out.Records[i], _ = m.record(w.Key, 0)
			}
		}
	}
	return m, answerOf(out)
}

func (m model) erase(user string) model {
	next := model{maps.Clone(m.entries), maps.Clone(m.floors)}
	for key, e := range m.entries {
		if key.User == user {
			next.floors[user] = max(next.floors[user], m.floors[user]+1, headrules.Highest(e.Head)+1)
			delete(next.entries, key)
		}
	}
	return next
}
