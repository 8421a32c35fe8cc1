package experience_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
)

func TestEachMistakeIsReportedOnceWithItsLineAndCause(t *testing.T) {
	const exp, list = "kind: Experience\n", "kind: Playlist\n"
	for text, want := range map[string]string{
		"\nkind: Pod":                        `2: unknown kind "Pod"; use one of InputMappingContext, `,
		"knid: Map":                          `1: warning: passed over: the file has no "kind"; is "knid" meant to be it?`,
		"kind: Map\n---\nname: x":            `3: this definition has no "kind"`,
		"kind: Map\nname: none":              `2: "none" cannot be a name`,
		"kind: Map\nname: Null":              `2: the name is Null, which YAML reads as no value; quote it`,
		"kind: Map\nname: a?b":               `2: the name "a?b" cannot be written in a travel URL`,
		"kind: Map\nname: [a]":               `2: the name must be text, not a list`,
		"kind: Map\nname: \"a\\e[2J\"":       `2: the name "a\x1b[2J" holds a control character`,
		"kind: Map\nname: “a”":               `2: the name "“a”" is in curly quotes`,
		"kind: Map\nname: a\nName: b":        `3: duplicate key "Name"; it is first given on line 2`,
		"kind: Map\n---\nkind: Map":          `3: duplicate Map "x"; it is first defined at x.yaml:1`,
		"kind: Map\ndefaultExperience: Base": `2: unknown experience "Base"; did you mean "B_Base"?`,
		"kind: Map\nname: !env X":            `2: the tag "!env" has no meaning`,
		"kind: Map\n!env name: X":            `1: the tag "!env" has no meaning`,
		"!env\n- kind: Map":                  `1: the tag "!env" has no meaning`,
		"a: !Ref b":                          `1: warning: passed over: the file has no "kind"`,
		"{kind: Map, name:a}":                `1: unknown key "name:a"; put a space after the colon`,

		exp + "gameFeature: [Core]":          `2: unknown key "gameFeature"; did you mean "gameFeatures"?`,
		exp + "gameFeatures:\n- Core\n- Cor": `4: unknown game feature "Cor"; did you mean "Core"?`,
		exp + "gameFeatures: Core, Other":    `2: the game feature "Core, Other" holds a comma`,
		exp + "actionSets: S":                `2: unknown action set "S"`,
		exp + "defaultPawnData: P":           `2: unknown pawn data "P"`,
		exp + "default: maybe":               `2: "default" must be true or false, not "maybe"`,
		exp + "default: true":                `2: only one Experience can be the default: both "x" and "B_Base" (base.yaml:1)`,
		exp + "formerly: B_Base":             `2: the former name "B_Base" is still the name of an experience`,
		exp + "formerly: Old":                `2: the former name "Old" also belongs to "B_Base"`,

		exp + "assets: ore.csv":                         `2: asset "ore.csv" is missing from assets/; did you mean "ores.csv"?`,
		exp + "assets: assets/ores.csv":                 `2: asset "assets/ores.csv" is missing; paths are relative to assets/`,
		exp + "assets: ../base.yaml":                    `2: asset "../base.yaml" leaves assets/`,
		exp + `assets: ui\..\..\base.yaml`:              `2: asset "ui\\..\\..\\base.yaml" leaves assets/`,
		exp + "assets: /ores.csv":                       `2: asset "/ores.csv" leaves assets/`,
		exp + `assets: C:\ores.csv`:                     `2: asset "C:\\ores.csv" leaves assets/`,
		exp + "assets: ui":                              `2: asset "ui" cannot be read: it is not a regular file`,
		exp + "assets: ui/hud":                          `2: asset "ui/hud" is ambiguous`,
		exp + "assets: {path: ores.csv, bundle: Clint}": `2: unknown bundle "Clint"; did you mean "Client"?`,

		exp + "actions: {world: A}":                             `2: "type" is missing`,
		exp + "actions: {type: AddComponent}":                   `2: warning: the action type "AddComponent" is not a stock one`,
		exp + "actions: {type: AddComponents, world: [A, a]}":   `2: duplicate world component "a"`,
		exp + "actions: {type: AddComponents, players: A}":      `2: unknown key "players"; did you mean "player"?`,
		exp + "actions: {type: AddInputMapping}":                `2: "context" or "contexts" is missing`,
		exp + "actions: {type: AddInputMapping, context: IMD}":  `2: unknown input mapping context "IMD"; did you mean "IMC"?`,
		exp + "actions: {type: AddInputBinding, bindings: [A]}": `2: "bindings" must be a mapping`,
		exp + "actions: {type: AddAbilities}":                   `2: "abilities" is missing`,
		exp + "actions: {type: Mine, a: {b: 1,\n b: 2}}":        `3: duplicate key "b"`,
		exp + "actions: {type: Mine,\n Type: Go}":               `3: duplicate key "Type"`,
		exp + "assets: {path: ores.csv,\n Path: b}":             `3: duplicate key "Path"`,
		exp + "assets: {path: ores.csv, x-bundle: b}":           `2: unknown key "x-bundle"`,
		"kind: PawnData\ninputConfig: {IA_Dig: A,\n ia_dig: B}": `3: duplicate key "ia_dig"`,
		list + "extraArgs: {a: 1,\n A: 2}":                      `3: duplicate key "A"`,
		"kind: PawnData\ninputConfig: {IA_Dig: }":               `2: a binding needs an input action and a command`,
		"kind: PawnData\ninputConfig: {IA_Dug: Dig}":            `2: warning: no input mapping context maps a key to "IA_Dug"; did you mean "IA_Dig"?`,
		"kind: InputMappingContext\nmappings:\n- {key: E}":      `3: "action" is missing`,
		"kind: GameFeature\ninitialState: Activ":                `2: unknown initial state "Activ"; did you mean "Active"?`,
		"kind: Map\nname: " + strings.Repeat("n", 257):          `2: the name "nnn`,

		list + "map: L":                     `2: unknown map "L"`,
		list + "maxPlayers: 0":              `2: "maxPlayers" must be at least 1, not 0`,
		list + "maxPlayers: 1,000":          `2: "maxPlayers" must be a whole number such as 1500, not "1,000"`,
		list + "extraArgs: {a: 'b?c'}":      `2: the option "a=b?c" cannot be written in a travel URL`,
		list + "extraArgs: {experience: b}": `2: the option "experience" would have no effect`,
	} {
		found := problems(tree("x.yaml", text, "assets/ores.csv", "", "assets/ui/Hud", "", "assets/ui/HUD", "", "base.yaml", docs(
			"{kind: Experience, name: B_Base, default: true, formerly: Old}", "{kind: GameFeature, name: Core}",
			"{kind: InputMappingContext, name: IMC, mappings: {key: E, action: IA_Dig}}")), nil)
		if assert.Len(t, found, 1, text) {
			assert.Contains(t, found[0], "x.yaml:"+want)
		}
	}
}

func TestABrokenFileDoesNotHideOtherProblems(t *testing.T) {
	assert.Equal(t, []string{
		`a.yaml:1: unknown experience "Gone"`,
		`a.yaml:3: invalid YAML: did not find expected ',' or ']' while parsing a flow sequence that starts here`,
		`b.json:2: invalid JSON: invalid character '}' looking for beginning of value`,
	}, problems(tree("a.yaml", "{kind: Map, defaultExperience: Gone}\n---\nkind: [Map\nname: x", "b.json", "{\n\"kind\": }"), nil))
}

func TestProblemsStayTextInATerminal(t *testing.T) {
	assert.Equal(t, []string{`\x1b[2J\n\u202e.yaml:1: unknown kind "Mapp"; did you mean "Map"?`},
		problems(tree("\x1b[2J\n\u202e.yaml", "kind: Mapp"), nil))
}

func TestAFilePastTheSizeLimitIsRefused(t *testing.T) {
	text := "kind: Map\n#" + strings.Repeat("x", 8<<20-len("kind: Map\n#"))
	assert.Empty(t, problems(tree("a.yaml", text), nil))
	assert.Equal(t, []string{"a.yaml: the file is larger than the limit of 8 MiB"}, problems(tree("a.yaml", text+"x"), nil))
}

func TestATreePastTheSizeLimitIsRefused(t *testing.T) {
	files, large := fstest.MapFS{}, &fstest.MapFile{Data: []byte(strings.Repeat("x", 8<<20+1))}
	for letter := 'a'; letter <= 'z'; letter++ {
		files[string(letter)+".yaml"] = large
	}
	found := problems(files, nil)
	assert.Equal(t, "p.yaml: the tree's definition files pass the limit of 128 MiB", found[len(found)-1])
}

func TestATreeWithTooManyDefinitionsIsRefused(t *testing.T) {
	assert.Equal(t, []string{"a.json:200001: the tree passes the limit of 200000 definitions"},
		problems(tree("a.json", strings.Repeat("{\"kind\":\"Map\"}\n", 200_002)), nil))
}

func TestLinksAreFollowedOnlyInsideTheTree(t *testing.T) {
	outer := t.TempDir()
	require.NoError(t, os.CopyFS(outer, tree(
		"outside/a.yaml", "kind: Map", "root/.data/kept.yaml", "kind: Map", "root/assets/real", "",
		"root/e.yaml", "kind: Experience\nassets:\n- near\n- far/a.yaml\n- loop")))
	for link, target := range map[string]string{
		"kept.yaml": ".data/kept.yaml", "out.yaml": "../outside/a.yaml", "abs.yaml": filepath.Join(outer, "outside/a.yaml"),
		"folder": ".data", "assets/near": "real", "assets/far": "../../outside", "assets/loop": "loop",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(outer, "root", link)))
	}
	assert.Equal(t, []string{
		"abs.yaml: cannot read the file: a symbolic link leaves the content tree, or is absolute",
		`e.yaml:4: asset "far/a.yaml" cannot be read: a symbolic link leaves the content tree`,
		`e.yaml:5: asset "loop" cannot be read: symbolic links form a loop`,
		"folder: warning: passed over: a symbolic link is followed only to a file",
		"out.yaml: cannot read the file: a symbolic link leaves the content tree",
	}, problems(os.DirFS(filepath.Join(outer, "root")), nil))
}

func TestAPipeIsNotOpened(t *testing.T) {
	assert.Equal(t, []string{"a.yaml: cannot read the file: it is not a regular file"},
		problems(fstest.MapFS{"a.yaml": {Mode: fs.ModeNamedPipe}}, nil))
}

func gameVocabulary() *experience.Vocabulary {
	type checks = map[string]func(experience.Settings) error
	return &experience.Vocabulary{
		Actions: checks{
			"Announce": nil,
			"Strict":   func(experience.Settings) error { return errors.New("needs a target") },
			"Faulty":   func(experience.Settings) error { panic("boom") },
		},
		WorldComponents:  checks{"Mine": func(s experience.Settings) error { return s.Decode(new(struct{ Depth int })) }},
		PlayerComponents: checks{"Purse": nil},
		Commands:         []string{"Dig"},
	}
}

func TestAVocabularyChecksGoNamesAndTheirSettings(t *testing.T) {
	files := tree("e.yaml", `kind: Experience
actions:
- type: Anounce
- type: Strict
- type: Faulty
- type: AddComponents
  world:
  - Purse
  - name: Mine
    config:
      dept: 3
  pawn: Lamp
- {type: AddAbilities, abilities: Dog}`)
	assert.Empty(t, problems(files, nil))
	assert.Equal(t, []string{
		`e.yaml:3: unknown action type "Anounce"; did you mean "Announce"?`,
		`e.yaml:4: action type "Strict": needs a target`,
		`e.yaml:5: action type "Faulty": checking its settings panicked: boom`,
		`e.yaml:8: unknown world component "Purse"; the game registers that name among its player components`,
		`e.yaml:11: unknown key "dept"; did you mean "depth"?`,
		`e.yaml:12: unknown pawn component "Lamp"`,
		`e.yaml:13: unknown command "Dog"; did you mean "Dig"?`,
	}, problems(files, gameVocabulary()))
}

func TestGoNamesComeBackAsRegistered(t *testing.T) {
	content, err := experience.Load(tree("e.yaml", `{kind: Experience, actions: [announce,
		{type: addcomponents, player: PURSE}, {type: AddAbilities, abilities: [dig, DIG]}]}`), gameVocabulary())
	require.NoError(t, err)
	plan, err := content.Plan("e")
	require.NoError(t, err)
	assert.Equal(t, "Announce", plan.Actions[0].Type)
	assert.Equal(t, "AddComponents", plan.Actions[1].Type)
	assert.Equal(t, experience.AddComponents{Player: []experience.Component{{Name: "Purse"}}}, plan.Actions[1].Stock)
	assert.Equal(t, experience.AddAbilities{Commands: []string{"Dig"}}, plan.Actions[2].Stock)
}
