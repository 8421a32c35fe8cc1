package view

import (
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/world/patch"
)

// Encoder encodes the row in a slot as players see it, unless it is hidden.
type Encoder func(slot int, into *patch.Row) (visible bool)

// Index knows the group of each row of one view, and the rows of each group. It knows a row by its slot, which is a small
// number. For a row that nobody watches it keeps 16 bytes and no pointer.
type Index[G comparable] struct {
	board  *Board
	view   int
	encode Encoder

	rows    []indexedRow // by slot
	numbers map[G]int32  // of the members
	members []members[G] // the first is unused, so that the zero indexedRow is in no group
	free    []int32      // in members
	shown   []int32      // the members that are watched
}

type indexedRow struct {
	members  int32
	position int32 // in their slots
	place    int32 // in their group, or noPlace
}

const noPlace = -1

// members are the rows that have one group's name.
type members[G comparable] struct {
	name  G
	slots []int32
	group *group // nil unless somebody watches it
}

// NewIndex returns an empty index for the view that has this place in the board's description.
func NewIndex[G comparable](b *Board, view int, encode Encoder) *Index[G] {
	return &Index[G]{board: b, view: view, encode: encode, numbers: map[G]int32{}, members: make([]members[G], 1)}
}

// Set says that a slot has a new or a changed row. In one round, a slot is set or removed once, before any [Index.Watch].
func (x *Index[G]) Set(slot int, name G) {
	if missing := slot + 1 - len(x.rows); missing > 0 {
		x.rows = append(x.rows, make([]indexedRow, missing)...)
	}
	row := &x.rows[slot]
	if row.members == 0 || x.members[row.members].name != name {
		x.Remove(slot)
		number := x.numberOf(name)
		m := &x.members[number]
		*row = indexedRow{members: number, position: int32(len(m.slots)), place: noPlace}
		m.slots = append(m.slots, int32(slot))
	}
	if g := x.members[row.members].group; g != nil {
		x.show(slot, g)
	}
}

func (x *Index[G]) show(slot int, g *group) {
	row, encoded := &x.rows[slot], &x.board.row
	switch visible := x.encode(slot, encoded); {
	case visible && row.place == noPlace:
		row.place = int32(g.add(encoded))
	case visible:
		g.set(int(row.place), encoded)
	case row.place != noPlace:
		g.remove(int(row.place))
		row.place = noPlace
	}
}

// Remove says that a slot has no row.
func (x *Index[G]) Remove(slot int) {
	if slot >= len(x.rows) || x.rows[slot].members == 0 {
		return
	}
	row := x.rows[slot]
	m := &x.members[row.members]
	if row.place != noPlace {
		m.group.remove(int(row.place))
	}
	last := m.slots[len(m.slots)-1]
	m.slots[row.position], x.rows[last].position = last, row.position
	m.slots, x.rows[slot] = m.slots[:len(m.slots)-1], indexedRow{}
	x.dropIfUnused(row.members)
}

func (x *Index[G]) numberOf(name G) int32 {
	number, known := x.numbers[name]
	if known {
		return number
	}
	if last := len(x.free) - 1; last >= 0 {
		number, x.free = x.free[last], x.free[:last]
	} else {
		number, x.members = int32(len(x.members)), append(x.members, members[G]{})
	}
	x.members[number].name, x.numbers[name] = name, number
	if _, found := x.numbers[name]; !found {
		panic(fmt.Sprintf("the group %v is not equal to itself", name))
	}
	return number
}

func (x *Index[G]) dropIfUnused(number int32) {
	if m := &x.members[number]; len(m.slots) == 0 && m.group == nil {
		delete(x.numbers, m.name)
		*m, x.free = members[G]{}, append(x.free, number)
	}
}

// Watch has a reader watch a group in this round.
func (x *Index[G]) Watch(r *Reader, name G) {
	number := x.numberOf(name)
	m := &x.members[number]
	if m.group == nil {
		m.group, x.shown = x.board.newGroup(x.view), append(x.shown, number)
		for _, slot := range m.slots {
			x.show(int(slot), m.group)
		}
	}
	r.watch(m.group)
}

// Sweep frees the groups that nobody has watched in this round.
func (x *Index[G]) Sweep() {
	x.shown = slices.DeleteFunc(x.shown, func(number int32) bool {
		m := &x.members[number]
		if m.group.watched == x.board.round {
			return false
		}
		for _, slot := range m.slots {
			x.rows[slot].place = noPlace
		}
		m.group.retire()
		m.group = nil
		x.dropIfUnused(number)
		return true
	})
}

// Close frees all groups, between rounds.
func (x *Index[G]) Close() {
	for _, number := range x.shown {
		x.members[number].group.retire()
	}
	x.shown = nil
}
