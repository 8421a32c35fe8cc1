package table

import (
	"runtime"
	"slices"
)

// index finds slots by the hashes of their keys. It is open-addressed, with linear probing. It keeps each hash, so it
// grows, shrinks and deletes without reading a row.
type index struct {
	entries []entry // a power of two, never all in use
	count   int
	shared  bool // a frozen view or another table reads the entries
}

type entry struct {
	hash uint32 // with the occupied bit set; 0 in an empty entry
	slot slot
}

const (
	occupied   = 1 << 31
	minEntries = 8
)

// home returns where the search for a hash begins.
func (x *index) home(hash uint32) int { return int(hash&^occupied) & (len(x.entries) - 1) }

// holds returns how many slots fit in so many entries before searches get long.
func holds(entries int) int { return entries/2 + entries/4 + entries/16 }

// resize moves to the fewest entries that hold room slots.
func (x *index) resize(room int) {
	size := minEntries
	for holds(size) < room {
		size *= 2
	}
	old := x.entries
	x.entries, x.shared = make([]entry, size), false
	for _, e := range old {
		if e.hash != 0 {
			x.place(e)
		}
	}
}

func (x *index) place(e entry) {
	i := x.home(e.hash)
	for x.entries[i].hash != 0 {
		i = (i + 1) & (len(x.entries) - 1)
	}
	x.entries[i] = e
}

func (x *index) unshare() {
	if x.shared {
		x.entries, x.shared = slices.Clone(x.entries), false
	}
}

func (x *index) add(hash uint32, at slot) {
	if x.count >= holds(len(x.entries)) {
		x.resize(x.count + 1)
	}
	x.unshare()
	x.place(entry{hash | occupied, at})
	x.count++
}

// addAll first reads where each entry will go, in a loop that waits for none of those reads.
func (x *index) addAll(added []entry) {
	if x.count+len(added) > holds(len(x.entries)) {
		x.resize(x.count + len(added))
	}
	x.unshare()
	var read uint32
	for _, e := range added {
		read |= x.entries[x.home(e.hash)].hash
	}
	runtime.KeepAlive(read)
	for _, e := range added {
		x.place(entry{e.hash | occupied, e.slot})
	}
	x.count += len(added)
}

// remove closes the gap that it makes, by moving back each later entry that a search would otherwise not reach.
func (x *index) remove(hash uint32, at slot) {
	x.unshare()
	mask, gap := len(x.entries)-1, x.home(hash)
	for x.entries[gap] != (entry{hash | occupied, at}) {
		gap = (gap + 1) & mask
	}
	for i := (gap + 1) & mask; x.entries[i].hash != 0; i = (i + 1) & mask {
		if fromHome := (i - x.home(x.entries[i].hash)) & mask; fromHome >= (i-gap)&mask {
			x.entries[gap] = x.entries[i]
			gap = i
		}
	}
	x.entries[gap] = entry{}
	x.count--
	if len(x.entries) > minEntries && x.count < len(x.entries)/16 {
		x.resize(2 * x.count)
	}
}
