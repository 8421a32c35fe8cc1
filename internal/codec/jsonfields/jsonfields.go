// Package jsonfields lists a struct's fields as encoding/json sees them, which that package does not export.
package jsonfields

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// Field is a field that encoding/json writes.
type Field struct {
	Name  string
	Type  reflect.Type
	Index []int
	// Options are those of its tag, such as "omitempty".
	Options []string
	// BehindPointer says that it belongs to a struct that is embedded as a pointer.
	BehindPointer bool

	tagged bool
}

// Of returns the fields of a struct type in order, with those of the structs that it embeds.
func Of(t reflect.Type) []Field {
	all := collect(t, Field{}, nil)
	return slices.DeleteFunc(slices.Clone(all), func(f Field) bool {
		return slices.ContainsFunc(all, func(other Field) bool { return other.hides(f) })
	})
}

// hides reports whether f keeps another field from having their name. The shallower one wins, then the one with a tag, and
// otherwise neither.
func (f Field) hides(other Field) bool {
	if f.Name != other.Name || slices.Equal(f.Index, other.Index) {
		return false
	}
	return len(f.Index) < len(other.Index) || len(f.Index) == len(other.Index) && (f.tagged || !other.tagged)
}

func collect(t reflect.Type, parent Field, outer []reflect.Type) (fields []Field) {
	if slices.Contains(outer, t) {
		return nil
	}
	for f := range t.Fields() {
		tag := strings.Split(f.Tag.Get("json"), ",")
		field := Field{
			Name: cmp.Or(tag[0], f.Name), Type: f.Type, Index: slices.Concat(parent.Index, f.Index),
			Options: tag[1:], BehindPointer: parent.BehindPointer, tagged: tag[0] != "",
		}
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case f.Tag.Get("json") == "-":
		case f.Anonymous && !field.tagged && inner.Kind() == reflect.Struct:
			field.BehindPointer = field.BehindPointer || inner != f.Type
			fields = append(fields, collect(inner, field, append(outer, t))...)
		case f.IsExported() || f.Anonymous && inner.Kind() == reflect.Struct:
			fields = append(fields, field)
		}
	}
	return fields
}
