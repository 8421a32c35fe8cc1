package indexedjournal

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/store/journal"
)

// A sweep turns the journal's garbage into room. It reads every place in a view, moves the records that are still
// needed out of the emptiest segments, and retires those. No count of live bytes is stored, so none can be wrong.

// strictness is how much garbage a sweep leaves.
type strictness bool

const (
	relaxed strictness = false // half as much as there is live data, so that few records have to be moved
	tight   strictness = true  // next to none, for when the disk is full
)

// census says how much of each full segment is still needed, as of one view.
type census struct {
	segments   []occupancy // the condemned first, and then the emptiest
	live, keys int64       // in the whole store
	mergeUnder int64       // segments under this size are to be merged
}

type occupancy struct {
	journal.Full
	live int64 // what moving its records would write
}

func (o occupancy) liveFraction() float64 { return float64(o.live) / float64(max(o.Size, 1)) }

// shrinksIfMoved leaves a margin for the padding of the frames that would be written, so that sweeps come to rest.
func (o occupancy) shrinksIfMoved() bool {
	const paddingBytes = 4 << 10
	return o.Size-o.live > o.Size/32+paddingBytes
}

func (o occupancy) rank() float64 {
	if o.Condemned {
		return -1
	}
	return o.liveFraction()
}

// sweep moves a bounded amount, so that it needs little room before it frees some. It reports whether it left work.
func (s *Store) sweep(ctx context.Context, d *database, how strictness) (more bool, err error) {
	garbage := d.plan.garbage.Load()
	if err := s.index(d); err != nil {
		return true, err
	}
	v := s.holdView()
	defer v.release()
	c, err := s.takeCensus(ctx, d, v)
	if err != nil {
		return true, err
	}
	const bytesPerKey = 256 // so that the reading of many keys is spread over many writes
	allowance := max(c.live/2, s.config.leastGarbageBytes(), c.keys*bytesPerKey)
	portion := max(s.config.Memory/4, c.keys*bytesPerKey)
	if how == relaxed {
		portion = max(portion, c.live/4)
	}
	room := s.roomToMove()
	// Moves change the index, and a compaction may then need room for a second copy of it.
	portion = min(portion, max(room-d.tableBytes()/2, room/4))
	victims, more := c.victims(how, allowance, portion, room)
	occupied := map[uint64]bool{}
	for _, g := range victims {
		if g.live == 0 {
			d.journal.Retire(g.Number, v.stamp)
		} else {
			occupied[g.Number] = true
		}
	}
	unreadable, err := s.evacuate(ctx, d, v, occupied)
	if err != nil {
		return true, err
	}
	for number := range occupied {
		d.journal.Retire(number, d.durable.Load())
	}
	d.plan.swept(garbage, allowance/2, s.config.Memory/2)
	d.plan.exhausted.Store(how == tight && !more)
	return more, errors.Join(unreadable, s.index(d)) // the store's view is all that keeps the victims
}

// roomToMove returns how many bytes a sweep may write. A dump keeps old segments alive, so moving records frees nothing
// while one runs. If the disk is also down to its reserve, the answer is 0.
func (s *Store) roomToMove() int64 {
	if s.dumping() && s.room() <= s.config.segmentBytes() {
		return 0
	}
	return s.freeBytes() / 2
}

// mergeThreshold returns the size under which segments should be merged, or 0 while there are few such segments. Each
// opening that writes starts a segment, so a store that is opened often collects small ones.
func (s *Store) mergeThreshold(d *database) int64 {
	const most, fewPages = 32, 16 << 10
	size, count := max(s.config.segmentSizes().Least/8, fewPages), 0
	for _, g := range d.journal.FullAt(math.MaxUint64) {
		if g.Size < size {
			if count++; count > most {
				return size
			}
		}
	}
	return 0
}

func (s *Store) takeCensus(ctx context.Context, d *database, v *view) (c census, err error) {
	full := d.journal.FullAt(v.stamp)
	if len(full) == 0 {
		return c, nil
	}
	live := map[uint64]int64{}
	c.keys, err = d.scanPlaces(ctx, v, func(_ []byte, p place, cost int64) error {
		live[p.Segment] += cost
		c.live += cost
		return nil
	})
	for _, g := range full {
		c.segments = append(c.segments, occupancy{g, live[g.Number]})
	}
	slices.SortFunc(c.segments, func(a, b occupancy) int { return cmp.Compare(a.rank(), b.rank()) })
	c.mergeUnder = s.mergeThreshold(d)
	return c, err
}

// victims chooses the segments to retire. It reports whether more are due than the portion that one sweep should move.
func (c census) victims(how strictness, allowance, portion, room int64) (victims []occupancy, more bool) {
	var garbage, moved int64
	for _, g := range c.segments {
		garbage += g.Size - g.live
	}
	for _, g := range c.segments {
		wasteful := garbage > allowance && g.liveFraction() < 0.75 || how == tight && g.shrinksIfMoved()
		switch due := g.Condemned || g.Size < c.mergeUnder || wasteful; {
		case g.live == 0:
		case !due || g.live > room:
			continue
		case moved > portion || moved+g.live > room:
			more = true
			continue
		}
		victims, garbage, moved = append(victims, g), garbage-(g.Size-g.live), moved+g.live
	}
	return victims, more
}

// scanPlaces gives each place with the cost of moving it: its record, and the key's state in the frame's summary. It
// passes over damaged ones, whose records are lost in any case.
func (d *database) scanPlaces(ctx context.Context, v *view, visit func(key []byte, p place, cost int64) error) (keys int64, err error) {
	var places []place
	headBytes := 0
	err = d.scan(ctx, v, under(slotPrefix), func(it *pebble.Iterator) (bool, error) {
		key := it.Key()
		value, err := it.ValueAndErr()
		if err != nil {
			return false, d.readError(err)
		}
		if key[len(key)-1] != placesTag {
			headBytes = len(value)
			return true, nil
		}
		keys, places = keys+1, decodePlaces(places[:0], key, value)
		for _, p := range places {
			if err := visit(key, p, p.Length+int64(len(key)+headBytes+len(value))); err != nil {
				return false, err
			}
		}
		return true, nil
	})
	return keys, err
}
