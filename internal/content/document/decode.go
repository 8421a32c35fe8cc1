package document

import (
	"cmp"
	"encoding"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/text/suggest"
)

// Decode fills what the non-nil pointer into points to, and returns every fault. Messages call the value key.
// What the document omits keeps its value. Slices, maps and pointers are replaced, never written through.
func (n *Node) Decode(key string, into any) []Fault {
	var d decoder
	d.value(n, key, reflect.ValueOf(into).Elem(), 0)
	return d.faults
}

// UnknownKey describes a key that is not among the known ones.
func UnknownKey(key string, known []string) string {
	hint := suggest.Hint(key, known)
	switch {
	case strings.Contains(key, ":"):
		hint = "; put a space after the colon"
	case len(known) == 0:
		hint = "; there are no keys to set here"
	case hint == "":
		hint = "; the keys here are " + strings.Join(known, ", ")
	}
	return "unknown key " + Quote(key) + hint
}

type decoder struct{ faults []Fault }

func (d *decoder) fail(line int, format string, args ...any) {
	d.faults = append(d.faults, *faultf(line, format, args...))
}

func (d *decoder) mismatch(n *Node, key, wanted string) {
	d.fail(n.Line, "%s must be %s, not %s", Quote(key), wanted, n.Describe())
}

func (d *decoder) value(n *Node, key string, into reflect.Value, depth int) {
	if n.IsNull() {
		return
	}
	// A type such as "type T []T" would wrap one value in lists for ever.
	if depth > 4*MaxDepth {
		d.faults = append(d.faults, *tooDeep(n.Line))
		return
	}
	if text, ok := into.Addr().Interface().(encoding.TextUnmarshaler); ok && n.IsScalar() {
		if err := text.UnmarshalText([]byte(names.Trim(n.Text))); err != nil {
			d.fail(n.Line, "%s: %v", Quote(key), err)
		}
		return
	}
	switch kind := into.Kind(); {
	case kind == reflect.Pointer:
		d.value(n, key, renew(into), depth+1)
	case kind == reflect.Interface && into.NumMethod() == 0:
		into.Set(reflect.ValueOf(n.plain()))
	case kind == reflect.Slice, kind == reflect.Array:
		d.list(n, key, into, depth+1)
	case kind != reflect.Struct && kind != reflect.Map:
		if wanted, ok := setScalar(n, into); !ok {
			d.mismatch(n, key, wanted)
		}
	case n.Kind != Map:
		d.mismatch(n, key, "a mapping")
	case kind == reflect.Map:
		d.mapping(n, into, depth+1)
	default:
		d.structure(n, into, depth+1)
	}
}

// renew points a pointer at a copy of its target, which may be a shared default, and returns the copy.
func renew(pointer reflect.Value) reflect.Value {
	fresh := reflect.New(pointer.Type().Elem())
	if !pointer.IsNil() {
		fresh.Elem().Set(pointer.Elem())
	}
	pointer.Set(fresh)
	return fresh.Elem()
}

// setScalar returns what the value should have been, and whether it was. A list or mapping has no text to parse.
func setScalar(n *Node, into reflect.Value) (wanted string, ok bool) {
	text := names.Trim(n.Text)
	switch {
	case into.Kind() == reflect.String:
		into.SetString(n.Text)
		return "text", n.IsScalar()
	case into.Kind() == reflect.Bool:
		value, ok := parseBool(text)
		into.SetBool(value)
		return "true or false", ok
	case into.Type() == reflect.TypeFor[time.Duration]():
		value, ok := parseDuration(text)
		into.SetInt(int64(value))
		return "a duration with a unit, such as 5s or 250ms", ok
	case into.CanInt():
		value, ok := parseInt(text)
		into.SetInt(value)
		return wholeNumber(into, ok), ok && !into.OverflowInt(value)
	case into.CanUint():
		value, negative, ok := parseWhole(text)
		into.SetUint(value)
		return wholeNumber(into, ok), ok && (!negative || value == 0) && !into.OverflowUint(value)
	case into.CanFloat():
		value, ok := parseFloat(text)
		into.SetFloat(value)
		return "a number such as 1500.25", ok && !into.OverflowFloat(value)
	}
	return "of Go type " + into.Type().String() + ", which content cannot give", false
}

func wholeNumber(into reflect.Value, parsed bool) string {
	if parsed {
		return "a whole number in the range of " + into.Kind().String()
	}
	return "a whole number such as 1500"
}

func (d *decoder) list(n *Node, key string, into reflect.Value, depth int) {
	items := n.AsList()
	if into.Kind() == reflect.Slice {
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	} else if len(items) != into.Len() {
		d.fail(n.Line, "%s must have %d items, not %d", Quote(key), into.Len(), len(items))
		return
	}
	for i, item := range items {
		d.value(item, key, into.Index(i), depth)
	}
}

func (d *decoder) mapping(n *Node, into reflect.Value, depth int) {
	into.Set(reflect.MakeMapWithSize(into.Type(), len(n.Fields)))
	for _, field := range n.Fields {
		key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		d.value(&Node{Kind: String, Line: field.Line, Text: field.Key}, field.Key, key, depth)
		d.value(field.Value, field.Key, value, depth)
		into.SetMapIndex(key, value)
	}
}

func (d *decoder) structure(n *Node, into reflect.Value, depth int) {
	keys, paths := settable(into.Type())
	for _, field := range n.Fields {
		place := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, field.Key) })
		if place < 0 {
			d.fail(field.Line, "%s", UnknownKey(field.Key, keys))
			continue
		}
		target := into
		for _, index := range paths[place] {
			if target.Kind() == reflect.Pointer {
				target = renew(target)
			}
			target = target.Field(index)
		}
		d.value(field.Value, field.Key, target, depth)
	}
}

// settable lists a struct's keys and the index path of each, those of embedded structs included.
func settable(structure reflect.Type) (keys []string, paths [][]int) {
	var closed [][]int // embedded fields whose own fields are not promoted
	for _, field := range reflect.VisibleFields(structure) {
		within := func(path []int) bool {
			return len(path) < len(field.Index) && slices.Equal(path, field.Index[:len(path)])
		}
		if slices.ContainsFunc(closed, within) {
			continue
		}
		tag, _, _ := strings.Cut(cmp.Or(field.Tag.Get("yaml"), field.Tag.Get("json")), ",")
		if field.Anonymous && tag == "" && promotes(field) {
			continue
		}
		closed = append(closed, field.Index)
		if field.IsExported() && tag != "-" {
			keys, paths = append(keys, cmp.Or(tag, lowerFirst(field.Name))), append(paths, field.Index)
		}
	}
	return keys, paths
}

func promotes(embedded reflect.StructField) bool {
	if embedded.Type.Kind() == reflect.Pointer {
		return embedded.IsExported() && embedded.Type.Elem().Kind() == reflect.Struct
	}
	return embedded.Type.Kind() == reflect.Struct
}

func lowerFirst(name string) string {
	letters := []rune(name)
	if len(letters) == 1 || !unicode.IsUpper(letters[1]) {
		letters[0] = unicode.ToLower(letters[0])
	}
	return string(letters)
}
