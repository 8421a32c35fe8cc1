package patch

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
)

// Row is an encoded key, and the encoded fields that follow it. A row that is not a struct has one field.
type Row struct {
	data []byte
	ends []int32 // of the key, and of each field
}

func (r *Row) fields() int        { return len(r.ends) - 1 }
func (r *Row) key() []byte        { return r.data[:r.ends[0]] }
func (r *Row) value() []byte      { return r.data[r.ends[0]:] }
func (r *Row) field(i int) []byte { return r.data[r.ends[i]:r.ends[i+1]] }
func (r *Row) endPart()           { r.ends = append(r.ends, int32(len(r.data))) }

// Empty reports whether r is the zero Row.
func (r *Row) Empty() bool { return len(r.ends) == 0 }

// Encode replaces the row by a key and a value, which are addressable and of the view's types. It panics if a value's own
// MarshalText fails.
func (r *Row) Encode(v *View, key, value reflect.Value) {
	r.data, r.ends = r.data[:0], r.ends[:0]
	if v.Key != nil {
		r.data = v.Key.append(r.data, key)
	}
	r.endPart()
	if v.Row.Kind != Struct {
		r.data = v.Row.append(r.data, value)
		r.endPart()
	}
	for i := range v.Row.Fields {
		f := &v.Row.Fields[i]
		r.data = f.Type.append(r.data, value.FieldByIndex(f.index))
		r.endPart()
	}
}

// Layouts lets the rows of one view share their ends, which mostly are the same. That keeps them in the processor's cache.
type Layouts struct{ last []int32 }

func (l *Layouts) share(ends []int32) []int32 {
	if !slices.Equal(ends, l.last) {
		l.last = append([]int32(nil), ends...)
	}
	return l.last
}

// CopyFrom makes r equal to other. Nothing may be encoded into r afterwards.
func (r *Row) CopyFrom(other *Row, layouts *Layouts) {
	r.data = append(r.data[:0], other.data...)
	if !slices.Equal(r.ends, other.ends) {
		r.ends = layouts.share(other.ends)
	}
}

// SameKey reports whether two rows of one view have one key.
func (r *Row) SameKey(other *Row) bool { return bytes.Equal(r.key(), other.key()) }

// Differences returns a bit for each field in which two rows of one view differ.
func (r *Row) Differences(other *Row) (fields uint64) {
	for i := range r.fields() {
		if !bytes.Equal(r.field(i), other.field(i)) {
			fields |= 1 << i
		}
	}
	return fields
}

// setField is for a mirror, whose rows share their ends.
func (r *Row) setField(i int, value []byte) {
	start, end := int(r.ends[i]), int(r.ends[i+1])
	growth := len(value) - (end - start)
	if growth == 0 {
		copy(r.data[start:], value)
		return
	}
	r.data, r.ends = slices.Replace(r.data, start, end, value...), slices.Clone(r.ends)
	for later := i + 1; later < len(r.ends); later++ {
		r.ends[later] += int32(growth)
	}
}

func appendBytes[T string | []byte](out []byte, data T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(data))), data...)
}

func appendBool(out []byte, value bool) []byte {
	if value {
		return append(out, 1)
	}
	return append(out, 0)
}

// append encodes an addressable value.
func (t *Type) append(out []byte, v reflect.Value) []byte {
	switch t.Kind {
	case Bool:
		return appendBool(out, v.Bool())
	case Int32, Int, Int64:
		return binary.AppendVarint(out, v.Int())
	case Uint32, Uint, Uint64:
		return binary.AppendUvarint(out, v.Uint())
	case Float32:
		return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(v.Float())))
	case Float64:
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(v.Float()))
	case String:
		if t.asText {
			return appendText(out, v)
		}
		return appendBytes(out, v.String())
	case Bytes:
		return appendBytes(out, v.Bytes())
	case Optional:
		out = appendBool(out, !v.IsNil())
		if !v.IsNil() {
			out = t.Elem.append(out, v.Elem())
		}
	case List:
		out = binary.AppendUvarint(out, uint64(v.Len()))
		for i := range v.Len() {
			out = t.Elem.append(out, v.Index(i))
		}
	case Map:
		return t.appendMap(out, v)
	case Struct:
		for _, f := range t.Fields {
			out = f.Type.append(out, v.FieldByIndex(f.index))
		}
	}
	return out
}

func appendText(out []byte, v reflect.Value) []byte {
	text, err := v.Addr().Interface().(textual).MarshalText()
	if err != nil {
		panic(fmt.Errorf("a %v cannot be shown: %w", v.Type(), err))
	}
	return appendBytes(out, text)
}

// appendMap sorts the entries by their bytes, so that a map that has not changed is encoded as it was before.
func (t *Type) appendMap(out []byte, v reflect.Value) []byte {
	entries := make([][]byte, 0, v.Len())
	key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for entry := v.MapRange(); entry.Next(); {
		key.SetIterKey(entry)
		value.SetIterValue(entry)
		entries = append(entries, t.Elem.append(t.Key.append(nil, key), value))
	}
	slices.SortFunc(entries, bytes.Compare)
	out = binary.AppendUvarint(out, uint64(len(entries)))
	for _, entry := range entries {
		out = append(out, entry...)
	}
	return out
}
