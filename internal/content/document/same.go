package document

import (
	"cmp"
	"reflect"
)

// sameResult reports whether two calls of an unmarshal method have left values that cannot be told apart.
//
// It differs from reflect.DeepEqual where that would find any two calls different: NaN is the same as NaN, functions
// are the same if their code is, and channels are the same if their capacity is.
func sameResult(a, b reflect.Value) bool { return comparison{}.same(a, b) }

// comparison holds the pairs of references that have been followed, so that a cycle ends.
type comparison map[referencePair]bool

type referencePair struct {
	a, b   uintptr
	length int
	of     reflect.Type
}

func (c comparison) same(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	switch kind := a.Kind(); {
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float()) == 0
	case a.CanComplex():
		x, y := a.Complex(), b.Complex()
		return cmp.Compare(real(x), real(y)) == 0 && cmp.Compare(imag(x), imag(y)) == 0
	case kind == reflect.Func:
		return a.Pointer() == b.Pointer()
	case kind == reflect.Chan:
		return a.IsNil() == b.IsNil() && a.Cap() == b.Cap()
	case kind == reflect.UnsafePointer:
		return a.IsNil() == b.IsNil()
	case kind == reflect.Interface:
		return c.same(a.Elem(), b.Elem())
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		return c.sameReferent(a, b)
	case kind == reflect.Array:
		return c.sameParts(a, b, a.Len(), reflect.Value.Index)
	case kind == reflect.Struct:
		return c.sameParts(a, b, a.NumField(), reflect.Value.Field)
	}
	return a.Equal(b)
}

// sameReferent compares what two pointers, slices or maps refer to.
func (c comparison) sameReferent(a, b reflect.Value) bool {
	pair := referencePair{a: a.Pointer(), b: b.Pointer(), of: a.Type()}
	if a.Kind() != reflect.Pointer {
		pair.length = a.Len()
		if a.IsNil() != b.IsNil() || a.Len() != b.Len() {
			return false
		}
	}
	if pair.a == pair.b || c[pair] {
		return true
	}
	c[pair] = true
	if a.Kind() == reflect.Pointer {
		return c.same(a.Elem(), b.Elem())
	}
	if a.Kind() == reflect.Slice {
		return c.sameParts(a, b, a.Len(), reflect.Value.Index)
	}
	for key, value := range a.Seq2() {
		if !c.same(value, b.MapIndex(key)) {
			return false
		}
	}
	return true
}

func (c comparison) sameParts(a, b reflect.Value, count int, part func(reflect.Value, int) reflect.Value) bool {
	for i := range count {
		if !c.same(part(a, i), part(b, i)) {
			return false
		}
	}
	return true
}
