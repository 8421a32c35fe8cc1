package codec

import (
	"bytes"
	"reflect"
	"slices"
)

// Diff returns the path of the first saved field in which a and b differ, such as "Mine.Veins[2].Ore", or "" if
// there is none. As in a save, nil differs from empty, NaN equals NaN, and two pointers to one value differ from
// pointers to two.
func Diff(a, b any) string {
	va, vb := addressable(a), addressable(b)
	if !va.IsValid() && !vb.IsValid() {
		return ""
	}
	if !va.IsValid() || !vb.IsValid() || va.Type() != vb.Type() {
		return "the type"
	}
	s := rootOf(va.Type()).shape
	d := newDiffer()
	d.pairUp(target{va.Addr().UnsafePointer(), s}, target{vb.Addr().UnsafePointer(), s})
	if found := d.diff(s, va, vb, 0); found != nil {
		return found.under(nameOf(va.Type())).path()
	}
	return ""
}

// differ compares one scope of two values. It pairs up what their pointers point to, so that it notices when one of
// them shares a value and the other does not, and so that it ends on a cycle.
type differ struct {
	partners map[target]target // from a's side to b's
	paired   map[target]bool   // on b's side
}

func newDiffer() differ { return differ{map[target]target{}, map[target]bool{}} }

// pairUp reports whether neither was met before and, if one was, whether they were met together.
func (d differ) pairUp(a, b target) (isNew, together bool) {
	if partner, met := d.partners[a]; met || d.paired[b] {
		return false, partner == b
	}
	d.partners[a], d.paired[b] = b, true
	return true, true
}

func differsIf(different bool) *pathError {
	if different {
		return new(pathError)
	}
	return nil
}

func (d differ) diff(s *shape, a, b reflect.Value, depth int) *pathError {
	switch {
	case s.fault != "" || isNil(s, a) && isNil(s, b):
		return nil
	case isNil(s, a) || isNil(s, b) || depth > maxDepth:
		return new(pathError)
	case s.isLeaf():
		return differsIf(!bytes.Equal(encoded(s, a), encoded(s, b)))
	case s.canBeShared():
		if isNew, together := d.pairUp(targetOf(s, a), targetOf(s, b)); !isNew {
			return differsIf(!together)
		}
	}
	if found := d.diffParts(s, parts(s, a), parts(s, b), depth); found != nil {
		return found
	}
	return differsIf(slices.ContainsFunc(s.hidden, func(h hiddenState) bool { return !h.isSameIn(a, b) }))
}

func (d differ) diffParts(s *shape, inA, inB []part, depth int) *pathError {
	common := min(len(inA), len(inB))
	for i := range common {
		pa, pb := inA[i], inB[i]
		if order := bytes.Compare(pa.key, pb.key); order < 0 {
			return new(pathError).under(pa.step())
		} else if order > 0 {
			return new(pathError).under(pb.step())
		}
		if s.storage != nil && s.elem.hasPointers {
			d = newDiffer() // each row is a scope
		}
		if found := d.diff(pa.shape, pa.value, pb.value, depth+1); found != nil {
			return found.under(pa.step())
		}
	}
	if extra := slices.Concat(inA[common:], inB[common:]); len(extra) > 0 {
		return new(pathError).under(extra[0].step())
	}
	return nil
}

func (s *shape) isLeaf() bool {
	return s.hasCodec() || s.isBytes || s.elem == nil && s.kind != reflect.Struct
}

// encoded returns the saved form of v, or else why it has none.
func encoded(s *shape, v reflect.Value) []byte {
	var e encoder
	if err := e.row(s, v); err != nil {
		return []byte(err.Error())
	}
	return e.out
}

// part is one saved value directly inside another.
type part struct {
	name     string        // the step to it, unless it is an entry of a map or table
	keyValue reflect.Value // of such an entry
	key      []byte        // the same, encoded
	shape    *shape
	value    reflect.Value // addressable
}

func (p part) step() string {
	if p.keyValue.IsValid() {
		return keyStep(p.keyValue)
	}
	return p.name
}

// parts lists what v holds, in the saved order. v is neither nil nor a leaf.
func parts(s *shape, v reflect.Value) (all []part) {
	if s.storage != nil {
		s.storageOf(v).Visit(func(key, row any) bool {
			k := reflect.ValueOf(key).Elem()
			all = append(all, part{"", k, encoded(s.key, k), s.elem, reflect.ValueOf(row).Elem()})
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
			all = append(all, part{name: "." + f.name, shape: f.shape, value: f.of(v)})
		}
	case reflect.Map:
		for pairs := v.MapRange(); pairs.Next(); {
			key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
			key.SetIterKey(pairs)
			elem.SetIterValue(pairs)
			all = append(all, part{"", key, encoded(s.key, key), s.elem, elem})
		}
		slices.SortFunc(all, func(a, b part) int { return bytes.Compare(a.key, b.key) })
	default:
		for i := range v.Len() {
			all = append(all, part{name: indexStep(i), shape: s.elem, value: v.Index(i)})
		}
	}
	return all
}
