package experience_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

const schemaFile = "../docs/content.schema.json"

type schemaNode struct {
	Properties map[string]schemaNode
	AnyOf      []schemaNode
	Enum       []string
	Defs       map[string]schemaNode `json:"$defs"`
}

func readText(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	return data
}

// offered returns the choices that the loader lists when it meets the mistake in text.
func offered(t *testing.T, text string) []string {
	t.Helper()
	found := strings.Join(problems(tree("a.yaml", text), nil), "\n")
	match := regexp.MustCompile(`(?:the keys here are|use one of) (.*)`).FindStringSubmatch(found)
	require.NotNil(t, match, found)
	return strings.Split(match[1], ", ")
}

func TestTheSchemaHasTheLoadersKeysAndChoices(t *testing.T) {
	var schema schemaNode
	require.NoError(t, json.Unmarshal(readText(t, schemaFile), &schema))
	defs := schema.Defs
	kinds := offered(t, "kind: zzzzzz")
	assert.ElementsMatch(t, kinds, defs["definition"].Properties["kind"].Enum)
	assert.Equal(t, offered(t, "{kind: GameFeature, initialState: zzzzzz}"), defs["GameFeature"].Properties["initialState"].Enum)
	assert.Equal(t, offered(t, "{kind: ActionSet, assets: {bundle: zzzzzz}}"), defs["asset"].AnyOf[1].Properties["bundle"].Enum)

	shapes := map[string]schemaNode{
		"{kind: ActionSet, assets: {zzzzzz: 1}}":                                     defs["asset"].AnyOf[1],
		"{kind: PawnData, components: {zzzzzz: 1}}":                                  defs["component"].AnyOf[1],
		"{kind: InputMappingContext, mappings: {zzzzzz: 1}}":                         defs["mapping"],
		"{kind: ActionSet, actions: {type: AddInputMapping, contexts: {zzzzzz: 1}}}": defs["contextEntry"].AnyOf[1],
	}
	for _, kind := range kinds {
		delete(defs[kind].Properties, "$schema")
		shapes["{zzzzzz: 1, kind: "+kind+"}"] = defs[kind]
	}
	for _, stock := range []string{"AddComponents", "AddInputMapping", "AddInputBinding", "AddAbilities"} {
		shapes["{kind: ActionSet, actions: {zzzzzz: 1, type: "+stock+"}}"] = defs[stock]
	}
	for text, shape := range shapes {
		assert.ElementsMatch(t, offered(t, text), slices.Collect(maps.Keys(shape.Properties)), text)
	}
}

func validate(t *testing.T, schema *jsonschema.Schema, text []byte) error {
	t.Helper()
	var failures error
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var value any
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return failures
		}
		require.NoError(t, err)
		failures = errors.Join(failures, schema.Validate(value))
	}
}

func TestTheSchemaAndTheLoaderAgreeOnSamples(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	require.NoError(t, err)
	for _, name := range []string{"mining.yaml", "lobby.json"} {
		assert.NoError(t, validate(t, schema, readText(t, "testdata/colony/"+name)))
	}
	for text, valid := range map[string]bool{
		"{$schema: x, kind: Map, description: y}":            true,
		"{kind: ActionSet, actions: [Go, {type: Go, a: 1}]}": true,
		"[{x-a: &a 1}, {kind: Map, x-b: {c: *a}}]":           true,
		"{kind: Mapp}":                                        false,
		"{kind: Map, level: 1}":                               false,
		"{kind: Playlist, maxPlayers: 0}":                     false,
		"{kind: ActionSet, actions: {type: AddInputMapping}}": false,
		"{kind: InputMappingContext, mappings: [{key: E}]}":   false,
	} {
		assert.Equal(t, valid, validate(t, schema, []byte(text)) == nil, text)
		assert.Equal(t, valid, len(problems(tree("a.yaml", text), nil)) == 0, text)
	}
}

func TestTheManualsExampleLoads(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(readText(t, "../docs/content.md"))
	require.NotNil(t, example)
	plan := mustPlan(t, tree("mining.yaml", string(example[1]), "assets/ores.csv", "", "assets/hud.png", ""), "B_Mining")
	assert.Equal(t, []string{"Tools", "MiningCore"}, names(plan.Features))
}
