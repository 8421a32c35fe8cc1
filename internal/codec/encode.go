package codec

import (
	"bytes"
	"reflect"
	"slices"
	"sync"
)

// Marshal returns v as CBOR that Unmarshal can load. Equal values give equal bytes. It fails if v's type does not
// pass Check with unexported fields allowed, if v is nested over 10,000 deep, or if it contains itself other than through
// a pointer.
//
// A pointer stands for the value that it points to, and spares a copy of it.
func Marshal(v any) ([]byte, error) { return marshal(v, (*encoder).value, bytes.Clone) }

// MarshalBy is Marshal for a caller with memory of its own, or with no need to keep the bytes. It returns what clone has made of
// them.
func MarshalBy(v any, clone func([]byte) []byte) ([]byte, error) {
	return marshal(v, (*encoder).value, clone)
}

// MarshalWithoutRows is Marshal, except that it writes the tables that Tables finds as empty maps, without reading them.
func MarshalWithoutRows(pointer any) ([]byte, error) {
	return MarshalWithoutRowsBy(pointer, bytes.Clone)
}

// MarshalWithoutRowsBy is MarshalWithoutRows for a caller with memory of its own. It returns the copy that clone has made.
func MarshalWithoutRowsBy(pointer any, clone func([]byte) []byte) ([]byte, error) {
	return marshal(pointer, (*encoder).withoutRows, clone)
}

func marshal(v any, write writeFunc, clone func([]byte) []byte) ([]byte, error) {
	value := addressable(v)
	if !value.IsValid() {
		return nil, errNoType
	}
	r := rootOf(value.Type())
	if r.lenient != nil {
		return nil, r.lenient
	}
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	if r.layout != nil { // such a type has no tables, so write makes no difference
		e.out = r.layout.save(e.out[:0], value.Addr().UnsafePointer())
		return clone(e.out), nil
	}
	e.out, e.entries, e.depth, e.open = e.out[:0], e.entries[:0], 0, nil
	if err := e.scope(r.shape, value, write, true); err != nil {
		return nil, err.under(nameOf(r.typ))
	}
	return clone(e.out), nil
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// watchDepth is the depth from which walks look for cycles. Ordinary values never pay for that.
const watchDepth = 32

type encoder struct {
	out     []byte
	entries []entry // of every map being written, innermost last
	scratch []byte
	depth   int
	open    map[reference]bool  // what is being written, past watchDepth
	shared  sharedValues        // of the scope being written
	seen    map[target]struct{} // empty; kept for the next sharingFinder
}

// entry is where one key and its value lie in the output.
type entry struct{ start, keyEnd, end int }

func isNil(s *shape, v reflect.Value) bool { return s.nillable() && v.IsNil() }

func (s *shape) nillable() bool {
	return s.kind == reflect.Pointer || s.kind == reflect.Slice || s.kind == reflect.Map || s.kind == reflect.Interface
}

// value appends v, which is addressable.
func (e *encoder) value(s *shape, v reflect.Value) *pathError {
	if isNil(s, v) {
		e.out = append(e.out, cborNull)
		return nil
	}
	if s.self != nil {
		return e.self(s, v)
	}
	if s.converter != nil {
		return e.nested(s, v)
	}
	switch s.kind {
	case reflect.String:
		e.out = appendString(e.out, v.String())
	case reflect.Bool:
		e.out = appendBool(e.out, v.Bool())
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		e.out = appendInt(e.out, v.Int())
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		e.out = appendHead(e.out, majorUint, v.Uint())
	case reflect.Float32, reflect.Float64:
		e.out = appendFloat(e.out, v.Float())
	default:
		if !s.isBytes {
			return e.nested(s, v)
		}
		e.out = appendBytes(e.out, v.Bytes())
	}
	return nil
}

func (e *encoder) nested(s *shape, v reflect.Value) (err *pathError) {
	e.depth++
	if e.depth > maxDepth {
		return failure("the value is nested more than %d deep", maxDepth)
	}
	if e.depth > watchDepth && (s.kind == reflect.Slice || s.kind == reflect.Map) {
		ref := referenceOf(v)
		if e.open[ref] {
			return failure("the value contains itself; save an id in place of the reference")
		}
		if e.open == nil {
			e.open = map[reference]bool{}
		}
		e.open[ref] = true
		defer delete(e.open, ref)
	}
	switch {
	case s.converter != nil:
		err = e.converted(s, v)
	case s.dynamic:
		err = e.dynamic(v)
	case s.storage != nil:
		err = e.table(s, v)
	case s.kind == reflect.Pointer:
		err = e.pointer(s, v)
	case s.kind == reflect.Struct:
		err = e.fields(s, v, (*encoder).value)
	case s.kind == reflect.Map:
		err = e.sortedMap(s, v)
	default:
		err = e.list(s, v)
	}
	e.depth--
	return err
}

func (e *encoder) pointer(s *shape, v reflect.Value) *pathError {
	sharing := e.shared.numbers != nil
	if sharing && e.share(targetOf(s, v)) {
		return nil
	}
	start := len(e.out)
	if err := e.value(s.elem, v.Elem()); err != nil {
		return err
	}
	// The value may begin with something that would be taken to be about this pointer.
	item := e.out[start:]
	if item[0] == cborNull || hasPrefix(item, pointerPrefix) || sharing && (hasPrefix(item, sharedPrefix) || hasPrefix(item, referencePrefix)) {
		e.out = slices.Insert(e.out, start, []byte(pointerPrefix)...)
	}
	return nil
}

func (e *encoder) fields(s *shape, v reflect.Value, write writeFunc) *pathError {
	e.out = appendHead(e.out, majorMap, uint64(len(s.fields)+len(s.hidden)))
	for i := range s.fields {
		f := &s.fields[i]
		e.out = append(e.out, f.key...)
		if err := write(e, f.shape, f.of(v)); err != nil {
			return err.under("." + f.name)
		}
	}
	if s.hidden != nil {
		return e.hidden(s, v)
	}
	return nil
}

func (e *encoder) withoutRows(s *shape, v reflect.Value) *pathError {
	if s.storage != nil {
		return e.count(majorMap, 0)
	}
	if len(s.fields) == 0 {
		return e.value(s, v)
	}
	e.depth++
	err := e.fields(s, v, (*encoder).withoutRows)
	e.depth--
	return err
}

func (e *encoder) count(major byte, n int) *pathError {
	if n > maxElements {
		return failure("%d elements are over the limit of %d", n, maxElements)
	}
	e.out = appendHead(e.out, major, uint64(n))
	return nil
}

func (e *encoder) list(s *shape, v reflect.Value) *pathError {
	if err := e.count(majorArray, v.Len()); err != nil {
		return err
	}
	for i := range v.Len() {
		if err := e.value(s.elem, v.Index(i)); err != nil {
			return err.under(indexStep(i))
		}
	}
	return nil
}

func (e *encoder) sortedMap(s *shape, v reflect.Value) *pathError {
	if err := e.count(majorMap, v.Len()); err != nil || v.Len() == 0 {
		return err
	}
	start, first := len(e.out), len(e.entries)
	if e.shared.numbers != nil {
		return e.mapInOrder(s, v)
	}
	key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
	for pairs := v.MapRange(); pairs.Next(); {
		key.SetIterKey(pairs)
		elem.SetIterValue(pairs)
		at, err := e.pair(s.key, s.elem, key, elem, (*encoder).value)
		if err != nil {
			return err
		}
		e.entries = append(e.entries, at)
	}
	return e.sortEntries(s, start, first)
}

// mapInOrder sorts the keys before it writes anything, since shared values are numbered as they are written.
func (e *encoder) mapInOrder(s *shape, v reflect.Value) *pathError {
	start, first := len(e.out), len(e.entries)
	for _, p := range parts(s, v) {
		at, err := e.pair(s.key, s.elem, p.keyValue, p.value, (*encoder).value)
		if err != nil {
			return err
		}
		e.entries = append(e.entries, at)
	}
	return e.sortEntries(s, start, first) // which still finds keys that are saved alike
}

// table writes the same bytes as sortedMap does for a map with the same rows, unless pointers in them are shared.
func (e *encoder) table(s *shape, v reflect.Value) *pathError {
	table := s.storageOf(v)
	err := e.count(majorMap, table.Len())
	if err != nil {
		return err
	}
	start, first := len(e.out), len(e.entries)
	table.Visit(func(key, row any) bool {
		var at entry
		at, err = e.pair(s.key, s.elem, reflect.ValueOf(key).Elem(), reflect.ValueOf(row).Elem(), (*encoder).row)
		e.entries = append(e.entries, at)
		return err == nil
	})
	if err != nil {
		return err
	}
	return e.sortEntries(s, start, first)
}

func (e *encoder) row(s *shape, v reflect.Value) *pathError {
	return e.scope(s, v, (*encoder).value, false)
}

// pair appends one entry of a map or table.
func (e *encoder) pair(keyShape, elemShape *shape, key, elem reflect.Value, write writeFunc) (entry, *pathError) {
	at := entry{start: len(e.out)}
	err := e.value(keyShape, key)
	at.keyEnd = len(e.out)
	if err == nil {
		err = write(e, elemShape, elem)
	}
	if err != nil {
		return at, err.under(keyStep(key))
	}
	at.end = len(e.out)
	return at, nil
}

// sortEntries takes the entries from first on, and rewrites the output from start on in the order of their keys' bytes.
func (e *encoder) sortEntries(s *shape, start, first int) *pathError {
	entries := e.entries[first:]
	e.entries = e.entries[:first]
	if len(entries) <= 1 {
		return nil
	}
	compare := func(a, b entry) int { return bytes.Compare(e.out[a.start:a.keyEnd], e.out[b.start:b.keyEnd]) }
	slices.SortFunc(entries, compare)
	e.scratch = e.scratch[:0]
	for i, at := range entries {
		if i > 0 && compare(entries[i-1], at) == 0 {
			return keysSavedAlike(s, e.out[at.start:at.keyEnd])
		}
		e.scratch = append(e.scratch, e.out[at.start:at.end]...)
	}
	copy(e.out[start:], e.scratch)
	return nil
}

// keysSavedAlike is the error for a map or a table, of shape s, in which two keys have the same bytes.
func keysSavedAlike(s *shape, key []byte) *pathError {
	if s.storage != nil || !keyHoldsTime(s.key) {
		return failure("two keys are both saved as %s", showItem(key))
	}
	return failure("two keys are both saved as %s; a map tells equal times apart by their *Location and their monotonic clock, "+
		"which a load does not keep, so use t.UTC() or t.Unix() as the key, or use a world.Table", showItem(key))
}
