package driver

import (
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/saveload"
)

// Flatten returns the state with the rows of its tables in Data, as if the component had been encoded whole.
func (s Saved) Flatten() (Saved, error) {
	flat := Saved{Version: s.Version, Data: s.Data}
	for _, path := range sortedKeys(s.Tables) {
		var err error
		flat.Data, err = codec.Splice(flat.Data, path, s.Tables[path])
		if err != nil {
			return Saved{}, fmt.Errorf("%w: %w", saveload.ErrCorrupt, err)
		}
	}
	for _, path := range sortedKeys(s.frozen) {
		var batches []codec.RowBatch
		err := s.frozen[path].rows.Encode(1<<20, func(batch codec.RowBatch) error {
			batches = append(batches, batch)
			return nil
		})
		if err == nil {
			flat.Data, err = codec.Splice(flat.Data, path, batches)
		}
		if err != nil {
			return Saved{}, err
		}
	}
	return flat, nil
}

// loadTables loads a state of the present version, batch by batch, which spares flattening it. It reports false if the state
// does not fit that way, as when a table has become a map, or a map a table.
func (s Saved) loadTables(into any) bool {
	fields := codec.Tables(into)
	for path := range s.Tables {
		if !slices.ContainsFunc(fields, func(f codec.TableField) bool { return f.Path == path }) {
			return false
		}
	}
	if codec.Unmarshal(s.Data, into) != nil || slices.ContainsFunc(fields, func(f codec.TableField) bool { return f.Table.Len() > 0 }) {
		return false
	}
	for _, field := range fields {
		if frozen, found := s.frozen[field.Path]; found {
			field.Table.Adopt(frozen.rows)
		}
		for _, batch := range s.Tables[field.Path] {
			if field.Table.Load(batch) != nil {
				return false
			}
		}
	}
	return true
}

// flattenAll returns components with no rows apart. It does not change the map that it is given.
func flattenAll(components map[string]Saved) (map[string]Saved, error) {
	flat, copied := components, false
	for name, saved := range components {
		if len(saved.Tables)+len(saved.frozen) == 0 {
			continue
		}
		if !copied {
			flat, copied = maps.Clone(components), true
		}
		var err error
		flat[name], err = saved.Flatten()
		if err != nil {
			return nil, fmt.Errorf("component %s: %w", name, err)
		}
	}
	return flat, nil
}

// Flatten puts the rows of every table into the Data of its component.
func (c *Checkpoint) Flatten() (err error) {
	c.Components, err = flattenAll(c.Components)
	if err != nil {
		return err
	}
	for i := range c.Seats {
		c.Seats[i].Pawn, err = flattenAll(c.Seats[i].Pawn)
		if err != nil {
			return err
		}
	}
	for user, profile := range c.Private {
		profile.Components, err = flattenAll(profile.Components)
		if err != nil {
			return err
		}
		c.Private[user] = profile
	}
	return nil
}
