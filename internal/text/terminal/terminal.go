// Package terminal keeps users' text from steering a terminal.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// Line escapes all but graphic characters and tabs.
func Line(text string) string { return escape(text, "\t") }

// Lines is Line, and keeps line breaks too.
func Lines(text string) string { return escape(text, "\t\n") }

func escape(text, kept string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || strings.ContainsRune(kept, r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
