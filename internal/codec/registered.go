package codec

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
)

// converter saves values of one type as values of another. Its functions take and return addressable values.
type converter struct {
	stored               reflect.Type
	toStored, fromStored func(reflect.Value) (reflect.Value, error)
}

var converters sync.Map // reflect.Type to *converter

// Register has every T in this process saved and copied as the Stored that save returns. It replaces an earlier codec
// for T. Whether a Stored can be saved is checked with the types that hold a T.
func Register[T, Stored any](save func(T) (Stored, error), load func(Stored) (T, error)) error {
	t := reflect.TypeFor[T]()
	switch {
	case save == nil || load == nil:
		return errors.New("it needs both functions")
	case t == reflect.TypeFor[Stored]():
		return errors.New("it must be stored as another type")
	case isBuiltIn(t):
		return errors.New("the runtime's own records use that type; declare a type of your own for it")
	}
	converters.Store(t, &converter{stored: reflect.TypeFor[Stored](), toStored: reflected(save), fromStored: reflected(load)})
	roots.Clear()
	return nil
}

// isBuiltIn reports whether t is made only of times and of the language's own types that are saved anyway.
func isBuiltIn(t reflect.Type) bool {
	switch kind := t.Kind(); {
	case t.PkgPath() != "":
		return t == timeType || t == dynamicTypes["time.Duration"]
	case kind == reflect.Map:
		return isBuiltIn(t.Key()) && isBuiltIn(t.Elem())
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array:
		return isBuiltIn(t.Elem())
	default:
		return kind == reflect.String || kind >= reflect.Bool && kind <= reflect.Float64
	}
}

func reflected[From, To any](convert func(From) (To, error)) func(reflect.Value) (reflect.Value, error) {
	return func(from reflect.Value) (_ reflect.Value, err error) {
		defer catch(&err)
		to, err := convert(*from.Addr().Interface().(*From))
		return reflect.ValueOf(&to).Elem(), err
	}
}

func converterOf(t reflect.Type) *converter {
	found, _ := converters.Load(t)
	c, _ := found.(*converter)
	return c
}

func (s *shape) toStored(v reflect.Value) (reflect.Value, *pathError) {
	stored, err := s.converter.toStored(v)
	if err != nil {
		return stored, failure("the codec for %v: %w", s.typ, err)
	}
	return stored, nil
}

func (s *shape) setFromStored(v, stored reflect.Value) error {
	loaded, err := s.converter.fromStored(stored)
	if err != nil {
		return fmt.Errorf("the codec for %v: %w", s.typ, err)
	}
	v.Set(loaded)
	return nil
}

func (e *encoder) converted(s *shape, v reflect.Value) *pathError {
	stored, err := s.toStored(v)
	if err != nil {
		return err
	}
	e.out = appendForm(e.out, formConverted, 1)
	return e.scope(s.stored, stored, (*encoder).value, false)
}

// converted goes by the stored form, since the value may have been saved before its type had a codec.
func (d *decoder) converted(s *shape, v reflect.Value) *pathError {
	if !d.skipForm(formConverted, 1) {
		if s.plain == nil {
			return d.wrongKind(s)
		}
		return d.value(s.plain, v)
	}
	stored := reflect.New(s.stored.typ).Elem()
	if err := d.value(s.stored, stored); err != nil {
		return err
	}
	if err := s.setFromStored(v, stored); err != nil {
		return mismatch("%w", err)
	}
	return nil
}
