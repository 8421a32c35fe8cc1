package indexedjournal

import (
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// indexEvidence is what can still be read of a damaged index.
type indexEvidence struct {
	position journal.Position // zero if it is lost
	heads    map[saveload.Key]saveload.Head
	places   map[saveload.Key][]place
	floors   map[uint32]uint64
	erasing  bool // an erasure is known to be unfinished
	gaps     []gap
}

// readIndex finds one gap over everything if the database has not opened.
func readIndex(ctx context.Context, d *database) (*indexEvidence, error) {
	e := &indexEvidence{heads: map[saveload.Key]saveload.Head{}, places: map[saveload.Key][]place{}, floors: map[uint32]uint64{}}
	everything := span{[]byte(lowestKey), []byte(highestKey)}
	if d.db != nil {
		err := d.scanPast(ctx, d.db, everything, func(g gap) { e.gaps = append(e.gaps, g) }, func(it *pebble.Iterator) (bool, error) {
			value, err := it.ValueAndErr()
			if err == nil && !e.add(it.Key(), value, d.session) {
				raw := slices.Clone(it.Key())
				e.gaps = append(e.gaps, gap{span: span{raw, append(slices.Clip(raw), 0)}, after: raw, before: raw})
			}
			return true, d.readError(err)
		})
		if err != nil {
			return nil, err
		}
	}
	if e.position.Stamp == 0 && !e.unreadable([]byte(positionKey)) { // a whole index always has one
		clear(e.heads)
		clear(e.places)
		e.gaps = []gap{{span: everything}}
	}
	return e, nil
}

// add reports whether the value is sound.
func (e *indexEvidence) add(raw, value []byte, session uint64) bool {
	var err error
	switch raw[0] {
	case scrubKey[0]:
		e.erasing = true
	case positionKey[0]:
		e.position, err = decodePosition(value)
	case floorPrefix:
		var level uint64
		if level, err = decodeFloor(raw, value); err == nil {
			e.floors[floorBucket(raw)] = level
		}
	case slotPrefix:
		return e.addSlot(raw, value, session)
	}
	return err == nil
}

func (e *indexEvidence) addSlot(raw, value []byte, session uint64) bool {
	key, tag, err := parseKey(raw)
	if err != nil || unseal(raw, value).bad {
		return false
	}
	if tag == placesTag {
		e.places[key] = decodePlaces(nil, raw, value)
		return true
	}
	s := decodeHead(raw, value, session)
	if s.damage == nil {
		e.heads[key] = s.Head
	}
	return s.damage == nil
}

func (e *indexEvidence) unreadable(raw []byte) bool {
	return slices.ContainsFunc(e.gaps, func(g gap) bool { return g.covers(raw) })
}

// checkIndex returns ErrCorrupt unless every key can be listed and looked up. It needs the folder's lock.
func (s *Store) checkIndex(ctx context.Context) error {
	if err := s.folder.checkManifest(); err != nil {
		return err
	}
	d, err := s.openDatabase(false, false)
	if err != nil {
		return err
	}
	defer func() { _ = d.close() }() // nothing was written
	ignore := func([]byte) error { return nil }
	return d.scan(ctx, d.db, span{[]byte(lowestKey), []byte(highestKey)}, func(it *pebble.Iterator) (bool, error) {
		raw := it.Key()
		// Only a lookup reads a table's filter, and only that of a missing key reads the filters of all levels.
		_, missErr := d.get(d.db, append(slices.Clip(raw), 0), ignore)
		_, err := d.get(d.db, raw, func(value []byte) error {
			if (raw[0] == slotPrefix || raw[0] == floorPrefix) && unseal(raw, value).bad {
				return indexDamage(errors.New("a value fails its checksum"))
			}
			return nil
		})
		return true, errors.Join(missErr, err)
	})
}
