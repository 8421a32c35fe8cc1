package codec

import (
	"bytes"
	"reflect"
	"strings"
)

// Table is the runtime's view of one field that holds a world.Table. Apart from Len, its methods and those of its
// cursors are called only between calls into game code, since they end the life of the pointers that Edit gave out.
type Table interface {
	// Len returns the number of rows.
	Len() int
	// Watch returns a cursor that collects the changes from now on.
	Watch() Cursor
	// Freeze returns a cheap view of all rows, which any goroutine may read while the table goes on changing.
	Freeze() Rows
	// Load applies a batch. Deleting an absent key is no error. After an error, part of the batch may be applied.
	Load(RowBatch) error
	// HasOutdatedKeys reports whether Load has read a key that would now be saved as other bytes. If so, no changes may be
	// stored on top of the batches that were loaded, since Splice would take the two encodings for two keys.
	HasOutdatedKeys() bool
	// Adopt replaces the table by a cheap copy of what Freeze returned for a table of the same type. Many tables may
	// adopt one view, on different goroutines. Earlier cursors do not watch the copy.
	Adopt(Rows)
	// Settle says that no pointer from Edit is in use, so that the room of deleted rows can be used again. Watch,
	// Freeze, and a cursor's Take and Clear imply it.
	Settle()
}

// Cursor collects the changes to one table. A table may have any number, each read at its own pace.
type Cursor interface {
	// Watches is false once game code has assigned another table, or the zero one, to the field.
	Watches(Table) bool
	// Count returns how many rows were changed or deleted since the cursor was last cleared.
	Count() int
	// Take returns those rows as they are now, for any goroutine to encode, and clears the cursor. A row that was
	// added and deleted again is among the deleted.
	Take() Rows
	// Clear forgets the changes so far.
	Clear()
	// Close ends the watching.
	Close()
}

// Rows is a set of rows, and of keys of deleted rows, that never changes.
type Rows interface {
	// Len counts both.
	Len() int
	// Encode yields batches of about maxBytes, in an order that depends on the keys alone. Each is the caller's to keep.
	Encode(maxBytes int, yield func(RowBatch) error) error
}

// TableStorage is how this package reaches the rows of a table. Its keys and rows are passed as *K and *V.
//
// A type is a table if it is a struct of one named, unexported field, and a pointer to the struct or to that field is a
// TableStorage. The second form keeps these methods off the public type.
type TableStorage interface {
	Table
	// Types returns K and V.
	Types() (key, row reflect.Type)
	// Visit shows the rows in key order, without copying them, until visit returns false. It changes nothing.
	Visit(visit func(key, row any) bool)
	// Reset replaces the table by an empty one that expects so many rows.
	Reset(room int)
	// Put stores a row whose memory the caller gives up, and reports whether its key is new.
	Put(key, row any) bool
}

// storageTypeOf returns the type within t whose pointer is a TableStorage, or nil if t is not a table.
func storageTypeOf(t reflect.Type) reflect.Type {
	if t.Kind() != reflect.Struct || t.NumField() != 1 || t.Field(0).Anonymous || t.Field(0).IsExported() {
		return nil
	}
	for _, candidate := range []reflect.Type{t, t.Field(0).Type} {
		if reflect.PointerTo(candidate).Implements(reflect.TypeFor[TableStorage]()) {
			return candidate
		}
	}
	return nil
}

// storageOf returns the rows of the addressable table v.
func (s *shape) storageOf(v reflect.Value) TableStorage {
	return reflect.NewAt(s.storage, v.Addr().UnsafePointer()).Interface().(TableStorage)
}

// TableField is a table within a value.
type TableField struct {
	// Path is opaque and stable. It is made of the stored keys of the fields that lead to the table, and is empty if
	// the value is itself a table.
	Path  string
	Table Table
}

// Tables returns the tables that are reached from *pointer through saved struct fields alone, in the order of the
// fields. A table behind a pointer, or in an array, a slice, a map or a row, is saved whole with its holder.
func Tables(pointer any) []TableField {
	value := reflect.ValueOf(pointer)
	if value.Kind() != reflect.Pointer || value.IsNil() {
		return nil
	}
	places := rootOf(value.Type().Elem()).tables
	if len(places) == 0 {
		return nil
	}
	tables := make([]TableField, len(places))
	for i, place := range places {
		v := value.Elem()
		if len(place.index) > 0 {
			v = v.FieldByIndex(place.index)
		}
		tables[i] = TableField{Path: place.path, Table: place.shape.storageOf(v)}
	}
	return tables
}

// HasTables reports whether Tables finds any in a value of type t, or in the value that a t points to.
func HasTables(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return len(rootOf(t).tables) > 0
}

// tablePlace is where a type has a table.
type tablePlace struct {
	path  string
	index []int
	shape *shape
}

func tablePlaces(s *shape, path string, index []int) (places []tablePlace) {
	if s.storage != nil {
		return []tablePlace{{path, index, s}}
	}
	for _, f := range s.fields {
		places = append(places, tablePlaces(f.shape, path+f.key, append(index[:len(index):len(index)], f.index...))...)
	}
	return places
}

// ShowPath renders the path of a TableField for people, such as "Yard.Parcels".
func ShowPath(path string) string {
	keys, ok := splitPath(path)
	if !ok {
		return string(appendJSONString(nil, path))
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = string(bytes.Trim([]byte(showItem(key)), `"`))
	}
	return strings.Join(names, ".")
}

// splitPath returns the encoded keys in a path, which may have come from a damaged store.
func splitPath(path string) (keys [][]byte, ok bool) {
	for rest := []byte(path); len(rest) > 0; {
		var key rawItem
		after, err := validator.UnmarshalFirst(rest, &key)
		if err != nil {
			return nil, false
		}
		keys, rest = append(keys, rest[:len(rest)-len(after)]), after
	}
	return keys, true
}

// rawItem lets the CBOR library step over an item.
type rawItem struct{}

func (*rawItem) UnmarshalCBOR([]byte) error { return nil }
