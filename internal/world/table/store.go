package table

import (
	"hash/maphash"
	"slices"
)

// contents is the rows of a table or of a frozen view.
type contents[K comparable, V any] struct {
	rules *rules[K, V]
	index index
	guess guess[K]
	pages pages[K, V]
	order order[K, V]
}

// markShared makes every piece of c read-only, so that whoever writes one copies it first.
func (c *contents[K, V]) markShared() {
	c.index.shared = true
	c.pages.markShared()
	c.order.markShared()
}

// fork returns contents that share every piece with c, whose pieces are marked as shared. It only reads c.
func (c *contents[K, V]) fork() contents[K, V] {
	return contents[K, V]{rules: c.rules, index: c.index, guess: c.guess, pages: c.pages.fork(), order: order[K, V]{slices.Clone(c.order.runs)}}
}

// inOrder yields the rows by key, to a caller that changes nothing meanwhile.
func (c *contents[K, V]) inOrder(yield func(*row[K, V]) bool) {
	for i := range c.order.runs {
		for _, at := range c.order.runs[i].slots {
			if !yield(c.pages.row(at)) {
				return
			}
		}
	}
}

// store is a live table.
//
// A row is lent from the first time that Edit returns it until the table next settles. These hold throughout:
//   - A lent row is marked in every cursor, and its page is not shared. So Edit has nothing more to do for it.
//   - The slot of a lent row is given to no other row, even once it is deleted.
//   - The slices, maps and pointers of a row that is not lent lead to memory that nobody changes. So frozen views and
//     taken changes may share it.
type store[K comparable, V any] struct {
	contents[K, V]
	version uint64 // counts the rows added and deleted
	cursors []*cursor[K, V]
	walks   walks
	meter   *meter[K, V] // nil unless the table is being measured

	outdatedKeys bool // see HasOutdatedKeys
}

// find returns nil if there is no such row. The store may be nil.
func (s *store[K, V]) find(key K) (*row[K, V], slot) {
	if s == nil || s.index.count == 0 {
		return nil, 0
	}
	var hash uint32
	switch {
	case s.rules.isInteger:
		if at, worthTrying := s.guess.slotOf(key, s.index.count); worthTrying && s.pages.isUsed(at) {
			if r := s.pages.row(at); r.key == key {
				return r, at
			}
		}
		hash = hashInteger(integerOf(key), &s.rules.secret)
	case s.rules.Normal == nil:
		hash = uint32(maphash.Comparable(s.rules.seed, key))
	default:
		return s.findIrregular(key)
	}
	entries := s.index.entries
	mask := len(entries) - 1
	for i := int(hash&^occupied) & mask; entries[i].hash != 0; i = (i + 1) & mask {
		if e := entries[i]; e.hash == hash|occupied {
			if r := s.pages.row(e.slot); r.key == key {
				return r, e.slot
			}
		}
	}
	return nil, 0
}

// findIrregular is find for the keys that == cannot tell apart.
func (s *store[K, V]) findIrregular(key K) (*row[K, V], slot) {
	key = s.rules.Normal(key)
	hash, entries := s.rules.hash(key), s.index.entries
	for i := s.index.home(hash); entries[i].hash != 0; i = (i + 1) & (len(entries) - 1) {
		if e := entries[i]; e.hash == hash|occupied && s.rules.Compare(s.pages.row(e.slot).key, key) == 0 {
			return s.pages.row(e.slot), e.slot
		}
	}
	return nil, 0
}

func (s *store[K, V]) copyOf(value *V) *V { return new(s.rules.clone(*value)) }

// put adds or replaces a row, without a deep copy.
func (s *store[K, V]) put(key K, value *V) slot {
	r, at := s.find(key)
	if r == nil {
		at = s.add(key)
	} else if s.meter != nil {
		s.meter.beforeChange(at, r)
	}
	s.pages.writable(at).value = *value
	s.mark(at)
	return at
}

func (s *store[K, V]) add(key K) slot {
	if s.rules.Normal != nil {
		key = s.rules.Normal(key)
	}
	at := s.addUnindexed(key)
	s.index.add(s.rules.hash(key), at)
	return at
}

// addUnindexed takes a normal key, and leaves the index to its caller. The row's page is writable afterwards.
func (s *store[K, V]) addUnindexed(key K) slot {
	at := s.pages.allocate()
	s.pages.writable(at).key = key
	if s.rules.isInteger {
		s.guess.noteAdded(key, at)
	}
	s.order.add(&s.contents, key, at)
	s.version++
	s.walks.noteAdded(at, s.version)
	if s.meter != nil {
		s.meter.changed.add(at)
	}
	for _, c := range s.cursors {
		c.noteAdded(key)
	}
	return at
}

func (s *store[K, V]) remove(key K, at slot) {
	if s.meter != nil {
		s.meter.beforeChange(at, s.pages.row(at))
	}
	for _, c := range s.cursors {
		c.noteDeleted(key, at)
	}
	s.order.remove(&s.contents, key, at)
	s.index.remove(s.rules.hash(key), at)
	if s.rules.isInteger {
		s.guess.noteDeleted(key, at)
	}
	s.pages.release(at)
	s.version++
}

func (s *store[K, V]) mark(at slot) {
	for _, c := range s.cursors {
		c.changed.add(at)
	}
}

// lend prepares a row that is not lent for being changed in place.
func (s *store[K, V]) lend(at slot) *row[K, V] {
	r := s.pages.writable(at)
	if s.meter != nil {
		s.meter.beforeChange(at, r)
	}
	if s.rules.clone != nil {
		r.value = s.rules.clone(r.value)
	}
	s.pages.lent.add(at)
	s.mark(at)
	return r
}

// settle takes back the lent rows. Game code may have kept a slice or map of one, or put its own there, so each gets
// memory that nothing else refers to.
func (s *store[K, V]) settle() {
	if s.rules.clone != nil {
		for at := range s.pages.lent.all {
			if !s.pages.isUsed(at) {
				continue
			}
			// A row that cannot be copied stays as it is. Saving it says why, and so does the next use of it.
			r := s.pages.row(at)
			if copied, err := s.rules.tryClone(r.value); err == nil {
				r.value = copied
			}
		}
	}
	s.pages.takeBack()
}
