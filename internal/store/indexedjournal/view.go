package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// view is the index as of one stamp. Pebble shows a write before it is durable, so readers use only views. Whoever holds
// one can read the records that it refers to, and those that the cache referred to while it was the store's view.
type view struct {
	*pebble.Snapshot
	stamp uint64
	pin   *journal.Pin
	users atomic.Int32
}

func newView(d *database, stamp uint64) *view {
	v := &view{Snapshot: d.db.NewSnapshot(), stamp: stamp, pin: d.journal.Pin(stamp)}
	return v.hold()
}

func (s *Store) holdView() *view {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.view.hold()
}

func (v *view) hold() *view {
	v.users.Add(1)
	return v
}

func (v *view) release() {
	if v.users.Add(-1) == 0 {
		_ = v.Close() // closing a snapshot cannot fail
		v.pin.Release()
	}
}

// instant is some of the store's keys as of one write.
type instant struct {
	*view
	newer []keyState // in the order of their keys
}

// holdInstant is good for the keys that are wanted. The caller releases its view.
func (s *Store) holdInstant(wanted func(saveload.Key) bool) instant {
	s.mu.RLock()
	at := instant{s.view.hold(), s.cache.unindexed(wanted)}
	s.mu.RUnlock()
	sortByKey(at.newer)
	return at
}

// scanHeads calls visit at each key from one on, until it returns false or an error. A state may lack its places.
func (d *database) scanHeads(
	ctx context.Context, at instant, from saveload.Key, end []byte, passOver func(Damage), visit func(saveload.Key, *state) (bool, error),
) error {
	first, _ := slices.BinarySearchFunc(at.newer, from, func(ks keyState, key saveload.Key) int { return headrules.Compare(ks.key, key) })
	newer, more := at.newer[first:], true
	err := d.scanPast(ctx, at.view, span{appendKey(nil, from, headTag), end}, asDamage(passOver), func(it *pebble.Iterator) (bool, error) {
		key, tag, err := parseKey(it.Key())
		if err != nil || tag != headTag {
			return true, err
		}
		for len(newer) > 0 && headrules.Compare(newer[0].key, key) <= 0 {
			next := newer[0]
			newer = newer[1:]
			if more, err = visit(next.key, next.state); !more || err != nil || next.key == key {
				return more, err
			}
		}
		value, err := it.ValueAndErr()
		if err != nil {
			return false, about(key, d.readError(err))
		}
		more, err = visit(key, decodeHead(it.Key(), value, d.session))
		return more, err
	})
	for ; more && err == nil && len(newer) > 0; newer = newer[1:] {
		more, err = visit(newer[0].key, newer[0].state)
	}
	return err
}

func (d *database) state(v *view, key saveload.Key) (s *state, err error) {
	raw := appendKey(make([]byte, 0, 64), key, headTag)
	found, err := d.get(v, raw, func(value []byte) error {
		s = decodeHead(raw, value, d.session)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if found {
		return s, d.addPlaces(v, key, s)
	}
	var level uint64
	if d.anyFloors.Load() {
		level, err = d.floor(v, headrules.Bucket(key.User))
	}
	return &state{Head: headrules.Blank(level), blank: true}, err
}

// addPlaces completes a state that was decoded from a head.
func (d *database) addPlaces(v *view, key saveload.Key, s *state) error {
	raw := appendKey(make([]byte, 0, 64), key, placesTag)
	_, err := d.get(v, raw, func(value []byte) error {
		s.places = decodePlaces(s.few[:0], raw, value)
		return nil
	})
	return err
}

func (d *database) floor(v *view, bucket uint32) (level uint64, err error) {
	raw := floorKey(bucket)
	_, err = d.get(v, raw, func(value []byte) (err error) {
		level, err = decodeFloor(raw, value)
		return err
	})
	return level, err
}

var errLost = fmt.Errorf("its record is lost: %w", saveload.ErrCorrupt)

// record needs a view that was held when the state was taken.
func (d *database) record(key saveload.Key, s *state, revision uint64) (record saveload.Record, err error) {
	err = errLost
	if at, known := s.placeOf(revision); known {
		record, err = d.recordAt(key, revision, at)
		if d.snapshot != nil && errors.Is(err, saveload.ErrCorrupt) {
			record, err = d.snapshot.findMoved(key, revision, err)
		}
	}
	if err != nil {
		return saveload.Record{}, fmt.Errorf("revision %d: %w", revision, err)
	}
	return record, nil
}

func (d *database) recordAt(key saveload.Key, revision uint64, at journal.Location) (saveload.Record, error) {
	value, err := d.journal.Read(at)
	if err != nil {
		return saveload.Record{}, d.readError(err)
	}
	record, err := decodeRecord(appendSlot(make([]byte, 0, 64), key), value)
	if err == nil && record.Info.Revision != revision {
		return saveload.Record{}, errLost
	}
	return record, err
}
