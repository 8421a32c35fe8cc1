package experience

import (
	"errors"
	"io/fs"
)

// Load reads and checks a content tree. A nil vocabulary lets the names of Go types pass unchecked.
func Load(fsys fs.FS, vocabulary *Vocabulary) (*Content, error) { return nil, errors.ErrUnsupported }

// Check reports every problem of a content tree.
func Check(fsys fs.FS, vocabulary *Vocabulary) Report { return Report{} }

// Settings are the settings of an action or a component. The zero value has none.
type Settings struct{ digest string }

// Decode fills the struct that into points to. The error is an [*Error].
func (s Settings) Decode(into any) error { return nil }

// Digest is equal for equal settings, and empty for none.
func (s Settings) Digest() string { return s.digest }

// IsZero reports whether there are no settings.
func (s Settings) IsZero() bool { return s.digest == "" }
