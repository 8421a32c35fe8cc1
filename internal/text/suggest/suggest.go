// Package suggest finds the known names that a mistyped one probably meant.
package suggest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxMatches   = 3
	maxNameBytes = 256
)

// Near returns the known names that are closest to name, at most three and sorted, or none if none is close.
// Letter case is ignored, and the order of known does not affect the result.
func Near(name string, known []string) []string {
	if name == "" || len(name) > maxNameBytes {
		return nil
	}
	name = strings.ToLower(name)
	best := min(1+len(name)/5, 3)
	var matches []string
	for _, candidate := range known {
		switch d := distance(name, strings.ToLower(candidate), best); {
		case d < best:
			best, matches = d, append(matches[:0], candidate)
		case d == best:
			matches = append(matches, candidate)
		}
	}
	slices.SortFunc(matches, cmp.Compare)
	return matches[:min(len(matches), maxMatches)]
}

// Hint returns a clause to append to an error, such as `; did you mean "Mine"?`, or "" if no known name is close.
func Hint(name string, known []string) string {
	matches := Near(name, known)
	if len(matches) == 0 {
		return ""
	}
	for i, match := range matches {
		matches[i] = strconv.Quote(match)
	}
	return "; did you mean " + strings.Join(matches, " or ") + "?"
}

// distance counts edits, and may return any number above limit for names that are further apart.
func distance(name, candidate string, limit int) int {
	switch {
	case swapped(name, candidate), lacksPrefix(name, candidate):
		return 1
	case max(len(name)-len(candidate), len(candidate)-len(name)) > limit:
		return limit + 1
	}
	return levenshtein.ComputeDistance(name, candidate)
}

// swapped reports whether the two differ only in the order of two neighbouring letters.
func swapped(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

// lacksPrefix reports whether name is candidate without a type prefix such as "B_" or "IMC_".
func lacksPrefix(name, candidate string) bool {
	_, bare, found := strings.Cut(candidate, "_")
	return found && bare == name
}
