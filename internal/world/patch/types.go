package patch

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/codec/jsonfields"
)

// Kind says how a value is encoded.
type Kind uint8

// The kinds. Int and Uint have 64 bits too, and differ from Int64 and Uint64 only in how JavaScript holds them.
const (
	Bool Kind = iota + 1
	Int32
	Int
	Int64
	Uint32
	Uint
	Uint64
	Float32
	Float64
	String
	Bytes
	Optional
	List
	Map
	Struct
)

var kindNames = []string{
	Bool: "bool", Int32: "int32", Int: "int", Int64: "int64", Uint32: "uint32", Uint: "uint", Uint64: "uint64",
	Float32: "float32", Float64: "float64", String: "string", Bytes: "bytes", Optional: "optional", List: "list", Map: "map", Struct: "struct",
}

func (k Kind) String() string { return kindNames[k] }

// MarshalJSON writes the kind's name.
func (k Kind) MarshalJSON() ([]byte, error) { return json.Marshal(k.String()) }

// UnmarshalText reads a kind's name.
func (k *Kind) UnmarshalText(name []byte) error {
	i := slices.Index(kindNames, string(name))
	if i <= 0 {
		return fmt.Errorf("there is no kind %.32q", name)
	}
	*k = Kind(i)
	return nil
}

var plainKinds = map[reflect.Kind]Kind{
	reflect.Bool: Bool, reflect.String: String, reflect.Float32: Float32, reflect.Float64: Float64,
	reflect.Int8: Int32, reflect.Int16: Int32, reflect.Int32: Int32, reflect.Int: Int, reflect.Int64: Int64,
	reflect.Uint8: Uint32, reflect.Uint16: Uint32, reflect.Uint32: Uint32, reflect.Uint: Uint, reflect.Uint64: Uint64,
}

// Type describes the values of a key, a row or a field.
type Type struct {
	Kind   Kind    `json:"kind"`
	Key    *Type   `json:"key,omitempty"`  // of a Map
	Elem   *Type   `json:"elem,omitempty"` // of an Optional, a List or a Map
	Fields []Field `json:"fields,omitempty"`

	asText  bool // the Go type turns itself into a String, as time.Time does
	partial bool // the Go struct has fields that are not shown
}

// Field is a field of a Struct.
type Field struct {
	Name string `json:"name"`
	Type *Type  `json:"type"`

	index []int // in the Go struct; nil if that has no such field
}

// maxFields lets one word have a bit for each field of a row.
const maxFields = 64

// NewView describes a view whose keys and rows have these Go types. A view of one value has no key type.
func NewView(name string, key, row reflect.Type) (View, error) {
	v, err := viewOf(name, key, row)
	if err == nil && key != nil {
		err = v.Key.checkMasks(key, key.String())
	}
	if err == nil {
		err = v.Row.checkMasks(row, row.String())
	}
	return v, err
}

// viewOf is [NewView] for types that a mirror is read into. They send nothing, so they may mask what they like.
func viewOf(name string, key, row reflect.Type) (v View, err error) {
	v.Name = name
	if key != nil {
		v.Key, err = typeOf(key, key.String(), nil)
		if err != nil {
			return v, err
		}
		if !v.Key.isKey() {
			return v, errNoKey(key.String())
		}
	}
	v.Row, err = typeOf(row, row.String(), nil)
	if err == nil && len(v.Row.Fields) > maxFields {
		err = fmt.Errorf("%v has %d fields, and the limit is %d; move some into a struct of their own", row, len(v.Row.Fields), maxFields)
	}
	return v, err
}

func errNoKey(path string) error {
	return fmt.Errorf("%s cannot be a key in a view: it holds a pointer, or a field that is not shown, or nothing", path)
}

type textual interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

// typeOf describes t, which lies at path within the types in outer.
func typeOf(t reflect.Type, path string, outer []reflect.Type) (described *Type, err error) {
	if slices.Contains(outer, t) {
		return nil, fmt.Errorf("%s cannot be shown: the type %v holds itself", path, t)
	}
	outer = append(outer, t)
	if reflect.PointerTo(t).Implements(reflect.TypeFor[textual]()) {
		if embedsTextual(t) {
			return nil, fmt.Errorf("%s cannot be shown: it embeds a type that turns itself into text, which would hide its other fields; give that field a name", path)
		}
		return &Type{Kind: String, asText: true}, nil
	}
	if kind, plain := plainKinds[t.Kind()]; plain {
		return &Type{Kind: kind}, nil
	}
	switch t.Kind() {
	case reflect.Struct:
		return structOf(t, path, outer)
	case reflect.Pointer:
		described = &Type{Kind: Optional}
	case reflect.Slice, reflect.Array:
		if t.Elem() == reflect.TypeFor[byte]() {
			return &Type{Kind: Bytes}, nil
		}
		described = &Type{Kind: List}
	case reflect.Map:
		described = &Type{Kind: Map}
		described.Key, err = typeOf(t.Key(), path+"[key]", outer)
		if err != nil {
			return nil, err
		}
		if !described.Key.isKey() {
			return nil, errNoKey(path + "[key]")
		}
	default:
		return nil, fmt.Errorf("%s cannot be shown: it is of the kind %v", path, t.Kind())
	}
	described.Elem, err = typeOf(t.Elem(), path+"[]", outer)
	if err == nil && described.Kind == List && described.Elem.isEmpty() {
		err = fmt.Errorf("%s cannot be shown: its elements hold nothing", path)
	}
	return described, err
}

// embedsTextual reports whether a struct's text methods may be those of one of its several fields, and so drop the others.
func embedsTextual(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() < 2 {
		return false
	}
	for f := range t.Fields() {
		if f.Anonymous && reflect.PointerTo(f.Type).Implements(reflect.TypeFor[textual]()) {
			return true
		}
	}
	return false
}

func structOf(t reflect.Type, path string, outer []reflect.Type) (*Type, error) {
	described := &Type{Kind: Struct}
	for _, f := range jsonfields.Of(t) {
		if f.BehindPointer {
			return nil, fmt.Errorf("%s cannot be shown: it embeds a pointer; give that field a name", path)
		}
		fieldType, err := typeOf(f.Type, path+"."+f.Name, outer)
		if err != nil {
			return nil, err
		}
		// Reflection can set the exported fields of an embedded struct that is not exported. It cannot set that field as a whole,
		// as a pointer needs, or call its methods.
		if !t.FieldByIndex(f.Index).IsExported() && fieldType.Kind != Struct {
			return nil, fmt.Errorf("%s cannot be shown: it embeds %v, which is not exported; give that field an exported name", path, f.Type)
		}
		described.Fields = append(described.Fields, Field{Name: f.Name, Type: fieldType, index: f.Index})
	}
	if len(described.Fields) == 0 && t.Size() > 0 {
		return nil, fmt.Errorf("%s cannot be shown: %v has no exported fields; a table needs a view of its own", path, t)
	}
	described.partial = hidesFields(t)
	return described, nil
}

func hidesFields(t reflect.Type) bool {
	shown := jsonfields.Of(t)
	return slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		leadsTo := func(s jsonfields.Field) bool {
			n := min(len(s.Index), len(f.Index))
			return slices.Equal(s.Index[:n], f.Index[:n])
		}
		return f.Type.Size() > 0 && !slices.ContainsFunc(shown, leadsTo)
	})
}

// isEmpty reports whether a value takes no bytes.
func (t *Type) isEmpty() bool {
	return t.Kind == Struct && !slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Type.isEmpty() })
}

// isKey reports whether two values that differ in Go differ in a mirror too.
func (t *Type) isKey() bool {
	switch t.Kind {
	case Optional:
		return false
	case List:
		return t.Elem.isKey()
	case Struct:
		return !t.partial && !t.isEmpty() && !slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Type.isKey() && !f.Type.isEmpty() })
	}
	return true
}

// whole reports whether a type that came in a patch has all the parts that its kind calls for.
func (t *Type) whole() bool {
	switch {
	case t == nil || t.Kind == 0:
		return false
	case t.Kind == Map:
		return t.Key.whole() && t.Elem.whole()
	case t.Kind == Optional || t.Kind == List:
		return t.Elem.whole()
	}
	return !slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Type.whole() })
}

// bind returns sent, with what it takes to decode it into the Go type that wanted describes. Fields are matched by name, and
// those that wanted lacks are passed over.
func bind(sent, wanted *Type, path string) (bound *Type, err error) {
	if sent.Kind != wanted.Kind {
		return nil, fmt.Errorf("%s is of the kind %v, not %v", path, sent.Kind, wanted.Kind)
	}
	bound = &Type{Kind: sent.Kind, Fields: slices.Clone(sent.Fields), asText: wanted.asText}
	if wanted.Key != nil {
		bound.Key, err = bind(sent.Key, wanted.Key, path+"[key]")
		if err != nil {
			return nil, err
		}
	}
	if wanted.Elem != nil {
		bound.Elem, err = bind(sent.Elem, wanted.Elem, path+"[]")
		if err != nil {
			return nil, err
		}
	}
	for _, want := range wanted.Fields {
		i := slices.IndexFunc(sent.Fields, func(f Field) bool { return f.Name == want.Name })
		if i < 0 {
			return nil, fmt.Errorf("%s has no field %s", path, want.Name)
		}
		bound.Fields[i].index = want.index
		bound.Fields[i].Type, err = bind(sent.Fields[i].Type, want.Type, path+"."+want.Name)
		if err != nil {
			return nil, err
		}
	}
	return bound, nil
}
