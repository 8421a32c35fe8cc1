package document

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readOne(t *testing.T, read func([]byte) ([]*Node, *Fault), text string) *Node {
	t.Helper()
	nodes, fault := read(Normalize([]byte(text)))
	require.Nil(t, fault)
	require.Len(t, nodes, 1)
	return nodes[0]
}

func faultOf(read func([]byte) ([]*Node, *Fault), text string) string {
	if _, fault := read([]byte(text)); fault != nil {
		return fmt.Sprintf("%d: %s", fault.Line, fault.Message)
	}
	return "no fault"
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestLenientJSONKeepsStringsAndLines(t *testing.T) {
	node := readOne(t, ReadJSON, "// top\n{\"A\": \"True, ] // \\\" /*\", /* x\ny */ \"b\": [TRUE, 1E2, Null,],\n\u00a0\"c\":\n{},}")
	assert.Equal(t, map[string]any{"A": `True, ] // " /*`, "b": []any{true, int64(100), nil}, "c": map[string]any{}}, node.plain())
	assert.Equal(t, []int{2, 3, 4, 5}, []int{node.Line, node.Fields[1].Line, node.Fields[2].Line, node.Get("c").Line})
}

func TestBrokenJSONIsReportedOnItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"{}\n{\n\"a\": 1\n\"b\": 2}": "4: invalid JSON: invalid character '\"' after object key:value pair",
		"{\n\"a\": [1,\n\n":          "2: invalid JSON: the file ends inside a value",
		"{\n'a': 1}":                 "2: invalid JSON: text must be in straight double quotes",
		"{\n“a”: 1}":                 "2: invalid JSON: text must be in straight double quotes",
		"{\n\"a\": NaN}":             `2: invalid JSON: unexpected word "NaN"`,
		"{Kind: 1}":                  `1: invalid JSON: unexpected word "Kind"`,
		"\n```json\n{}\n```":         "2: the text is in a Markdown fence",
		"[,]":                        "1: invalid JSON",
		"[1,,]":                      "1: invalid JSON",
		"{}\n/* open":                "2: invalid JSON",
	} {
		assert.Contains(t, faultOf(ReadJSON, text), want, text)
	}
}

func TestBrokenYAMLIsReportedOnItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\n b: 2":       "2: invalid YAML: mapping values are not allowed",
		"a:\n  - b\n c: 1":  "3: invalid YAML: did not find expected key",
		"a: 1\nb: \"x\n\n":  "2: invalid YAML: found unexpected end of stream",
		"a:\n\t- b":         "2: invalid YAML: the line is indented with a tab",
		"a: 1\nb: *x":       "2: invalid YAML: unknown anchor",
		"a: 1\nb: caf\xe9":  "2: byte 0xE9 is not UTF-8",
		"a: 1\nb: \x01":     "2: control character U+0001",
		"a: 1\nb: &x [*x]":  `2: alias "x" is inside the value`,
		"a: 1\n<<: 3":       `2: "<<" merges mappings`,
		"a: 1\nb: {{c: d}}": "2: a key must be text",
	} {
		assert.Contains(t, faultOf(ReadYAML, text), want, text)
	}
}

func TestNoBreakSpacesInYAMLLayoutAreSpaces(t *testing.T) {
	node := readOne(t, ReadYAML, strings.ReplaceAll("a:\n__-_b:_x_y", "_", noBreakSpace))
	assert.Equal(t, map[string]any{"a": []any{map[string]any{"b": "x\u00a0y"}}}, node.plain())
}

func TestMergeKeysYieldToTheMappingsOwn(t *testing.T) {
	node := readOne(t, ReadYAML, "base: &b {x: 1, y: 2}\nuse: {<<: [*b, {y: 4, z: 5}], x: 3}")
	assert.Equal(t, map[string]any{"x": int64(3), "y": int64(2), "z": int64(5)}, node.Get("use").plain())
}

func TestNestingIsLimited(t *testing.T) {
	for _, read := range []func([]byte) ([]*Node, *Fault){ReadYAML, ReadJSON} {
		assert.Equal(t, "no fault", faultOf(read, nested(MaxDepth)))
		assert.Contains(t, faultOf(read, nested(MaxDepth+1)), "limit of 64 levels")
		assert.Contains(t, faultOf(read, nested(100_000)), "limit of 64 levels")
	}
	assert.Contains(t, faultOf(ReadYAML, "a: &a "+nested(MaxDepth-1)+"\nb: [*a]"), "2: values are nested deeper")
}

func TestAliasBombsAreRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 50 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	assert.Contains(t, faultOf(ReadYAML, bomb), "aliases expand past the limit")
	wide := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 100) + "]"
	assert.Contains(t, faultOf(ReadYAML, wide), "2: aliases expand past the limit")
}

func TestDifferentValuesHaveDifferentDigests(t *testing.T) {
	seen := map[string]string{}
	for _, text := range []string{"ab", "[a, b]", "[b, a]", "[[a, b]]", "[]", "{a: b}", "{a: B}", "{ab: ''}", "{a: []}", "[a, ~]", "{}"} {
		digest := readOne(t, ReadYAML, text).Digest(Loose)
		assert.NotContains(t, seen, digest, text)
		seen[digest] = text
	}
}
