package codec

import (
	"errors"
	"fmt"
	"reflect"
)

// Check refuses a type whose values would lose data when saved, and names the field. With allowUnexported, the
// unexported fields of t itself and of the structs that it embeds count as tagged `save:"-"`, unless an embedded struct has
// no others. Answers are memoised.
//
// A type marshals itself if it has both halves of the CBOR, binary or text marshaling methods. One half alone is
// ignored, and so are the methods of a struct that embeds such a type, since they would drop its other fields. A
// struct with a JSON or gob pair of its own may have unexported fields: see hiddenState.
func Check(t reflect.Type, allowUnexported bool) error {
	if t == nil {
		return errNoType
	}
	if allowUnexported {
		return rootOf(t).lenient
	}
	return rootOf(t).strict
}

var errNoType = errors.New("nil has no type, so it cannot be saved")

func check(s *shape, allowUnexported bool) error {
	return checker{}.visit(s, nameOf(s.typ), allowUnexported)
}

type visit struct {
	shape           *shape
	allowUnexported bool
}

type checker map[visit]bool

func (seen checker) visit(s *shape, path string, allowUnexported bool) error {
	if seen[visit{s, allowUnexported}] {
		return nil
	}
	seen[visit{s, allowUnexported}] = true
	switch {
	case s.fault != "":
		return fmt.Errorf("%s cannot be saved: it %s; change it, tag the field `save:\"-\"`, or give its type a codec with saveload.RegisterCodec", path, s.fault)
	case s.converter != nil:
		return seen.visit(s.stored, path+"(as its codec stores it)", false)
	case s.kind == reflect.Struct && s.storage == nil:
		return seen.visitFields(s, path, allowUnexported)
	case s.elem == nil:
		return nil
	case s.kind == reflect.Pointer:
		return seen.visit(s.elem, path, allowUnexported)
	case s.key != nil:
		if err := seen.visit(s.key, path+"[key]", false); err != nil {
			return err
		}
		if !s.key.flat && !s.key.hasCodec() {
			return fmt.Errorf("%s cannot be saved: its keys hold pointers, which would match nothing after a load", path)
		}
	}
	return seen.visit(s.elem, path+"[]", false)
}

func (seen checker) visitFields(s *shape, path string, allowUnexported bool) error {
	for _, f := range s.leftOut {
		if f.untagged && !allowUnexported {
			return fmt.Errorf("%s.%s cannot be saved: it is unexported; export it, or tag it `save:\"-\"`, or give %v a codec with saveload.RegisterCodec",
				path, f.name, s.typ)
		}
	}
	for _, f := range s.fields {
		if err := seen.visit(f.shape, path+"."+f.name, allowUnexported && f.embedded); err != nil {
			return err
		}
	}
	return nil
}

// nameOf returns the name with which paths into a value of type t begin.
func nameOf(t reflect.Type) string {
	for t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	if t.Name() == "" {
		return "value"
	}
	return t.Name()
}
