package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// A tombstone is the place of a record of no bytes, which a key has while it holds no value. Sweeps move it like any
// record, so the journal always has a summary which says that the key is deleted. Without that, a repair could find an
// older summary in a segment that has outlived the delete's, and bring the value back.
//
// Earlier versions write no tombstones, and may drop them. So a file names the last opening of the journal at which all
// were there, and an opening by such a version leaves it behind.
const (
	tombstonesFile = "TOMBSTONES"
	tombstonesText = "complete at opening %d.\n"
)

func (f *flight) addTombstone(head saveload.Head) place {
	_, at := f.begin().Add(0)
	return place{head.Revision, at}
}

// hasTombstonesAt reports whether the file vouches for the opening that a stamp belongs to.
func (f folder) hasTombstonesAt(stamp uint64) bool {
	text, err := f.read(tombstonesFile, 256)
	if err != nil {
		return false
	}
	var opening uint64
	_, err = fmt.Sscanf(string(text), tombstonesText, &opening)
	return err == nil && opening >= journal.Opening(stamp)
}

// vouchForTombstones follows each opening of the database.
func (s *Store) vouchForTombstones() {
	if d := s.current; d.writable && s.tombstonesComplete {
		text := fmt.Sprintf(tombstonesText, journal.Opening(d.durable.Load()))
		guarded := folder{d.guard, s.folder.dir}
		_, _ = guarded.write(tombstonesFile, strings.NewReader(text)), guarded.sync() // a failure trips the disk
	}
}

// completeTombstones runs before anything else uses the store. If it cannot finish, a later Open does.
func (s *Store) completeTombstones() {
	d := s.current
	switch {
	case s.folder.hasTombstonesAt(d.indexedAtOpening.Stamp):
	case !d.writable || s.erasures.Load() > 0 || s.room() <= 0:
		return
	default:
		if err := s.writeTombstones(d); err != nil {
			s.config.Logger.Warn("the store could not note its deleted keys in its journal", "dir", s.folder.dir, "error", err)
			return
		}
	}
	s.tombstonesComplete = true
	s.vouchForTombstones()
}

func (s *Store) writeTombstones(d *database) error {
	const keysPerFlight = 1000
	at := s.holdInstant(func(saveload.Key) bool { return true })
	defer at.release()
	var deleted []saveload.Key
	err := d.scanHeads(context.Background(), at, saveload.Key{}, under(slotPrefix).end, nil, func(key saveload.Key, s *state) (bool, error) {
		if s.damage == nil && len(s.Kept) == 0 {
			deleted = append(deleted, key)
		}
		return true, nil
	})
	for keys := range slices.Chunk(deleted, keysPerFlight) {
		if err == nil {
			err = s.writeTombstonesOf(d, keys)
		}
	}
	return err
}

func (s *Store) writeTombstonesOf(d *database, keys []saveload.Key) (err error) {
	defer s.keepUp(d)
	s.writeMu.Lock()
	f := d.newFlight(len(keys)*bytesPerWrite, len(keys))
	for _, key := range keys {
		var e *entry
		if e, err = s.hold(f, key); err != nil {
			break
		}
		buried, _ := e.staged.next(e.staged.Head, f.addTombstone(e.staged.Head))
		f.add(change{entry: e, state: buried})
	}
	f.launch()
	s.writeMu.Unlock()
	return errors.Join(s.land(f), err)
}
