package view

import (
	"slices"

	"github.com/greenroom/greenroom/internal/world/patch"
)

// Reader is how far one mirror has come. It belongs to one board, and its zero value has been sent nothing.
type Reader struct {
	board    *Board   // nil until its first round
	watches  []*group // as of the last round
	previous []*group // in the round before
	mark     uint64   // of the groups in watches, while that is being filled

	has  []*group // as of its last patch
	sent uint64   // the round of its last patch
}

// Begin starts the list of the groups that the reader watches in this round. [Index.Watch] adds to it.
func (r *Reader) Begin(b *Board) {
	b.news = b.news || r.board == nil
	clear(r.previous)
	r.board, r.mark = b, b.newMark()
	r.watches, r.previous = r.previous[:0], r.watches
}

// End finishes that list.
func (r *Reader) End() { r.board.news = r.board.news || !slices.Equal(r.watches, r.previous) }

func (r *Reader) watch(g *group) {
	if g.mark != r.mark {
		g.mark, g.watched = r.mark, r.board.round
		r.watches = append(r.watches, g)
	}
}

// Current reports whether the mirror is known to be as of the last round.
func (r *Reader) Current() bool {
	return r.sent != 0 && slices.Equal(r.has, r.watches) && !slices.ContainsFunc(r.has, func(g *group) bool { return g.changed > r.sent })
}

// Next returns the patch that brings the mirror up to the last round. It has no parts if there is nothing to say.
func (r *Reader) Next() (p patch.Patch) {
	b := r.board
	if b == nil || r.sent == b.round {
		return p
	}
	p = patch.Patch{Tick: b.tick, Reset: r.sent == 0}
	if p.Reset {
		p.Parts = [][]byte{b.description}
	}
	if slices.Equal(r.has, r.watches) {
		for _, g := range r.watches {
			p.Parts = r.appendChanges(p.Parts, g)
		}
	} else {
		p.Parts = r.appendRegrouping(p.Parts)
	}
	r.sent = b.round
	return p
}

func (r *Reader) appendChanges(parts [][]byte, g *group) [][]byte {
	if g.changed <= r.sent {
		return parts
	}
	if parts == nil && r.sent >= g.before {
		return g.changes // it has no room, so a further append copies it
	}
	return append(parts, g.changesSince(r.sent))
}

// appendRegrouping closes groups before it opens any, since a new group may have the number of an old one.
func (r *Reader) appendRegrouping(parts [][]byte) [][]byte {
	watched, kept := r.board.newMark(), r.board.newMark()
	for _, g := range r.watches {
		g.mark = watched
	}
	var closings []byte
	for _, g := range r.has {
		if g.mark == watched {
			g.mark = kept
		} else {
			closings = patch.Close(closings, g.number)
		}
	}
	if closings != nil {
		parts = append(parts, closings)
	}
	for _, g := range r.watches {
		if g.mark == kept {
			parts = r.appendChanges(parts, g)
		} else {
			parts = append(parts, g.opening())
		}
	}
	clear(r.has)
	r.has = append(r.has[:0], r.watches...)
	return parts
}
