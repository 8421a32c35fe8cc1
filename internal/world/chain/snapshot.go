package chain

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/saveload"
)

const (
	// readAhead is how many pieces are being loaded while one is being used.
	readAhead = 8
	// ReadAttempts bounds how often a reader starts again because a running world has replaced its base.
	ReadAttempts = 20
)

// ErrMovedOn means that a running world has deleted pieces of a checkpoint that it no longer keeps.
var ErrMovedOn = fmt.Errorf("%w: the world has replaced the checkpoint while it was being read", saveload.ErrNotFound)

// Snapshot is one revision of a stored world.
type Snapshot struct {
	Root
	Info saveload.Info
	// Format1 is the whole world if it is of format 1. The Root is empty then.
	Format1 []byte

	store Store
	world string
}

// NewSnapshot returns the revision whose root has been read already.
func NewSnapshot(store Store, world string, info saveload.Info, payload []byte) (s *Snapshot, err error) {
	s = &Snapshot{Info: info, store: store, world: world}
	switch {
	case info.Schema != RootSchema:
		err = fmt.Errorf("%w: %q, not %q", saveload.ErrWrongSchema, info.Schema, RootSchema)
	case info.Version > Version:
		err = fmt.Errorf("%w: format %d, and this program knows %d", saveload.ErrTooNew, info.Version, Version)
	case len(payload) == 0:
		err = corrupt("the world's root is empty")
	case info.Version < Version:
		s.Format1 = payload
	default:
		s.Root, err = decodeRoot(payload)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Open reads the root of a kept revision, or of the newest for revision 0.
func Open(ctx context.Context, store Store, world string, revision uint64) (*Snapshot, error) {
	loaded, err := store.StartLoad(ctx, RootKey(world), revision)()
	if err != nil {
		return nil, err
	}
	return NewSnapshot(store, world, loaded.Info, loaded.Value)
}

// Read opens a revision of a world that may be running, and passes it to use. For revision 0, use is called again, with the
// newest revision, if the world replaces its base meanwhile.
func Read(ctx context.Context, store Store, world string, revision uint64, use func(*Snapshot) error) error {
	for range ReadAttempts {
		s, err := Open(ctx, store, world, revision)
		if err == nil {
			err = use(s)
		}
		if revision != 0 || !errors.Is(err, ErrMovedOn) {
			return err
		}
	}
	return fmt.Errorf("%w each of %d times that it was read; pause it", saveload.ErrConflict, ReadAttempts)
}

// Batches visits the world's batches, oldest first, with a few pieces in memory at a time. visit may keep their bytes. What it has
// seen is a checkpoint only if Batches returns nil.
func (s *Snapshot) Batches(ctx context.Context, visit func(Batch) error) error {
	visitEntries := func(entries []byte) error {
		return eachEntry(entries, func(e entry) error {
			if e.kind == markEntry {
				return nil
			}
			return visit(e.Batch)
		})
	}
	if err := s.eachPiece(ctx, func(_ int, _ segment, entries []byte) error { return visitEntries(entries) }); err != nil {
		return err
	}
	return visitEntries(s.tail)
}

// LastWhole returns the newest checkpoint that lies wholly before the first damaged piece, which is s itself if there is none.
// It fails with ErrCorrupt if the base is damaged.
func (s *Snapshot) LastWhole(ctx context.Context) (*Snapshot, error) {
	var whole *Snapshot
	err := s.eachPiece(ctx, func(at int, sofar segment, entries []byte) error {
		return eachEntry(entries, func(e entry) error {
			if e.kind == markEntry { // it is the last entry of its piece
				root := Root{Header: e.Put, segments: append(slices.Clone(s.segments[:at]), sofar)}
				whole = &Snapshot{Root: root, Info: s.Info, store: s.store, world: s.world}
			}
			return nil
		})
	})
	switch {
	case err == nil:
		return s, nil
	case whole == nil || !errors.Is(err, saveload.ErrCorrupt):
		return nil, err
	}
	return whole, nil
}

// pieceVisitor is given the entries of a piece, the index of its segment, and that segment up to and including the piece.
type pieceVisitor func(at int, sofar segment, entries []byte) error

func (s *Snapshot) eachPiece(ctx context.Context, visit pieceVisitor) error {
	for at := range s.segments {
		if err := s.eachPieceOf(ctx, at, visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) eachPieceOf(ctx context.Context, at int, visit pieceVisitor) error {
	listed := s.segments[at]
	var loading []Pending
	for sofar := newSegment(listed.lane, listed.born); sofar.pieces < listed.pieces; loading = loading[1:] {
		index := sofar.pieces
		for next := index + len(loading); next < listed.pieces && len(loading) < readAhead; next++ {
			loading = append(loading, s.store.StartLoad(ctx, pieceKey(s.world, listed.lane, next), 0))
		}
		entries, err := takePiece(loading[0], &sofar, listed)
		loading[0] = nil
		if errors.Is(err, saveload.ErrCorrupt) {
			return s.explain(ctx, at, index, err)
		}
		if err != nil {
			return err
		}
		if err := visit(at, sofar, entries); err != nil {
			return err
		}
	}
	return nil
}

// takePiece waits for the next piece of a segment, checks that it follows those before it, and adds it to them.
func takePiece(pending Pending, sofar *segment, listed segment) ([]byte, error) {
	loaded, err := pending()
	if named, ok := errors.AsType[*saveload.Error](err); ok {
		err = named.Err // a piece's key means nothing to people
	}
	switch {
	case errors.Is(err, saveload.ErrNotFound):
		return nil, corrupt("it is missing")
	case err != nil:
		return nil, err
	case len(loaded.Value) < sumBytes || binary.LittleEndian.Uint32(loaded.Value) != sofar.sum:
		return nil, corrupt("it does not follow the piece before it")
	}
	entries := loaded.Value[sumBytes:]
	sofar.add(entries)
	if sofar.pieces == listed.pieces && *sofar != listed {
		return nil, corrupt("it is not the piece that the checkpoint wrote")
	}
	return entries, nil
}

// explain tells a damaged piece from one that a running world has deleted or overwritten, because nothing needs it any more.
func (s *Snapshot) explain(ctx context.Context, at, index int, damage error) error {
	listed := s.segments[at]
	_, err := Open(ctx, s.store, s.world, s.Info.Revision)
	if errors.Is(err, saveload.ErrNotFound) {
		var newest *Snapshot
		newest, err = Open(ctx, s.store, s.world, 0)
		same := func(other segment) bool { return other.lane == listed.lane && other.born == listed.born }
		if errors.Is(err, saveload.ErrNotFound) || err == nil && !slices.ContainsFunc(newest.segments, same) {
			return ErrMovedOn
		}
	}
	if err != nil {
		return err
	}
	part := "base"
	if at > 0 {
		part = "deltas"
	}
	return fmt.Errorf("piece %d.%d of its %s: %w", listed.lane, index, part, damage)
}
