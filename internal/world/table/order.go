package table

import (
	"slices"
	"sort"
)

// order lists the slots by key. It is cut into short runs, so that adding or deleting a row moves little, and it is
// always up to date, so that a walk sorts nothing and writes nothing.
type order[K comparable, V any] struct {
	runs []run[K] // none is empty
}

type run[K comparable] struct {
	last   K // the greatest key in the run
	slots  []slot
	shared bool // a frozen view or another table reads the slots
}

const maxRun = 256

// position is a place in an order. Past the last slot, run is the number of runs.
type position struct{ run, offset int }

// seek returns the position of the first key that is not less than key, and whether it is that key.
func (o *order[K, V]) seek(c *contents[K, V], key K) (position, bool) {
	compare := c.rules.Compare
	if o.endsBefore(c, key) {
		return position{run: len(o.runs)}, false
	}
	i := o.runOf(compare, key)
	offset, found := slices.BinarySearchFunc(o.runs[i].slots, key, func(at slot, key K) int { return compare(c.pages.row(at).key, key) })
	return position{i, offset}, found
}

// endsBefore reports whether key is greater than every key in the order.
func (o *order[K, V]) endsBefore(c *contents[K, V], key K) bool {
	return len(o.runs) == 0 || c.rules.Compare(o.runs[len(o.runs)-1].last, key) < 0
}

// runOf returns the first run whose last key is not less than key.
func (o *order[K, V]) runOf(compare func(a, b K) int, key K) int {
	return sort.Search(len(o.runs), func(i int) bool { return compare(o.runs[i].last, key) >= 0 })
}

func (o *order[K, V]) writable(i int) *run[K] {
	r := &o.runs[i]
	if r.shared {
		r.slots, r.shared = slices.Clone(r.slots), false
	}
	return r
}

func (o *order[K, V]) add(c *contents[K, V], key K, at slot) {
	p, _ := o.seek(c, key)
	if p.run == len(o.runs) {
		o.addLast(key, at)
		return
	}
	if len(o.runs[p.run].slots) == maxRun {
		o.split(c, p.run)
		if p.offset >= maxRun/2 {
			p = position{p.run + 1, p.offset - maxRun/2}
		}
	}
	r := o.writable(p.run)
	r.slots = slices.Insert(r.slots, p.offset, at)
}

// addLast leaves full runs behind it, since keys that arrive in order tend to go on doing so.
func (o *order[K, V]) addLast(key K, at slot) {
	if len(o.runs) == 0 {
		o.runs = append(o.runs, run[K]{})
	} else if len(o.runs[len(o.runs)-1].slots) == maxRun {
		o.runs = append(o.runs, run[K]{slots: make([]slot, 0, maxRun)})
	}
	r := o.writable(len(o.runs) - 1)
	r.last, r.slots = key, append(r.slots, at)
}

func (o *order[K, V]) split(c *contents[K, V], i int) {
	slots := o.runs[i].slots
	lower := run[K]{last: c.pages.row(slots[maxRun/2-1]).key, slots: slices.Clone(slots[:maxRun/2])}
	o.runs[i].slots, o.runs[i].shared = slices.Clone(slots[maxRun/2:]), false
	o.runs = slices.Insert(o.runs, i, lower)
}

// remove takes a row that is in the order. It looks for the slot rather than the key, so that it need not read rows.
func (o *order[K, V]) remove(c *contents[K, V], key K, at slot) {
	p := position{run: o.runOf(c.rules.Compare, key)}
	r := o.writable(p.run)
	p.offset = slices.Index(r.slots, at)
	r.slots = slices.Delete(r.slots, p.offset, p.offset+1)
	if len(r.slots) == 0 {
		o.runs = slices.Delete(o.runs, p.run, p.run+1)
		return
	}
	if p.offset == len(r.slots) {
		r.last = c.pages.row(r.slots[p.offset-1]).key
	}
	if p.run > 0 && len(o.runs[p.run-1].slots)+len(r.slots) <= maxRun/2 {
		before := o.writable(p.run - 1)
		before.last, before.slots = r.last, append(before.slots, r.slots...)
		o.runs = slices.Delete(o.runs, p.run, p.run+1)
	}
}

func (o *order[K, V]) markShared() {
	for i := range o.runs {
		o.runs[i].shared = true
	}
}
