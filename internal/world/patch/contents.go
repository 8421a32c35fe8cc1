package patch

import (
	"fmt"
	"reflect"
	"slices"
)

// Contents is all that a mirror holds or should hold, for tests to compare: each row's encoded value.
type Contents map[rowName]string

type rowName struct{ view, key string }

// Add adds a copy of a row.
func (c Contents) Add(view string, row *Row) {
	c[rowName{view, string(row.key())}] = string(row.value())
}

// Contents returns a copy of the mirror's rows.
func (m *Mirror) Contents() Contents {
	contents := Contents{}
	for _, v := range m.views {
		for _, row := range v.rows {
			contents.Add(v.Name, row)
		}
	}
	return contents
}

// Differences describes, in order, the rows in which the mirror differs from what it should hold.
func (m *Mirror) Differences(want Contents) (lines []string) {
	have := m.Contents()
	for name, value := range have {
		if wanted, visible := want[name]; !visible {
			lines = append(lines, m.nameOf(name)+" should not be there")
		} else if value != wanted {
			lines = append(lines, m.nameOf(name)+" has another value")
		}
	}
	for name := range want {
		if _, held := have[name]; !held {
			lines = append(lines, m.nameOf(name)+" is missing")
		}
	}
	slices.Sort(lines)
	return lines
}

var readableKeys = map[Kind]reflect.Type{
	Int32: reflect.TypeFor[int64](), Int: reflect.TypeFor[int64](), Int64: reflect.TypeFor[int64](),
	Uint32: reflect.TypeFor[uint64](), Uint: reflect.TypeFor[uint64](), Uint64: reflect.TypeFor[uint64](), String: reflect.TypeFor[string](),
}

func (m *Mirror) nameOf(row rowName) string {
	i := slices.IndexFunc(m.views, func(v *mirroredView) bool { return v.Name == row.view })
	switch {
	case row.key == "":
		return row.view
	case i < 0 || readableKeys[m.views[i].Key.Kind] == nil:
		return fmt.Sprintf("%s[encoded as %x]", row.view, row.key)
	}
	keyType := m.views[i].Key
	key := reflect.New(readableKeys[keyType.Kind]).Elem()
	(&reader{rest: []byte(row.key)}).decode(keyType, key)
	return fmt.Sprintf("%s[%v]", row.view, key)
}
