// Package names says when two names are the same. Content and game code both compare names through it, so letter case,
// Unicode composition and stray spaces never make a difference in one place and not in another.
package names

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Trim removes the spaces around a name, including the invisible ones that come with pasted text.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
}

// Fold gives the form in which names and keys are compared. Players' remapped keys are stored under it, so it must not change.
func Fold(name string) string { return norm.NFC.String(strings.ToLower(Trim(name))) }

// Same reports whether two names are one.
func Same(a, b string) bool { return a == b || Fold(a) == Fold(b) }
