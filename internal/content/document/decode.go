package document

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/text/suggest"
)

// Decode fills what the non-nil pointer into points to, and returns every fault. Messages call the value key.
// It also returns how much of the way that the value was written made a difference to this type.
//
// What the document omits keeps its value. Slices, maps and pointers are replaced, never written through, except by a
// type's own unmarshal method.
func (n *Node) Decode(key string, into any) ([]Fault, Precision) {
	var d decoder
	d.value(n, key, reflect.ValueOf(into).Elem(), 0)
	for _, unknown := range d.unknown {
		d.fail(unknown.Line, "%s", UnknownKey(unknown.Key, unknown.known))
	}
	slices.SortStableFunc(d.faults, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	return d.faults, d.precision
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

type decoder struct {
	faults    []Fault
	unknown   []unknownKey
	precision Precision
	// forMethod is set while decoding on behalf of an UnmarshalYAML method, which expects its library's types in an any.
	forMethod bool
}

type unknownKey struct {
	Field
	known []string
}

func (d *decoder) needs(precision Precision) { d.precision = max(d.precision, precision) }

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
	if d.byMethod(n, key, into, depth) {
		return
	}
	switch kind := into.Kind(); {
	case kind == reflect.Pointer:
		d.value(n, key, renew(into), depth+1)
	case kind == reflect.Interface && into.NumMethod() == 0:
		d.needs(Exact)
		if !d.forMethod {
			into.Set(reflect.ValueOf(n.plain()))
		} else if err := n.yaml().Decode(into.Addr().Interface()); err != nil {
			d.methodFailed(n, key, err)
		}
	case isBytes(into.Type()) && n.IsScalar() && (n.Tag == "!!binary" || !isByte(n)):
		data, ok := parseBase64(n.Text)
		into.SetBytes(data)
		if !ok {
			d.mismatch(n, key, "base64 text or a list of bytes")
		}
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
		d.structure(n, key, into, depth+1)
	}
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !hasMethod(t.Elem())
}

// isByte reports whether a scalar can stand for a list of one byte.
func isByte(n *Node) bool {
	_, ok := setScalar(n, reflect.ValueOf(new(byte)).Elem())
	return ok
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
	case into.Type() == reflect.TypeFor[json.Number]():
		value, ok := jsonNumber(text)
		into.SetString(value)
		return "a number such as 1500.25", ok
	case into.Kind() == reflect.String:
		into.SetString(n.content())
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

// mapping fills a Go map. Its keys are data, so two are the same only if they decode to the same value.
func (d *decoder) mapping(n *Node, into reflect.Value, depth int) {
	d.needs(Exact)
	into.Set(reflect.MakeMapWithSize(into.Type(), len(n.Fields)))
	lines := make(map[any]int, len(n.Fields))
	for _, field := range n.Fields {
		key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		before := len(d.faults)
		d.mapKey(field, key, depth)
		if first, seen := lines[key.Interface()]; seen && len(d.faults) == before {
			if !field.Merged {
				d.faults = append(d.faults, duplicate(field, first))
			}
			continue
		}
		lines[key.Interface()] = field.Line
		d.value(field.Value, field.Key, value, depth)
		into.SetMapIndex(key, value)
	}
}

// mapKey prefers UnmarshalText, which is the method that types offer for keys.
func (d *decoder) mapKey(field Field, into reflect.Value, depth int) {
	written := &Node{Kind: String, Line: field.Line, Text: field.Text}
	if !implements[encoding.TextUnmarshaler](into.Type()) {
		d.value(written, field.Key, into, depth)
	} else if err := unmarshalText(written, into); err != nil {
		d.methodFailed(written, field.Key, err)
	}
}

// structure fills a struct. Its keys are names, so two are the same if they lead to the same field.
func (d *decoder) structure(n *Node, key string, into reflect.Value, depth int) {
	layout := layoutOf(into.Type())
	if layout.caseMatters() {
		d.needs(Exact)
	}
	rest := &Node{Kind: Map, Line: n.Line}
	lines := map[*structField]int{}
	for _, field := range n.Fields {
		target := layout.find(field.Key)
		first, seen := lines[target]
		switch {
		case target == nil && field.IsExtension() && field.Anchored, seen && field.Merged:
		case target == nil:
			rest.Fields = append(rest.Fields, field)
		case seen:
			d.faults = append(d.faults, duplicate(field, first))
		default:
			lines[target] = field.Line
			d.value(target.unquote(field.Value), field.Key, fieldAt(into, target.path), depth)
		}
	}
	if len(rest.Fields) == 0 {
		return
	}
	for _, path := range layout.rest {
		d.value(rest, key, fieldAt(into, path), depth)
	}
	if len(layout.rest) == 0 {
		known := layout.keys()
		for _, field := range rest.Fields {
			d.unknown = append(d.unknown, unknownKey{field, known})
		}
	}
}
