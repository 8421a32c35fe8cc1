package experience

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/text/names"
)

const maxURLBytes = 8 << 10

// URL is a travel URL: Map?Key=Value?Flag#Portal. The zero value is the empty URL.
type URL struct {
	// Map is as written: a name, a path such as /Game/Maps/L_Valley, or empty.
	Map    string
	Portal string

	options []Option
}

// Option is one option of a [URL]. A flag has an empty Value.
type Option struct{ Key, Value string }

// ParseURL reads a travel URL. Every option follows a "?", nothing is escaped, and a value runs from the first "=".
// It refuses control characters, an option with no key or with a "#", and more than 8 KiB.
func ParseURL(text string) (URL, error) {
	if len(text) > maxURLBytes {
		return URL{}, fmt.Errorf("travel URL has %d bytes; the limit is %d", len(text), maxURLBytes)
	}
	text = strings.TrimSpace(text)
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return URL{}, fmt.Errorf("travel URL %q holds a control character or invalid UTF-8", text)
	}
	rest, portal, _ := strings.Cut(text, "#")
	portal, afterPortal, _ := strings.Cut(portal, "?")
	if strings.Contains(afterPortal, "#") {
		return URL{}, fmt.Errorf(`travel URL %q has a "#" in an option`, text)
	}
	parts := strings.Split(rest+"?"+afterPortal, "?")
	url := URL{Map: strings.TrimSpace(parts[0]), Portal: strings.TrimSpace(portal)}
	if strings.Contains(url.Map, "=") {
		return URL{}, fmt.Errorf(`travel URL %q has an option in place of the map; put "?" before each option`, text)
	}
	var options []Option
	for _, part := range parts[1:] {
		key, value, hasValue := strings.Cut(part, "=")
		if key = strings.TrimSpace(key); key != "" {
			options = append(options, Option{Key: key, Value: strings.TrimSpace(value)})
		} else if hasValue {
			return URL{}, fmt.Errorf("travel URL %q has an option with no key", text)
		}
	}
	url.options = lastOfEach(options)
	return url, nil
}

// lastOfEach keeps each key once, in its first place and with its last value.
func lastOfEach(options []Option) []Option {
	var kept []Option
	places := make(map[string]int, len(options))
	for _, option := range options {
		if place, seen := places[fold(option.Key)]; seen {
			kept[place] = option
			continue
		}
		places[fold(option.Key)] = len(kept)
		kept = append(kept, option)
	}
	return kept
}

// Option returns the value of an option, and whether it is there. Keys ignore letter case; the last duplicate wins.
func (u URL) Option(key string) (string, bool) {
	for _, option := range u.options {
		if strings.EqualFold(option.Key, key) {
			return option.Value, true
		}
	}
	return "", false
}

// Options returns a copy of the options, each key once, in the order written.
func (u URL) Options() []Option { return slices.Clone(u.options) }

// MapName returns the map without its path: L_Valley for /Game/Maps/L_Valley.L_Valley.
func (u URL) MapName() string { return objectName(u.Map) }

// String returns text that [ParseURL] reads back as the same URL.
func (u URL) String() string {
	var text strings.Builder
	text.WriteString(u.Map)
	for _, option := range u.options {
		text.WriteString("?" + option.Key)
		if option.Value != "" {
			text.WriteString("=" + option.Value)
		}
	}
	if u.Portal != "" {
		text.WriteString("#" + u.Portal)
	}
	return text.String()
}

// objectName strips the folders of an Unreal object path, and its ".Name" or ".umap" ending.
func objectName(path string) string {
	name := path[strings.LastIndexAny(path, `/\`)+1:]
	stem, ending, _ := strings.Cut(name, ".")
	if strings.EqualFold(ending, stem) || strings.EqualFold(ending, "umap") {
		return stem
	}
	return name
}

// fold gives the form in which names and keys are compared.
func fold(name string) string { return names.Fold(name) }
