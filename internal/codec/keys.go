package codec

import (
	"bytes"
	"cmp"
	"math"
	"net/netip"
	"reflect"
	"time"
	"unsafe"
)

// Keys says how the keys of a table are ordered and told apart. Both depend only on what is saved of a key, so a
// load changes neither.
type Keys[K comparable] struct {
	// Compare orders numbers, strings and times as usual, with NaN first, and arrays and structs part by part.
	Compare func(a, b K) int
	// Normal is nil if == tells keys apart as Compare does. Otherwise it returns the one form in which a table keeps
	// all keys that are equal: times in UTC, one zero, one NaN, and nothing in the fields that are not saved.
	Normal func(K) K
	// Saved returns the bytes of a normal key, for hashing.
	Saved func(K) []byte
}

// KeysOf fails if a map with keys of type K could not be saved.
func KeysOf[K comparable]() (Keys[K], error) {
	if err := Check(reflect.TypeFor[map[K]bool](), false); err != nil {
		return Keys[K]{}, err
	}
	s := rootOf(reflect.TypeFor[K]()).shape
	var layout keyLayout
	layout.add(s, 0)
	keys := Keys[K]{
		Compare: comparerOf[K](layout.parts),
		Saved:   func(key K) []byte { return encoded(s, reflect.ValueOf(&key).Elem()) },
	}
	if layout.irregular {
		keys.Normal = func(key K) K {
			for _, normalise := range layout.normalisers {
				normalise(unsafe.Pointer(&key))
			}
			return key
		}
	}
	return keys, nil
}

// keyLayout lists the parts of a key by where they lie in memory, since a table compares keys too often for reflection.
type keyLayout struct {
	parts       []keyPart
	normalisers []func(key unsafe.Pointer)
	irregular   bool // == does not tell keys apart as their saved forms do
}

// keyPart is a number, a string, a bool, or a struct that is compared as a whole.
type keyPart struct {
	offset uintptr
	kind   reflect.Kind
	shape  *shape
}

var timeType, addrType = reflect.TypeFor[time.Time](), reflect.TypeFor[netip.Addr]()

func (l *keyLayout) add(s *shape, offset uintptr) {
	switch isWhole := s.hasCodec() || len(s.hidden) > 0; {
	case s.typ == timeType:
		l.parts = append(l.parts, keyPart{offset, reflect.Struct, s})
		normaliseAt(l, offset, func(t time.Time) time.Time { return t.Round(0).UTC() })
	case s.typ == addrType:
		l.parts = append(l.parts, keyPart{offset, reflect.Struct, s})
	case isWhole && isRegular(s.typ):
		l.addRegular(s.typ, offset)
	case isWhole:
		l.parts = append(l.parts, keyPart{offset, reflect.Struct, s})
		l.irregular = true
	case s.kind == reflect.Array:
		for i := range uintptr(s.typ.Len()) {
			l.add(s.elem, offset+i*s.elem.typ.Size())
		}
	case s.kind == reflect.Struct:
		l.addFields(s, offset)
	default:
		l.parts = append(l.parts, keyPart{offset: offset, kind: s.kind})
		switch s.kind {
		case reflect.Float32:
			normaliseAt(l, offset, normalFloat[float32])
		case reflect.Float64:
			normaliseAt(l, offset, normalFloat[float64])
		}
	}
}

func (l *keyLayout) addFields(s *shape, offset uintptr) {
	for _, f := range s.fields {
		at, _ := f.placeIn(s.typ)
		l.add(f.shape, offset+at)
	}
	for _, f := range s.leftOut {
		at, t := f.placeIn(s.typ)
		l.irregular = true
		l.normalisers = append(l.normalisers, func(key unsafe.Pointer) {
			reflect.NewAt(t, unsafe.Add(key, offset+at)).Elem().SetZero()
		})
	}
}

// placeIn returns the offset and the type of the field within the struct t.
func (f *field) placeIn(t reflect.Type) (uintptr, reflect.Type) {
	var offset uintptr
	for _, i := range f.index {
		offset, t = offset+t.Field(i).Offset, t.Field(i).Type
	}
	return offset, t
}

// isRegular reports whether t is made of nothing but integers, strings and bools.
func isRegular(t reflect.Type) bool {
	switch kind := t.Kind(); kind {
	case reflect.Array:
		return isRegular(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Name == "_" || !isRegular(f.Type) {
				return false
			}
		}
		return true
	default:
		return kind == reflect.String || kind >= reflect.Bool && kind <= reflect.Uint64
	}
}

func (l *keyLayout) addRegular(t reflect.Type, offset uintptr) {
	switch t.Kind() {
	case reflect.Array:
		for i := range uintptr(t.Len()) {
			l.addRegular(t.Elem(), offset+i*t.Elem().Size())
		}
	case reflect.Struct:
		for f := range t.Fields() {
			l.addRegular(f.Type, offset+f.Offset)
		}
	default:
		l.parts = append(l.parts, keyPart{offset: offset, kind: t.Kind()})
	}
}

func normaliseAt[T any](l *keyLayout, offset uintptr, normal func(T) T) {
	l.irregular = true
	l.normalisers = append(l.normalisers, func(key unsafe.Pointer) {
		part := (*T)(unsafe.Add(key, offset))
		*part = normal(*part)
	})
}

func normalFloat[F float32 | float64](f F) F {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(float64(f)):
		return F(math.NaN())
	}
	return f
}

func comparerOf[K any](parts []keyPart) func(a, b K) int {
	switch reflect.TypeFor[K]().Kind() { // the usual keys need no loop
	case reflect.String:
		return comparerAs[K, string]()
	case reflect.Int:
		return comparerAs[K, int]()
	case reflect.Int64:
		return comparerAs[K, int64]()
	case reflect.Uint32:
		return comparerAs[K, uint32]()
	case reflect.Uint64:
		return comparerAs[K, uint64]()
	}
	return func(a, b K) int {
		for i := range parts {
			p := &parts[i]
			if order := p.compare(unsafe.Add(unsafe.Pointer(&a), p.offset), unsafe.Add(unsafe.Pointer(&b), p.offset)); order != 0 {
				return order
			}
			if p.shape != nil && p.shape.typ != timeType && p.shape.typ != addrType {
				if order := bytes.Compare(savedPart(p, a), savedPart(p, b)); order != 0 {
					return order
				}
			}
		}
		return 0
	}
}

// savedPart takes a copy of the key, so that only keys which need this are moved to the heap.
func savedPart[K any](p *keyPart, key K) []byte {
	return encoded(p.shape, reflect.NewAt(p.shape.typ, unsafe.Add(unsafe.Pointer(&key), p.offset)).Elem())
}

func comparerAs[K any, T cmp.Ordered]() func(a, b K) int {
	return func(a, b K) int { return cmp.Compare(*(*T)(unsafe.Pointer(&a)), *(*T)(unsafe.Pointer(&b))) }
}

func compareAt[T cmp.Ordered](a, b unsafe.Pointer) int { return cmp.Compare(*(*T)(a), *(*T)(b)) }

// compare returns 0 for a part that only its saved form can order.
func (p *keyPart) compare(a, b unsafe.Pointer) int {
	switch p.kind {
	case reflect.String:
		return compareAt[string](a, b)
	case reflect.Int:
		return compareAt[int](a, b)
	case reflect.Int8:
		return compareAt[int8](a, b)
	case reflect.Int16:
		return compareAt[int16](a, b)
	case reflect.Int32:
		return compareAt[int32](a, b)
	case reflect.Int64:
		return compareAt[int64](a, b)
	case reflect.Uint:
		return compareAt[uint](a, b)
	case reflect.Uint8, reflect.Bool:
		return compareAt[uint8](a, b)
	case reflect.Uint16:
		return compareAt[uint16](a, b)
	case reflect.Uint32:
		return compareAt[uint32](a, b)
	case reflect.Uint64:
		return compareAt[uint64](a, b)
	case reflect.Float32:
		return compareAt[float32](a, b)
	case reflect.Float64:
		return compareAt[float64](a, b)
	}
	switch p.shape.typ {
	case timeType:
		return (*time.Time)(a).Compare(*(*time.Time)(b))
	case addrType:
		return (*netip.Addr)(a).Compare(*(*netip.Addr)(b))
	}
	return 0
}
