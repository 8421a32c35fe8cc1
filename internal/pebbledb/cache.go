package pebbledb

import "github.com/greenroom/greenroom/saveload"

// cache holds durable heads, and the newest records of keys that have been loaded, within one budget. Heads come
// first, since every save needs one.
type cache struct {
	budget  int64
	heads   sizedMap[*storedHead]
	records sizedMap[saveload.Record]
}

func newCache(budget int64) cache {
	const headBytes, keptBytes, recordBytes = 304, 80, 176 // with the map's share
	return cache{
		budget: budget,
		heads: newSizedMap(func(h *storedHead) int {
			size := headBytes + len(h.Holder)
			for i := range h.Kept {
				size += keptBytes + len(h.Kept[i].Schema)
			}
			return size
		}),
		records: newSizedMap(func(r saveload.Record) int { return recordBytes + len(r.Info.Schema) + cap(r.Data) }),
	}
}

func (c *cache) putHead(key saveload.Key, head *storedHead) {
	c.heads.put(key, head)
	c.heads.shrink(c.budget / 8 * 7)
	c.records.shrink(c.budget - c.heads.bytes)
}

func (c *cache) putRecord(key saveload.Key, record saveload.Record) {
	if int64(cap(record.Data)) > c.budget/32 {
		c.records.remove(key)
		return
	}
	c.records.put(key, record)
	c.records.shrink(c.budget - c.heads.bytes)
}

// apply follows a change that has become durable.
func (c *cache) apply(ch *change) {
	c.putHead(ch.key, ch.head)
	if _, loaded := c.records.items[ch.key]; !loaded {
		return
	}
	if len(ch.head.Kept) == 0 {
		c.records.remove(ch.key)
	} else if ch.written {
		c.putRecord(ch.key, saveload.Record{Info: ch.head.Kept[0], Data: ch.newest})
	}
}

// sizedMap evicts at random, which lets readers share a lock and does not collapse when keys are visited in a cycle.
type sizedMap[V any] struct {
	items  map[saveload.Key]V
	bytes  int64
	sizeOf func(V) int
}

func newSizedMap[V any](sizeOf func(V) int) sizedMap[V] {
	return sizedMap[V]{items: map[saveload.Key]V{}, sizeOf: sizeOf}
}

func (m *sizedMap[V]) size(key saveload.Key, v V) int64 {
	return int64(len(key.User) + len(key.Name) + m.sizeOf(v))
}

func (m *sizedMap[V]) put(key saveload.Key, v V) {
	if old, ok := m.items[key]; ok {
		m.bytes -= m.size(key, old)
	}
	m.items[key] = v
	m.bytes += m.size(key, v)
}

func (m *sizedMap[V]) remove(key saveload.Key) {
	if old, ok := m.items[key]; ok {
		m.bytes -= m.size(key, old)
		delete(m.items, key)
	}
}

func (m *sizedMap[V]) shrink(limit int64) {
	if m.bytes <= limit {
		return
	}
	for key := range m.items {
		if m.remove(key); m.bytes <= limit {
			return
		}
	}
}
