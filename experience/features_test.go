package experience_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
)

func TestADescriptorGivesTheInitialState(t *testing.T) {
	for text, want := range map[string]experience.FeatureState{
		`{}`: experience.Active,
		`{"BuiltInAutoLoad": true, "builtInAutoLoad": false}`:                    experience.Registered,
		"{\"Description\": \"a\tb\nc\x0c\", \"BuiltInAutoLoad\": false}":         experience.Registered,
		`{"BuiltInAutoActivate": False}`:                                         experience.Loaded,
		`{"builtinautoload": "false",}`:                                          experience.Registered,
		`{"BuiltInAutoRegister": false, "BuiltInAutoActivate": true}`:            experience.Installed,
		`{"BuiltInInitialFeatureState": "loaded", "BuiltInAutoRegister": false}`: experience.Loaded,
		"{\"CreatedBy\": \"Ren\xe9\", \"CreatedBy\": 1}":                         experience.Active,
	} {
		feature, ok := mustLoad(t, tree("deep/er/Core.UPLUGIN", text)).Feature("core")
		require.True(t, ok)
		assert.Equal(t, &experience.Feature{Name: "Core", InitialState: want}, feature, text)
	}
}

func TestADefinitionAddsToItsDescriptor(t *testing.T) {
	content := mustLoad(t, tree("Kept.uplugin", "{}", "Changed.uplugin", "{}", "a.yaml", docs(
		"{kind: GameFeature, name: kept, actions: Go}", "{kind: GameFeature, name: Changed, initialState: Loaded}",
		"{kind: GameFeature, name: Alone}")))
	var found []string
	for _, feature := range content.Features() {
		found = append(found, fmt.Sprint(feature.Name, " ", feature.InitialState, " ", len(feature.Actions)))
	}
	assert.Equal(t, []string{"Alone Registered 0", "Changed Loaded 0", "Kept Active 1"}, found)
}

func TestDescriptorDependenciesNeedOnlyBeRegisteredUnlessTheySayOtherwise(t *testing.T) {
	content := mustLoad(t, tree("Top.uplugin", `{"Plugins": [
		{"Name": "Soft", "Enabled": true}, {"Name": "Hard", "Enabled": true, "Activate": true},
		{"Name": "Both", "Enabled": true}, {"Name": "Off", "Enabled": false, "Activate": true}, {"Name": "Off"},
		{"Name": "EnginePlugin", "Enabled": true}, {"Name": "Extra", "Enabled": true, "Activate": true, "Optional": true},
	]}`, "a.yaml", docs("{kind: GameFeature, name: Top, dependsOn: Both}", "{kind: GameFeature, name: Soft, dependsOn: Under}",
		"[{kind: GameFeature, name: Hard}, {kind: GameFeature, name: Both}]",
		"[{kind: GameFeature, name: Off}, {kind: GameFeature, name: Under}]")))

	activation, err := content.Activation("top")
	require.NoError(t, err)
	assert.Equal(t, []string{"Hard", "Both", "Top"}, names(activation.Features))
	assert.Equal(t, []string{"Under", "Soft"}, names(activation.Registered))

	_, err = content.Activation("Tops")
	require.ErrorIs(t, err, experience.ErrUnknown)
	assert.EqualError(t, err, `unknown game feature "Tops"; did you mean "Top"?`)
}

func TestFeaturesThatStartActiveAreInEveryPlan(t *testing.T) {
	plan := mustPlan(t, tree("Z.uplugin", "{}", "e.yaml", docs("{kind: Experience, gameFeatures: [A, Z]}", "{kind: GameFeature, name: A}")), "e")
	assert.Equal(t, []string{"Z", "A"}, names(plan.Features))
}

func TestMistakesInDescriptorsAreReported(t *testing.T) {
	assert.Equal(t, []string{
		`A.uplugin:2: unknown game feature "Gone", which has "Activate" and is not "Optional"`,
		`B.uplugin:1: a plugin descriptor must hold one JSON object`,
		`C.uplugin:3: "BuiltInAutoLoad" must be true or false, not "maybe"`,
		`x/a.uplugin:1: duplicate plugin descriptor "a"; it is first defined at A.uplugin:1`,
	}, problems(tree("A.uplugin", "{\"Plugins\": [\n{\"Name\": \"Gone\", \"Enabled\": true, \"Activate\": true}]}",
		"B.uplugin", "", "C.uplugin", "{\"Description\": \"two\nlines\",\n\"BuiltInAutoLoad\": \"maybe\"}", "x/a.uplugin", "{}"), nil))
}

func TestACycleIsReportedWithItsPath(t *testing.T) {
	assert.Equal(t, []string{
		"D.uplugin:1: game features depend on each other in a cycle: B -> C -> D -> B",
		"f.yaml:7: game features depend on each other in a cycle: Self -> Self",
	}, problems(tree("D.uplugin", `{"Plugins": [{"Name": "B", "Enabled": true}]}`, "f.yaml", docs(
		"{kind: GameFeature, name: A, dependsOn: B}", "{kind: GameFeature, name: B, dependsOn: C}",
		"{kind: GameFeature, name: C, dependsOn: D}", "{kind: GameFeature, name: Self, dependsOn: Self}")), nil))
}

func TestAnUnrealPluginFolderPassesWithItsOtherFiles(t *testing.T) {
	report := experience.Check(tree(
		"Core/Core.uplugin", "{}", "Core/Content/Core.uasset", "\x00\xc1", "Core/Config/Tags.ini", "[Tags]",
		"Core/Intermediate/Build/x.dep.json", `{"Kind": 3}`, "Core/Binaries/x.json", "{", "Core/.vscode/c.json", "{",
		"Core/Content/Table.json", `[{"Name": "Row"}]`, "Core/Resources/template.json", "{{ broken }}",
		"Core/._Core.uplugin", "\x00\x05", "__MACOSX/Core/Core.uplugin", "\x00"), nil)
	assert.True(t, report.OK(), report.Problems)
	assert.Len(t, report.Problems, 2)
	assert.Equal(t, []string{"Core"}, names(report.Features))
}

func TestTheLastOfADescriptorsRepeatedKeysWins(t *testing.T) {
	activation, err := mustLoad(t, tree("A.uplugin", "{}", "B.uplugin", "{}", "Top.uplugin", `{
		"Plugins": [{"Name": "A", "Enabled": true}],
		"Plugins": [{"Name": "A", "Name": "B", "Enabled": false, "Enabled": true}]}`)).Activation("Top")
	require.NoError(t, err)
	assert.Equal(t, []string{"B"}, names(activation.Registered))
}

func TestPluginsBesideTheGameFeaturesFolderAreNoFeatures(t *testing.T) {
	for _, root := range []string{"", "Game/Plugins/"} {
		content := mustLoad(t, tree(
			root+"GameFeatures/Deep/Arena/Arena.uplugin", `{"Plugins": [{"Name": "Menus", "Enabled": true},
				{"Name": "Needed", "Enabled": true, "Activate": true}]}`,
			root+"Menus/Menus.uplugin", "{}", root+"Old/Menus/Menus.uplugin", "{}", root+"Broken/Broken.uplugin", "{",
			root+"Needed/Needed.uplugin", "{}", root+"Listed/Listed.uplugin", "{}", root+"Defined/Defined.uplugin", "{}",
			root+"Stated/Stated.uplugin", `{"BuiltInInitialFeatureState": "Loaded"}`,
			"e.yaml", docs("{kind: Experience, gameFeatures: listed}", "{kind: GameFeature, name: Defined}")))
		assert.Equal(t, []string{"Arena", "Defined", "Listed", "Needed", "Stated"}, names(content.Features()), root)
		assert.Empty(t, content.Warnings())
	}
	content := mustLoad(t, tree("GameFeatures/a.yaml", "kind: GameFeature", "Core/Core.uplugin", "{}"))
	assert.Equal(t, []string{"a", "Core"}, names(content.Features()), "the folder holds no descriptor")
}

func TestAPluginsFilesForOtherToolsArePassedOver(t *testing.T) {
	check := func(name, text string) experience.Report {
		return experience.Check(tree("Core/Core.uplugin", "{}", "Core/Extras/"+name, text), nil)
	}
	for name, text := range map[string]string{
		"tags.yml":      "Resources: {Fleet: {Id: !Ref Build, Note: any kind}}",
		"fleet.yaml":    "apiVersion: v1\nkind: Fleet",
		"template.yaml": "kind: Service\nname: {{ .Name }}",
		"tabs.yaml":     "a:\n\tb: caf\xe9",
		"symbols.json":  `[{"kind": 12}]`,
	} {
		report := check(name, text)
		assert.True(t, report.OK(), name)
		assert.Len(t, report.Problems, 1, name)
	}
	for _, ours := range []string{"kind: GameFeatur", "kind: GameFeature\nname: !env X", "kind: GameFeature\nname: [", "a: [\nkind: Map"} {
		assert.False(t, check("core.yaml", ours).OK(), ours)
	}
}

func TestFilesForOtherToolsBetweenPluginsArePassedOver(t *testing.T) {
	for _, folder := range []string{"Plugins/", "Plugins/Vendor/", "Game/plugins/Vendor/ci/", "GameFeatures/Vendor/"} {
		check := func(text string) experience.Report {
			return experience.Check(tree(strings.TrimSuffix(folder, "ci/")+"Sub/Sub.uplugin", "{}", folder+"drone.yml", text), nil)
		}
		for _, foreign := range []string{"kind: pipeline\nname: default", "{{ x }}", "dependsOn: Build\nname: {{ x }}"} {
			report := check(foreign)
			assert.True(t, report.OK(), folder+foreign)
			assert.Len(t, report.Problems, 1, folder+foreign)
		}
		for _, ours := range []string{
			"kind: GameFeatur", "kind: Game Feature", "kind: Map\nname: [", "kind Experience\nname: A", "knid: Map\nname: [",
			"kind: Mode\ngameFeatures: [Sub]", "kind: Feature\nactions: [AddComponents]", "kind: &k Map\n---\n[",
		} {
			assert.False(t, check(ours).OK(), folder+ours)
		}
	}
}

func TestAForeignKindAwayFromPluginsIsAnError(t *testing.T) {
	for _, files := range [][]string{
		{"a.yaml", "Plugins/Sub/Sub.uplugin"},
		{"modes/a.yaml", "modes/Sub/Sub.uplugin"},
		{"Plugins/a.yaml", "Sub/Sub.uplugin"},
		{"GameFeatures/a.yaml", "GameFeatures/.old/Sub.uplugin"},
	} {
		assert.False(t, experience.Check(tree(files[0], "kind: pipeline", files[1], "{}"), nil).OK(), files)
	}
}

func TestActivationPutsEveryDependencyFirstInAnyGraph(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		order := random.Perm(12)
		needs := map[string][]string{}
		var text []string
		for i, id := range order {
			name := fmt.Sprint("F", id)
			for range min(i, 3) {
				needs[name] = append(needs[name], fmt.Sprint("F", order[random.IntN(i)]))
			}
			text = append(text, fmt.Sprintf("{kind: GameFeature, name: %s, dependsOn: [%s]}", name, strings.Join(needs[name], ",")))
		}
		active := names(mustPlan(t, tree("f.yaml", docs(text...), "e.yaml", "{kind: Experience, gameFeatures: [F3, F7]}"), "e").Features)
		require.Subset(t, active, []string{"F3", "F7"}, "seed %d", seed)
		for place, name := range active {
			require.Equal(t, place, slices.Index(active, name), "seed %d", seed)
			require.Subset(t, active[:place], needs[name], "seed %d", seed)
		}
	}
}
