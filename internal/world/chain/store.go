package chain

import (
	"context"

	"github.com/greenroom/greenroom/saveload"
)

// Store is what reading a world needs.
type Store interface {
	// StartLoad begins to read a revision of a key, or the newest for revision 0.
	StartLoad(ctx context.Context, key saveload.Key, revision uint64) Pending
	// List returns a page of the worlds' key space.
	List(ctx context.Context, query saveload.Query) ([]saveload.Listing, error)
}

// Pending waits for a load, and returns the record's payload.
type Pending func() (saveload.Loaded[[]byte], error)

// Txn is one transaction on a world's keys.
type Txn struct {
	// Root is the next revision of the root. If it is nil, the root must be touched, to prove that the world is still the writer's.
	Root   []byte
	Put    []Piece // each keeps one revision
	Delete []saveload.Key
}

// Piece is a piece on its way to the store.
type Piece struct {
	Key     saveload.Key
	Payload []byte
}

// Commit makes a transaction durable, and returns the root's head after it.
type Commit func(Txn) (Head, error)

// Head is as much of a root's head as a Writer needs.
type Head struct {
	Serial   uint64
	Revision uint64
	Oldest   uint64 // the oldest kept revision, or 0 if there is no root
}

// HeadOf returns what a store's head says.
func HeadOf(stored *saveload.Head) Head {
	head := Head{Serial: stored.Serial, Revision: stored.Revision}
	if kept := len(stored.Kept); kept > 0 {
		head.Oldest = stored.Kept[kept-1].Revision
	}
	return head
}
