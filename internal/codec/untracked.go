package codec

import (
	"reflect"
	"slices"
)

// HasUntrackedTables reports whether a value of type t can save a table that [Tables] does not find, such as one in an array,
// behind a pointer, in a slice or in a map. A table within a row of a table that is found does not count, since it can change
// only with that row.
func HasUntrackedTables(t reflect.Type) bool {
	search := tableSearch{shapes: map[*shape]bool{}, types: map[reflect.Type]bool{}}
	return search.besideTracked(rootOf(t).shape)
}

// tableSearch remembers where it has looked, since a type may be recursive.
type tableSearch struct {
	shapes map[*shape]bool
	types  map[reflect.Type]bool
}

// besideTracked follows the same fields as tablePlaces, and searches whatever that passes over.
func (t tableSearch) besideTracked(s *shape) bool {
	switch {
	case s.storage != nil:
		return false
	case len(s.fields) == 0:
		return t.inShape(s)
	}
	return t.inHidden(s) || slices.ContainsFunc(s.fields, func(f field) bool { return t.besideTracked(f.shape) })
}

func (t tableSearch) inShape(s *shape) bool {
	if s == nil || t.shapes[s] {
		return false
	}
	t.shapes[s] = true
	if s.hasCodec() {
		return t.inType(s.typ)
	}
	return s.storage != nil || t.inShape(s.elem) || t.inHidden(s) || slices.ContainsFunc(s.fields, func(f field) bool { return t.inShape(f.shape) })
}

func (t tableSearch) inHidden(s *shape) bool {
	for _, hidden := range s.hidden {
		for _, f := range hidden.state {
			if _, fieldType := f.placeIn(s.typ); t.inType(fieldType) {
				return true
			}
		}
	}
	return false
}

// inType searches a type that is saved by the game's own code, which may save any field of it.
func (t tableSearch) inType(typ reflect.Type) bool {
	if t.types[typ] {
		return false
	}
	t.types[typ] = true
	switch typ.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return t.inType(typ.Elem())
	case reflect.Struct:
		for f := range typ.Fields() {
			if t.inType(f.Type) {
				return true
			}
		}
	}
	return storageTypeOf(typ) != nil
}
