// Package document reads YAML and JSON, as people save them, into one tree of values that know their lines.
//
// A scalar stays text until its use gives it a type, so that a name like 2024 or No is a name and "3" is a number.
package document

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/greenroom/greenroom/internal/text/names"
)

// MaxDepth limits the nesting of lists and mappings, aliases included.
const MaxDepth = 64

// Kind is the shape of a value.
type Kind uint8

// The kinds of value. Number and Bool are how a scalar was written; it can still be used as text.
const (
	Null Kind = iota
	String
	Number
	Bool
	List
	Map
)

// Node is a value. It is never changed once read, and aliases share it. A nil Node is a null one.
type Node struct {
	Kind Kind
	Line int
	// Text is a scalar or a null as it was written, without quotes.
	Text string
	// Tag is the YAML tag that was written on the value, if any.
	Tag    string
	Items  []*Node
	Fields []Field

	// These are what the YAML library made of the value, for the unmarshal methods that take its nodes.
	resolvedTag string
	style       yaml.Style
}

// Field is one entry of a mapping.
type Field struct {
	// Key is the key as a name: trimmed, and to be compared in any letter case.
	Key string
	// Text is the key as data: exactly as it was written.
	Text  string
	Line  int
	Value *Node
	// Merged marks an entry that came through "<<". Such entries follow the mapping's own.
	Merged bool
	// Anchored marks an entry whose value defines a YAML anchor.
	Anchored bool

	resolvedTag string // of the key, by the YAML library
}

// IsExtension reports whether the key starts with "x-", which by convention holds values for aliases to repeat.
func (f Field) IsExtension() bool { return len(f.Key) >= 2 && strings.EqualFold(f.Key[:2], "x-") }

// Fault is a mistake in a document. Line is 0 when it has no one place.
type Fault struct {
	Line    int
	Message string
}

func faultf(line int, format string, args ...any) *Fault {
	return &Fault{Line: line, Message: fmt.Sprintf(format, args...)}
}

func tooDeep(line int) *Fault {
	return faultf(line, "values are nested deeper than the limit of %d levels", MaxDepth)
}

// Quote quotes text for a message, and cuts it short if it is long.
func Quote(text string) string {
	const most = 120
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(text[:most], "")) + "..."
	}
	return strconv.Quote(text)
}

// IsNull reports whether the value is absent or null.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Null }

// IsScalar reports whether the value is text, a number or a truth value.
func (n *Node) IsScalar() bool { return !n.IsNull() && n.Kind < List }

// Get returns the value of the first key that equals key in any letter case, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, field := range n.Fields {
		if strings.EqualFold(field.Key, key) {
			return field.Value
		}
	}
	return nil
}

// Without returns a copy of a mapping that lacks the given keys.
func (n *Node) Without(keys ...string) *Node {
	fields := slices.DeleteFunc(slices.Clone(n.Fields), func(f Field) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(f.Key, key) })
	})
	return &Node{Kind: Map, Line: n.Line, Fields: fields}
}

// AsList returns the items of a list, nothing for a null, and any other value as a list of one.
func (n *Node) AsList() []*Node {
	switch {
	case n.IsNull():
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// Describe names the value for a message.
func (n *Node) Describe() string {
	switch {
	case n.IsNull():
		return "nothing"
	case n.Kind == List:
		return "a list"
	case n.Kind == Map:
		return "a mapping"
	}
	return Quote(n.Text)
}

// Mistakes finds what is wrong whatever the value is used for, at any depth: a key that is given twice in the same
// spelling, and a tag that YAML does not define.
func (n *Node) Mistakes() []Fault {
	var faults []Fault
	if n.Tag != "" && !strings.HasPrefix(n.Tag, "!!") {
		faults = append(faults, *faultf(n.Line, "the tag %s has no meaning here; quote text that starts with \"!\"", Quote(n.Tag)))
	}
	for _, item := range n.Items {
		faults = append(faults, item.Mistakes()...)
	}
	for _, field := range n.Fields {
		faults = append(faults, field.Value.Mistakes()...)
	}
	_, repeats := distinct(n.Fields, func(f Field) string { return f.Text })
	return append(faults, repeats...)
}

// Named returns the entries of a mapping whose keys are names, each once, and a fault for each name that is repeated.
func (n *Node) Named() ([]Field, []Fault) {
	return distinct(n.Fields, func(f Field) string { return names.Fold(f.Key) })
}

// distinct keeps the first entry of each identity. A repeat is a fault, unless it is a merged entry that was overridden.
func distinct[K comparable](fields []Field, identity func(Field) K) (kept []Field, repeats []Fault) {
	lines := make(map[K]int, len(fields))
	for _, field := range fields {
		key := identity(field)
		if first, seen := lines[key]; !seen {
			lines[key] = field.Line
			kept = append(kept, field)
		} else if !field.Merged {
			repeats = append(repeats, duplicate(field, first))
		}
	}
	return kept, repeats
}

func duplicate(field Field, firstLine int) Fault {
	return *faultf(field.Line, "duplicate key %s; it is first given on line %d", Quote(field.Key), firstLine)
}
