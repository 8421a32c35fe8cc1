package driver

import (
	"cmp"
	"maps"
	"slices"
)

// records is what the last capture has put in the store, or what the world was resumed from. The next capture compares the
// world with it, so no change to a component, a seat or the outbox has to announce itself.
type records struct {
	components []*componentRecord
	dropped    []Place // by the last replaceComponents
	seats      []Seat
	private    []PrivateRow
	letters    []uint64 // their numbers, in order
}

// componentRecord describes one stored component.
type componentRecord struct {
	place      Place
	generation *generation
	print      fingerprint // of its fields
	unchanged  bool        // the capture that made this record did not have to write the fields
}

func recordOf(holder Holder, name string, saved Saved) *componentRecord {
	if saved.print == (fingerprint{}) {
		saved.print = fingerprintOf(saved)
	}
	return &componentRecord{place: Place{Holder: holder, Component: name}, generation: saved.generation, print: saved.print}
}

// restore notes the state of a world that has just been made from its checkpoint.
func (r *records) restore(w *World) {
	_ = w.eachSet(func(holder Holder, s *set) error { // only this function could fail
		for _, name := range sortedKeys(s.dormant) {
			saved := s.dormant[name]
			saved.generation, saved.print = new(generation), fingerprintOf(saved)
			s.dormant[name] = saved
			r.components = append(r.components, recordOf(holder, name, saved))
		}
		return nil
	})
	r.changedRows(w.seatRows(), w.privateRows(), w.stored.Mail.Outbox)
}

// replaceComponents gives each component the record that it had before, and keeps the new ones.
func (r *records) replaceComponents(now []capturedComponent) {
	same := 0
	for ; same < min(len(now), len(r.components)) && now[same].place == r.components[same].place; same++ {
		now[same].before = r.components[same]
	}
	rest := r.components[same:]
	if len(rest) > 0 {
		unmatched := make(map[Place]*componentRecord, len(rest))
		for _, record := range rest {
			unmatched[record.place] = record
		}
		for i := same; i < len(now); i++ {
			now[i].before = unmatched[now[i].place]
			delete(unmatched, now[i].place)
		}
		for _, record := range rest {
			if unmatched[record.place] != nil {
				r.dropped = append(r.dropped, record.place)
			}
		}
	}
	clear(r.components)
	r.components = r.components[:0]
	for _, c := range now {
		r.components = append(r.components, c.componentRecord)
	}
}

// changedRows returns how the seats, the private profiles and the outbox differ from their records, and keeps the new ones.
func (r *records) changedRows(seats []Seat, private []PrivateRow, outbox []Letter) *selection {
	s := &selection{
		seats: compareRows(r.seats, seats, func(s Seat) string { return s.User }, func(a, b Seat) bool {
			return a.Number == b.Number && a.Bot == b.Bot && a.PawnData == b.PawnData && a.Expires == b.Expires
		}),
		private: compareRows(r.private, private, func(p PrivateRow) string { return p.User }, func(a, b PrivateRow) bool {
			return maps.Equal(a.Remaps, b.Remaps)
		}),
		outbox: r.changedLetters(outbox),
	}
	// The components of a seat or a profile that is deleted go with it.
	s.dropped = slices.DeleteFunc(r.dropped, func(p Place) bool {
		return p.Scope == ScopePawn && slices.Contains(s.seats.deleted, p.User) || p.Scope == ScopePlayer && slices.Contains(s.private.deleted, p.User)
	})
	r.seats, r.private, r.dropped = seats, private, nil
	return s
}

func compareRows[Row any](before, now []Row, keyOf func(Row) string, equal func(a, b Row) bool) (changes rowChanges[Row, string]) {
	for len(before) > 0 && len(now) > 0 && keyOf(before[0]) == keyOf(now[0]) {
		if !equal(before[0], now[0]) {
			changes.put = append(changes.put, now[0])
		}
		before, now = before[1:], now[1:]
	}
	var unmatched map[string]Row
	for _, row := range before {
		setIn(&unmatched, keyOf(row), row)
	}
	for _, row := range now {
		if earlier, found := unmatched[keyOf(row)]; !found || !equal(earlier, row) {
			changes.put = append(changes.put, row)
		}
		delete(unmatched, keyOf(row))
	}
	changes.deleted = sortedKeys(unmatched)
	return changes
}

// changedLetters relies on letters never changing, and on their being in the order of their numbers.
func (r *records) changedLetters(outbox []Letter) (changes rowChanges[Letter, uint64]) {
	var newest uint64
	if len(r.letters) > 0 {
		newest = r.letters[len(r.letters)-1]
	}
	count, _ := slices.BinarySearchFunc(outbox, newest+1, func(l Letter, number uint64) int { return cmp.Compare(l.Number, number) })
	if kept := outbox[:count]; count < len(r.letters) {
		r.letters = slices.DeleteFunc(r.letters, func(number uint64) bool {
			if len(kept) > 0 && kept[0].Number == number {
				kept = kept[1:]
				return false
			}
			changes.deleted = append(changes.deleted, number)
			return true
		})
	}
	changes.put = slices.Clone(outbox[count:])
	for _, letter := range changes.put {
		r.letters = append(r.letters, letter.Number)
	}
	return changes
}

// rowOverhead is about what a row of the runtime's own collections takes besides its strings and bytes.
const rowOverhead = 64

// changeSet follows a collection that may be too large to compare: which rows have changed since the last capture, and its size.
type changeSet struct {
	isNew               map[uint64]bool // by the key of each changed row
	bytes, changedBytes int64
}

// added notes a new row, or the new form of one that has just been removed.
func (c *changeSet) added(key uint64, bytes int64) {
	if _, changed := c.isNew[key]; !changed {
		setIn(&c.isNew, key, true)
	}
	c.bytes, c.changedBytes = c.bytes+bytes, c.changedBytes+bytes
}

// removed forgets a row that the store has never seen, so that a world which is never saved keeps no history.
func (c *changeSet) removed(key uint64, bytes int64) {
	c.bytes -= bytes
	if c.isNew[key] {
		delete(c.isNew, key)
		c.changedBytes -= bytes
	} else {
		setIn(&c.isNew, key, false)
	}
	c.changedBytes = min(c.changedBytes, c.bytes)
}

func (c *changeSet) clear() { c.isNew, c.changedBytes = nil, 0 }

func takeChanges[Row any](c *changeSet, find func(key uint64) (Row, bool)) (changes rowChanges[Row, uint64]) {
	for _, key := range sortedKeys(c.isNew) {
		if row, found := find(key); found {
			changes.put = append(changes.put, row)
		} else {
			changes.deleted = append(changes.deleted, key)
		}
	}
	return changes
}
