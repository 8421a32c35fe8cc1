package codec

import (
	"cmp"
	"reflect"
	"slices"
)

// Shared finds two saved pointers, maps, slices or tables in v that refer to the same memory, in whole or in part, and
// to which a load would give a copy each. That is all but the equal pointers within one scope. Pass a pointer, so that
// pointers to v's own fields are found too.
func Shared(v any) (pathA, pathB string, found bool) { return new(SharedFinder).Add(v) }

// SharedFinder is Shared for several values that are saved apart. The zero value is ready.
type SharedFinder struct {
	spanFinder
	added map[target]bool
}

// Add looks at one more value, within itself and against the earlier ones. It passes over one that it has seen.
func (f *SharedFinder) Add(v any) (pathA, pathB string, found bool) {
	value := addressable(v)
	if !value.IsValid() {
		return "", "", false
	}
	whole := target{value.Addr().UnsafePointer(), rootOf(value.Type()).shape}
	if f.added[whole] {
		return "", "", false
	}
	if f.added == nil {
		f.added, f.starts = map[target]bool{}, map[uintptr]bool{}
	}
	f.added[whole] = true
	f.targets = map[target]bool{whole: true}
	top := &trail{step: nameOf(value.Type())}
	f.add(value.Addr().Pointer(), value.Type().Size(), top)
	f.walk(whole.shape, value, top, 0)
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
	targets  map[target]bool // what the pointers of this scope point to
	repeated bool            // ends the walk, which may be in a cycle
}

func (f *spanFinder) add(start, size uintptr, path *trail) {
	if size > 0 {
		f.spans = append(f.spans, span{start, start + size, len(f.spans), path})
		f.repeated = f.repeated || f.starts[start]
		f.starts[start] = true
	}
}

func (f *spanFinder) walk(s *shape, v reflect.Value, path *trail, depth int) {
	if f.repeated || s.flat || s.fault != "" || s.converter != nil || isNil(s, v) || depth > maxDepth {
		return
	}
	if s.dynamic {
		if s, held, err := heldBy(v); err == nil {
			f.walk(s, held, path, depth+1)
		}
		return
	}
	switch s.kind {
	case reflect.Pointer:
		if s.canBeShared() && f.targets[targetOf(s, v)] {
			return
		}
		f.targets[targetOf(s, v)] = true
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
	outer := f.targets
	for _, p := range parts(s, v) {
		if s.storage != nil {
			f.targets = map[target]bool{} // each row is a scope
		}
		f.walk(p.shape, p.value, &trail{path, p.step()}, depth+1)
	}
	f.targets = outer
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
