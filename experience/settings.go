package experience

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/content/document"
)

// Settings are the settings of an action or the config of a component, not yet given a type.
// They never change, and goroutines may share them. The zero value has none.
type Settings struct {
	file   string
	node   *document.Node
	digest string
	// precisions is set only for a vocabulary's check. Decode sends it how exactly the game's type reads the settings.
	precisions chan<- document.Precision
}

// settings gives a value the digest that suits it as long as its Go type is not known. The keys at the top are then
// taken for the fields of a struct, but a mapping further down may well be a map, whose keys are data.
func (l *loader) settings(node *document.Node) Settings {
	precision := document.Loose
	if !node.IsNull() && holdsMapping(node) {
		precision = document.Exact
	}
	return Settings{file: l.file, node: node, digest: node.Digest(precision)}
}

func holdsMapping(node *document.Node) bool {
	isOrHolds := func(n *document.Node) bool { return n.Kind == document.Map || holdsMapping(n) }
	return slices.ContainsFunc(node.Items, isOrHolds) ||
		slices.ContainsFunc(node.Fields, func(f document.Field) bool { return isOrHolds(f.Value) })
}

// Decode fills what into points to, usually a struct. Fields that the content omits keep their values, so set
// defaults first. The result shares no memory with the settings.
//
// A key matches an exported field's yaml tag, else its json tag, else its name, in any letter case; the keys of a map
// are kept as written. Numbers and truth values may be quoted, one value may stand for a list, and a [time.Duration] is
// written like 5s. A type with an UnmarshalYAML, UnmarshalJSON or UnmarshalText method reads itself, and the method may
// be called more than once. Unknown keys and unfit values are reported together, with file and line, in an [*Error].
func (s Settings) Decode(into any) error {
	if target := reflect.ValueOf(into); target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("settings decode into a non-nil pointer, not %T", into)
	}
	if s.node.IsNull() || s.node.Kind == document.Map && len(s.node.Fields) == 0 {
		// Having no settings suits every type, but a struct's own method may have defaults to set.
		if reflect.TypeOf(into).Elem().Kind() == reflect.Struct {
			(&document.Node{Kind: document.Map}).Decode("config", into)
		}
		return nil
	}
	faults, precision := s.node.Decode("config", into)
	select {
	case s.precisions <- precision:
	default:
	}
	var problems []Problem
	for _, fault := range faults {
		problems = append(problems, Problem{Severity: SeverityError, File: s.file, Line: fault.Line, Message: fault.Message})
	}
	if len(problems) > 0 {
		return &Error{Problems: problems}
	}
	return nil
}

// Digest returns a fingerprint, which is empty when nothing is set. It ignores the file, the layout and, unless a type
// reads itself, the order of keys. It also ignores quotes and the letter case of keys where they cannot make a
// difference: if the [Vocabulary] decodes the settings into structs of plain fields, or, without one, if they hold no
// nested mapping. That of an [AddInputMapping] also covers the mappings of its contexts.
func (s Settings) Digest() string { return s.digest }

// IsZero reports whether nothing is set.
func (s Settings) IsZero() bool { return s.digest == "" }
