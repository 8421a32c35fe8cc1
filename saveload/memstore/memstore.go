// Package memstore is a [saveload.Store] in memory, for tests, simulations and programs that keep nothing.
//
// It starts no goroutines, does no I/O and is deterministic. Several runtimes may share one Store, and it never
// voids a claim by itself.
package memstore

import (
	"context"
	"sync"

	"github.com/google/btree"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// Store keeps saves in memory. Make one with [New].
type Store struct {
	mu     sync.RWMutex
	values map[saveload.Key]value // nil after Close
	order  *btree.BTreeG[saveload.Key]
	floors map[uint32]uint64
}

var _ saveload.Store = (*Store)(nil)

// value is replaced whole and never changed, so it can leave the lock.
type value struct {
	head    saveload.Head
	records [][]byte // one for each of head.Kept
}

func (v value) record(i int) saveload.Record {
	return saveload.Record{Info: v.head.Kept[i], Data: v.records[i]}
}

// New returns an empty store.
func New() *Store {
	const degree = 16
	less := func(a, b saveload.Key) bool { return headrules.Compare(a, b) < 0 }
	return &Store{values: map[saveload.Key]value{}, order: btree.NewG(degree, less), floors: map[uint32]uint64{}}
}

func (s *Store) usable(ctx context.Context) error {
	if s.values == nil {
		return saveload.ErrStoreClosed
	}
	return ctx.Err()
}

func (s *Store) head(key saveload.Key) saveload.Head {
	if v, ok := s.values[key]; ok || len(s.floors) == 0 {
		return v.head
	}
	return headrules.Blank(s.floors[headrules.Bucket(key.User)])
}

func (s *Store) set(key saveload.Key, v value) {
	if _, ok := s.values[key]; !ok {
		s.order.ReplaceOrInsert(key)
	}
	s.values[key] = v
}

// Commit implements [saveload.Store]. No outcome is ever Unknown.
func (s *Store) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.usable(ctx); err != nil {
		return headrules.Same(len(txns), saveload.Refused, err)
	}
	outs := make([]saveload.Outcome, len(txns))
	for i, txn := range txns {
		outs[i] = s.commit(txn)
	}
	return outs
}

func (s *Store) commit(txn saveload.Txn) saveload.Outcome {
	if err := headrules.Validate(txn); err != nil {
		return headrules.Refuse(err)
	}
	heads := make([]saveload.Head, len(txn.Writes))
	for i := range txn.Writes {
		heads[i] = s.head(txn.Writes[i].Key)
	}
	out, apply := headrules.Decide(txn, heads)
	if apply {
		for i := range txn.Writes {
			s.apply(&txn.Writes[i], out.Heads[i])
		}
	}
	if out.Verdict == saveload.Committed && headrules.Claims(txn) {
		out.Records = make([]saveload.Record, len(txn.Writes))
		for i, w := range txn.Writes {
			if v := s.values[w.Key]; w.Kind == saveload.WriteClaim && len(v.records) > 0 {
				out.Records[i] = v.record(0)
			}
		}
	}
	return out
}

func (s *Store) apply(w *saveload.Write, head saveload.Head) {
	records := s.values[w.Key].records
	switch {
	case len(head.Kept) == 0:
		records = nil
	case w.Kind == saveload.WritePut:
		records = append([][]byte{w.Record.Data}, records[:len(head.Kept)-1]...)
	}
	s.set(w.Key, value{head, records})
}

// Heads implements [saveload.Store].
func (s *Store) Heads(ctx context.Context, keys []saveload.Key) ([]saveload.Head, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	heads := make([]saveload.Head, len(keys))
	for i, key := range keys {
		heads[i] = s.head(key)
	}
	return heads, nil
}

// Load implements [saveload.Store].
func (s *Store) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.usable(ctx); err != nil {
		return saveload.Record{}, err
	}
	v := s.values[key]
	i := headrules.Find(v.head, revision)
	if i < 0 {
		return saveload.Record{}, saveload.ErrNotFound
	}
	return v.record(i), nil
}

// List implements [saveload.Store].
func (s *Store) List(ctx context.Context, space saveload.Space, q saveload.Query) ([]saveload.Listing, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	if err := headrules.ValidateQuery(space, q); err != nil {
		return nil, err
	}
	var list []saveload.Listing
	s.order.AscendRange(headrules.Start(space, q), saveload.Key{Space: space + 1}, func(key saveload.Key) bool {
		selected, more := headrules.Selects(q, key.Slot)
		if head := s.values[key].head; selected && len(head.Kept) > 0 {
			list = append(list, saveload.Listing{Slot: key.Slot, Info: head.Kept[0], Holder: head.Holder})
		}
		return more && len(list) < q.Limit
	})
	return list, nil
}

// Close drops everything in the store. It never fails.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values, s.order, s.floors = nil, nil, nil
	return nil
}
