package indexedjournal

import (
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/saveload"
)

// A dump reads a page at a time and holds no lock while it visits, so a slow visitor holds up neither a recovery nor
// Close.
const (
	pageEntries = 256
	pageBytes   = 4 << 20
)

// Dump implements saveload.Store.
func (s *Store) Dump(ctx context.Context, visit func(saveload.Entry) error) error {
	if _, err := s.enter(ctx, toRead); err != nil {
		return err
	}
	at := s.holdInstant(func(saveload.Key) bool { return true })
	s.mu.Lock()
	s.dumps[at.view]++
	s.mu.Unlock()
	s.leave()
	defer s.endDump(at.view)
	for _, keys := range []span{under(floorPrefix), {appendKey(nil, saveload.Key{}, headTag), under(slotPrefix).end}} {
		for keys.start != nil {
			page, err := s.nextPage(ctx, at, &keys)
			if err != nil {
				return err
			}
			for _, entry := range page {
				if err := visit(entry); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Store) dumping() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.dumps) > 0
}

func (s *Store) endDump(v *view) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dumps[v] == 0 {
		return // closeDatabase has released it
	}
	s.dumps[v]--
	if s.dumps[v] == 0 {
		delete(s.dumps, v)
	}
	v.release()
}

// nextPage moves keys.start past what it returns, or sets it to nil at the end.
func (s *Store) nextPage(ctx context.Context, at instant, keys *span) (page []saveload.Entry, err error) {
	d, err := s.enter(ctx, toRead)
	if err != nil {
		return nil, err
	}
	defer s.leave()
	s.mu.RLock()
	cutOff := s.dumps[at.view] == 0
	s.mu.RUnlock()
	if cutOff {
		return nil, fmt.Errorf("%w: the store was reopened after a fault during the dump", saveload.ErrUnavailable)
	}
	if keys.start[0] == floorPrefix {
		page, keys.start, err = d.floorPage(ctx, at.view, *keys, s.passOver)
	} else {
		page, keys.start, err = d.slotPage(ctx, at, *keys, s.passOver)
	}
	return page, err
}

func (d *database) floorPage(ctx context.Context, v *view, keys span, passOver func(Damage)) (page []saveload.Entry, next []byte, err error) {
	err = d.scanPast(ctx, v, keys, asDamage(passOver), func(it *pebble.Iterator) (bool, error) {
		if len(page) == pageEntries {
			next = append(next, it.Key()...)
			return false, nil
		}
		value, err := it.ValueAndErr()
		if err != nil {
			return false, d.readError(err)
		}
		level, err := decodeFloor(it.Key(), value)
		if err == nil {
			page = append(page, saveload.Entry{Floor: &saveload.Floor{Bucket: floorBucket(it.Key()), Level: level}})
		} else if passOver != nil {
			passOver(Damage{Reason: err.Error()})
			return true, nil
		}
		return true, err
	})
	return page, next, err
}

func (d *database) slotPage(ctx context.Context, at instant, keys span, passOver func(Damage)) (page []saveload.Entry, next []byte, err error) {
	from, _, err := parseKey(keys.start)
	if err != nil {
		return nil, nil, err
	}
	bytes := 0
	err = d.scanHeads(ctx, at, from, keys.end, passOver, func(key saveload.Key, s *state) (bool, error) {
		if len(page) == pageEntries || bytes >= pageBytes {
			next = appendKey(nil, key, headTag)
			return false, nil
		}
		entry, err := d.entry(at, key, s)
		if passOver != nil && errors.Is(err, saveload.ErrCorrupt) {
			passOver(Damage{Key: &key, Reason: err.Error()})
			return true, nil
		} else if err != nil {
			return false, about(key, err)
		}
		for _, record := range entry.Records {
			bytes += len(record)
		}
		page = append(page, entry)
		return true, nil
	})
	return page, next, err
}

func (d *database) entry(at instant, key saveload.Key, s *state) (saveload.Entry, error) {
	entry, err := saveload.Entry{Key: key, Head: s.Head}, s.damage
	entry.Head.Voided = false // it is about this opening of the store, and no part of a copy
	if err == nil && s.places == nil && len(s.Kept) > 0 {
		s = &state{Head: s.Head} // the other may be shared
		err = d.addPlaces(at.view, key, s)
	}
	for i := 0; i < len(s.Kept) && err == nil; i++ {
		var record saveload.Record
		record, err = d.record(key, s, s.Kept[i].Revision)
		if d.tolerant && errors.Is(err, saveload.ErrCorrupt) {
			record.Data, err = []byte{}, nil
		}
		entry.Records = append(entry.Records, record.Data)
	}
	return entry, err
}
