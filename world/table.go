package world

import (
	"encoding/json"
	"iter"

	"github.com/greenroom/greenroom/internal/world/table"
)

// Table holds rows by key, like a map, and knows which of them changed. As a field of a component, it lets a checkpoint
// cost as much as the rows that changed, however many there are. The zero value is an empty table.
//
// A table is saved exactly as a map[K]V is, so a field can change from one to the other with no migration. In a
// command, a reply, an event or a slot, behind a pointer, and in an array, a slice, a map or a row, it is copied and
// saved whole. Assigning a table does not copy its rows, so keep each table in one place, and pass a pointer to it.
//
// Rows are values. If V holds slices, maps or pointers, then Get and All return deep copies and Set stores one, so the
// only way to change a row in place is through Edit or EditAll.
//
// K is any type that a saved map may have as its key. Keys are ordered as numbers, strings and times usually are, and
// arrays and structs part by part. Two keys are the same if a load could not tell them apart: all NaNs are one key,
// which comes first, and -0 is 0. A time stands for its instant, and is kept in UTC.
type Table[K comparable, V any] struct{ rows table.Table[K, V] }

// Len returns the number of rows.
func (t Table[K, V]) Len() int { return t.rows.Len() }

// Get returns a copy of the row with the key, and whether there is one.
func (t Table[K, V]) Get(key K) (row V, found bool) {
	if p := t.rows.Read(key); p != nil {
		return *p, true
	}
	return
}

// Set adds a row, or replaces the one with the key.
func (t *Table[K, V]) Set(key K, row V) { t.rows.Set(key, row) }

// Edit marks the row with the key as changed and returns a pointer to it, or nil if there is none.
//
// The pointer is valid until the runtime's call into game code returns, whatever is set or deleted meanwhile. Once the
// row is deleted, writing through the pointer changes nothing in the table. Do not keep the pointer for a later call,
// nor a slice, map or pointer from within the row.
func (t *Table[K, V]) Edit(key K) *V { return t.rows.Edit(key) }

// Delete removes the row with the key, if there is one.
func (t *Table[K, V]) Delete(key K) { t.rows.Delete(key) }

// All walks copies of the rows in key order.
//
// The loop may change the table. A row is seen as it is when its turn comes, and not at all if it was deleted before
// that. Rows that are added during the walk are left out of it, even under a key that was deleted during it.
func (t Table[K, V]) All() iter.Seq2[K, V] { return t.rows.All() }

// EditAll walks the rows as All does, but gives each as Edit does. Every row that it reaches is marked as changed, so
// to change a few rows, walk All and call Edit for those.
func (t *Table[K, V]) EditAll() iter.Seq2[K, *V] { return t.rows.EditAll() }

// MarshalJSON writes the table as encoding/json writes a map[K]V.
func (t Table[K, V]) MarshalJSON() ([]byte, error) {
	rows := make(map[K]V, t.Len())
	for key, row := range t.All() {
		rows[key] = row
	}
	return json.Marshal(rows)
}

// UnmarshalJSON replaces the rows by those that encoding/json reads into a map[K]V.
func (t *Table[K, V]) UnmarshalJSON(data []byte) error {
	var rows map[K]V
	if err := json.Unmarshal(data, &rows); err != nil {
		return err
	}
	t.rows.Reset(len(rows))
	for key, row := range rows {
		t.rows.Put(&key, &row)
	}
	return nil
}
