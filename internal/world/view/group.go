package view

import (
	"slices"

	"github.com/greenroom/greenroom/internal/world/patch"
)

// group holds the published rows of a group that somebody watches.
//
// Each row has a place, by which patches refer to it. A place remembers the round in which it last changed, also when it is
// vacant. So a reader can catch up from any round, and nothing grows while it is away.
type group struct {
	board        *Board
	view, number int
	places       []place
	vacant       []int
	layouts      patch.Layouts
	touched      []int // the places that have changed in this round

	opened, watched uint64 // the rounds in which it was first and last watched
	changed, before uint64 // the last two rounds in which it changed
	mark            uint64

	// These sections are shared by all who are sent them.
	changes [][]byte // one, from the round before to the round changed; it is all the parts of most patches
	whole   []byte   // nil until somebody needs it
	catchUp struct {
		since   uint64
		section []byte
	}
}

type place struct {
	row     patch.Row // empty if the place is vacant
	changed uint64    // the round
	fields  uint64    // that changed in that round; 0 if it was the row itself that came or went
}

// add gives a row a place.
func (g *group) add(row *patch.Row) (at int) {
	if last := len(g.vacant) - 1; last >= 0 {
		at, g.vacant = g.vacant[last], g.vacant[:last]
	} else {
		at, g.places = len(g.places), append(g.places, place{})
	}
	g.places[at].row.CopyFrom(row, &g.layouts)
	g.touch(at, 0)
	return at
}

// set replaces the row at a place, which has not been touched in this round.
func (g *group) set(at int, row *patch.Row) {
	old := &g.places[at].row
	if !old.SameKey(row) {
		g.touch(at, 0)
	} else if fields := old.Differences(row); fields != 0 {
		g.touch(at, fields)
	}
	old.CopyFrom(row, &g.layouts)
}

func (g *group) remove(at int) {
	g.places[at].row = patch.Row{}
	g.vacant = append(g.vacant, at)
	g.touch(at, 0)
}

func (g *group) touch(at int, fields uint64) {
	p, round := &g.places[at], g.board.round
	if p.changed != round && g.opened != round {
		if len(g.touched) == 0 {
			g.board.changed = append(g.board.changed, g)
		}
		g.touched = append(g.touched, at)
	}
	p.changed, p.fields = round, fields
}

// endRound encodes the round's changes.
func (g *group) endRound() {
	if len(g.touched) == 0 {
		return // it was retired
	}
	slices.Sort(g.touched)
	s := patch.Change(g.board.buffer, g.number, len(g.touched))
	for _, at := range g.touched {
		if p := &g.places[at]; p.fields != 0 {
			s.Update(at, &p.row, p.fields)
		} else {
			p.writeWhole(&s, at)
		}
	}
	g.touched = g.touched[:0]
	g.changes, g.whole, g.catchUp.section = [][]byte{g.board.keep(&s)}, nil, nil
	g.before, g.changed = g.changed, g.board.round
}

func (p *place) writeWhole(s *patch.Section, at int) {
	if p.row.Empty() {
		s.Remove(at)
	} else {
		s.Put(at, &p.row)
	}
}

// opening returns the section for a reader that does not have the group.
func (g *group) opening() []byte {
	if g.whole == nil {
		s := patch.Open(g.board.buffer, g.number, g.view, len(g.places)-len(g.vacant))
		for at := range g.places {
			if row := &g.places[at].row; !row.Empty() {
				s.Put(at, row)
			}
		}
		g.whole = g.board.keep(&s)
	}
	return g.whole
}

// changesSince returns the section for a reader that has the group as it was in a round before its last change.
func (g *group) changesSince(round uint64) []byte {
	if round >= g.before {
		return g.changes[0]
	}
	if g.catchUp.section != nil && g.catchUp.since == round {
		return g.catchUp.section
	}
	entries := 0
	for at := range g.places {
		if g.places[at].changed > round {
			entries++
		}
	}
	s := patch.Change(g.board.buffer, g.number, entries)
	for at := range g.places {
		if p := &g.places[at]; p.changed > round {
			p.writeWhole(&s, at)
		}
	}
	g.catchUp.since, g.catchUp.section = round, g.board.keep(&s)
	return g.catchUp.section
}

// retire frees a group that nobody watches. A reader that is behind may still refer to it, for its number.
func (g *group) retire() {
	g.board.freeNumbers = append(g.board.freeNumbers, g.number)
	*g = group{number: g.number}
}
