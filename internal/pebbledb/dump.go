package pebbledb

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/headrules"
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
	s.mu.Lock()
	v := s.view.hold()
	s.dumps[v]++
	s.mu.Unlock()
	s.leave()
	defer s.endDump(v)
	for _, keys := range []span{under(floorPrefix), under(slotPrefix)} {
		for keys.start != nil {
			page, err := s.nextPage(ctx, v, &keys)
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

func (s *Store) endDump(v *view) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dumps[v] == 0 {
		return // closeDatabase has released it
	}
	if s.dumps[v]--; s.dumps[v] == 0 {
		delete(s.dumps, v)
	}
	v.release()
}

// nextPage moves keys.start past what it returns, or sets it to nil at the end.
func (s *Store) nextPage(ctx context.Context, v *view, keys *span) (page []saveload.Entry, err error) {
	d, err := s.enter(ctx, toRead)
	if err != nil {
		return nil, err
	}
	defer s.leave()
	s.mu.RLock()
	cutOff := s.dumps[v] == 0
	s.mu.RUnlock()
	if cutOff {
		return nil, fmt.Errorf("%w: the store was reopened after a fault during the dump", saveload.ErrUnavailable)
	}
	if keys.start[0] == floorPrefix {
		page, keys.start, err = d.floorPage(ctx, v, *keys)
	} else {
		page, keys.start, err = d.slotPage(ctx, v, *keys)
	}
	return page, err
}

func (d *database) floorPage(ctx context.Context, v *view, keys span) (page []saveload.Entry, next []byte, err error) {
	err = d.scan(ctx, v, keys, func(it *pebble.Iterator) (bool, error) {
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
			page = append(page, saveload.Entry{Floor: &saveload.Floor{Bucket: binary.BigEndian.Uint32(it.Key()[1:]), Level: level}})
		}
		return true, err
	})
	return page, next, err
}

func (d *database) slotPage(ctx context.Context, v *view, keys span) (page []saveload.Entry, next []byte, err error) {
	bytes := 0
	err = d.scanHeads(ctx, v, keys, func(key saveload.Key, head *storedHead, damage error) (bool, error) {
		if len(page) == pageEntries || bytes >= pageBytes {
			next = appendHeadKey(nil, key)
			return false, nil
		}
		if damage != nil {
			return false, about(key, damage)
		}
		entry := saveload.Entry{Key: key, Head: head.Head}
		for i := range head.Kept {
			record, err := d.record(v, key, head, i)
			if err != nil {
				return false, about(key, err)
			}
			entry.Records = append(entry.Records, record.Data)
			bytes += len(record.Data)
		}
		page = append(page, entry)
		return true, nil
	})
	return page, next, err
}

// Fill implements saveload.Store.
func (s *Store) Fill(ctx context.Context, entries []saveload.Entry) error {
	d, err := s.enter(ctx, toWrite)
	if err != nil {
		return err
	}
	defer s.leave()
	if err := headrules.ValidateFill(entries); err != nil {
		return err
	}
	room := s.folder.room(s.config.DiskReserve)
	return s.writeAlone(d, func(f *flight) error {
		f.sweeps = true
		raised := map[uint32]uint64{}
		for _, e := range entries {
			if e.Floor != nil {
				raised[e.Floor.Bucket] = max(raised[e.Floor.Bucket], e.Floor.Level)
			} else if err := f.fill(e, room); err != nil {
				return err
			}
		}
		for bucket, level := range raised {
			old, err := d.floor(d.db, bucket)
			if err != nil {
				return err
			}
			f.setFloor(bucket, max(old, level))
		}
		return nil
	})
}

func (f *flight) fill(e saveload.Entry, room int64) error {
	if old, err := f.d.head(f.d.db, e.Key); err != nil {
		return about(e.Key, err)
	} else if !old.blank {
		return headrules.Occupied(e.Key)
	}
	head := &storedHead{Head: e.Head, places: make([]uint64, len(e.Records))}
	head.Holder = ""
	for i, data := range e.Records {
		if size := int64(f.batch.Len()) + int64(len(data)); size > maxBatchBytes {
			return errTooLarge
		} else if size > room {
			return errReserve
		}
		head.places[i] = uint64(i)
		f.setRecord(e.Key, head, i, data)
	}
	f.setHead(e.Key, head)
	return nil
}
