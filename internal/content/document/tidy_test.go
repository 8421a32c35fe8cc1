package document

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

// spell writes a no-break space for "_" and a tab for "→".
func spell(text string) string {
	return strings.NewReplacer("_", noBreakSpace, "→", "\t").Replace(text)
}

func assertReadsAs(t *testing.T, text, valid string) {
	t.Helper()
	var want any
	require.NoError(t, yaml.Unmarshal([]byte(spell(valid)), &want), "%q", valid)
	nodes, fault := ReadYAML([]byte(spell(text)))
	if assert.Nil(t, fault, "%q", text) {
		assert.Equal(t, want, nodes[0].plain(), "%q", text)
	}
}

func TestTheTextOfScalarsIsWhatTheLibraryReads(t *testing.T) {
	for _, text := range []string{
		"art: |\n  →\n    b\n",
		"art: |\n  →\n",
		"art: |\n    →\n  # note\nb: c\n",
		"art: |+\n  →a\n ",
		"C#: |\n  _a\n",
		"? k\n: |\n  _a\n",
		"? |\n  _k\n: - |\n    _a\n",
		"a: &x→|\n  _a\n",
		"a: !!str→&x >\n  _a\n",
		"-→|\n  _a\n",
		"'it''s #': |\n  _a\n",
		"\"a\\\" #\": |\n  _a\n",
		"a:\n  # note\n  |\n  _a\n",
		"-a: |1\n _a\n",
		"--- |\n _a\n",
		"a: \"Le\n  Prix:_5\"\n",
		"a: 'it''s\n  _b\n  -_c\n  _\n  d'\n",
		"a: \"b\\\"\n  c: |\n    →\n  Prix:_5\"\n",
		"a: Le\n  Prix:_5\n",
		"a:\n  Le\n\n  Prix:_5\n  -_b\n  _c\n",
		"- Le\n  Prix:_5\n",
		"a: [Le\n  Prix:_5, \"b\n  _c\"]\n",
		"\"a\n%YAML 1.2\"\n",
	} {
		assertReadsAs(t, text, text)
	}
}

func TestPastedLayoutIsMendedAroundScalars(t *testing.T) {
	for text, valid := range map[string]string{
		"a:_b\nc:_d\n":                         "{a: b, c: d}",
		"a: it's\nb:_c \"d\ne:_f # 'g\nh:_i":   `{a: it's, b: c "d, e: f, h: i}`,
		"a:\n  b: c\n  d:_e\n":                 "{a: {b: c, d: e}}",
		"a:\n__b: \"c\n____d\"\n__e:_f\n":      "{a: {b: c d, e: f}}",
		"a:_\"Le\n__Prix:_5\"\n":               "{a: Le Prix:_5}",
		"a:\n__b: c\n____d\n":                  "{a: {b: c d}}",
		"a: b\n  _\n  _# note\nc:_d\n":         "{a: b, c: d}",
		"a: {\n  b:_c,\n _d: e\n _}\nf:_g\n":   "{a: {b: c, d: e}, f: g}",
		"{\n__a: \"b\n____c\"\n}\n":            "{a: b c}",
		"%YAML 1.2\n---_\na:_b\n":              "{a: b}",
		"a: |\n    →\n  b\n":                   `{a: "  \t\nb\n"}`,
		"a: |\n →\n____b\n":                    `{a: "\nb\n"}`,
		"a:\n__C#: |\n_____b\n______c\n__d:_e": `{a: {C#: "b\n_c\n", d: e}}`,
	} {
		assertReadsAs(t, text, valid)
	}
}

func TestAPastedKeyThatIsIndentedTooFarIsRefused(t *testing.T) {
	for _, text := range []string{"a:_b\n  c:_d\n", "a: b\n__c:_d\n"} {
		assert.Contains(t, faultOf(ReadYAML, spell(text)), "2: invalid YAML", text)
	}
}
