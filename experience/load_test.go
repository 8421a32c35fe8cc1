package experience_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
)

// tree builds a content tree from pairs of name and text.
func tree(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return files
}

func docs(documents ...string) string { return strings.Join(documents, "\n---\n") }

func colony() fs.FS { return os.DirFS("testdata/colony") }

func mustLoad(t testing.TB, fsys fs.FS) *experience.Content {
	t.Helper()
	content, err := experience.Load(fsys, nil)
	require.NoError(t, err)
	return content
}

func mustPlan(t testing.TB, fsys fs.FS, name string) *experience.Plan {
	t.Helper()
	plan, err := mustLoad(t, fsys).Plan(name)
	require.NoError(t, err)
	return plan
}

func problems(fsys fs.FS, vocabulary *experience.Vocabulary) []string {
	var lines []string
	for _, problem := range experience.Check(fsys, vocabulary).Problems {
		lines = append(lines, problem.String())
	}
	return lines
}

func names(features []*experience.Feature) []string {
	var all []string
	for _, feature := range features {
		all = append(all, feature.Name)
	}
	return all
}

func TestPlanListsEverythingInLyrasOrder(t *testing.T) {
	plan := mustPlan(t, colony(), "b_mining")

	assert.Equal(t, "B_Mining", plan.Experience)
	assert.Equal(t, []string{"Tools", "MiningCore", "Chat"}, names(plan.Features))
	assert.Equal(t, []string{"Shared"}, names(plan.Registered))
	assert.Equal(t, []experience.Asset{
		{Path: "ores.csv", File: "assets/ores.csv", Bundle: experience.BundleEquipped},
		{Path: "ui/hud.txt", File: "assets/ui/hud.txt", Bundle: experience.BundleClient},
	}, plan.Assets)
	var actions []string
	for _, action := range plan.Actions {
		actions = append(actions, fmt.Sprintf("%s %s %s:%d", action.Type, action.From, action.File, action.Line))
	}
	assert.Equal(t, []string{
		"AddComponents B_Mining mining.yaml:11", "AddInputMapping B_Mining mining.yaml:16",
		"AddAbilities LAS_Standard mining.yaml:23", "AddInputBinding LAS_Standard mining.yaml:24",
		"Announce LAS_Standard mining.yaml:25",
	}, actions)
	assert.Equal(t, &experience.PawnData{
		Name: "Miner", Components: []experience.Component{{Name: "Lamp"}},
		Abilities: []string{"Dig"}, InputConfig: []experience.Binding{{Action: "IA_Dig", Command: "Dig"}},
	}, plan.PawnData)
}

func TestStockActionsComeTyped(t *testing.T) {
	actions := mustPlan(t, colony(), "B_Mining").Actions

	components := actions[0].Stock.(experience.AddComponents)
	assert.Equal(t, "Mine", components.World[0].Name)
	assert.Equal(t, []experience.Component{{Name: "Purse"}}, components.Player)
	context := &experience.InputContext{Name: "IMC_Default", Mappings: []experience.Mapping{
		{Name: "IA_Dig", Key: "E", Action: "IA_Dig", Consume: true}, {Name: "Greet", Key: "Q", Action: "IA_Wave"},
	}}
	assert.Equal(t, experience.AddInputMapping{
		Contexts: []experience.ContextEntry{{Context: context, Priority: 2, RegisterWithSettings: true}},
	}, actions[1].Stock)
	assert.Equal(t, experience.AddAbilities{Commands: []string{"Wave"}}, actions[2].Stock)
	assert.Equal(t, experience.AddInputBinding{Bindings: []experience.Binding{{Action: "IA_Wave", Command: "Wave"}}}, actions[3].Stock)
	assert.Nil(t, actions[4].Stock)
}

func TestContextsInheritTheActionsOptions(t *testing.T) {
	plan := mustPlan(t, tree("e.yaml", docs(
		"{kind: InputMappingContext, name: A}", "{kind: InputMappingContext, name: B}",
		`{kind: Experience, actions: {type: AddInputMapping, priority: 5,
		  contexts: [a, {context: b, priority: -1, registerWithSettings: no}]}}`)), "e")
	assert.Equal(t, []experience.ContextEntry{
		{Context: &experience.InputContext{Name: "A"}, Priority: 5, RegisterWithSettings: true},
		{Context: &experience.InputContext{Name: "B"}, Priority: -1},
	}, plan.Actions[0].Stock.(experience.AddInputMapping).Contexts)
}

func TestInputActionsHaveOneSpelling(t *testing.T) {
	content := mustLoad(t, tree("a.yaml", docs(
		"{kind: PawnData, inputConfig: {ia_dig: Dig, Other: Go}}",
		"{kind: PawnData, name: b, inputConfig: {OTHER: Go}}",
		"{kind: InputMappingContext, name: z, mappings: {key: E, action: IA_Dig}}")))
	a, _ := content.PawnData("A")
	b, _ := content.PawnData("B")
	assert.Equal(t, []experience.Binding{{Action: "IA_Dig", Command: "Dig"}, {Action: "Other", Command: "Go"}}, a.InputConfig)
	assert.Equal(t, "Other", b.InputConfig[0].Action)
}

func TestPawnDataFallsBackToTheGlobalDefault(t *testing.T) {
	assert.Equal(t, "Visitor", mustPlan(t, colony(), "B_Lobby").PawnData.Name)
	assert.Nil(t, mustPlan(t, tree("e.yaml", "{kind: Experience, defaultPawnData: None}"), "e").PawnData)
}

func TestEveryCallerSharesOnePlan(t *testing.T) {
	content := mustLoad(t, colony())
	plans := make([]*experience.Plan, 8)
	var group sync.WaitGroup
	for i := range plans {
		group.Go(func() { plans[i], _ = content.Plan("B_Mining") })
	}
	group.Wait()
	require.NotNil(t, plans[0])
	for _, plan := range plans {
		assert.Same(t, plans[0], plan)
	}
}

func TestVersionFollowsMeaningAndNotLayout(t *testing.T) {
	version := func(pairs ...string) string {
		return mustLoad(t, tree(append([]string{"assets/a", "1", "F.uplugin", "{}"}, pairs...)...)).Version()
	}
	const text = "{kind: Experience, name: E, assets: [a], actions: [{type: Spawn, count: 3}]}"
	base := version("e.yaml", text)

	assert.Equal(t, base, version("moved/x.json", `{"Actions": {"count": "3", "TYPE": "Spawn"}, // hi
		"assets": "a", "name": "E", "kind": "experience"}`))
	assert.NotEqual(t, base, version("e.yaml", strings.Replace(text, "3", "4", 1)))
	assert.NotEqual(t, base, version("e.yaml", strings.Replace(text, "name: E", "name: G", 1)))
	assert.NotEqual(t, base, version("e.yaml", strings.Replace(text, "count", "Count", 1)), "it may be the key of a map")
	assert.NotEqual(t, base, version("e.yaml", text, "assets/a", "12"))
	assert.NotEqual(t, base, version("e.yaml", text, "F.uplugin", `{"BuiltInAutoLoad": false}`))
}

func TestLoadReturnsEveryErrorAndKeepsWarningsApart(t *testing.T) {
	files := tree("notes.yaml", "todo: 1", "a.yaml", "kind: Map")
	assert.Equal(t, []experience.Problem{
		{Severity: experience.SeverityWarning, File: "notes.yaml", Line: 1, Message: `passed over: the file has no "kind"`},
	}, mustLoad(t, files).Warnings())

	content, err := experience.Load(tree("notes.yaml", "todo: 1", "a.yaml", "kind: Mapp", "b.yaml", "\nkind: Playlst"), nil)
	assert.Nil(t, content)
	var all *experience.Error
	require.ErrorAs(t, err, &all)
	assert.EqualError(t, all, "a.yaml:1: unknown kind \"Mapp\"; did you mean \"Map\"?\n"+
		"b.yaml:2: unknown kind \"Playlst\"; did you mean \"Playlist\"?")
}

func TestAMissingTreeIsAnError(t *testing.T) {
	_, err := experience.Load(os.DirFS("testdata/absent"), nil)
	require.ErrorContains(t, err, "cannot read the folder")
	_, err = experience.Load(nil, nil)
	require.ErrorContains(t, err, "no content tree")
}

// chain returns n definitions in which every feature depends on the one before.
func chain(n int, prefix string) fstest.MapFS {
	var text strings.Builder
	text.WriteString("{kind: GameFeature, name: Feature0}\n")
	for i := 1; i <= n/2; i++ {
		fmt.Fprintf(&text, "---\n{kind: GameFeature, name: Feature%d, dependsOn: %s%d}\n", i, prefix, i-1)
		fmt.Fprintf(&text, "---\n{kind: Experience, name: E%d, gameFeatures: %s%d, assets: a}\n", i, prefix, i)
	}
	return tree("all.yaml", text.String(), "assets/a", "")
}

func TestWorkGrowsLinearlyWithTheDefinitions(t *testing.T) {
	for _, prefix := range []string{"Feature", "Misspelt"} {
		allocations := func(n int) float64 {
			files := chain(n, prefix)
			return testing.AllocsPerRun(1, func() {
				assert.Equal(t, prefix == "Feature", experience.Check(files, nil).OK())
			})
		}
		assert.Less(t, allocations(8000)/allocations(2000), 4.4, prefix)
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, prefix := range []string{"Feature", "Featur"} {
		for _, n := range []int{10, 1000, 10_000} {
			files := chain(n, prefix)
			b.Run(fmt.Sprintf("valid=%v/definitions=%d", prefix == "Feature", n), func(b *testing.B) {
				for b.Loop() {
					experience.Check(files, nil)
				}
			})
		}
	}
}

func FuzzCheckNeverPanics(f *testing.F) {
	for _, name := range []string{"mining.yaml", "lobby.json", "plugins/Tools/Tools.uplugin"} {
		data, err := fs.ReadFile(colony(), name)
		require.NoError(f, err)
		f.Add(string(data))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, line := range problems(tree("a.yaml", text, "b.json", text, "c.uplugin", text, "assets/ores.csv", ""), nil) {
			require.False(t, strings.ContainsAny(line, "\n\r\x1b"), line)
		}
	})
}
