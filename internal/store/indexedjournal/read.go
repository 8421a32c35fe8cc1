package indexedjournal

import (
	"bytes"
	"context"
	"errors"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// remember caches a state that was the key's while v was the store's view, and its newest record unless that is nil.
func (s *Store) remember(v *view, key saveload.Key, read *state, newest *saveload.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view != v {
		return
	}
	if e := s.cache.add(key, read); newest != nil && e.durable == read {
		s.cache.putRecord(e, *newest)
	}
	s.cache.shrink()
}

// Heads implements saveload.Store.
func (s *Store) Heads(ctx context.Context, keys []saveload.Key) ([]saveload.Head, error) {
	d, err := s.enter(ctx, toRead)
	if err != nil {
		return nil, err
	}
	defer s.leave()
	states := make([]*state, len(keys))
	s.mu.RLock()
	for i, key := range keys {
		if e := s.cache.entries[key]; e != nil {
			states[i] = e.durable
		}
	}
	v := s.view.hold()
	s.mu.RUnlock()
	defer v.release()
	heads := make([]saveload.Head, len(keys))
	for i, state := range states {
		if state == nil {
			if state, err = d.state(v, keys[i]); err != nil {
				return nil, about(keys[i], err)
			}
			s.remember(v, keys[i], state, nil)
		}
		if state.damage != nil {
			return nil, about(keys[i], state.damage)
		}
		heads[i] = state.Head
	}
	return heads, nil
}

// Load implements saveload.Store.
func (s *Store) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	s.mu.RLock()
	record, ok := s.cache.records[key]
	s.mu.RUnlock()
	if ok && (revision == 0 || revision == record.Info.Revision) && ctx.Err() == nil {
		return record, nil
	}
	return s.loadFromDisk(ctx, key, revision)
}

func (s *Store) loadFromDisk(ctx context.Context, key saveload.Key, revision uint64) (record saveload.Record, _ error) {
	d, err := s.enter(ctx, toRead)
	if err != nil {
		return record, err
	}
	defer s.leave()
	var state *state
	s.mu.RLock()
	if e := s.cache.entries[key]; e != nil {
		state = e.durable
	}
	v, admitted := s.view.hold(), s.cache.admits()
	s.mu.RUnlock()
	defer v.release()
	known := state != nil
	if !known {
		if state, err = d.state(v, key); err != nil {
			return record, err
		}
	}
	if state.damage != nil {
		return d.salvage(key, state, revision)
	}
	i := headrules.Find(state.Head, revision)
	if i < 0 {
		return record, saveload.ErrNotFound
	}
	if record, err = d.record(key, state, state.Kept[i].Revision); err == nil && i == 0 && admitted {
		s.remember(v, key, state, &record)
	} else if !known {
		s.remember(v, key, state, nil)
	}
	return record, err
}

// salvage reads a revision of a key whose head is damaged. Without the head, none is known to be the newest.
func (d *database) salvage(key saveload.Key, damaged *state, revision uint64) (saveload.Record, error) {
	if revision == 0 {
		return saveload.Record{}, damaged.damage
	}
	record, err := d.record(key, damaged, revision)
	if err != nil {
		err = errors.Join(damaged.damage, err)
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
	at := s.holdInstant(func(key saveload.Key) bool {
		selected, _ := headrules.Selects(q, key.Slot)
		return selected && key.Space == space
	})
	defer at.release()
	var list []saveload.Listing
	end := under(slotPrefix, byte(space)).end
	if !q.AllUsers {
		end = under(appendUser(nil, space, q.User)...).end
	}
	from := headrules.Start(space, q)
	if bytes.Compare(appendKey(nil, from, headTag), end) >= 0 {
		return nil, nil
	}
	err = d.scanHeads(ctx, at, from, end, s.passOver, func(key saveload.Key, s *state) (bool, error) {
		selected, more := headrules.Selects(q, key.Slot)
		if selected && s.damage != nil {
			list = append(list, saveload.Listing{Slot: key.Slot, Err: s.damage})
		} else if selected && len(s.Kept) > 0 {
			list = append(list, saveload.Listing{Slot: key.Slot, Info: s.Kept[0], Holder: s.Holder})
		}
		return more && len(list) < q.Limit, nil
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}
