package experience

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Severity says whether a problem stops content from loading.
type Severity string

// The severities of a problem.
const (
	// SeverityError stops the content from loading.
	SeverityError Severity = "error"
	// SeverityWarning does not.
	SeverityWarning Severity = "warning"
)

// Problem is one finding in a content tree.
type Problem struct {
	Severity Severity `json:"severity"`
	// File is slash-separated and relative to the tree's root.
	File string `json:"file"`
	// Line counts from 1. It is 0 when the problem concerns the whole file.
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// String returns "file:line: message" on one line, with control characters escaped.
func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	if p.Severity == SeverityWarning {
		place += ": warning"
	}
	return escape(place + ": " + p.Message)
}

// Error is the error of [Load] and of [Settings.Decode].
type Error struct {
	// Problems holds every error, and no warning, by file and line.
	Problems []Problem
}

// Error returns the problems, one to a line.
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// Report is the result of [Check].
type Report struct {
	// Features are all that could be read, sorted by name. They are incomplete unless the report is OK.
	Features []*Feature
	// Problems holds errors and warnings, by file and line.
	Problems []Problem
}

// OK reports whether the content would load: it has warnings at most.
func (r Report) OK() bool { return !slices.ContainsFunc(r.Problems, isError) }

func isError(p Problem) bool { return p.Severity == SeverityError }

func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) && r != utf8.RuneError {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}
