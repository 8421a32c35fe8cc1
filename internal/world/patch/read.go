package patch

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/text/suggest"
)

// goTypes are those as which a view is read. The key is nil for a view of one value.
type goTypes struct{ key, row reflect.Type }

// find returns a view, and its description bound to Go types.
func (m *Mirror) find(name string, as goTypes) (*mirroredView, View, error) {
	if m.views == nil {
		return nil, View{}, errors.New("the mirror has had no reset yet")
	}
	var known []string
	for _, v := range m.views {
		if names.Same(v.Name, name) {
			bound, err := v.bind(as)
			return v, bound, err
		}
		known = append(known, v.Name)
	}
	return nil, View{}, fmt.Errorf("there is no such view%s", suggest.Hint(name, known))
}

func (v *mirroredView) bind(as goTypes) (View, error) {
	if bound, known := v.bindings[as]; known {
		return bound, nil
	}
	bound, err := viewOf(v.Name, as.key, as.row)
	switch {
	case err != nil:
	case v.Key == nil && as.key != nil:
		err = errors.New("it has one value, and no rows")
	case v.Key != nil && as.key == nil:
		err = errors.New("it has rows, and not one value")
	case v.Key != nil:
		bound.Key, err = bindKey(v.Key, bound.Key)
	}
	if err == nil {
		bound.Row, err = bind(v.Row, bound.Row, "its value")
	}
	if err == nil {
		v.bindings[as] = bound
	}
	return bound, err
}

// bindKey lets no field be passed over, since two rows might then have one key.
func bindKey(sent, wanted *Type) (*Type, error) {
	bound, err := bind(sent, wanted, "its key")
	if err == nil {
		_, err = bind(wanted, sent, "the key's Go type")
	}
	return bound, err
}

func decodeAs[T any](t *Type, data []byte) (value T, err error) {
	r := reader{rest: data}
	r.decode(t, reflect.ValueOf(&value).Elem())
	return value, r.err
}

// Rows returns a copy of all the rows of a view.
func Rows[K comparable, V any](m *Mirror, name string) (map[K]V, error) {
	v, bound, err := m.find(name, goTypes{reflect.TypeFor[K](), reflect.TypeFor[V]()})
	if err != nil {
		return nil, err
	}
	rows := make(map[K]V, len(v.rows))
	for _, row := range v.rows {
		key, err := decodeAs[K](bound.Key, row.key())
		if err == nil {
			rows[key], err = decodeAs[V](bound.Row, row.value())
		}
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Find returns a copy of one row of a view.
func Find[V any, K comparable](m *Mirror, name string, key K) (value V, found bool, err error) {
	v, bound, err := m.find(name, goTypes{reflect.TypeFor[K](), reflect.TypeFor[V]()})
	if err != nil {
		return value, false, err
	}
	rowOf := func(key K) *Row { return v.rows[string(bound.Key.append(nil, reflect.ValueOf(&key).Elem()))] }
	row := rowOf(key)
	if row == nil {
		row = rowOf(normalKey(key))
	}
	return decodeRow[V](bound.Row, row)
}

// normalKey returns a key in the form in which a table keeps it, such as a time in UTC. A key that no table can have stays as it is.
func normalKey[K comparable](key K) K {
	keys, err := codec.KeysOf[K]()
	if err != nil || keys.Normal == nil {
		return key
	}
	return keys.Normal(key)
}

// Value returns a copy of the value of a view that has no rows.
func Value[V any](m *Mirror, name string) (value V, found bool, err error) {
	v, bound, err := m.find(name, goTypes{row: reflect.TypeFor[V]()})
	if err != nil {
		return value, false, err
	}
	return decodeRow[V](bound.Row, v.rows[""])
}

func decodeRow[V any](t *Type, row *Row) (value V, found bool, err error) {
	if row == nil {
		return value, false, nil
	}
	value, err = decodeAs[V](t, row.value())
	return value, err == nil, err
}
