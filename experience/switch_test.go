package experience_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

type spawner struct{ Spawned int }

// madeWith returns the settings that a component was made with, in a world that switched from one config to another.
func madeWith[S any](t *testing.T, from, to string) (made []S) {
	t.Helper()
	registry := world.NewRegistry()
	world.Component[spawner](registry, "Spawner", world.Construct(func(settings S) (*spawner, error) {
		made = append(made, settings)
		return &spawner{}, nil
	}))
	const text = "{kind: Experience, name: %s, actions: {type: AddComponents, world: {name: Spawner, config: %s}}}"
	files := tree("e.yaml", docs(fmt.Sprintf(text, "From", from), fmt.Sprintf(text, "To", to)))
	require.NoError(t, registry.Check(files))
	rt, err := runtime.Start(t.Context(), runtime.Config{Content: files, Registry: registry, Store: memstore.New(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, rt.Stop(context.WithoutCancel(t.Context()))) })
	w, err := rt.Open(t.Context(), "w", "?Experience=From")
	require.NoError(t, err)
	require.NoError(t, w.Switch(t.Context(), "To"))
	return made
}

func TestASwitchTakesEffectWheneverTheSettingsDecodeDifferently(t *testing.T) {
	type legend = map[string]string
	type nested struct{ Legend legend }
	type free struct{ V any }
	assert.Equal(t, []legend{{"g": "orc"}, {"G": "orc"}}, madeWith[legend](t, "{g: orc}", "{G: orc}"))
	assert.Equal(t, []legend{{"g": ""}, {"h": ""}}, madeWith[legend](t, "{g: }", "{h: }"))
	assert.Equal(t, []nested{{legend{"g": "orc"}}, {legend{"G": "orc"}}}, madeWith[nested](t, "{legend: {g: orc}}", "{legend: {G: orc}}"))
	assert.Equal(t, []free{{int64(1)}, {"1"}}, madeWith[free](t, "{v: 1}", "{v: '1'}"))
	assert.Equal(t, []free{{"a"}, {[]any{"a"}}}, madeWith[free](t, "{v: a}", "{v: [a]}"))
	assert.Equal(t, []json.RawMessage{[]byte(`{"a":1,"b":2}`), []byte(`{"b":2,"a":1}`)}, madeWith[json.RawMessage](t, "{a: 1, b: 2}", "{b: 2, a: 1}"))
}

func TestASwitchKeepsAComponentWhoseSettingsAreOnlySpeltDifferently(t *testing.T) {
	assert.Len(t, madeWith[struct{ Wave wave }](t, "{wave: {count: 1, teams: a}}", "{Wave: {TEAMS: [a], count: '1', every: }}"), 1)
	assert.Len(t, madeWith[map[string]string](t, "{g: orc, G: giant}", "{G: giant, g: 'orc'}"), 1)
}
