package codec

import "reflect"

// Cloner returns a function that copies a T so that the copy shares nothing with it. The function is never nil, and
// returns its argument when T holds no maps, slices or pointers. T must pass Check.
//
// A field that is not saved is zero in the copy if it could refer to anything. A value that marshals itself is
// copied through its methods, or by assignment should they fail.
func Cloner[T any]() func(T) T {
	s := rootOf(reflect.TypeFor[T]()).shape
	if s.flat {
		return func(v T) T { return v }
	}
	return func(v T) T {
		var c cloner
		c.detach(s, reflect.ValueOf(&v).Elem())
		return v
	}
}

type cloner struct {
	depth  int
	copies map[reference]reflect.Value // made past watchDepth, so that a cycle is copied as a cycle
}

// detach replaces all that the addressable v refers to by copies.
func (c *cloner) detach(s *shape, v reflect.Value) {
	if s.flat || isNil(s, v) {
		return
	}
	c.depth++
	switch {
	case s.self != nil:
		detachSelf(s, v)
	case s.storage != nil:
		c.detachTable(s, v)
	case s.nillable():
		c.detachReference(s, v)
	case s.kind == reflect.Array:
		c.detachElements(s, v)
	case s.kind == reflect.Struct:
		c.detachFields(s, v)
	}
	c.depth--
}

func (c *cloner) detachFields(s *shape, v reflect.Value) {
	for i := range s.fields {
		c.detach(s.fields[i].shape, s.fields[i].of(v))
	}
	for i := range s.leftOut {
		if f := s.leftOut[i].of(v); !IsFlat(f.Type()) {
			reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem().SetZero() // it may be unexported
		}
	}
}

func (c *cloner) detachTable(s *shape, v reflect.Value) {
	original := reflect.New(s.typ).Elem()
	original.Set(v)
	from, to := s.storageOf(original), s.storageOf(v)
	to.Reset(from.Len())
	copied := reflect.New(s.elem.typ)
	from.Visit(func(key, row any) bool {
		if !s.elem.flat {
			copied.Elem().Set(reflect.ValueOf(row).Elem())
			c.detach(s.elem, copied.Elem())
			row = copied.Interface()
		}
		to.Put(key, row)
		return true
	})
}

func (c *cloner) detachElements(s *shape, v reflect.Value) {
	for i := 0; !s.elem.flat && i < v.Len(); i++ {
		c.detach(s.elem, v.Index(i))
	}
}

func (c *cloner) detachReference(s *shape, v reflect.Value) {
	ref := referenceOf(v)
	if earlier, ok := c.copies[ref]; ok {
		v.Set(earlier)
		return
	}
	switch s.kind {
	case reflect.Pointer:
		fresh := c.remember(ref, reflect.New(s.elem.typ))
		fresh.Elem().Set(v.Elem())
		c.detach(s.elem, fresh.Elem())
		v.Set(fresh)
	case reflect.Slice:
		fresh := c.remember(ref, copyOfSlice(v))
		c.detachElements(s, fresh)
		v.Set(fresh)
	default:
		fresh := c.remember(ref, reflect.MakeMapWithSize(s.typ, v.Len()))
		key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
		for pairs := v.MapRange(); pairs.Next(); {
			key.SetIterKey(pairs)
			elem.SetIterValue(pairs)
			c.detach(s.elem, elem)
			fresh.SetMapIndex(key, elem)
		}
		v.Set(fresh)
	}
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

func copyOfSlice(v reflect.Value) reflect.Value {
	fresh := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
	reflect.Copy(fresh, v)
	return fresh
}

func detachSelf(s *shape, v reflect.Value) {
	if s.kind == reflect.Slice && IsFlat(s.typ.Elem()) {
		v.Set(copyOfSlice(v))
		return
	}
	fresh := reflect.New(s.typ).Elem()
	if item, err := s.self.save(nil, v); err == nil && s.self.load(item, fresh) == nil {
		v.Set(fresh)
	}
}
