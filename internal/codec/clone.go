package codec

import "reflect"

// maxCopyDepth leaves room for the component or record in which a copied value may come to be saved.
const maxCopyDepth = maxDepth - 100

// Copier returns a function that copies a T so that the copy shares nothing with it. Pointers to one value stay
// pointers to one value. The function returns its argument when T holds no maps, slices or pointers. T must pass Check.
//
// It refuses a value that is nested too deep to be saved, or that holds something of a type that cannot be.
//
// A field that is not saved is zero in the copy if it could refer to anything. A value that marshals itself is
// copied through its methods, or by assignment should they fail.
func Copier[T any]() func(T) (T, error) {
	s := rootOf(reflect.TypeFor[T]()).shape
	if s.flat {
		return func(v T) (T, error) { return v, nil }
	}
	return func(v T) (T, error) {
		var c cloner
		if err := c.scope(s, reflect.ValueOf(&v).Elem()); err != nil {
			var none T
			return none, err.under(nameOf(s.typ))
		}
		return v, nil
	}
}

// CheckValue returns the error with which a Copier would refuse *pointer.
func CheckValue(pointer any) error {
	s := rootOf(reflect.TypeOf(pointer).Elem()).shape
	if s.flat {
		return nil
	}
	copied := reflect.New(s.typ).Elem()
	copied.Set(reflect.ValueOf(pointer).Elem())
	if err := new(cloner).scope(s, copied); err != nil {
		return err.under(nameOf(s.typ))
	}
	return nil
}

// Cloner is Copier for a caller that cannot return an error: its function panics with it.
func Cloner[T any]() func(T) T {
	if IsFlat(reflect.TypeFor[T]()) {
		return func(v T) T { return v }
	}
	copyOf := Copier[T]()
	return func(v T) T {
		copied, err := copyOf(v)
		if err != nil {
			panic(err)
		}
		return copied
	}
}

type cloner struct {
	depth   int
	targets map[target]reflect.Value    // the copies of what this scope's pointers point to; nil if none can be shared
	copies  map[reference]reflect.Value // of slices and maps past watchDepth, so that a cycle is copied as a cycle
}

// scope is detach for a value whose pointers are shared with none outside it.
func (c *cloner) scope(s *shape, v reflect.Value) *pathError {
	outer := c.targets
	c.targets = nil
	if s.mayShare {
		c.targets = map[target]reflect.Value{}
	}
	err := c.detach(s, v)
	c.targets = outer
	return err
}

// detach replaces all that the addressable v refers to by copies.
func (c *cloner) detach(s *shape, v reflect.Value) (err *pathError) {
	if s.flat || isNil(s, v) {
		return nil
	}
	c.depth++
	switch {
	case c.depth > maxCopyDepth:
		err = failure("the value is nested more than %d deep, so it could not be saved", maxCopyDepth)
	case s.converter != nil:
		err = c.detachConverted(s, v)
	case s.self != nil:
		err = copySelf(s, v, v)
	case s.storage != nil:
		err = c.detachTable(s, v)
	case s.dynamic:
		err = c.detachDynamic(v)
	case s.kind == reflect.Pointer:
		err = c.detachPointer(s, v)
	case s.kind == reflect.Slice || s.kind == reflect.Map:
		err = c.detachContainer(s, v)
	case s.kind == reflect.Array:
		err = c.detachElements(s, v)
	case s.kind == reflect.Struct:
		err = c.detachFields(s, v)
	}
	c.depth--
	return err
}

func (c *cloner) detachFields(s *shape, v reflect.Value) *pathError {
	for i := range s.fields {
		if err := c.detach(s.fields[i].shape, s.fields[i].of(v)); err != nil {
			return err.under("." + s.fields[i].name)
		}
	}
	hidden := make([][]byte, len(s.hidden))
	for i := range s.hidden {
		var err error
		hidden[i], err = s.hidden[i].save(nil, v)
		if err != nil {
			return &pathError{cause: err}
		}
	}
	for i := range s.leftOut {
		if f := s.leftOut[i].exposedIn(v); !IsFlat(f.Type()) {
			f.SetZero()
		}
	}
	for i, h := range s.hidden {
		if err := h.load(h.methods[0].selfCodec, hidden[i], s, v); err != nil {
			return &pathError{cause: err}
		}
	}
	return nil
}

func (c *cloner) detachTable(s *shape, v reflect.Value) (err *pathError) {
	original := reflect.New(s.typ).Elem()
	original.Set(v)
	from, to := s.storageOf(original), s.storageOf(v)
	to.Reset(from.Len())
	copied := reflect.New(s.elem.typ)
	from.Visit(func(key, row any) bool {
		copied.Elem().Set(reflect.ValueOf(row).Elem())
		if err = c.scope(s.elem, copied.Elem()); err != nil {
			err = err.under(keyStep(reflect.ValueOf(key).Elem()))
			return false
		}
		to.Put(key, copied.Interface())
		return true
	})
	return err
}

func (c *cloner) detachElements(s *shape, v reflect.Value) *pathError {
	for i := 0; !s.elem.flat && i < v.Len(); i++ {
		if err := c.detach(s.elem, v.Index(i)); err != nil {
			return err.under(indexStep(i))
		}
	}
	return nil
}

func (c *cloner) detachPointer(s *shape, v reflect.Value) *pathError {
	if earlier, ok := c.targets[targetOf(s, v)]; ok {
		v.Set(earlier)
		return nil
	}
	original, fresh := v.Elem(), reflect.New(s.elem.typ)
	if c.targets != nil {
		c.targets[targetOf(s, v)] = fresh
	}
	v.Set(fresh)
	if s.elem.self == protobufCodec { // a message may not be assigned while another goroutine reads it
		return copySelf(s.elem, original, fresh.Elem())
	}
	fresh.Elem().Set(original)
	return c.detach(s.elem, fresh.Elem())
}

func (c *cloner) detachContainer(s *shape, v reflect.Value) *pathError {
	ref := referenceOf(v)
	if earlier, ok := c.copies[ref]; ok {
		v.Set(earlier)
		return nil
	}
	if s.kind == reflect.Slice {
		v.Set(c.remember(ref, copyOfSlice(v)))
		return c.detachElements(s, v)
	}
	fresh := c.remember(ref, reflect.MakeMapWithSize(s.typ, v.Len()))
	key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
	for pairs := v.MapRange(); pairs.Next(); {
		key.SetIterKey(pairs)
		elem.SetIterValue(pairs)
		if err := c.detach(s.elem, elem); err != nil {
			return err.under(keyStep(key))
		}
		fresh.SetMapIndex(key, elem)
	}
	v.Set(fresh)
	return nil
}

func (c *cloner) remember(ref reference, fresh reflect.Value) reflect.Value {
	if c.copies == nil && c.depth > watchDepth {
		c.copies = map[reference]reflect.Value{}
	}
	if c.copies != nil {
		c.copies[ref] = fresh
	}
	return fresh
}

func (c *cloner) detachDynamic(v reflect.Value) *pathError {
	s, held, err := heldBy(v)
	if err != nil || s.flat {
		return err
	}
	err = c.detach(s, held)
	v.Set(held)
	return err
}

func (c *cloner) detachConverted(s *shape, v reflect.Value) *pathError {
	stored, err := s.toStored(v)
	if err == nil {
		err = c.scope(s.stored, stored)
	}
	if err != nil {
		return err
	}
	if err := s.setFromStored(v, stored); err != nil {
		return &pathError{cause: err}
	}
	return nil
}

func copyOfSlice(v reflect.Value) reflect.Value {
	fresh := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
	reflect.Copy(fresh, v)
	return fresh
}

// copySelf sets to, which may be from, to a copy of a value that marshals itself.
func copySelf(s *shape, from, to reflect.Value) *pathError {
	if s.kind == reflect.Slice && IsFlat(s.typ.Elem()) {
		to.Set(copyOfSlice(from))
		return nil
	}
	var e encoder
	fresh := reflect.New(s.typ).Elem()
	err := e.self(s, from)
	if err == nil {
		d := decoder{reader: reader{data: e.out}}
		err = d.self(s, fresh)
	}
	switch {
	case err == nil:
		to.Set(fresh)
	case s.self == protobufCodec:
		return err
	}
	return nil
}
