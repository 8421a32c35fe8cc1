package pebbledb

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// view is the store as of one write. Pebble shows a write before it is durable, so readers use only views.
type view struct {
	*pebble.Snapshot
	users atomic.Int32
}

func newView(d *database) *view {
	v := &view{Snapshot: d.db.NewSnapshot()}
	return v.hold()
}

func (v *view) hold() *view {
	v.users.Add(1)
	return v
}

func (v *view) release() {
	if v.users.Add(-1) == 0 {
		_ = v.Close() // closing a snapshot cannot fail
	}
}

// remember adds to the cache what was read from v, unless a write has landed since.
func (s *Store) remember(v *view, add func(*cache)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view == v {
		add(&s.cache)
	}
}

// Heads implements saveload.Store.
func (s *Store) Heads(ctx context.Context, keys []saveload.Key) ([]saveload.Head, error) {
	d, err := s.enter(ctx, toRead)
	if err != nil {
		return nil, err
	}
	defer s.leave()
	heads := make([]saveload.Head, len(keys))
	var missed []int
	s.mu.RLock()
	for i, key := range keys {
		if head := s.cache.heads.items[key]; head != nil {
			heads[i] = head.Head
		} else {
			missed = append(missed, i)
		}
	}
	v := s.view.hold()
	s.mu.RUnlock()
	defer v.release()
	for _, i := range missed {
		head, err := d.head(v, keys[i])
		if err != nil {
			return nil, about(keys[i], err)
		}
		heads[i] = head.Head
		s.remember(v, func(c *cache) { c.putHead(keys[i], head) })
	}
	return heads, nil
}

// Load implements saveload.Store.
func (s *Store) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	s.mu.RLock()
	record, ok := s.cache.records.items[key]
	s.mu.RUnlock()
	if ok && (revision == 0 || revision == record.Info.Revision) && ctx.Err() == nil {
		return record, nil
	}
	return s.loadFromDisk(ctx, key, revision)
}

func (s *Store) loadFromDisk(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	d, err := s.enter(ctx, toRead)
	if err != nil {
		return saveload.Record{}, err
	}
	defer s.leave()
	s.mu.RLock()
	head, v := s.cache.heads.items[key], s.view.hold()
	s.mu.RUnlock()
	defer v.release()
	if head == nil {
		if head, err = d.head(v, key); errors.Is(err, saveload.ErrCorrupt) && revision != 0 {
			return d.salvage(ctx, v, key, revision, err)
		} else if err != nil {
			return saveload.Record{}, err
		}
	}
	i := headrules.Find(head.Head, revision)
	if i < 0 {
		return saveload.Record{}, saveload.ErrNotFound
	}
	record, err := d.record(v, key, head, i)
	if err == nil && i == 0 {
		s.remember(v, func(c *cache) {
			c.putHead(key, head)
			c.putRecord(key, record)
		})
	}
	return record, err
}

// List implements saveload.Store.
func (s *Store) List(ctx context.Context, space saveload.Space, q saveload.Query) ([]saveload.Listing, error) {
	d, err := s.enter(ctx, toRead)
	if err != nil {
		return nil, err
	}
	defer s.leave()
	if err := headrules.ValidateQuery(space, q); err != nil {
		return nil, err
	}
	s.mu.RLock()
	v := s.view.hold()
	s.mu.RUnlock()
	defer v.release()
	var list []saveload.Listing
	keys := span{appendHeadKey(nil, headrules.Start(space, q)), under(slotPrefix, byte(space)).end}
	err = d.scanHeads(ctx, v, keys, func(key saveload.Key, head *storedHead, damage error) (bool, error) {
		selected, more := headrules.Selects(q, key.Slot)
		if selected && damage != nil {
			list = append(list, saveload.Listing{Slot: key.Slot, Err: damage})
		} else if selected && len(head.Kept) > 0 {
			list = append(list, saveload.Listing{Slot: key.Slot, Info: head.Kept[0], Holder: head.Holder})
		}
		return more && len(list) < q.Limit, nil
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

func (d *database) head(from pebble.Reader, key saveload.Key) (head *storedHead, err error) {
	raw := appendHeadKey(make([]byte, 0, 64), key)
	found, err := d.get(from, raw, func(value []byte) (err error) {
		head, err = decodeHead(raw, value, d.session)
		return err
	})
	if found || err != nil {
		return head, err
	}
	var level uint64
	if d.anyFloors.Load() {
		level, err = d.floor(from, headrules.Bucket(key.User))
	}
	return &storedHead{Head: headrules.Blank(level), blank: true}, err
}

func (d *database) floor(from pebble.Reader, bucket uint32) (level uint64, err error) {
	raw := floorKey(bucket)
	_, err = d.get(from, raw, func(value []byte) (err error) {
		level, err = decodeFloor(raw, value)
		return err
	})
	return level, err
}

// record reads the revision head.Kept[i].
func (d *database) record(from pebble.Reader, key saveload.Key, head *storedHead, i int) (record saveload.Record, err error) {
	raw := appendRecordKey(make([]byte, 0, 64), key, head.places[i])
	found, err := d.get(from, raw, func(value []byte) (err error) {
		record, err = decodeRecord(raw, value)
		return err
	})
	if err == nil && (!found || record.Info.Revision != head.Kept[i].Revision) {
		err = fmt.Errorf("its record is lost: %w", saveload.ErrCorrupt)
	}
	if err != nil {
		return saveload.Record{}, fmt.Errorf("revision %d: %w", head.Kept[i].Revision, err)
	}
	return record, nil
}

// salvage looks for a revision of a key whose head is damaged.
func (d *database) salvage(
	ctx context.Context, from pebble.Reader, key saveload.Key, revision uint64, damage error,
) (found saveload.Record, _ error) {
	err := d.scan(ctx, from, under(append(appendSlot(nil, key), recordTag)...), func(it *pebble.Iterator) (bool, error) {
		if value, err := it.ValueAndErr(); err == nil {
			if record, err := decodeRecord(it.Key(), value); err == nil && record.Info.Revision == revision {
				found, damage = record, nil
			}
		}
		return damage != nil, nil
	})
	if damage == nil {
		return found, nil
	}
	return found, errors.Join(damage, err)
}
