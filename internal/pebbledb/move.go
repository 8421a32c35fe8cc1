package pebbledb

import (
	"context"
	"errors"
	"slices"

	"github.com/greenroom/greenroom/internal/journal"
	"github.com/greenroom/greenroom/saveload"
)

// move is a record on its way out of a segment. Its bytes are copied unchecked, so a damaged one stays damaged.
type move struct {
	key   saveload.Key
	from  place
	value []byte
}

// evacuate returns nil once no durable state has a place in the victims.
func (s *Store) evacuate(ctx context.Context, d *database, v *view, victims []occupancy) error {
	const flightBytes = 256 << 10 // small, since saves wait behind it
	occupied := map[uint64]bool{}
	for _, g := range victims {
		if g.live > 0 {
			occupied[g.Number] = true
		}
	}
	if len(occupied) == 0 {
		return nil
	}
	var moves []move
	size := 0
	_, err := d.scanPlaces(ctx, v, func(raw []byte, p place) error {
		if !occupied[p.Segment] {
			return nil
		}
		key, _, err := parseKey(raw)
		if err != nil {
			return err
		}
		value, err := d.journal.Read(p.Location)
		if err != nil && !errors.Is(err, journal.ErrDamaged) {
			return d.readError(err)
		}
		if moves, size = append(moves, move{key, p, value}), size+len(value); size < flightBytes {
			return nil
		}
		err, moves, size = s.relocate(d, moves, size), moves[:0], 0
		return err
	})
	if err != nil {
		return err
	}
	return s.relocate(d, moves, size)
}

// relocate also waits for the writes that have made a move needless, even if it has nothing to write itself.
func (s *Store) relocate(d *database, moves []move, size int) (err error) {
	defer s.keepUp(d)
	s.writeMu.Lock()
	f := d.newFlight(size+len(moves)*bytesPerWrite, len(moves))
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
	return errors.Join(s.land(f), err)
}
