package table

import "github.com/greenroom/greenroom/internal/codec"

// meter keeps the exact encoded size of a table's rows.
//
// Invariant: bytes and excess count every row whose slot is not in changed. So a row is taken out of them before it changes.
type meter[K comparable, V any] struct {
	maxRowBytes   int64
	bytes, excess int64
	changed       slotSet
}

// Measure returns the encoded size of the rows, and the sum of what single rows take beyond maxRowBytes. The first call encodes
// every row. Until StopMeasuring, later calls encode only the rows that have changed, and keep the first maxRowBytes. It is
// called only between calls into game code.
func (t *Table[K, V]) Measure(maxRowBytes int64) (bytes, excess int64) {
	s := t.ready()
	s.settle()
	if s.meter == nil {
		m := &meter[K, V]{maxRowBytes: maxRowBytes}
		for r := range s.inOrder {
			m.count(r, 1)
		}
		s.meter = m
	}
	m := s.meter
	for at := range m.changed.all {
		if s.pages.isUsed(at) {
			m.count(s.pages.row(at), 1)
		}
	}
	m.changed.clear()
	return m.bytes, m.excess
}

// StopMeasuring ends the cost that Measure adds to changing a row.
func (t *Table[K, V]) StopMeasuring() {
	if t.store != nil {
		t.store.meter = nil
	}
}

// beforeChange is given a row that is about to be changed or deleted.
func (m *meter[K, V]) beforeChange(at slot, r *row[K, V]) {
	if !m.changed.has(at) {
		m.changed.add(at)
		m.count(r, -1)
	}
}

// count adds a row to the sums, or with a sign of -1 takes it out. What cannot be encoded counts as nothing.
func (m *meter[K, V]) count(r *row[K, V], sign int64) {
	var size int64
	add := func(data []byte) []byte {
		size += int64(len(data))
		return nil
	}
	_, _ = codec.MarshalBy(&r.key, add)
	_, _ = codec.MarshalBy(&r.value, add)
	m.bytes += sign * size
	m.excess += sign * max(0, size-m.maxRowBytes)
}
