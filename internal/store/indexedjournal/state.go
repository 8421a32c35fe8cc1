package indexedjournal

import (
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// state is a key's head, and the places of its records. It is never changed once it is shared.
type state struct {
	saveload.Head
	places []place // newest first; one that is missing has been lost. A key with no value has a tombstone.
	few    [2]place
	blank  bool  // the key has no head on disk
	damage error // to the head, which is then zero
}

// place is where one revision is.
type place struct {
	revision uint64
	journal.Location
}

func (s *state) placeOf(revision uint64) (_ journal.Location, known bool) {
	for _, p := range s.places {
		if p.revision == revision {
			return p.Location, true
		}
	}
	return journal.Location{}, false
}

// next returns the state with a later head, and how many bytes of records it drops. Added are the new record, if any.
func (s *state) next(head saveload.Head, added ...place) (_ *state, dropped int64) {
	after := &state{Head: head}
	after.places = append(after.few[:0], added...)
	for _, p := range s.places {
		if head.Revision-p.revision < uint64(len(head.Kept)) {
			after.places = append(after.places, p)
		} else {
			dropped += p.Length
		}
	}
	return after, dropped
}

// moved returns the state with its ith record somewhere else.
func (s *state) moved(i int, to journal.Location) *state {
	after := &state{Head: s.Head, damage: s.damage}
	after.places = append(after.few[:0], s.places...)
	after.places[i].Location = to
	return after
}
