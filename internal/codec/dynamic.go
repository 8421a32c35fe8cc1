package codec

import (
	"encoding/json"
	"reflect"
	"time"
)

// The elements of a map[string]any or a []any are dynamic: each has a type of its own. No other interface is saved,
// since nothing suggests that it holds only the few types below.

// These are the dynamic types that the kind of a CBOR item implies.
var (
	boolType   = reflect.TypeFor[bool]()
	intType    = reflect.TypeFor[int]()
	floatType  = reflect.TypeFor[float64]()
	stringType = reflect.TypeFor[string]()
	listType   = reflect.TypeFor[[]any]()
	objectType = reflect.TypeFor[map[string]any]()
)

// dynamicTypes are all the types that a dynamic value may have, by the names under which they are stored.
var dynamicTypes = map[string]reflect.Type{
	"bool": boolType, "int": intType, "float64": floatType, "string": stringType, "[]any": listType, "map[string]any": objectType,

	"int8":    reflect.TypeFor[int8](),
	"int16":   reflect.TypeFor[int16](),
	"int32":   reflect.TypeFor[int32](),
	"int64":   reflect.TypeFor[int64](),
	"uint":    reflect.TypeFor[uint](),
	"uint8":   reflect.TypeFor[uint8](),
	"uint16":  reflect.TypeFor[uint16](),
	"uint32":  reflect.TypeFor[uint32](),
	"uint64":  reflect.TypeFor[uint64](),
	"float32": reflect.TypeFor[float32](),

	"[]byte":             reflect.TypeFor[[]byte](),
	"[]bool":             reflect.TypeFor[[]bool](),
	"[]int":              reflect.TypeFor[[]int](),
	"[]int64":            reflect.TypeFor[[]int64](),
	"[]float64":          reflect.TypeFor[[]float64](),
	"[]string":           reflect.TypeFor[[]string](),
	"[]map[string]any":   reflect.TypeFor[[]map[string]any](),
	"map[string]bool":    reflect.TypeFor[map[string]bool](),
	"map[string]int":     reflect.TypeFor[map[string]int](),
	"map[string]float64": reflect.TypeFor[map[string]float64](),
	"map[string]string":  reflect.TypeFor[map[string]string](),

	"json.Number":     reflect.TypeFor[json.Number](),
	"json.RawMessage": reflect.TypeFor[json.RawMessage](),
	"time.Time":       reflect.TypeFor[time.Time](),
	"time.Duration":   reflect.TypeFor[time.Duration](),
}

var dynamicNames = func() map[reflect.Type]string {
	names := map[reflect.Type]string{}
	for name, t := range dynamicTypes {
		names[t] = name
	}
	return names
}()

// holdsDynamic reports whether t is a map[string]any or a []any, under whatever name.
func holdsDynamic(t reflect.Type) bool {
	isHolder := t.Kind() == reflect.Slice || t.Kind() == reflect.Map && t.Key().Kind() == reflect.String
	return isHolder && t.Elem() == reflect.TypeFor[any]()
}

// heldBy returns the shape of what the dynamic v holds, and an addressable copy of it. v is not nil.
func heldBy(v reflect.Value) (*shape, reflect.Value, *pathError) {
	t := v.Elem().Type()
	if dynamicNames[t] == "" {
		return nil, v, failure("a %v cannot be saved in a map[string]any or a []any; use JSON's values, or a field of that type", t)
	}
	held := reflect.New(t).Elem()
	held.Set(v.Elem())
	return rootOf(t).shape, held, nil
}

func (e *encoder) dynamic(v reflect.Value) *pathError {
	s, held, err := heldBy(v)
	if err != nil {
		return err
	}
	implied := s.typ == boolType || s.typ == intType || s.typ == floatType || s.typ == stringType || s.typ == listType || s.typ == objectType
	if !implied || isNil(s, held) {
		e.out = appendForm(e.out, dynamicNames[s.typ], 1)
	}
	return e.value(s, held)
}

func (d *decoder) dynamic(s *shape, v reflect.Value) *pathError {
	t := d.dynamicType()
	if t == nil {
		return d.wrongKind(s)
	}
	held := reflect.New(t).Elem()
	if err := d.value(rootOf(t).shape, held); err != nil {
		return err
	}
	v.Set(held)
	return nil
}

// dynamicType returns the type of the next value, and steps over its name if it has one.
func (d *decoder) dynamicType() reflect.Type {
	if name, count, content := d.form(); count == 1 && dynamicTypes[name] != nil {
		d.reader = content
		return dynamicTypes[name]
	}
	switch major := d.major(); {
	case major <= majorNegInt:
		return intType
	case d.isString():
		return stringType
	case d.isFloat():
		return floatType
	case d.peek() == cborTrue || d.peek() == cborFalse:
		return boolType
	case major == majorArray:
		return listType
	case major == majorMap:
		return objectType
	}
	return nil
}
