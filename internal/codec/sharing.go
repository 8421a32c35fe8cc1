package codec

import (
	"reflect"
	"unsafe"
)

// Pointers to one value stay pointers to one value, within a scope. A scope is a whole stored value, one row of a
// table, or what a registered codec returns.
//
// A scope in which no two pointers are equal is written with none of these tags. Any other begins with scopePrefix,
// which a program that knows nothing of sharing refuses.
const (
	scopePrefix     = "\xd9\x01\x28" // tag 296: shared values are numbered from 0 within this item
	sharedPrefix    = "\xd8\x1c"     // tag 28: the first pointer to a shared value, and the value
	referencePrefix = "\xd8\x1d"     // tag 29: a later pointer, and the value's number
)

// target identifies the value that a pointer points to.
type target struct {
	address unsafe.Pointer
	shape   *shape
}

// canBeShared is false for a pointer to a value of no size, since those are equal by chance.
func (s *shape) canBeShared() bool {
	return s.kind == reflect.Pointer && s.elem != nil && s.elem.typ.Size() > 0
}

func targetOf(s *shape, pointer reflect.Value) target { return target{pointer.UnsafePointer(), s.elem} }

// pointerCensus counts, up to two, how often each shape can occur in one scope of a type.
type pointerCensus struct {
	met, pointedTo map[*shape]int
}

// countPointers works out s.hasPointers and s.mayShare, once all the shapes that s leads to are built.
func (s *shape) countPointers() {
	census := pointerCensus{map[*shape]int{}, map[*shape]int{}}
	census.visit(s)
	for _, count := range census.pointedTo {
		s.hasPointers = true
		s.mayShare = s.mayShare || count > 1
	}
}

func (c pointerCensus) visit(s *shape) {
	c.met[s]++
	if c.met[s] > 2 || s.storage != nil {
		return
	}
	if s.canBeShared() {
		c.pointedTo[s.elem]++
	}
	for _, f := range s.fields {
		c.visit(f.shape)
	}
	if s.elem != nil {
		c.visit(s.elem)
	}
	if s.elem != nil && s.kind != reflect.Pointer {
		c.visit(s.elem) // there may be many elements
	}
}

// sharedValues holds the values that several pointers of one scope point to.
type sharedValues struct {
	numbers map[target]int // notWritten until the value is written
	written int
}

const notWritten = -1

// sharingFinder walks a scope before it is written, since the first pointer to a shared value needs a tag too.
type sharingFinder struct {
	seen   map[target]struct{}
	shared map[target]int
}

// meet reports whether t is new.
func (f *sharingFinder) meet(t target) bool {
	before := len(f.seen)
	f.seen[t] = struct{}{}
	if len(f.seen) > before {
		return true
	}
	if f.shared == nil {
		f.shared = map[target]int{}
	}
	f.shared[t] = notWritten
	return false
}

func (f *sharingFinder) walk(s *shape, v reflect.Value, depth int) *pathError {
	if !s.hasPointers || isNil(s, v) {
		return nil
	}
	if depth > maxDepth {
		return failure("the value is nested more than %d deep, or contains itself through a slice or a map", maxDepth)
	}
	switch s.kind {
	case reflect.Pointer:
		if f.meet(targetOf(s, v)) {
			return f.walk(s.elem, v.Elem(), depth+1)
		}
	case reflect.Struct:
		for i := range s.fields {
			if err := f.walk(s.fields[i].shape, s.fields[i].of(v), depth+1); err != nil {
				return err.under("." + s.fields[i].name)
			}
		}
	case reflect.Map:
		elem := reflect.New(s.elem.typ).Elem()
		for pairs := v.MapRange(); pairs.Next(); {
			elem.SetIterValue(pairs)
			if err := f.walk(s.elem, elem, depth+1); err != nil {
				return err.under(keyStep(pairs.Key()))
			}
		}
	default:
		for i := range v.Len() {
			if err := f.walk(s.elem, v.Index(i), depth+1); err != nil {
				return err.under(indexStep(i))
			}
		}
	}
	return nil
}

// writeFunc is one of the encoder's ways to append an addressable value.
type writeFunc func(*encoder, *shape, reflect.Value) *pathError

// scope writes v as a scope of its own. With inPlace, v will be loaded where it is to stay, so pointers to v itself
// are kept too.
func (e *encoder) scope(s *shape, v reflect.Value, write writeFunc, inPlace bool) *pathError {
	outer := e.shared
	e.shared = sharedValues{}
	var err *pathError
	if s.mayShare {
		err = e.openScope(s, v, inPlace)
	}
	if err == nil {
		err = write(e, s, v)
	}
	e.shared = outer
	return err
}

func (e *encoder) openScope(s *shape, v reflect.Value, inPlace bool) *pathError {
	const keptTargets = 1024 // clearing a larger set would slow down the small values that follow
	if e.seen == nil {
		e.seen = map[target]struct{}{}
	}
	finder, whole := sharingFinder{seen: e.seen}, target{v.Addr().UnsafePointer(), s}
	if inPlace && s.kind != reflect.Pointer {
		finder.meet(whole)
	}
	err := finder.walk(s, v, e.depth)
	if len(e.seen) > keptTargets {
		e.seen = nil
	}
	clear(e.seen)
	if err != nil || finder.shared == nil {
		return err
	}
	e.shared.numbers = finder.shared
	e.out = append(e.out, scopePrefix...)
	if inPlace && s.kind != reflect.Pointer {
		e.share(whole)
	}
	return nil
}

// share writes the tag that a pointer to t needs, if any, and reports whether that stands for the value too.
func (e *encoder) share(t target) (done bool) {
	number, isShared := e.shared.numbers[t]
	switch {
	case !isShared:
		return false
	case number == notWritten:
		e.shared.numbers[t] = e.shared.written
		e.shared.written++
		e.out = append(e.out, sharedPrefix...)
		return false
	}
	e.out = appendHead(append(e.out, referencePrefix...), majorUint, uint64(number))
	return true
}

// scope reads a value that began with scopePrefix.
func (d *decoder) scope(s *shape, v reflect.Value) *pathError {
	outer := d.shared
	d.shared = []reflect.Value{}
	if s.kind != reflect.Pointer && v == d.root && d.skip(sharedPrefix) {
		d.shared = append(d.shared, v.Addr())
	}
	err := d.value(s, v)
	d.shared = outer
	return err
}

// reference reads the number that follows referencePrefix into the pointer v.
func (d *decoder) reference(s *shape, v reflect.Value) *pathError {
	if d.major() != majorUint {
		return d.wrongKind(s)
	}
	number := d.head()
	if number >= uint64(len(d.shared)) {
		return mismatch("the save refers to a shared value that it does not hold")
	}
	earlier := d.shared[number]
	if !earlier.Type().AssignableTo(s.typ) {
		return mismatch("the save shares this value with a %v, which does not fit %v; raise the version and add a migration", earlier.Type(), s.typ)
	}
	v.Set(earlier)
	return nil
}
