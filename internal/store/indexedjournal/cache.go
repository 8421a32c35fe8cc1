package indexedjournal

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// entryBytes is about what an entry with two revisions takes, with its share of the map.
const entryBytes = 560

// cache holds the states of keys, and the newest records of keys that have been loaded, within one budget. States come
// first, since every save needs one. It evicts at random, which lets readers share a lock and does not collapse when
// keys are visited in a cycle.
//
// Invariant: a key whose state differs from that in the store's view has an entry.
type cache struct {
	budget                    int64
	entriesBytes, recordBytes int64
	entries                   map[saveload.Key]*entry
	records                   map[saveload.Key]saveload.Record

	dirty    []*entry // changed since the last indexing began
	indexing []*entry
}

type entry struct {
	key     saveload.Key
	durable *state
	staged  *state       // after every write so far, durable or not; under Store.writeMu
	holds   atomic.Int32 // by flights and by the two lists, which keep it from eviction
	bytes   int32
	dirty   bool
	loaded  bool // its newest record is in the cache
}

func newCache(budget int64) cache {
	return cache{budget: budget, entries: map[saveload.Key]*entry{}, records: map[saveload.Key]saveload.Record{}}
}

// add returns a key's entry. If it has none, its state is the one in the store's view.
func (c *cache) add(key saveload.Key, inView *state) *entry {
	e := c.entries[key]
	if e == nil {
		e = &entry{key: key, staged: inView}
		c.entries[key] = e
		c.setState(e, inView)
	}
	return e
}

func (c *cache) setState(e *entry, s *state) {
	const keptBytes = 80 + 32
	bytes := entryBytes + (len(s.Kept)-2)*keptBytes + len(e.key.User) + len(e.key.Name) + len(s.Holder)
	for i := range s.Kept {
		bytes += len(s.Kept[i].Schema)
	}
	c.entriesBytes += int64(bytes) - int64(e.bytes)
	e.durable, e.bytes = s, int32(bytes)
}

// apply follows a change that has become durable.
func (c *cache) apply(ch *change) {
	e := ch.entry
	if c.setState(e, ch.state); !e.dirty {
		e.holds.Add(1)
		e.dirty, c.dirty = true, append(c.dirty, e)
	}
	switch {
	case !e.loaded:
	case len(ch.state.Kept) == 0:
		c.dropRecord(e)
	case ch.put:
		c.putRecord(e, saveload.Record{Info: ch.state.Kept[0], Data: bytes.Clone(ch.data)})
	}
}

func recordBytes(r saveload.Record) int64 {
	const overhead = 224
	return int64(overhead + len(r.Info.Schema) + cap(r.Data))
}

// admits says whether to keep a record that was just read. A full cache takes one in eight: a key in demand soon gets
// in, and the others cost no eviction.
func (c *cache) admits() bool {
	return c.entriesBytes+c.recordBytes < c.budget-c.budget/32 || rand.N(8) == 0
}

func (c *cache) putRecord(e *entry, record saveload.Record) {
	if c.dropRecord(e); int64(cap(record.Data)) <= c.budget/32 {
		c.records[e.key], e.loaded = record, true
		c.recordBytes += recordBytes(record)
	}
}

func (c *cache) dropRecord(e *entry) {
	if e.loaded {
		c.recordBytes -= recordBytes(c.records[e.key])
		delete(c.records, e.key)
		e.loaded = false
	}
}

// shrink evicts until the cache is within its budget. Call it after adding anything.
func (c *cache) shrink() {
	if limit := c.budget / 8 * 7; c.entriesBytes > limit {
		for key, e := range c.entries {
			if e.holds.Load() > 0 {
				continue
			}
			c.dropRecord(e)
			delete(c.entries, key)
			c.entriesBytes -= int64(e.bytes)
			if c.entriesBytes <= limit {
				break
			}
		}
	}
	if limit := c.budget - c.entriesBytes; c.recordBytes > limit {
		for key := range c.records {
			if c.dropRecord(c.entries[key]); c.recordBytes <= limit {
				break
			}
		}
	}
}

// keyState is a key's state at some instant.
type keyState struct {
	key   saveload.Key
	state *state
}

func sortByKey(states []keyState) {
	slices.SortFunc(states, func(a, b keyState) int { return headrules.Compare(a.key, b.key) })
}

// beginIndexing returns the states that the store's view lacks. Their entries stay until endIndexing.
func (c *cache) beginIndexing() []keyState {
	states := make([]keyState, len(c.dirty))
	for i, e := range c.dirty {
		states[i], e.dirty = keyState{e.key, e.durable}, false
	}
	c.indexing, c.dirty = c.dirty, make([]*entry, 0, len(c.dirty))
	return states
}

func (c *cache) endIndexing() {
	for _, e := range c.indexing {
		e.holds.Add(-1)
	}
	c.indexing = nil
	c.shrink()
}

// unindexed returns those of the states that the store's view lacks whose keys are wanted.
func (c *cache) unindexed(wanted func(saveload.Key) bool) (states []keyState) {
	for _, e := range c.indexing {
		if !e.dirty && wanted(e.key) {
			states = append(states, keyState{e.key, e.durable})
		}
	}
	for _, e := range c.dirty {
		if wanted(e.key) {
			states = append(states, keyState{e.key, e.durable})
		}
	}
	return states
}
