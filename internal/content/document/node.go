// Package document reads YAML and JSON, as people save them, into one tree of values that know their lines.
//
// A scalar stays text until its use gives it a type, so that a name like 2024 or No is a name and "3" is a number.
package document

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	Text   string
	Items  []*Node
	Fields []Field
}

// Field is one entry of a mapping.
type Field struct {
	// Key is trimmed.
	Key   string
	Line  int
	Value *Node
}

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

// Duplicates finds the keys that a mapping holds twice, in any letter case, at any depth.
func (n *Node) Duplicates() []Fault {
	var faults []Fault
	for _, item := range n.Items {
		faults = append(faults, item.Duplicates()...)
	}
	lines := make(map[string]int, len(n.Fields))
	for _, field := range n.Fields {
		key := names.Fold(field.Key)
		if first, seen := lines[key]; seen {
			faults = append(faults, *faultf(field.Line, "duplicate key %s; it is first given on line %d", Quote(field.Key), first))
		} else {
			lines[key] = field.Line
		}
		faults = append(faults, field.Value.Duplicates()...)
	}
	return faults
}

// Digest returns a fingerprint that ignores layout, quotes, the order and letter case of keys, keys without a value,
// and the brackets around a list of one. It is empty for a null and for a mapping without values.
func (n *Node) Digest() string {
	if n.IsNull() {
		return ""
	}
	canonical := n.appendCanonical(nil)
	if string(canonical) == "{}" {
		return ""
	}
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:16])
}

func (n *Node) appendCanonical(out []byte) []byte {
	switch {
	case n.Kind == Null:
		return append(out, '~')
	case n.IsScalar():
		return appendText(out, n.Text)
	case len(n.Items) == 1 && n.Items[0].Kind != List:
		return n.Items[0].appendCanonical(out)
	case n.Kind == List:
		out = append(out, '[')
		for _, item := range n.Items {
			out = item.appendCanonical(out)
		}
		return append(out, ']')
	}
	fields := make([]Field, 0, len(n.Fields))
	for _, field := range n.Fields {
		if !field.Value.IsNull() {
			fields = append(fields, Field{Key: names.Fold(field.Key), Value: field.Value})
		}
	}
	slices.SortStableFunc(fields, func(a, b Field) int { return strings.Compare(a.Key, b.Key) })
	out = append(out, '{')
	for _, field := range fields {
		out = field.Value.appendCanonical(appendText(out, field.Key))
	}
	return append(out, '}')
}

func appendText(out []byte, text string) []byte {
	return append(append(strconv.AppendInt(out, int64(len(text)), 10), ':'), text...)
}
