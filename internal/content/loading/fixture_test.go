package loading

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/driver"
)

var errInjected = errors.New("injected")

const definitions = `
- {kind: Experience, name: Mining, gameFeatures: [Core], assets: [ores], actions: [Weather, {type: AddAbilities, abilities: Dig}, Quests]}
- {kind: Experience, name: Arena, gameFeatures: [Core, Duels], assets: [ores, {path: hud, bundle: Client}], actions: [Rounds]}
- {kind: Experience, name: Empty}
- {kind: GameFeature, name: Core, assets: [tools], actions: [Tools]}
- {kind: GameFeature, name: Duels, dependsOn: [Core], assets: [ores], actions: [Ladder]}
- {kind: GameFeature, name: Shop, actions: [Prices]}
`

func newEdition(t *testing.T) *Edition {
	t.Helper()
	files := fstest.MapFS{
		"game.yaml":    {Data: []byte(definitions)},
		"Shop.uplugin": {Data: []byte(`{"BuiltInInitialFeatureState": "Installed", "Plugins": [{"Name": "Duels", "Enabled": true}]}`)},
		"assets/ores":  {}, "assets/tools": {}, "assets/hud": {},
	}
	content, err := experience.Load(files, nil)
	require.NoError(t, err)
	return &Edition{Content: content, Files: files}
}

// gamePhases marks an action as the game's own. Neither core calls it.
type gamePhases struct{ driver.Phases }

func actionsOf(feature *experience.Feature) (actions []*driver.Action) {
	for i := range feature.Actions {
		actions = append(actions, &driver.Action{Def: &feature.Actions[i], Phases: gamePhases{}})
	}
	return actions
}

func short(item Item) string {
	if item.Feature == nil {
		return item.Asset.Path
	}
	return item.Feature.Name + ":" + item.Level.String()
}

func list[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return "[" + strings.Join(names, " ") + "]"
}

func typeOf(a *driver.Action) string { return a.Def.Type }
