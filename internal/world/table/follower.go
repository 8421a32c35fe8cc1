package table

// Follower tells its one reader which slots of a table have changed, so that the reader can keep what it knows about rows in a
// slice. Its zero value has followed no table. Its methods are called only between calls into game code.
type Follower[K comparable, V any] struct {
	cursor *cursor[K, V]
	slots  int // all that it has reported are below this
}

// Changes reports, once each, the slots whose rows were added, changed or deleted since the last call. If the table is another
// than it was then, that is all the slots of both. A nil table has no rows.
func (f *Follower[K, V]) Changes(t *Table[K, V], changed func(slot int)) {
	if t != nil && f.cursor != nil && f.cursor.Watches(t) {
		f.slots = len(t.store.pages.states) * pageRows
		f.cursor.store.settle()
		for at := range f.cursor.changed.all {
			changed(int(at))
		}
		f.cursor.Clear()
		return
	}
	before := f.slots
	f.Close()
	if t != nil {
		f.cursor = t.Watch().(*cursor[K, V])
		f.cursor.bySlot = true
		f.slots = len(t.store.pages.states) * pageRows
	}
	for at := range max(before, f.slots) {
		changed(at)
	}
}

// Row returns a copy of the row in a slot, if there is one.
func (f *Follower[K, V]) Row(at int) (key K, value V, found bool) {
	if f.cursor == nil || !f.cursor.store.pages.isUsed(slot(at)) {
		return key, value, false
	}
	s := f.cursor.store
	r := s.pages.row(slot(at))
	if s.rules.clone != nil {
		return r.key, s.rules.clone(r.value), true
	}
	return r.key, r.value, true
}

// Close ends the following.
func (f *Follower[K, V]) Close() {
	if f.cursor != nil {
		f.cursor.Close()
	}
	*f = Follower[K, V]{}
}
