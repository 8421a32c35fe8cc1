package table

import "sync/atomic"

// walks remembers which rows were added during the walks that are under way, since those walks leave them out.
type walks struct {
	// active is atomic so that, as with a map, many goroutines may read a table that nobody changes. A walk that
	// a panic cut short stays counted, which costs at most an entry in added for each slot.
	active atomic.Int32 //nolint:forbidigo // a table in a reply belongs to the host, which may share it
	added  *additions
}

type additions struct {
	slots    slotSet         // the keys of versions, and quicker to ask
	versions map[slot]uint64 // the table's version once the row was added
}

func (w *walks) noteAdded(at slot, version uint64) {
	if w.active.Load() == 0 {
		if w.added != nil && w.added.versions != nil {
			w.added.slots.clear()
			w.added.versions = nil
		}
		return
	}
	if w.added == nil {
		w.added = new(additions)
	}
	if w.added.versions == nil {
		w.added.versions = map[slot]uint64{}
	}
	w.added.slots.add(at)
	w.added.versions[at] = version
}

// walk is one pass over a table in key order.
type walk[K comparable, V any] struct {
	store   *store[K, V] // nil for the zero table
	began   uint64       // the table's version at the start
	version uint64       // the version for which at is right
	at      position
	deep    bool // the rows refer to memory
}

func (s *store[K, V]) startWalk() walk[K, V] {
	if s == nil {
		return walk[K, V]{}
	}
	s.walks.active.Add(1)
	return walk[K, V]{store: s, began: s.version, version: s.version, deep: s.rules.clone != nil}
}

func (w *walk[K, V]) end() {
	if w.store != nil {
		w.store.walks.active.Add(-1)
	}
}

// next returns the next slots to visit, or ends the walk and returns none. They are right until the table's version changes; the
// caller then drops the rest and calls resumeAfter.
func (w *walk[K, V]) next() []slot {
	for w.store != nil && w.at.run < len(w.store.order.runs) {
		slots := w.store.order.runs[w.at.run].slots[w.at.offset:]
		if len(slots) == 0 {
			w.at = position{run: w.at.run + 1}
			continue
		}
		n := w.countOld(slots)
		w.at.offset += max(n, 1)
		if n > 0 {
			return slots[:n]
		}
	}
	w.end()
	return nil
}

// countOld returns how many slots at the start of the list hold rows that are older than the walk.
func (w *walk[K, V]) countOld(slots []slot) int {
	added := w.store.walks.added
	if w.version == w.began || added == nil || added.versions == nil {
		return len(slots)
	}
	const lookAhead = 32 // the next change wastes whatever was checked beyond it
	slots = slots[:min(len(slots), lookAhead)]
	for i, at := range slots {
		if added.slots.has(at) && added.versions[at] > w.began {
			return i
		}
	}
	return len(slots)
}

// resumeAfter finds the walk's place again once rows were added or deleted.
func (w *walk[K, V]) resumeAfter(key K) {
	at, found := w.store.order.seek(&w.store.contents, key)
	if found {
		at.offset++
	}
	w.at, w.version = at, w.store.version
}
