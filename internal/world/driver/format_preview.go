package driver

import (
	"context"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/saveload"
)

// A preview shows no more of one table than this.
const (
	previewRows  = 1000
	previewBytes = 1 << 20
	// countedRows bounds the memory for counting, which needs each key, since a delta may hold a row that the base has too.
	countedRows = 50_000
)

// Preview is one of a world's own components, for people to look at.
type Preview struct {
	Name string
	// Saved is flat, and holds only the rows that are shown.
	Saved  Saved
	Tables []TablePreview
}

// TablePreview says how much of a table a preview shows.
type TablePreview struct {
	Field       string
	Rows, Shown int
	// HasMore says that the table was too large to count, so that Rows is only a lower bound.
	HasMore bool
}

// Preview returns the world's own components, by name. It holds a bounded number of keys and rows of each table in memory.
func (o *Outline) Preview(ctx context.Context) ([]Preview, error) {
	samples := map[Place]*sample{}
	for name, c := range o.components[Holder{}] {
		for path := range c.tablesFrom {
			samples[Place{Component: name, IsTable: true, Path: path}] = &sample{keys: map[string]struct{}{}, shown: map[string][]byte{}}
		}
	}
	if len(samples) > 0 {
		if err := o.EachTableBatch(ctx, func(place Place, batch codec.RowBatch) error { return samples[place].apply(place, batch) }); err != nil {
			return nil, err
		}
	}
	var previews []Preview
	for _, name := range sortedKeys(o.Components) {
		p, saved := Preview{Name: name}, o.Components[name]
		if c := o.components[Holder{}][name]; c != nil {
			for _, path := range sortedKeys(c.tablesFrom) {
				s := samples[Place{Component: name, IsTable: true, Path: path}]
				setIn(&saved.Tables, path, s.batches())
				p.Tables = append(p.Tables, TablePreview{Field: codec.ShowPath(path), Rows: len(s.keys), Shown: len(s.shown), HasMore: s.overflowed})
			}
		}
		var err error
		p.Saved, err = saved.Flatten()
		if err != nil {
			return nil, fmt.Errorf("component %s: %w", name, err)
		}
		previews = append(previews, p)
	}
	return previews, nil
}

// sample counts the rows of a table, and keeps the first that it meets up to date.
type sample struct {
	keys  map[string]struct{}
	shown map[string][]byte // by key, a map of that one row
	bytes int
	// overflowed says that a key has found no room in keys.
	overflowed bool
}

// apply ignores the batch if s is nil.
func (s *sample) apply(place Place, batch codec.RowBatch) error {
	if s == nil {
		return nil
	}
	if err := codec.EachRow(batch, s.put, s.remove); err != nil {
		return fmt.Errorf("%w: %v: %w", saveload.ErrCorrupt, place, err)
	}
	return nil
}

func (s *sample) put(key, row []byte) error {
	const mapOfOne = 0xa1 // in CBOR
	if _, counted := s.keys[string(key)]; !counted && len(s.keys) == countedRows {
		s.overflowed = true
		return nil
	}
	s.hide(key)
	s.keys[string(key)] = struct{}{}
	if len(s.shown) < previewRows && s.bytes < previewBytes {
		pair := slices.Concat([]byte{mapOfOne}, key, row)
		s.shown[string(key)], s.bytes = pair, s.bytes+len(pair)
	}
	return nil
}

func (s *sample) remove(key []byte) error {
	s.hide(key)
	delete(s.keys, string(key))
	return nil
}

func (s *sample) hide(key []byte) {
	s.bytes -= len(s.shown[string(key)])
	delete(s.shown, string(key))
}

func (s *sample) batches() (batches []codec.RowBatch) {
	for _, pair := range s.shown {
		batches = append(batches, codec.RowBatch{Put: pair})
	}
	return batches
}
