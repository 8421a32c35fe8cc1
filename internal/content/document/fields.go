package document

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// layout says which key of a mapping sets which field of a struct, by the conventions of the yaml and json tags.
type layout struct {
	// fields has the shallowest first, so that a field hides those of embedded structs that have its key.
	fields []*structField
	// rest holds the paths of the inline fields that take the keys which no field has: maps, and structs with an
	// unmarshal method.
	rest [][]int
}

type structField struct {
	reflect.StructField
	path []int
	key  string
	// tagged is set if a tag gives the key.
	tagged bool
	// byName is set if the Go name is accepted too, when no other field has it as its key.
	byName bool
	// inline is set if the field's own fields stand in its place. Only its Go name leads to it as a whole.
	inline bool
}

var layouts sync.Map // reflect.Type to its *layout, which never changes

func layoutOf(structure reflect.Type) *layout {
	known, found := layouts.Load(structure)
	if !found {
		known, _ = layouts.LoadOrStore(structure, newLayout(structure))
	}
	return known.(*layout)
}

func newLayout(structure reflect.Type) *layout {
	l := &layout{}
	l.add(structure, nil, nil)
	slices.SortStableFunc(l.fields, func(a, b *structField) int { return cmp.Compare(a.rank(), b.rank()) })
	// As in Go, a name that two embedded structs offer at one depth leads to neither.
	all := slices.Clone(l.fields)
	l.fields = slices.DeleteFunc(l.fields, func(f *structField) bool {
		return len(f.path) > 1 && slices.ContainsFunc(all, func(other *structField) bool {
			return other != f && other.Name == f.Name && other.key == f.key && other.rank() == f.rank()
		})
	})
	return l
}

// rank orders fields by depth, and at one depth puts those with a tag first.
func (f *structField) rank() int {
	if f.tagged {
		return 2 * len(f.path)
	}
	return 2*len(f.path) + 1
}

// add takes in the fields of a struct that lies at path, inside the given outer structs.
func (l *layout) add(structure reflect.Type, path []int, outer []reflect.Type) {
	outer = append(outer, structure)
	for field := range structure.Fields() {
		if cmp.Or(field.Tag.Get("yaml"), field.Tag.Get("json")) == "-" {
			continue
		}
		yamlName, jsonName := tagName(field, "yaml"), tagName(field, "json")
		name := cmp.Or(yamlName, jsonName)
		f := &structField{
			StructField: field, path: slices.Concat(path, field.Index), key: cmp.Or(name, lowerFirst(field.Name)),
			tagged: name != "", byName: yamlName == "" && field.Tag.Get("yaml") != "",
		}
		inner := pointee(field.Type)
		inline := hasOption(field, "yaml", "inline") || hasOption(field, "json", "inline")
		embedded := field.Anonymous && (name == "" || f.byName) && inner.Kind() == reflect.Struct
		switch {
		case !field.IsExported() && (!field.Anonymous || inner.Kind() != reflect.Struct):
		case inline && inner.Kind() == reflect.Map:
			l.rest = append(l.rest, f.path)
		case embedded, inline && inner.Kind() == reflect.Struct:
			if readsMappings(inner) {
				l.rest = append(l.rest, f.path)
			} else if !slices.Contains(outer, inner) {
				l.add(inner, f.path, outer)
			}
			f.inline = true
			if !field.Anonymous || f.tagged {
				l.fields = append(l.fields, f)
			}
		default:
			l.fields = append(l.fields, f)
		}
	}
}

// find returns the field that a key sets, or nil. An exact match comes before one in another letter case.
func (l *layout) find(key string) *structField {
	var folded, fallback *structField
	for _, f := range l.fields {
		switch {
		case f.inline && strings.EqualFold(f.key, key), f.byName && f.key != key && strings.EqualFold(f.Name, key):
			fallback = cmp.Or(fallback, f)
		case f.key == key && (folded == nil || len(folded.path) == len(f.path) || folded.tagged && f.tagged):
			return f
		case strings.EqualFold(f.key, key):
			folded = cmp.Or(folded, f)
		}
	}
	return cmp.Or(folded, fallback)
}

// keys lists the keys for a message, in the order of their fields.
func (l *layout) keys() (keys []string) {
	for _, f := range slices.SortedFunc(slices.Values(l.fields), func(a, b *structField) int { return slices.Compare(a.path, b.path) }) {
		if !f.inline && !slices.Contains(keys, f.key) {
			keys = append(keys, f.key)
		}
	}
	return keys
}

// caseMatters reports whether two fields have keys that differ in letter case only.
func (l *layout) caseMatters() bool {
	for i, f := range l.fields {
		if slices.ContainsFunc(l.fields[:i], func(other *structField) bool { return other.key != f.key && strings.EqualFold(other.key, f.key) }) {
			return true
		}
	}
	return false
}

// unquote follows the json tag's "string" option, under which a string holds its own JSON quotes.
// Numbers and truth values may be quoted with or without that option.
func (f *structField) unquote(n *Node) *Node {
	var text string
	if n.Kind == String && hasOption(f.StructField, "json", "string") && pointee(f.Type).Kind() == reflect.String &&
		strings.HasPrefix(n.Text, `"`) && json.Unmarshal([]byte(n.Text), &text) == nil {
		return &Node{Kind: String, Line: n.Line, Text: text}
	}
	return n
}

// fieldAt returns a field that can be set, and makes the embedded structs on the way to it.
func fieldAt(structure reflect.Value, path []int) reflect.Value {
	for _, index := range path {
		for structure.Kind() == reflect.Pointer {
			structure = renew(structure)
		}
		structure = structure.Field(index)
		if !structure.CanSet() { // an embedded struct whose type is not exported
			structure = reflect.NewAt(structure.Type(), structure.Addr().UnsafePointer()).Elem()
		}
	}
	return structure
}

func tagName(field reflect.StructField, format string) string {
	tag := field.Tag.Get(format)
	if tag == "-" {
		return ""
	}
	name, _, _ := strings.Cut(tag, ",")
	return name
}

func hasOption(field reflect.StructField, format, option string) bool {
	return slices.Contains(strings.Split(field.Tag.Get(format), ",")[1:], option)
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func lowerFirst(name string) string {
	letters := []rune(name)
	if len(letters) == 1 || !unicode.IsUpper(letters[1]) {
		letters[0] = unicode.ToLower(letters[0])
	}
	return string(letters)
}
