package patch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
)

var errShort = errors.New("it ends too soon")

// reader reads encoded values. After its first error it has no more bytes, and returns zeros.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.rest, r.err = nil, err
	}
}

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.fail(errShort)
		return make([]byte, n)
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail(errors.New("a number is cut off, or has more than 64 bits"))
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads the number of the things that follow, each of which takes at least a byte.
func (r *reader) count() int {
	n := r.number()
	if n > uint64(len(r.rest)) {
		r.fail(errShort)
		return 0
	}
	return int(n)
}

// value returns the bytes of the next value.
func (r *reader) value(t *Type) []byte {
	start := r.rest
	r.skip(t)
	return start[:len(start)-len(r.rest)]
}

func (r *reader) skip(t *Type) {
	switch t.Kind {
	case Bool:
		r.take(1)
	case Float32:
		r.take(4)
	case Float64:
		r.take(8)
	case String, Bytes:
		r.take(r.count())
	case Optional:
		if r.take(1)[0] != 0 {
			r.skip(t.Elem)
		}
	case List, Map:
		for range r.count() {
			if t.Kind == Map {
				r.skip(t.Key)
			}
			r.skip(t.Elem)
		}
	case Struct:
		for _, f := range t.Fields {
			r.skip(f.Type)
		}
	default:
		r.number()
	}
}

// decode reads a value of a bound type into v, which is addressable and zero. An empty list or map stays nil.
func (r *reader) decode(t *Type, v reflect.Value) {
	switch t.Kind {
	case Bool:
		v.SetBool(r.take(1)[0] != 0)
	case Int32, Int, Int64:
		folded := r.number()
		n := int64(folded>>1) ^ -int64(folded&1)
		r.checkFit(!v.OverflowInt(n), v)
		v.SetInt(n)
	case Uint32, Uint, Uint64:
		n := r.number()
		r.checkFit(!v.OverflowUint(n), v)
		v.SetUint(n)
	case Float32:
		v.SetFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))))
	case Float64:
		v.SetFloat(math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))))
	case String:
		r.decodeString(t, v)
	case Bytes:
		if r.resize(v) {
			copy(v.Bytes(), r.take(v.Len()))
		}
	case Optional:
		if r.take(1)[0] != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			r.decode(t.Elem, v.Elem())
		}
	case List:
		if r.resize(v) {
			for i := range v.Len() {
				r.decode(t.Elem, v.Index(i))
			}
		}
	case Map:
		r.decodeMap(t, v)
	case Struct:
		for _, f := range t.Fields {
			if f.index == nil {
				r.skip(f.Type)
			} else {
				r.decode(f.Type, v.FieldByIndex(f.index))
			}
		}
	}
}

func (r *reader) checkFit(fits bool, v reflect.Value) {
	if !fits {
		r.fail(fmt.Errorf("a value does not fit in a %v", v.Type()))
	}
}

// resize reads a length, and reports whether the slice or the array v has that length now.
func (r *reader) resize(v reflect.Value) bool {
	n := r.count()
	if v.Kind() == reflect.Slice && n > 0 {
		v.Set(reflect.MakeSlice(v.Type(), n, n))
	}
	r.checkFit(v.Len() == n, v)
	return r.err == nil
}

func (r *reader) decodeString(t *Type, v reflect.Value) {
	text := r.take(r.count())
	if !t.asText {
		v.SetString(string(text))
	} else if err := v.Addr().Interface().(textual).UnmarshalText(slices.Clone(text)); err != nil {
		r.fail(err)
	}
}

func (r *reader) decodeMap(t *Type, v reflect.Value) {
	n := r.count()
	if n > 0 {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for range n {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		r.decode(t.Key, key)
		r.decode(t.Elem, value)
		v.SetMapIndex(key, value)
	}
}
