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
		`{}`:                             experience.Active,
		`{"BuiltInAutoActivate": False}`: experience.Loaded,
		`{"builtinautoload": "false",}`:  experience.Registered,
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
		`C.uplugin:2: duplicate key "BuiltInAutoLoad"; it is first given on line 1`,
		`x/a.uplugin:1: duplicate plugin descriptor "a"; it is first defined at A.uplugin:1`,
	}, problems(tree("A.uplugin", "{\"Plugins\": [\n{\"Name\": \"Gone\", \"Enabled\": true, \"Activate\": true}]}",
		"B.uplugin", "", "C.uplugin", "{\"BuiltInAutoLoad\": true,\n\"BuiltInAutoLoad\": false}", "x/a.uplugin", "{}"), nil))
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
