package simstate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/codec"
)

const maxValueBytes = 100

// Change is a field that has two values. An empty value stands for an entry that is not there.
type Change struct{ Path, Before, After string }

// String returns the path and its values.
func (c Change) String() string {
	switch {
	case c.Before == "":
		return c.Path + " = " + c.After
	case c.After == "":
		return c.Path + " " + c.Before + " is gone"
	}
	return c.Path + " " + c.Before + " → " + c.After
}

// Contrast returns a line for each of the first changes. Each has the form "Mine.Ore is 1 here, and 0 there".
func Contrast(changes []Change, before, after string) string {
	const shown = 5
	orAbsent := func(value string) string {
		if value == "" {
			return "absent"
		}
		return value
	}
	var lines []string
	for _, c := range changes[:min(shown, len(changes))] {
		lines = append(lines, fmt.Sprintf("%s is %s %s, and %s %s", c.Path, orAbsent(c.Before), before, orAbsent(c.After), after))
	}
	if rest := len(changes) - shown; rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more fields differ", rest))
	}
	return strings.Join(lines, "\n")
}

// Show returns a value as JSON, cut short if it is long.
func Show(value any) string {
	if value == nil {
		return "null"
	}
	data, _ := codec.Marshal(value) // a checkpoint reports a value that cannot be saved
	return ShowData(data)
}

// ShowData is Show for a value that has been encoded. Bytes that are not CBOR are shown as a string.
func ShowData(data []byte) string { return cut(toJSON(data)) }

func toJSON(data []byte) []byte {
	text, err := codec.ToJSON(data)
	if err != nil {
		return strconv.AppendQuote(nil, string(data))
	}
	return text
}

func cut(text []byte) string {
	if len(text) <= maxValueBytes+len("… (99 bytes more)") {
		return string(text)
	}
	return fmt.Sprintf("%s… (%d bytes more)", strings.ToValidUTF8(string(text[:maxValueBytes]), ""), len(text)-maxValueBytes)
}

// Diff returns the innermost fields in which two encoded values differ. A nil value is one that is not there.
func Diff(name string, before, after []byte) []Change {
	var texts [2][]byte
	for i, data := range [][]byte{before, after} {
		if data != nil {
			texts[i] = toJSON(data)
		}
	}
	return appendChanges(nil, name, texts[0], texts[1])
}

func appendChanges(changes []Change, path string, before, after []byte) []Change {
	if bytes.Equal(before, after) {
		return changes
	}
	if len(before) == 0 || len(after) == 0 || before[0] != after[0] || before[0] != '{' && before[0] != '[' {
		return append(changes, Change{path, cut(before), cut(after)})
	}
	if before[0] == '[' && len(before)+len(after) <= maxValueBytes {
		return append(changes, Change{path, string(before), string(after)}) // a short list is clearer whole
	}
	earlier := partsOf(before)
	unmatched := make(map[string][]byte, len(earlier))
	for _, p := range earlier {
		unmatched[p.step] = p.value
	}
	for _, p := range partsOf(after) {
		changes = appendChanges(changes, path+p.step, unmatched[p.step], p.value)
		delete(unmatched, p.step)
	}
	for _, p := range earlier {
		if _, gone := unmatched[p.step]; gone {
			changes = appendChanges(changes, path+p.step, p.value, nil)
		}
	}
	return changes
}

// part is one entry of a JSON object or array, with the step that leads to it in a path.
type part struct {
	step  string
	value json.RawMessage
}

// partsOf keeps the order of an object's keys. Its input is from codec.ToJSON, and so is well formed.
func partsOf(container []byte) (parts []part) {
	decoder := json.NewDecoder(bytes.NewReader(container))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		p := part{step: "[" + strconv.Itoa(len(parts)) + "]"}
		if container[0] == '{' {
			key, _ := decoder.Token()
			p.step = stepTo(fmt.Sprint(key))
		}
		err = decoder.Decode(&p.value)
		parts = append(parts, p)
	}
	return parts
}

// stepTo takes a key that could be an exported field's name for one, since the saved form does not tell a struct from a map.
func stepTo(key string) string {
	first, _ := utf8.DecodeRuneInString(key)
	if unicode.IsUpper(first) && !strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		return "." + key
	}
	return "[" + key + "]"
}
