// Package codec turns Go values into CBOR and back without ever losing data silently.
//
// A struct is a CBOR map of its exported fields, with those of embedded structs merged in. A field's key is its
// name, or the name in its `save` or `cbor` tag; "-" there leaves the field out. `json` tags mean nothing here, and
// neither does omitempty: an omitted field would load as its constructor's value.
//
// The package walks values itself because the CBOR library cannot leave out a field by our tag, drops fields tagged
// `json:"-"`, recurses for ever on a cycle, and merges into maps. The library validates all input.
package codec

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// shape says how one Go type is saved. Every walk in this package follows shapes, so all agree on what is saved.
type shape struct {
	typ  reflect.Type
	kind reflect.Kind

	self           *selfCodec // set when the type marshals itself
	text           *selfCodec // set when it does so as a string, and has the text methods
	converter      *converter // set when the type has a registered codec
	stored         *shape     // what that codec returns
	plain          *shape     // how the type was saved before it had that codec, or methods that write a string
	hasPlainFields bool       // plain is a struct that loses nothing

	elem    *shape       // of a pointer, slice, array, map or table
	key     *shape       // of a map or table
	storage reflect.Type // set for a table: see TableStorage
	dynamic bool         // an element of a map[string]any or a []any
	isBytes bool         // a slice or array that is saved as a byte string
	flat    bool         // assignment makes a copy that shares nothing
	fault   string       // why the type cannot be saved, if it cannot

	hasPointers bool // not counting those in a scope of their own: see scopePrefix
	mayShare    bool // two of those can point to one value

	fields  []field
	byKey   map[string]int // indexes into fields
	leftOut []field
	hidden  []hiddenState
}

// field is a field of a struct, or of a struct that it embeds.
type field struct {
	name     string // in Go, through embedded structs
	index    []int
	key      string // encoded
	shape    *shape // nil when left out
	embedded bool
	untagged bool // left out only for being unexported
}

func (f *field) of(v reflect.Value) reflect.Value {
	if len(f.index) == 1 {
		return v.Field(f.index[0])
	}
	return v.FieldByIndex(f.index)
}

// exposedIn is like of, but gives a value that can be set even if the field is unexported. With no index it gives v.
func (f *field) exposedIn(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		v = v.Field(i)
	}
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
}

// root is all that is memoised about a type that callers pass in.
type root struct {
	*shape
	strict, lenient error // Check's answers
	tables          []tablePlace
	layout          layout // or nil
}

var roots sync.Map // reflect.Type to *root

func rootOf(t reflect.Type) *root {
	if known, ok := roots.Load(t); ok {
		return known.(*root)
	}
	built := shapes{}
	s := built.of(t)
	for _, each := range built {
		each.finish()
	}
	r := &root{shape: s, strict: check(s, false), lenient: check(s, true), tables: tablePlaces(s, "", nil), layout: layoutOf(s)}
	roots.Store(t, r)
	return r
}

// shapes holds the shapes built so far, so that a recursive type refers to itself.
type shapes map[reflect.Type]*shape

func (built shapes) of(t reflect.Type) *shape {
	if s := built[t]; s != nil {
		return s
	}
	s := &shape{typ: t, kind: t.Kind(), flat: IsFlat(t)}
	built[t] = s
	s.converter = converterOf(t)
	if s.converter == nil {
		built.describe(s)
		return s
	}
	s.stored = built.of(s.converter.stored)
	s.plain = &shape{typ: t, kind: s.kind, flat: s.flat}
	built.describe(s.plain)
	return s
}

// describe fills in how s is saved when it has no registered codec.
func (built shapes) describe(s *shape) {
	s.storage = storageTypeOf(s.typ)
	if s.storage != nil {
		key, row := reflect.New(s.storage).Interface().(TableStorage).Types()
		s.key, s.elem = built.of(key), built.of(row)
		return
	}
	s.self, s.fault = selfCodecOf(s.typ)
	switch {
	case s.self == binaryCodec || s.self == textCodec || s.self == protobufCodec:
		s.plain = &shape{typ: s.typ, kind: s.kind}
		built.addParts(s.plain)
		if textCodec.fits(s.typ) {
			s.text = textCodec
		}
	case s.self == nil && s.fault == "":
		built.addParts(s)
	}
}

// finish works out what depends on other shapes, which in a recursive type are not complete any earlier.
func (s *shape) finish() {
	s.countPointers()
	if s.plain == nil {
		return
	}
	s.hasPlainFields = s.kind == reflect.Struct && len(s.plain.leftOut) == 0 && check(s.plain, false) == nil
	if s.converter != nil && check(s.plain, true) != nil {
		s.plain = nil // it was never saved without the codec
	}
}

// elementOf returns the shape of the elements of a slice, array or map.
func (built shapes) elementOf(t reflect.Type) *shape {
	if holdsDynamic(t) && converterOf(t.Elem()) == nil {
		return &shape{typ: t.Elem(), kind: reflect.Interface, dynamic: true}
	}
	return built.of(t.Elem())
}

func (built shapes) addParts(s *shape) {
	switch t := s.typ; s.kind {
	case reflect.Pointer:
		s.elem = built.of(t.Elem())
		if pointsOnlyToPointers(t) {
			s.fault = "is a pointer that never leads to a value"
		}
	case reflect.Slice, reflect.Array:
		s.elem = built.elementOf(t)
		s.isBytes = s.elem.kind == reflect.Uint8 && !s.elem.hasCodec() && s.elem.fault == ""
	case reflect.Map:
		s.key, s.elem = built.of(t.Key()), built.elementOf(t)
	case reflect.Struct:
		built.addFields(s, t, "", nil)
		s.indexFields()
		s.refuseEmbeddedTable()
	case reflect.Chan:
		s.fault = "is a channel"
	case reflect.Func:
		s.fault = "is a function"
	case reflect.Interface:
		s.fault = "is an interface, whose concrete type would be lost"
	case reflect.Complex64, reflect.Complex128:
		s.fault = "is a complex number"
	case reflect.Uintptr, reflect.UnsafePointer:
		s.fault = "is a memory address"
	}
}

func (built shapes) addFields(s *shape, t reflect.Type, prefix string, index []int) {
	firstLeftOut := len(s.leftOut)
	for i := range t.NumField() {
		declared := t.Field(i)
		f := field{name: prefix + declared.Name, index: append(index[:len(index):len(index)], i), embedded: declared.Anonymous}
		key, renamed, dropped := keyOf(declared)
		switch {
		case dropped || declared.Name == "_" || !declared.IsExported() && IsMessage(t):
			s.leftOut = append(s.leftOut, f)
		case declared.Anonymous && declared.IsExported() && isOpaque(declared.Type):
			f.key, f.shape, f.embedded = key, built.of(declared.Type), false // so that Check refuses it like a named field
			s.fields = append(s.fields, f)
		case declared.Anonymous && !renamed && isPlainStruct(declared.Type):
			built.addFields(s, declared.Type, f.name+".", f.index)
		case !declared.IsExported():
			if declared.Anonymous && hasExportedFields(declared.Type) {
				s.fault = "embeds " + f.name + ", whose exported fields cannot be loaded because its own name is unexported"
			}
			f.untagged = true
			s.leftOut = append(s.leftOut, f)
		default:
			f.key, f.shape = key, built.of(declared.Type)
			s.fields = append(s.fields, f)
		}
	}
	s.addHidden(t, prefix, index, firstLeftOut)
}

func (s *shape) indexFields() {
	s.byKey = make(map[string]int, len(s.fields))
	for i, f := range s.fields {
		if other, taken := s.byKey[f.key]; taken {
			s.fault = "has two fields, " + s.fields[other].name + " and " + f.name + ", that are saved under one key"
		}
		s.byKey[f.key] = i
	}
}

// refuseEmbeddedTable allows an embedded table only as the one saved field. The struct inherits the table's JSON
// methods, which would drop any other.
func (s *shape) refuseEmbeddedTable() {
	for _, f := range s.fields {
		table := f.shape
		if table.kind == reflect.Pointer && table.elem != nil {
			table = table.elem
		}
		if f.embedded && table.storage != nil && len(s.fields) > 1 {
			s.fault = "embeds a table beside other fields, which the table's JSON methods would drop unless it has a field name"
		}
	}
}

// keyOf returns the field's encoded key, and whether a tag chose that key or dropped the field.
func keyOf(f reflect.StructField) (key string, renamed, dropped bool) {
	tags := []string{f.Tag.Get("save"), f.Tag.Get("cbor")}
	if tags[0] == "-" || tags[0] == "" && tags[1] == "-" {
		return "", false, true
	}
	for _, tag := range tags {
		name, options, _ := strings.Cut(tag, ",")
		if number, err := strconv.ParseInt(name, 10, 64); err == nil && strings.Contains(options, "keyasint") {
			return string(appendInt(nil, number)), true, false
		}
		if name != "" {
			return string(appendString(nil, name)), true, false
		}
	}
	return string(appendString(nil, f.Name)), false, false
}

// isPlainStruct reports whether t is a struct whose fields are merged into those of a struct that embeds it.
func isPlainStruct(t reflect.Type) bool {
	self, fault := selfCodecOf(t)
	byFields := self == nil || self == protobufCodec && hasOnlyPlainFields(t)
	return t.Kind() == reflect.Struct && byFields && fault == "" && storageTypeOf(t) == nil && converterOf(t) == nil
}

// hasCodec reports whether the type is saved by code that is not this package's.
func (s *shape) hasCodec() bool { return s.self != nil || s.converter != nil }

func isLock(t reflect.Type) bool {
	return t == reflect.TypeFor[sync.Mutex]() || t == reflect.TypeFor[sync.RWMutex]() //nolint:forbidigo // only the types are named
}

// isOpaque reports whether t is, or points to, a struct that has state and shows none of it, such as a list.List.
func isOpaque(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if isLock(t) {
		return false
	}
	return isPlainStruct(t) && !hasExportedFields(t) && slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		_, _, dropped := keyOf(f)
		return !dropped && !f.Anonymous && f.Name != "_"
	})
}

func hasExportedFields(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return false
	}
	for _, f := range reflect.VisibleFields(t) {
		if f.IsExported() {
			return true
		}
	}
	return false
}

func pointsOnlyToPointers(t reflect.Type) bool {
	seen := map[reflect.Type]bool{}
	for ; t.Kind() == reflect.Pointer; t = t.Elem() {
		if seen[t] {
			return true
		}
		seen[t] = true
	}
	return false
}

// IsFlat reports whether assigning a value of type t makes a copy that shares nothing.
func IsFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Chan, reflect.Func, reflect.Interface, reflect.UnsafePointer:
		return false
	case reflect.Array:
		return IsFlat(t.Elem())
	case reflect.Struct:
		if isImmutable(t) {
			return true
		}
		for f := range t.Fields() {
			if !IsFlat(f.Type) {
				return false
			}
		}
	}
	return true
}

// addressable returns the value that v points to, or else a copy of v. It is not valid if v is nil.
func addressable(v any) reflect.Value {
	value := reflect.ValueOf(v)
	if !value.IsValid() {
		return value
	}
	if value.Kind() == reflect.Pointer && !value.IsNil() {
		return value.Elem()
	}
	held := reflect.New(value.Type()).Elem()
	held.Set(value)
	return held
}
