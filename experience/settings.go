package experience

import (
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/content/document"
)

// Settings are the settings of an action or the config of a component, not yet given a type.
// They never change, and goroutines may share them. The zero value has none.
type Settings struct {
	file   string
	node   *document.Node
	digest string
}

// Decode fills what into points to, usually a struct. Fields that the content omits keep their values, so set
// defaults first. The result shares no memory with the settings.
//
// A key matches an exported field's yaml tag, else its json tag, else its name, in any letter case. Numbers and truth values may be
// quoted, one value may stand for a list, a [time.Duration] is written like 5s, and an [encoding.TextUnmarshaler]
// is given the text. Unknown keys and unfit values are reported together, with file and line, in an [*Error].
func (s Settings) Decode(into any) error {
	if target := reflect.ValueOf(into); target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("settings decode into a non-nil pointer, not %T", into)
	}
	if s.node.IsNull() || s.node.Kind == document.Map && len(s.node.Fields) == 0 {
		return nil
	}
	var problems []Problem
	for _, fault := range s.node.Decode("config", into) {
		problems = append(problems, Problem{Severity: SeverityError, File: s.file, Line: fault.Line, Message: fault.Message})
	}
	if len(problems) > 0 {
		return &Error{Problems: problems}
	}
	return nil
}

// Digest returns a fingerprint, which is empty when no key has a value. It ignores the file, the layout, quotes, and
// the order and letter case of keys. That of an [AddInputMapping] also covers the mappings of its contexts.
func (s Settings) Digest() string { return s.digest }

// IsZero reports whether no key has a value.
func (s Settings) IsZero() bool { return s.digest == "" }
