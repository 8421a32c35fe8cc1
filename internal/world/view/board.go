// Package view keeps what a world has published of its views, and makes each reader's patches from that. It runs no game code,
// does no I/O and reads no clock.
//
// A world publishes in rounds. In each, an [Index] for each view is told which rows have changed, and each [Reader] which
// groups it watches. Only a [group] that somebody watches holds encoded rows, and it encodes a round's changes once for all.
// Between rounds, a reader can be given a patch up to the last round, however far behind it is.
package view

import (
	"slices"

	"github.com/greenroom/greenroom/internal/world/patch"
)

// Board is what the views of one life of a world share.
type Board struct {
	description []byte
	round, tick uint64
	changed     []*group // in this round
	news        bool     // a reader's groups have changed in this round

	numbers     int   // given to groups so far
	freeNumbers []int // of the groups that nobody watches any more
	mark        uint64
	row         patch.Row // scratch
	buffer      []byte    // scratch
}

// NewBoard returns a board whose resets have this description.
func NewBoard(description []byte) *Board { return &Board{description: description} }

// Begin starts a round.
func (b *Board) Begin(tick uint64) { b.round, b.tick, b.news = b.round+1, tick, false }

// End finishes a round, and reports whether it has brought any reader something new.
func (b *Board) End() (news bool) {
	news = b.news || len(b.changed) > 0
	for _, g := range b.changed {
		g.endRound()
	}
	clear(b.changed)
	b.changed = b.changed[:0]
	return news
}

func (b *Board) newGroup(view int) *group {
	g := &group{board: b, view: view, number: b.numbers, opened: b.round}
	if last := len(b.freeNumbers) - 1; last >= 0 {
		g.number, b.freeNumbers = b.freeNumbers[last], b.freeNumbers[:last]
	} else {
		b.numbers++
	}
	return g
}

// newMark returns a number that no group is marked with.
func (b *Board) newMark() uint64 {
	b.mark++
	return b.mark
}

// keep copies a section out of the scratch buffer in which it was written.
func (b *Board) keep(s *patch.Section) []byte {
	const largestBuffer = 64 << 10
	data := s.Bytes()
	if len(data) > largestBuffer {
		b.buffer = nil
		return data
	}
	b.buffer = data[:0]
	return slices.Clone(data)
}
