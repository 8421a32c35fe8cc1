package experience_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
)

func settingsOf(t *testing.T, action string, more ...string) experience.Settings {
	t.Helper()
	return mustPlan(t, tree("e.yaml", docs(append([]string{"kind: Experience\nactions: " + action}, more...)...)), "e").Actions[0].Settings
}

func TestSettingsDecodeOverDefaults(t *testing.T) {
	type spawn struct {
		Count int
		Every time.Duration
		Teams []string
		Label string
	}
	got := spawn{Label: "kept"}
	require.NoError(t, settingsOf(t, "{type: Spawn, COUNT: '3', every: 5s, teams: Red}").Decode(&got))
	assert.Equal(t, spawn{Count: 3, Every: 5 * time.Second, Teams: []string{"Red"}, Label: "kept"}, got)

	require.NoError(t, experience.Settings{}.Decode(&got))
	assert.Equal(t, 3, got.Count)
	assert.ErrorContains(t, experience.Settings{}.Decode(got), "non-nil pointer")
}

func TestSettingsReportEveryMistakeWithItsPlace(t *testing.T) {
	err := settingsOf(t, "{type: Spawn,\n cont: 1,\n every: 5}").Decode(new(struct {
		Count int
		Every time.Duration
	}))
	assert.EqualError(t, err, "e.yaml:3: unknown key \"cont\"; did you mean \"count\"?\n"+
		`e.yaml:4: "every" must be a duration with a unit, such as 5s or 250ms, not "5"`)
}

func TestEqualSettingsHaveEqualDigests(t *testing.T) {
	digest := settingsOf(t, "{type: A, a: 1, b: [x]}").Digest()
	assert.Equal(t, digest, settingsOf(t, "{B: x, type: A, c: , a: '1'}").Digest())
	assert.NotEqual(t, digest, settingsOf(t, "{type: A, a: 1, b: [x, x]}").Digest())
	assert.False(t, settingsOf(t, "{type: A, a: 0}").IsZero())
	assert.True(t, settingsOf(t, "{type: A}").IsZero())
}

func TestAnInputMappingChangesWithItsContext(t *testing.T) {
	digest := func(key string) string {
		return settingsOf(t, "{type: AddInputMapping, context: C}",
			"{kind: InputMappingContext, name: C, mappings: {action: A, key: "+key+"}}").Digest()
	}
	assert.Equal(t, digest("E"), digest("'E'"))
	assert.NotEqual(t, digest("E"), digest("F"))
}
