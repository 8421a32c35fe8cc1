package codec

import (
	"cmp"
	"reflect"
	"slices"
)

// Shared finds two saved pointers, maps or slices in v that refer to the same memory, in whole or in part. A load
// would give each its own copy. Pass a pointer, so that pointers to v's own fields are found too.
func Shared(v any) (pathA, pathB string, found bool) {
	value := addressable(v)
	if !value.IsValid() {
		return "", "", false
	}
	top := &trail{step: nameOf(value.Type())}
	f := spanFinder{starts: map[uintptr]bool{}}
	f.add(value.Addr().Pointer(), value.Type().Size(), top)
	f.walk(rootOf(value.Type()).shape, value, top, 0)
	a, b, found := f.firstOverlap()
	if !found {
		return "", "", false
	}
	return a.path.String(), b.path.String(), true
}

// trail is a path that shares its beginning with others.
type trail struct {
	outer *trail
	step  string
}

func (t *trail) String() string {
	var p pathError
	for ; t != nil; t = t.outer {
		p.steps = append(p.steps, t.step)
	}
	return p.path()
}

// span is the memory that one reference covers.
type span struct {
	start, end uintptr
	order      int // in the walk
	path       *trail
}

type spanFinder struct {
	spans    []span
	starts   map[uintptr]bool
	repeated bool // ends the walk, which may be in a cycle
}

func (f *spanFinder) add(start, size uintptr, path *trail) {
	if size > 0 {
		f.spans = append(f.spans, span{start, start + size, len(f.spans), path})
		f.repeated = f.starts[start]
		f.starts[start] = true
	}
}

func (f *spanFinder) walk(s *shape, v reflect.Value, path *trail, depth int) {
	if f.repeated || s.flat || s.fault != "" || isNil(s, v) || depth > maxDepth {
		return
	}
	switch s.kind {
	case reflect.Pointer:
		f.add(v.Pointer(), s.typ.Elem().Size(), path)
	case reflect.Slice:
		f.add(v.Pointer(), s.typ.Elem().Size()*uintptr(v.Len()), path)
	case reflect.Map:
		f.add(v.Pointer(), 1, path)
	}
	if s.storage != nil {
		f.add(*(*uintptr)(v.Addr().UnsafePointer()), min(1, uintptr(s.storageOf(v).Len())), path) // a table is one pointer
	}
	if s.isLeaf() || s.elem != nil && s.elem.flat {
		return
	}
	for _, p := range parts(s, v) {
		f.walk(p.shape, p.value, &trail{path, p.step}, depth+1)
	}
}

// firstOverlap picks by the order of the walk, so that the answer does not depend on addresses.
func (f *spanFinder) firstOverlap() (first, second span, found bool) {
	slices.SortFunc(f.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for i, outer := range f.spans {
		for j := i + 1; j < len(f.spans) && f.spans[j].start < outer.end; j++ {
			a, b := outer, f.spans[j]
			if b.order < a.order {
				a, b = b, a
			}
			if !found || cmp.Or(cmp.Compare(b.order, second.order), cmp.Compare(a.order, first.order)) < 0 {
				first, second, found = a, b, true
			}
		}
	}
	return first, second, found
}
