package experience

import (
	"slices"
	"strings"
	"unicode"

	"github.com/greenroom/greenroom/internal/content/document"
	"github.com/greenroom/greenroom/internal/text/names"
)

const maxNameBytes = 256

// keys reads a mapping. The keys that were asked for are the known ones, and done reports the others.
type keys struct {
	loader *loader
	node   *document.Node
	known  []string
}

func (l *loader) keys(node *document.Node, known ...string) *keys {
	return &keys{loader: l, node: node, known: known}
}

// get returns nil for an absent key.
func (k *keys) get(key string) *document.Node {
	k.known = append(k.known, key)
	return k.node.Get(key)
}

// required reports an absent key, and returns nil for it.
func (k *keys) required(key string) *document.Node {
	value := k.get(key)
	if isBlank(value) {
		k.loader.errorf(k.node.Line, "%q is missing", key)
		return nil
	}
	return value
}

func (k *keys) flag(key string, fallback bool) bool { return decodeKey(k, key, fallback) }

func (k *keys) number(key string, fallback int) int { return decodeKey(k, key, fallback) }

func decodeKey[T bool | int](k *keys, key string, fallback T) T {
	value := fallback
	if faults, _ := k.get(key).Decode(key, &value); len(faults) > 0 {
		k.loader.report(faults)
		return fallback
	}
	return value
}

func (k *keys) knows(key string) bool {
	return slices.ContainsFunc(k.known, func(known string) bool { return strings.EqualFold(known, key) })
}

func (k *keys) done() {
	k.refuseRepeats()
	for _, field := range k.node.Fields {
		if !k.knows(field.Key) && (!field.IsExtension() || !field.Anchored) {
			k.loader.errorf(field.Line, "%s", document.UnknownKey(field.Key, k.known))
		}
	}
}

// refuseRepeats reports the known keys that are given twice, in any letter case.
func (k *keys) refuseRepeats() {
	known := slices.DeleteFunc(slices.Clone(k.node.Fields), func(f document.Field) bool { return !k.knows(f.Key) })
	k.loader.named(&document.Node{Kind: document.Map, Fields: known})
}

// named returns the entries of a mapping whose keys are names, and reports those that are given twice.
func (l *loader) named(node *document.Node) []document.Field {
	fields, repeats := node.Named()
	l.report(repeats)
	return fields
}

// isBlank reports whether nothing but spaces was written.
func isBlank(node *document.Node) bool {
	return node == nil || node.Kind < document.List && names.Trim(node.Text) == ""
}

// items reads a list or a single value, without its blank entries.
func items(node *document.Node) []*document.Node {
	return slices.DeleteFunc(slices.Clone(node.AsList()), isBlank)
}

// mapping reports a value that is not a mapping. A blank or null one is no mistake, but has nothing to read.
func (l *loader) mapping(node *document.Node, what string) bool {
	if node.IsNull() || isBlank(node) || node.Kind == document.List && len(node.Items) == 0 {
		return false
	}
	if node.Kind != document.Map {
		l.errorf(node.Line, "%s must be a mapping of keys to values, not %s", what, node.Describe())
	}
	return node.Kind == document.Map
}

// text returns a trimmed scalar. It returns false for a blank one, and for a mistake, which it reports.
func (l *loader) text(node *document.Node, what string) (string, bool) {
	if isBlank(node) {
		return "", false
	}
	text := names.Trim(node.Text)
	switch {
	case node.IsNull():
		l.errorf(node.Line, "the %s is %s, which YAML reads as no value; quote it, or remove it", what, text)
	case !node.IsScalar():
		l.errorf(node.Line, "the %s must be text, not %s", what, node.Describe())
	case strings.ContainsFunc(text, unicode.IsControl):
		l.errorf(node.Line, "the %s %s holds a control character", what, document.Quote(text))
	default:
		return text, true
	}
	return "", false
}

// name is text that is short, and that is not a list or a quotation gone wrong.
func (l *loader) name(node *document.Node, what string) (string, bool) {
	name, ok := l.text(node, what)
	switch {
	case !ok:
	case len(name) > maxNameBytes:
		l.errorf(node.Line, "the %s %s is longer than the limit of %d bytes", what, document.Quote(name), maxNameBytes)
	case strings.ContainsAny(name, ",;"):
		l.errorf(node.Line, "the %s %q holds a comma or semicolon; write several names as a list: [A, B]", what, name)
	case strings.IndexAny(name, "“”‘’„") == 0:
		l.errorf(node.Line, "the %s %q is in curly quotes; use straight ones", what, name)
	default:
		return name, true
	}
	return "", false
}

// oneOf returns the place of a value among choices, or -1 if it is unset or a mistake.
func (l *loader) oneOf(node *document.Node, what string, choices []string) int {
	if node.IsNull() {
		return -1
	}
	text, ok := l.text(node, what)
	place := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
	if ok && place < 0 {
		hint := l.hint(text, choices)
		if hint == "" {
			hint = "; use one of " + strings.Join(choices, ", ")
		}
		l.errorf(node.Line, "unknown %s %s%s", what, document.Quote(text), hint)
	}
	return place
}

// optional turns the ways of writing "unset" into nil.
func optional(node *document.Node) *document.Node {
	if node.IsNull() || node.IsScalar() && !isSet(node.Text) {
		return nil
	}
	return node
}

// respell applies a function to the text of a scalar.
func respell(node *document.Node, change func(string) string) *document.Node {
	if !node.IsScalar() {
		return node
	}
	return &document.Node{Kind: document.String, Line: node.Line, Text: change(names.Trim(node.Text))}
}

// refer resolves a reference. It returns false for a blank one, and for a mistake, which it reports.
func refer[T any](l *loader, node *document.Node, what string, known *table[T]) (found T, ok bool) {
	name, ok := l.name(node, what)
	if !ok {
		return found, false
	}
	if found, ok = known.get(name); !ok {
		l.errorf(node.Line, "unknown %s %q%s", what, name, l.hint(name, known.names))
	}
	return found, ok
}

// referAll resolves a list of references. A duplicate keeps its first place.
func referAll[T comparable](l *loader, list *document.Node, what string, known *table[T]) []T {
	var all []T
	for _, item := range items(list) {
		if found, ok := refer(l, item, what, known); ok {
			all = append(all, found)
		}
	}
	return firstOfEach(all)
}
