// Package table is the storage behind world.Table: rows by key, walked in key order, whose changes are tracked.
//
// Each row lies at a numbered slot in a page, and stays there, so that a pointer to it stays valid. An index finds the
// slot of a key, and an order lists the slots by key. All three can be shared with frozen views and with the tables
// that adopt those, and are copied piece by piece when they are first written.
//
// A table's code is compiled in the game's package, which does not import this one. There the compiler inlines only what is
// generic, so the small functions on the path of Get and Edit have type parameters even where they need none.
package table

import (
	"fmt"
	"iter"
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
)

// Table is one pointer wide, and its zero value is empty. world.Table documents the methods that game code calls, and
// codec.TableStorage the rest.
type Table[K comparable, V any] struct{ store *store[K, V] }

var _ codec.TableStorage = (*Table[int, int])(nil)

// ready returns the store, and makes one if there is none.
func (t *Table[K, V]) ready() *store[K, V] {
	if t.store == nil {
		t.store = &store[K, V]{contents: contents[K, V]{rules: rulesOf[K, V]()}}
	}
	return t.store
}

// Len returns the number of rows.
func (t Table[K, V]) Len() int {
	if t.store == nil {
		return 0
	}
	return t.store.index.count
}

// Read returns a value for the caller to copy at once, or nil if there is no such row. Leaving that copy to an inlined
// caller spares making it twice.
func (t Table[K, V]) Read(key K) *V {
	r, _ := t.store.find(key)
	switch {
	case r == nil:
		return nil
	case t.store.rules.clone != nil:
		return t.store.copyOf(&r.value)
	}
	return &r.value
}

// Get returns a copy of a row.
func (t Table[K, V]) Get(key K) (row V, found bool) {
	if p := t.Read(key); p != nil {
		return *p, true
	}
	return
}

// Edit marks a row as changed and returns it, or nil if there is none.
func (t Table[K, V]) Edit(key K) *V {
	r, at := t.store.find(key)
	if r == nil {
		return nil
	}
	if !t.store.pages.isLent(at) {
		r = t.store.lend(at)
	}
	return &r.value
}

// Set stores a copy of value.
func (t *Table[K, V]) Set(key K, value V) {
	s := t.ready()
	if s.rules.clone != nil {
		value = s.rules.clone(value)
	}
	s.put(key, &value)
}

// Delete removes a row, if it is there.
func (t Table[K, V]) Delete(key K) {
	if r, at := t.store.find(key); r != nil {
		t.store.remove(r.key, at)
	}
}

// All walks copies of the rows.
//
// The compiler makes one loop of this and the caller's, as long as this stays short and defers nothing.
func (t Table[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		s := t.store
		w := s.startWalk()
		for slots := w.next(); len(slots) > 0; slots = w.next() {
			for _, at := range slots {
				r := &s.pages.rows[at/pageRows][at%pageRows]
				key, value := r.key, &r.value
				if w.deep {
					value = s.copyOf(value)
				}
				if !yield(key, *value) {
					w.end()
					return
				}
				if s.version != w.version {
					w.resumeAfter(key)
					break
				}
			}
		}
	}
}

// EditAll walks the rows themselves, and marks each as changed.
func (t Table[K, V]) EditAll() iter.Seq2[K, *V] {
	return func(yield func(K, *V) bool) {
		w := t.store.startWalk()
		for slots := w.next(); len(slots) > 0; slots = w.next() {
			s := w.store
			for _, at := range slots {
				r := s.pages.row(at)
				if !s.pages.isLent(at) {
					r = s.lend(at)
				}
				key := r.key
				if !yield(key, &r.value) {
					w.end()
					return
				}
				if s.version != w.version {
					w.resumeAfter(key)
					break
				}
			}
		}
	}
}

// Types returns K and V.
func (*Table[K, V]) Types() (key, row reflect.Type) {
	return reflect.TypeFor[K](), reflect.TypeFor[V]()
}

// Visit shows each *K and *V in key order.
func (t *Table[K, V]) Visit(visit func(key, row any) bool) {
	if t.store == nil {
		return
	}
	for r := range t.store.inOrder {
		if !visit(&r.key, &r.value) {
			return
		}
	}
}

// Reset replaces the table by an empty one that expects so many rows.
func (t *Table[K, V]) Reset(room int) {
	t.store = nil
	if room > 0 {
		t.ready().index.resize(room)
	}
}

// Put stores a *V under a *K without a deep copy, and reports whether the key is new.
func (t *Table[K, V]) Put(key, row any) bool {
	before := t.Len()
	t.ready().put(*key.(*K), row.(*V))
	return t.Len() > before
}

// Settle ends the life of the pointers that Edit gave out.
func (t *Table[K, V]) Settle() {
	if t.store != nil {
		t.store.settle()
	}
}

// Watch returns a cursor that collects the changes from now on.
func (t *Table[K, V]) Watch() codec.Cursor {
	s := t.ready()
	s.settle()
	c := &cursor[K, V]{store: s}
	s.cursors = append(s.cursors, c)
	return c
}

// Freeze returns a view of the rows as they are now.
func (t *Table[K, V]) Freeze() codec.Rows {
	if t.store == nil {
		return &frozen[K, V]{contents[K, V]{rules: rulesOf[K, V]()}}
	}
	t.store.settle()
	t.store.markShared()
	return &frozen[K, V]{t.store.fork()}
}

// Adopt replaces the table by a copy of a frozen one.
func (t *Table[K, V]) Adopt(rows codec.Rows) {
	t.store = &store[K, V]{contents: rows.(*frozen[K, V]).fork()}
}

// Load applies a batch.
func (t *Table[K, V]) Load(batch codec.RowBatch) error {
	t.StopMeasuring() // the loader does not tell the meter of its rows
	s := t.ready()
	var (
		deleted []K
		written []slot
	)
	rows := loader[K, V]{store: s}
	outdated, err := codec.ReadBatch(batch, s.rules.Normal,
		func(key K) {
			t.Delete(key)
			deleted = append(deleted, key)
		},
		func(key K, value *V) { written = append(written, rows.put(key, value)) })
	rows.finish()
	s.outdatedKeys = s.outdatedKeys || outdated
	if err != nil {
		return err
	}
	for _, key := range deleted {
		if r, _ := s.find(key); r != nil {
			return fmt.Errorf("%w: a batch both sets and deletes the key %v", codec.ErrMismatch, key)
		}
	}
	if at, found := repeated(written); found {
		return fmt.Errorf("%w: a batch has the key %v twice", codec.ErrMismatch, s.pages.row(at).key)
	}
	return nil
}

// HasOutdatedKeys reports whether Load has read a key that would now be saved as other bytes.
func (t *Table[K, V]) HasOutdatedKeys() bool { return t.store != nil && t.store.outdatedKeys }
