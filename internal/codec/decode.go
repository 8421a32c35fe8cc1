package codec

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
)

// Unmarshal loads data into the value that into points to, sharing no memory with data.
//
// A stored field replaces what into held, maps and slices too. Fields that are not saved, or not in data, are left
// alone. Data that would not fit exactly, such as a field that the type lacks or a number that overflows, is an
// error that names the field and matches ErrMismatch. After an error, into may be partly set.
func Unmarshal(data []byte, into any) error {
	pointer := reflect.ValueOf(into)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return fmt.Errorf("loading needs a pointer to a value, not %T", into)
	}
	r := rootOf(pointer.Type().Elem())
	if r.lenient != nil {
		return r.lenient
	}
	if err := validator.Wellformed(data); err != nil {
		return mismatch("the save is not CBOR: %w", err).under(nameOf(r.typ))
	}
	if r.layout != nil && r.layout.load(&reader{data: data}, pointer.UnsafePointer()) {
		return nil
	}
	d := decoder{reader: reader{data: data}, root: pointer.Elem()}
	load := d.value
	if r.self != nil && r.kind == reflect.Struct {
		load = d.self // in place, to keep what a constructor put there
	}
	if err := load(r.shape, pointer.Elem()); err != nil {
		return err.under(nameOf(r.typ))
	}
	return nil
}

type decoder struct {
	reader
	root   reflect.Value   // what Unmarshal loads into
	shared []reflect.Value // pointers to the shared values of this scope so far; nil outside a scope that has any
}

func (d *decoder) value(s *shape, v reflect.Value) *pathError {
	switch major := d.major(); {
	case d.peek() == cborNull && s.nillable():
		d.at++
		v.SetZero()
	case major == majorTag && s.holdsScope() && d.skip(scopePrefix):
		return d.scope(s, v)
	case s.converter != nil:
		return d.converted(s, v)
	case s.dynamic:
		return d.dynamic(s, v)
	case s.storage != nil:
		return d.table(s, v)
	case s.self != nil:
		v.SetZero()
		return d.self(s, v)
	case s.kind == reflect.Pointer:
		return d.pointer(s, v)
	case major <= majorNegInt:
		return d.integer(s, v)
	case s.kind == reflect.String && d.isString():
		v.SetString(string(d.take(d.head())))
	case s.kind == reflect.Bool && (d.peek() == cborTrue || d.peek() == cborFalse):
		v.SetBool(d.take(1)[0] == cborTrue)
	case v.CanFloat() && d.isFloat():
		return setFloat(s, v, d.float())
	case s.kind == reflect.Struct && major == majorMap:
		return d.fields(s, v)
	case s.kind == reflect.Map && major == majorMap:
		return d.pairs(s, v)
	case s.kind == reflect.Slice && s.isBytes && d.isString():
		v.SetBytes(bytes.Clone(d.take(d.head())))
	case s.kind == reflect.Slice && major == majorArray:
		return d.slice(s, v)
	case s.kind == reflect.Array && (major == majorArray || s.isBytes && d.isString()):
		return d.array(s, v)
	default:
		return d.wrongKind(s)
	}
	return nil
}

// holdsScope reports whether scopePrefix on a value of this shape is ours. A MarshalCBOR method may write any tag.
func (s *shape) holdsScope() bool {
	for s.kind == reflect.Pointer && s.elem != nil && s.fault == "" {
		s = s.elem
	}
	return s.self == nil
}

func (d *decoder) wrongKind(s *shape) *pathError {
	return mismatch("the save holds %s, which does not fit %v", d.describe(), s.typ)
}

// pointer never writes through the old pointer, which a constructor may have given to many values.
func (d *decoder) pointer(s *shape, v reflect.Value) *pathError {
	if d.shared != nil && d.skip(referencePrefix) {
		return d.reference(s, v)
	}
	fresh := reflect.New(s.elem.typ)
	if d.shared != nil && d.skip(sharedPrefix) {
		d.shared = append(d.shared, fresh)
	}
	d.skip(pointerPrefix)
	if !v.IsNil() {
		fresh.Elem().Set(v.Elem())
	}
	v.Set(fresh)
	return d.value(s.elem, fresh.Elem())
}

func (d *decoder) integer(s *shape, v reflect.Value) *pathError {
	if !v.CanInt() && !v.CanUint() && !v.CanFloat() {
		return d.wrongKind(s)
	}
	const exactInFloat = 1 << 53
	start, negative := d.at, d.major() == majorNegInt
	n := d.head()
	signed := int64(n)
	if negative {
		signed = ^signed
	}
	switch {
	case v.CanInt() && n <= math.MaxInt64 && !v.OverflowInt(signed):
		v.SetInt(signed)
	case v.CanUint() && !negative && !v.OverflowUint(n):
		v.SetUint(n)
	case v.CanFloat() && n < exactInFloat:
		return setFloat(s, v, float64(signed))
	default:
		return mismatch("the save holds %s, which does not fit %v", showItem(d.data[start:d.at]), s.typ)
	}
	return nil
}

func setFloat(s *shape, v reflect.Value, f float64) *pathError {
	v.SetFloat(f)
	if v.Float() != f && !math.IsNaN(f) {
		return mismatch("the save holds %v, which does not fit %v", f, s.typ)
	}
	return nil
}

func (d *decoder) fields(s *shape, v reflect.Value) *pathError {
	var seen []bool // made only once the keys leave the order of the fields
	for i := range int(d.head()) {
		key := d.item()
		if seen == nil && i < len(s.fields) && s.fields[i].key == string(key) {
			if err := d.field(&s.fields[i], v); err != nil {
				return err
			}
			continue
		}
		if seen == nil {
			seen = make([]bool, len(s.fields))
			for earlier := range min(i, len(seen)) {
				seen[earlier] = true
			}
		}
		at, known := s.byKey[string(key)]
		if h, methods := s.hiddenUnder(key); h != nil {
			if err := d.hidden(h, methods, s, v); err != nil {
				return err
			}
			continue
		}
		if !known {
			return mismatch("the save has a field %s that the type lacks; if a later build saved it, run that build or declare the field here too; "+
				"if the field was removed on purpose, raise the version and add a migration", showItem(key))
		}
		if seen[at] {
			return mismatch("the save has the field %s twice", showItem(key))
		}
		seen[at] = true
		if err := d.field(&s.fields[at], v); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) field(f *field, v reflect.Value) *pathError {
	if err := d.value(f.shape, f.of(v)); err != nil {
		return err.under("." + f.name)
	}
	return nil
}

// room returns how many of count elements to make room for before any is read. One stored byte can claim an
// element of any size, so the rest must prove themselves first.
func (d *decoder) room(count int, elementSize uintptr) int {
	const bytesPerStoredByte = 16
	return min(count, (len(d.data)-d.at)*bytesPerStoredByte/max(int(elementSize), 1))
}

func (d *decoder) slice(s *shape, v reflect.Value) *pathError {
	count := int(d.head())
	if count == 0 {
		v.Set(reflect.MakeSlice(s.typ, 0, 0))
		return nil
	}
	v.SetZero()
	v.Grow(d.room(count, s.elem.typ.Size()))
	for i := range count {
		v.Grow(1)
		v.SetLen(i + 1)
		if err := d.value(s.elem, v.Index(i)); err != nil {
			return err.under(indexStep(i))
		}
	}
	return nil
}

func (d *decoder) array(s *shape, v reflect.Value) *pathError {
	isBytes := d.isString()
	count := d.head()
	if count != uint64(v.Len()) {
		return mismatch("the save holds %d elements, which do not fit %v", count, s.typ)
	}
	if isBytes {
		copy(v.Bytes(), d.take(count))
		return nil
	}
	for i := range v.Len() {
		if err := d.value(s.elem, v.Index(i)); err != nil {
			return err.under(indexStep(i))
		}
	}
	return nil
}

func (d *decoder) pairs(s *shape, v reflect.Value) *pathError {
	count := int(d.head())
	v.Set(reflect.MakeMapWithSize(s.typ, d.room(count, s.key.typ.Size()+s.elem.typ.Size())))
	key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
	for i := range count {
		if err := d.pair(s.key, s.elem, key, elem); err != nil {
			return err
		}
		v.SetMapIndex(key, elem)
		if v.Len() != i+1 {
			return mismatch("the save has this key twice").under(keyStep(key))
		}
	}
	return nil
}

// pair reads one entry of a map or table.
func (d *decoder) pair(keyShape, elemShape *shape, key, elem reflect.Value) *pathError {
	key.SetZero()
	elem.SetZero()
	if err := d.value(keyShape, key); err != nil {
		return err.under("[key]")
	}
	if err := d.value(elemShape, elem); err != nil {
		return err.under(keyStep(key))
	}
	return nil
}

// table reads what a map or a table was saved as.
func (d *decoder) table(s *shape, v reflect.Value) *pathError {
	if d.peek() == cborNull {
		d.at++
		v.SetZero()
		return nil
	}
	if d.major() != majorMap {
		return d.wrongKind(s)
	}
	const indexBytesPerRow = 16
	count, table := int(d.head()), s.storageOf(v)
	table.Reset(d.room(count, indexBytesPerRow))
	key, row := reflect.New(s.key.typ), reflect.New(s.elem.typ)
	for range count {
		if err := d.pair(s.key, s.elem, key.Elem(), row.Elem()); err != nil {
			return err
		}
		if d.shared != nil { // the row may have been a map's, and share values with its neighbours
			if err := new(cloner).scope(s.elem, row.Elem()); err != nil {
				return err.under(keyStep(key.Elem()))
			}
		}
		if !table.Put(key.Interface(), row.Interface()) {
			return mismatch("the save has this key twice").under(keyStep(key.Elem()))
		}
	}
	return nil
}
