package codec

import (
	"reflect"
	"sync"
)

// A field with the tag `record:"-"` is a secret, which recordings leave out.
func isSecret(f reflect.StructField) bool { return f.Tag.Get("record") == "-" }

var typesWithSecrets sync.Map // of reflect.Type to bool

// HasSecrets reports whether a value of a type can have a secret field, at any depth.
func HasSecrets(t reflect.Type) bool {
	has, known := typesWithSecrets.Load(t)
	if !known {
		has = findSecret(t, map[reflect.Type]bool{})
		typesWithSecrets.Store(t, has)
	}
	return has.(bool)
}

func findSecret(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return findSecret(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if (f.IsExported() || f.Anonymous) && (isSecret(f) || findSecret(f.Type, seen)) {
				return true
			}
		}
	}
	return false
}

// WithoutSecrets returns an encoded value of a type with its secret fields set to zero.
func WithoutSecrets(t reflect.Type, data []byte) ([]byte, error) {
	value := reflect.New(t)
	if err := Unmarshal(data, value.Interface()); err != nil {
		return nil, err
	}
	clearSecrets(value.Elem(), map[target]bool{})
	return Marshal(value.Interface())
}

func clearSecrets(v reflect.Value, seen map[target]bool) {
	if !HasSecrets(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		if at := (target{v.UnsafePointer(), rootOf(v.Type()).shape}); !v.IsNil() && !seen[at] {
			seen[at] = true
			clearSecrets(v.Elem(), seen)
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			clearSecrets(v.Index(i), seen)
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			element := reflect.New(v.Type().Elem()).Elem()
			element.Set(v.MapIndex(key))
			clearSecrets(element, seen)
			v.SetMapIndex(key, element)
		}
	case reflect.Struct:
		for f, field := range v.Fields() {
			if isSecret(f) && field.CanSet() {
				field.SetZero()
			} else if f.IsExported() || f.Anonymous {
				clearSecrets(field, seen)
			}
		}
	}
}
