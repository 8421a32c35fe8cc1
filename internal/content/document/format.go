package document

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// format is JSON or YAML, as an unmarshal method reads it.
//
// Such a method usually hands its input back to its library, which is stricter than content is: it refuses a quoted
// number and one value in place of a list, and it silently drops a key that is not spelt as it expects. So a method gets
// the value as it was written first, and then, if need be, in the library's own spelling.
type format struct {
	unmarshal func(*Node, reflect.Value) error
	// key returns the library's key for a field, given the key that was written for it.
	key func(field *structField, written string) string
	// nanoseconds is set if the library reads a duration as a number.
	nanoseconds bool
}

func jsonFormat() format {
	return format{unmarshal: unmarshalJSON, nanoseconds: true, key: func(field *structField, written string) string {
		if key := cmp.Or(tagName(field.StructField, "json"), field.Name); !strings.EqualFold(key, written) {
			return key
		}
		return written
	}}
}

func yamlFormat() format {
	return format{unmarshal: unmarshalYAML, key: func(field *structField, _ string) string {
		return cmp.Or(tagName(field.StructField, "yaml"), strings.ToLower(field.Name))
	}}
}

// read calls the method of into. If it fails, the error is the one for the value as it was written.
func (f format) read(n *Node, into reflect.Value) error {
	attempt := func(n *Node) (reflect.Value, error) {
		fresh := reflect.New(into.Type()).Elem()
		if kind := into.Kind(); kind != reflect.Slice && kind != reflect.Map {
			fresh.Set(into)
		}
		return fresh, f.unmarshal(n, fresh)
	}
	result, err := attempt(n)
	r := respeller{format: f}
	strict := r.respell(n, into.Type(), 0)
	retry := err != nil && strict.Digest(Ordered) != n.Digest(Ordered)
	if err == nil && r.renamed {
		// If the result is the same without the keys that the library spells differently, the method has dropped them.
		r.omitRenamed = true
		without, err := attempt(r.respell(n, into.Type(), 0))
		retry = err == nil && sameResult(result, without)
	}
	if retry {
		// If the library's spelling changes nothing that can be seen, the first result stays, since a closure may hold the keys.
		if second, secondErr := attempt(strict); secondErr == nil && (err != nil || !sameResult(result, second)) {
			result, err = second, nil
		}
	}
	if err == nil {
		into.Set(result)
	}
	return err
}

// respeller writes a value as a format's library would write it for a Go type. What does not fit the type stays as it is.
type respeller struct {
	format
	omitRenamed bool // leave out the keys that would be renamed
	renamed     bool // a key has been renamed
}

func (r *respeller) respell(n *Node, t reflect.Type, depth int) *Node {
	t = pointee(t)
	switch kind := t.Kind(); {
	case n.IsNull(), depth > MaxDepth, depth > 0 && n.IsScalar() && hasMethod(t), n.IsScalar() && isBytes(t):
		return n
	case n.Kind == Map && (kind == reflect.Struct || kind == reflect.Map):
		return r.mapping(n, t, depth)
	case kind == reflect.Slice, kind == reflect.Array:
		list := &Node{Kind: List, Line: n.Line}
		for _, item := range n.AsList() {
			list.Items = append(list.Items, r.respell(item, t.Elem(), depth+1))
		}
		return list
	}
	value := reflect.New(t).Elem()
	_, fits := setScalar(n, value)
	switch {
	case !fits, t == reflect.TypeFor[time.Duration]() && !r.nanoseconds:
	case value.Kind() == reflect.String:
		return &Node{Kind: String, Line: n.Line, Text: value.String()}
	case value.Kind() == reflect.Bool:
		return &Node{Kind: Bool, Line: n.Line, Text: strconv.FormatBool(value.Bool())}
	case value.CanInt():
		return &Node{Kind: Number, Line: n.Line, Text: strconv.FormatInt(value.Int(), 10)}
	default:
		if number, ok := jsonNumber(strings.TrimSpace(n.Text)); ok {
			return &Node{Kind: Number, Line: n.Line, Text: number}
		}
	}
	return n
}

func (r *respeller) mapping(n *Node, t reflect.Type, depth int) *Node {
	out := &Node{Kind: Map, Line: n.Line}
	if t.Kind() == reflect.Map {
		for _, field := range n.Fields {
			field.Value = r.respell(field.Value, t.Elem(), depth+1)
			out.Fields = append(out.Fields, field)
		}
		return out
	}
	layout := layoutOf(t)
	var taken []*structField
	for _, field := range n.Fields {
		if target := layout.find(field.Key); target != nil {
			if field.Merged && slices.Contains(taken, target) {
				continue
			}
			taken = append(taken, target)
			key := r.key(target, field.Text)
			r.renamed = r.renamed || key != field.Text
			if r.omitRenamed && key != field.Text {
				continue
			}
			field.Text, field.Value = key, r.respell(field.Value, target.Type, depth+1)
		}
		out.Fields = append(out.Fields, field)
	}
	return out
}
