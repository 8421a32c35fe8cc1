package driver

import (
	"reflect"
	"strings"
)

// MayHoldFloats reports whether a component's field has a floating-point number in it. With no component, it asks that of any.
// A float can change other fields through a comparison, but then it usually differs first.
func (g *Game) MayHoldFloats(component, field string) bool {
	for name, t := range g.components {
		if f, found := fieldNamed(t.GoType, strings.TrimSuffix(field, RowsSuffix)); name == component && found {
			return hasFloats(f, map[reflect.Type]bool{})
		}
	}
	for name, t := range g.components {
		if (component == "" || name == component) && hasFloats(t.GoType, map[reflect.Type]bool{}) {
			return true
		}
	}
	return false
}

func fieldNamed(t reflect.Type, name string) (reflect.Type, bool) {
	if t.Kind() != reflect.Struct {
		return nil, false
	}
	f, found := t.FieldByName(name)
	return f.Type, found
}

func hasFloats(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128:
		return true
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return hasFloats(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if hasFloats(f.Type, seen) {
				return true
			}
		}
	}
	return false
}
