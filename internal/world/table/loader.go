package table

// loader puts the rows of one batch in a store. A base brings its rows in key order, so most are known to be new without a
// search. Their entries in the index wait, and are made together: in a large table each one is a cache miss, and only then
// can the misses overlap.
type loader[K comparable, V any] struct {
	store     *store[K, V]
	unindexed []entry
}

func (l *loader[K, V]) put(key K, value *V) slot {
	s := l.store
	if s.rules.Normal != nil || !s.order.endsBefore(&s.contents, key) {
		l.finish()
		return s.put(key, value)
	}
	at := s.addUnindexed(key)
	s.pages.row(at).value = *value
	s.mark(at)
	l.unindexed = append(l.unindexed, entry{s.rules.hash(key), at})
	return at
}

// finish must be called before anything else reads the store.
func (l *loader[K, V]) finish() {
	if len(l.unindexed) > 0 {
		l.store.index.addAll(l.unindexed)
		l.unindexed = l.unindexed[:0]
	}
}
