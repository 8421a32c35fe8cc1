package experience_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/greenroom/greenroom/experience"
)

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	encode := func(as encoding.Encoding) func(string) string {
		return func(text string) string {
			encoded, err := as.NewEncoder().String(text)
			require.NoError(t, err)
			return encoded
		}
	}
	want := mustPlan(t, colony(), "B_Mining")
	for name, save := range map[string]func(string) string{
		"BOM":                encode(unicode.UTF8BOM),
		"UTF-16LE":           encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":           encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"UTF-16 with no BOM": encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"UTF-32":             encode(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
		"CRLF":               strings.NewReplacer("\n", "\r\n").Replace,
		"CR":                 strings.NewReplacer("\n", "\r").Replace,
		"trailing blanks":    strings.NewReplacer("\n", " \t\n").Replace,
		"Ctrl-Z":             func(text string) string { return text + "\n\t\n\x1a" },
	} {
		files := fstest.MapFS{}
		require.NoError(t, fs.WalkDir(colony(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := fs.ReadFile(colony(), path)
			files[path] = &fstest.MapFile{Data: []byte(save(string(data)))}
			return err
		}))
		assert.Equal(t, want, mustPlan(t, files, "B_Mining"), name)
	}
}

func TestTheTextOfABlockScalarStaysAsItIs(t *testing.T) {
	spell := strings.NewReplacer("_", "\u00a0", "→", "\t").Replace
	for block, want := range map[string]string{
		"|\n    a\n    _b\n    →\n    -_c:_d\n":         "a\n_b\n→\n-_c:_d\n",
		"|\n    _a\n    b\n":                            "_a\nb\n",
		"&a |- # note\n    →\n    a\n→\n    _\n    b\n": "→\na\n\n_\nb",
		"|\n    →a\n":                                   "→a\n",
		"|2\n     _a\n":                                 " _a\n",
		">\n    a\n    _b\n":                            "a _b\n",
		"|\n____a\n_____b\n":                            "a\n_b\n",
		"\n  - |\n    _a\n":                             "_a\n",
	} {
		var got struct {
			Text  []string
			After int
		}
		require.NoError(t, settingsOf(t, spell("\n→\n- type: Sign\n  text:_"+block+"__after:_1\n→\n")).Decode(&got), block)
		assert.Equal(t, []string{spell(want)}, got.Text, block)
		assert.Equal(t, 1, got.After, block)
	}
}

func TestNamesReadAsPeopleTypeThem(t *testing.T) {
	plan := mustPlan(t, tree("Assets/UI/Hud.png", "", "Cafe\u0301.uplugin", `{"BuiltInAutoLoad": false}`, "E.YML", docs(
		"%YAML 1.2",
		"KIND: ' experience '\n'GameFeatures ': [2024, no, 1.10, \"\u00a0TRUE\u200b\", '', café]\nActionSets:\nassets: .\\ui\\hud.PNG",
		"# only a comment",
		"[{kind: GameFeature, name: 2024}, {kind: GameFeature, name: No}]",
		"[{kind: GameFeature, name: '1.10'}, {kind: GameFeature, name: true}]")), "e")
	assert.Equal(t, []string{"2024", "No", "1.10", "true", "Cafe\u0301"}, names(plan.Features))
	assert.Equal(t, []experience.Asset{{Path: "UI/Hud.png", File: "Assets/UI/Hud.png", Bundle: "Equipped"}}, plan.Assets)
}
