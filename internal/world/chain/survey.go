package chain

import (
	"context"

	"github.com/greenroom/greenroom/saveload"
)

// Position is where a world stands in the store. A Writer goes on from there. The zero value is a world that was never stored.
type Position struct {
	segments    []segment
	tail        []byte
	rebaseAsked bool
	head        Head
	lanes       lanes
}

// Survey finds out where a world stands, and which pieces a crash has left behind. Nobody else may be writing it.
//
// newest is nil if there is no root, or if it cannot be read. claimed says that the last write to the root was the caller's claim.
// A small world that nobody has touched since its last checkpoint needs no look at the store.
func Survey(ctx context.Context, store Store, world string, newest *Snapshot, head Head, claimed bool) (Position, error) {
	var root Root
	if newest != nil {
		root = newest.Root
	}
	p, found := Position{head: head}, head.Serial
	if claimed {
		found--
	}
	if len(root.segments) > 0 { // otherwise the next checkpoint holds everything
		p.segments, p.tail, p.rebaseAsked = root.segments, root.tail, root.rebaseAsked
	} else if found == root.tidySerial { // both are 0 if the world was never stored
		return p, nil
	}
	err := eachListedPiece(ctx, store, world, func(listing saveload.Listing) {
		number, index, ok := placeOf(listing.Slot.Name)
		if !ok {
			return
		}
		p.lanes.wrote(number, index+1)
		if listing.Err != nil {
			p.lanes[number].busy = true // a key whose head is damaged takes no write
		}
		if (newest == nil || newest.Format1 != nil) && head.Oldest != 0 {
			p.lanes[number].until = head.Revision // nothing says which lanes the older revisions use
		}
	})
	if err != nil {
		return Position{}, err
	}
	for _, s := range root.segments {
		p.lanes.at(s.lane).until = head.Revision
	}
	for _, l := range root.retired {
		p.lanes.at(l.lane).until = l.until
	}
	return p, nil
}
