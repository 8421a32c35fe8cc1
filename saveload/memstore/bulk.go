package memstore

import (
	"context"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// Erase implements [saveload.Store].
func (s *Store) Erase(ctx context.Context, user string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.usable(ctx); err != nil {
		return err
	}
	if err := headrules.ValidateErase(user); err != nil {
		return err
	}
	var keys []saveload.Key
	for _, space := range headrules.Spaces() {
		from := saveload.Key{Space: space, Slot: saveload.Slot{User: user}}
		to := saveload.Key{Space: space, Slot: saveload.Slot{User: user + "\x00"}}
		s.order.AscendRange(from, to, func(key saveload.Key) bool {
			keys = append(keys, key)
			return true
		})
	}
	if len(keys) == 0 {
		return nil
	}
	bucket := headrules.Bucket(user)
	highest := s.floors[bucket]
	for _, key := range keys {
		highest = max(highest, headrules.Highest(s.values[key].head))
		delete(s.values, key)
		s.order.Delete(key)
	}
	s.floors[bucket] = highest + 1
	return nil
}

// Dump implements [saveload.Store].
func (s *Store) Dump(ctx context.Context, visit func(saveload.Entry) error) error {
	entries, err := s.entries(ctx)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(entry); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) entries(ctx context.Context) ([]saveload.Entry, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	entries := make([]saveload.Entry, 0, len(s.floors)+len(s.values))
	for _, bucket := range slices.Sorted(maps.Keys(s.floors)) {
		entries = append(entries, saveload.Entry{Floor: &saveload.Floor{Bucket: bucket, Level: s.floors[bucket]}})
	}
	s.order.Ascend(func(key saveload.Key) bool {
		v := s.values[key]
		entries = append(entries, saveload.Entry{Key: key, Head: v.head, Records: v.records})
		return true
	})
	return entries, nil
}

// Fill implements [saveload.Store].
func (s *Store) Fill(ctx context.Context, entries []saveload.Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.usable(ctx); err != nil {
		return err
	}
	if err := headrules.ValidateFill(entries); err != nil {
		return err
	}
	for _, e := range entries {
		if _, ok := s.values[e.Key]; ok && e.Floor == nil {
			return headrules.Occupied(e.Key)
		}
	}
	for _, e := range entries {
		if e.Floor != nil {
			s.floors[e.Floor.Bucket] = max(s.floors[e.Floor.Bucket], e.Floor.Level)
			continue
		}
		e.Head.Holder = ""
		s.set(e.Key, value{e.Head, e.Records})
	}
	return nil
}
