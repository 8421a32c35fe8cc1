package table

import (
	"math/bits"
	"slices"
)

type row[K comparable, V any] struct {
	key   K
	value V
}

// pages holds the rows, and decides which slot a new row gets.
type pages[K comparable, V any] struct {
	rows   [][]row[K, V] // by page; nil for a page whose memory was given back
	states []pageState
	open   []int   // pages that may have a free slot; the last is filled first
	lent   slotSet // see store
}

type pageState struct {
	used   uint64 // a bit for each slot that holds a row
	shared bool   // a frozen view or another table reads this page
	isOpen bool   // it is in open
}

// sizeOfPage keeps a small table small. A page cannot grow, since that would move its rows, so the first pages are
// short instead: 4, 8, 16 and 32 rows.
func sizeOfPage(page int) int {
	const shortPages = 4
	return pageRows >> max(shortPages-page, 0)
}

func (p *pages[K, V]) row(at slot) *row[K, V] { return &p.rows[at/pageRows][at%pageRows] }

func (p *pages[K, V]) isUsed(at slot) bool {
	return int(at/pageRows) < len(p.states) && p.states[at/pageRows].used>>(at%pageRows)&1 != 0
}

func (p *pages[K, V]) isLent(at slot) bool {
	return int(at/pageRows) < len(p.lent.words) && p.lent.words[at/pageRows]>>(at%pageRows)&1 != 0
}

// writable returns a row in a page that nobody else reads.
func (p *pages[K, V]) writable(at slot) *row[K, V] {
	if page := at / pageRows; p.states[page].shared {
		p.rows[page] = slices.Clone(p.rows[page])
		p.states[page].shared = false
	}
	return p.row(at)
}

// free returns a bit for each slot of the page that a new row may have.
func (p *pages[K, V]) free(page int) uint64 {
	all := ^uint64(0) >> (pageRows - sizeOfPage(page))
	return all &^ (p.states[page].used | p.lent.word(page))
}

func (p *pages[K, V]) allocate() slot {
	page := p.pageWithRoom()
	if p.rows[page] == nil {
		p.rows[page] = make([]row[K, V], sizeOfPage(page))
		p.states[page].shared = false
	}
	at := slotAt(page, bits.TrailingZeros64(p.free(page)))
	p.states[page].used |= at.bit()
	return at
}

func (p *pages[K, V]) pageWithRoom() int {
	for len(p.open) > 0 {
		page := p.open[len(p.open)-1]
		if p.free(page) != 0 {
			return page
		}
		p.open = p.open[:len(p.open)-1]
		p.states[page].isOpen = false
	}
	p.rows, p.states = append(p.rows, nil), append(p.states, pageState{})
	p.reopen(len(p.rows) - 1)
	return len(p.rows) - 1
}

func (p *pages[K, V]) reopen(page int) {
	if !p.states[page].isOpen {
		p.states[page].isOpen = true
		p.open = append(p.open, page)
	}
}

// release frees the slot of a deleted row, or leaves that to takeBack if the row is lent.
//
// A page with no rows left is given to the garbage collector, which frees its lent slots at once: pointers to them
// lead into the old memory. That bounds a table which never settles. The page that is being filled is kept, so that
// adding and deleting one row over and over allocates nothing.
func (p *pages[K, V]) release(at slot) {
	page := at.page()
	state := &p.states[page]
	state.used &^= at.bit()
	beingFilled := len(p.open) > 0 && p.open[len(p.open)-1] == page && p.free(page) != 0
	switch {
	case state.used == 0 && !beingFilled:
		p.rows[page] = nil
		p.lent.remove(page, ^uint64(0))
	case p.isLent(at):
		return
	case !state.shared:
		*p.row(at) = row[K, V]{}
	}
	p.reopen(page)
}

// takeBack ends all lending, and frees the slots of the lent rows that were deleted.
func (p *pages[K, V]) takeBack() {
	for _, page := range p.lent.touched {
		for deleted := p.lent.word(page) &^ p.states[page].used; deleted != 0; deleted &= deleted - 1 {
			p.rows[page][bits.TrailingZeros64(deleted)] = row[K, V]{}
			p.reopen(page)
		}
	}
	p.lent.clear()
}

func (p *pages[K, V]) markShared() {
	for i := range p.states {
		p.states[i].shared = true
	}
}

func (p *pages[K, V]) fork() pages[K, V] {
	return pages[K, V]{rows: slices.Clone(p.rows), states: slices.Clone(p.states), open: slices.Clone(p.open)}
}
