package codec

import (
	"reflect"
	"unsafe"
)

// layout is a faster way to save and load a type that is made of numbers, bools and strings alone, as most keys and rows of
// tables are. Such a type is always saved as the same heads and field names with its values in between, so it needs no
// reflection. A layout writes the very bytes that an encoder does.
type layout []layoutStep

// layoutStep is one value, and the constant bytes that come before it.
type layoutStep struct {
	before string
	kind   reflect.Kind // Invalid if the bytes are the last, as those of an empty struct may be
	offset uintptr
}

// maxLayoutSteps keeps a large array from making a large layout.
const maxLayoutSteps = 256

// layoutOf returns nil for a type that has no layout.
func layoutOf(s *shape) layout {
	var b layoutBuilder
	if !b.add(s, 0) {
		return nil
	}
	if len(b.constant) > 0 {
		b.steps = append(b.steps, layoutStep{before: string(b.constant)})
	}
	return b.steps
}

type layoutBuilder struct {
	steps    layout
	constant []byte // since the last step
}

func (b *layoutBuilder) add(s *shape, offset uintptr) (possible bool) {
	switch {
	case s.hasCodec() || len(s.hidden) > 0 || s.storage != nil || s.isBytes || s.fault != "" || len(b.steps) == maxLayoutSteps:
		return false
	case s.kind == reflect.Struct:
		b.constant = appendHead(b.constant, majorMap, uint64(len(s.fields)))
		for i := range s.fields {
			f := &s.fields[i]
			at, _ := f.placeIn(s.typ)
			b.constant = append(b.constant, f.key...)
			if !b.add(f.shape, offset+at) {
				return false
			}
		}
	case s.kind == reflect.Array && s.typ.Len() <= maxLayoutSteps:
		b.constant = appendHead(b.constant, majorArray, uint64(s.typ.Len()))
		for i := range uintptr(s.typ.Len()) {
			if !b.add(s.elem, offset+i*s.elem.typ.Size()) {
				return false
			}
		}
	case s.kind >= reflect.Bool && s.kind <= reflect.Uint64, s.kind == reflect.Float32, s.kind == reflect.Float64, s.kind == reflect.String:
		b.steps, b.constant = append(b.steps, layoutStep{string(b.constant), s.kind, offset}), nil
	default:
		return false
	}
	return true
}

// save appends the value, which must be of the layout's type.
func (l layout) save(out []byte, value unsafe.Pointer) []byte {
	for i := range l {
		step := &l[i]
		out = append(out, step.before...)
		switch p := unsafe.Add(value, step.offset); step.kind {
		case reflect.Bool:
			out = appendBool(out, *(*bool)(p))
		case reflect.Int:
			out = appendInt(out, int64(*(*int)(p)))
		case reflect.Int8:
			out = appendInt(out, int64(*(*int8)(p)))
		case reflect.Int16:
			out = appendInt(out, int64(*(*int16)(p)))
		case reflect.Int32:
			out = appendInt(out, int64(*(*int32)(p)))
		case reflect.Int64:
			out = appendInt(out, *(*int64)(p))
		case reflect.Uint:
			out = appendHead(out, majorUint, uint64(*(*uint)(p)))
		case reflect.Uint8:
			out = appendHead(out, majorUint, uint64(*(*uint8)(p)))
		case reflect.Uint16:
			out = appendHead(out, majorUint, uint64(*(*uint16)(p)))
		case reflect.Uint32:
			out = appendHead(out, majorUint, uint64(*(*uint32)(p)))
		case reflect.Uint64:
			out = appendHead(out, majorUint, *(*uint64)(p))
		case reflect.Float32:
			out = appendFloat(out, float64(*(*float32)(p)))
		case reflect.Float64:
			out = appendFloat(out, *(*float64)(p))
		case reflect.String:
			out = appendString(out, *(*string)(p))
		}
	}
	return out
}

// load reads what save writes. It reports false for anything else, such as fields in another order or a number that does not
// fit, and then a decoder must read the item again from its start.
func (l layout) load(r *reader, value unsafe.Pointer) (loaded bool) {
	for i := range l {
		step := &l[i]
		end := r.at + len(step.before)
		if end > len(r.data) || string(r.data[r.at:end]) != step.before {
			return false
		}
		r.at = end
		if !step.load(r, unsafe.Add(value, step.offset)) {
			return false
		}
	}
	return true
}

func (step *layoutStep) load(r *reader, p unsafe.Pointer) bool {
	switch step.kind {
	case reflect.Bool:
		first := r.take(1)[0]
		*(*bool)(p) = first == cborTrue
		return first == cborTrue || first == cborFalse
	case reflect.Int:
		return loadInteger(r, (*int)(p))
	case reflect.Int8:
		return loadInteger(r, (*int8)(p))
	case reflect.Int16:
		return loadInteger(r, (*int16)(p))
	case reflect.Int32:
		return loadInteger(r, (*int32)(p))
	case reflect.Int64:
		return loadInteger(r, (*int64)(p))
	case reflect.Uint:
		return loadInteger(r, (*uint)(p))
	case reflect.Uint8:
		return loadInteger(r, (*uint8)(p))
	case reflect.Uint16:
		return loadInteger(r, (*uint16)(p))
	case reflect.Uint32:
		return loadInteger(r, (*uint32)(p))
	case reflect.Uint64:
		return loadInteger(r, (*uint64)(p))
	case reflect.Float32:
		return loadFloat(r, (*float32)(p))
	case reflect.Float64:
		return loadFloat(r, (*float64)(p))
	case reflect.String:
		if !r.isString() {
			return false
		}
		*(*string)(p) = string(r.take(r.head()))
	}
	return true
}

func loadInteger[T int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64](r *reader, into *T) bool {
	major := r.major()
	if major > majorNegInt {
		return false
	}
	n := r.head()
	*into = T(n)
	fits := *into >= 0 && uint64(*into) == n
	if major == majorNegInt {
		*into = ^*into
		return fits && *into < 0
	}
	return fits
}

func loadFloat[T float32 | float64](r *reader, into *T) bool {
	if !r.isFloat() {
		return false
	}
	f := r.float()
	*into = T(f)
	return float64(*into) == f
}
