package codec

import (
	"bytes"
	"reflect"
	"slices"
)

// Diff returns the path of the first saved field in which a and b differ, such as "Mine.Veins[2].Ore", or "" if
// there is none. As in a save, nil differs from empty and NaN equals NaN.
func Diff(a, b any) string {
	va, vb := addressable(a), addressable(b)
	if !va.IsValid() && !vb.IsValid() {
		return ""
	}
	if !va.IsValid() || !vb.IsValid() || va.Type() != vb.Type() {
		return "the type"
	}
	if found := diff(rootOf(va.Type()).shape, va, vb, 0); found != nil {
		return found.under(nameOf(va.Type())).path()
	}
	return ""
}

func diff(s *shape, a, b reflect.Value, depth int) *pathError {
	switch {
	case s.fault != "" || isNil(s, a) && isNil(s, b):
		return nil
	case isNil(s, a) || isNil(s, b) || depth > maxDepth:
		return new(pathError)
	case s.isLeaf():
		if !bytes.Equal(encoded(s, a), encoded(s, b)) {
			return new(pathError)
		}
		return nil
	}
	inA, inB := parts(s, a), parts(s, b)
	for i := range min(len(inA), len(inB)) {
		pa, pb := inA[i], inB[i]
		if order := bytes.Compare(pa.key, pb.key); order < 0 {
			return new(pathError).under(pa.step)
		} else if order > 0 {
			return new(pathError).under(pb.step)
		}
		if found := diff(pa.shape, pa.value, pb.value, depth+1); found != nil {
			return found.under(pa.step)
		}
	}
	if extra := slices.Concat(inA[min(len(inA), len(inB)):], inB[min(len(inA), len(inB)):]); len(extra) > 0 {
		return new(pathError).under(extra[0].step)
	}
	return nil
}

func (s *shape) isLeaf() bool {
	return s.self != nil || s.isBytes || s.elem == nil && s.kind != reflect.Struct
}

// encoded returns the saved form of v, or else why it has none.
func encoded(s *shape, v reflect.Value) []byte {
	var e encoder
	if err := e.value(s, v); err != nil {
		return []byte(err.Error())
	}
	return e.out
}

// part is one saved value directly inside another.
type part struct {
	step  string
	key   []byte // encoded, for a map's entry
	shape *shape
	value reflect.Value // addressable
}

// parts lists what v holds, in the saved order. v is neither nil nor a leaf.
func parts(s *shape, v reflect.Value) (all []part) {
	if s.storage != nil {
		s.storageOf(v).Visit(func(key, row any) bool {
			k := reflect.ValueOf(key).Elem()
			all = append(all, part{keyStep(k), encoded(s.key, k), s.elem, reflect.ValueOf(row).Elem()})
			return true
		})
		slices.SortFunc(all, func(a, b part) int { return bytes.Compare(a.key, b.key) })
		return all
	}
	switch s.kind {
	case reflect.Pointer:
		return []part{{shape: s.elem, value: v.Elem()}}
	case reflect.Struct:
		for _, f := range s.fields {
			all = append(all, part{step: "." + f.name, shape: f.shape, value: f.of(v)})
		}
	case reflect.Map:
		for pairs := v.MapRange(); pairs.Next(); {
			key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
			key.SetIterKey(pairs)
			elem.SetIterValue(pairs)
			all = append(all, part{keyStep(key), encoded(s.key, key), s.elem, elem})
		}
		slices.SortFunc(all, func(a, b part) int { return bytes.Compare(a.key, b.key) })
	default:
		for i := range v.Len() {
			all = append(all, part{step: indexStep(i), shape: s.elem, value: v.Index(i)})
		}
	}
	return all
}
