package indexedjournal

import (
	"context"
	"errors"
	"slices"

	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// move is a record on its way out of a segment. Its bytes are copied unchecked, so a damaged one stays damaged.
type move struct {
	key   saveload.Key
	from  place
	value []byte
}

// evacuate moves the records that are still needed out of the segments. If err is nil, no durable state refers to them
// any more. A segment that cannot be read is dropped from the set, so that the others can still be freed.
func (s *Store) evacuate(ctx context.Context, d *database, v *view, segments map[uint64]bool) (unreadable, err error) {
	const flightBytes = 1 << 20 // small, since saves wait behind it
	if len(segments) == 0 {
		return nil, nil
	}
	var moves []move
	size := 0
	_, err = d.scanPlaces(ctx, v, func(raw []byte, p place, cost int64) error {
		if !segments[p.Segment] {
			return nil
		}
		key, _, err := parseKey(raw)
		if err != nil {
			return err
		}
		if value, err := d.journal.Read(p.Location); err == nil || errors.Is(err, journal.ErrDamaged) {
			moves, size = append(moves, move{key, p, value}), size+int(cost)
		} else {
			delete(segments, p.Segment)
			unreadable = about(key, d.readError(err))
		}
		if size >= flightBytes {
			err, moves, size = s.relocate(d, moves, size), moves[:0], 0
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return unreadable, s.relocate(d, moves, size)
}

// relocate also waits for the writes that have made a move needless, even if it has nothing to write itself.
func (s *Store) relocate(d *database, moves []move, size int) (err error) {
	defer s.keepUp(d)
	s.writeMu.Lock()
	f := d.newFlight(size, len(moves))
	for _, m := range moves {
		var e *entry
		if e, err = s.hold(f, m.key); err != nil {
			break
		}
		if i := slices.Index(e.staged.places, m.from); i >= 0 {
			room, to := f.begin().Add(len(m.value))
			copy(room, m.value)
			f.add(change{entry: e, state: e.staged.moved(i, to)})
		}
	}
	f.launch()
	s.writeMu.Unlock()
	f.garbage = 0 // or one sweep would call for the next
	return errors.Join(s.land(f), err)
}
