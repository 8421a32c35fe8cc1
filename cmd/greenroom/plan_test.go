package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlanShowsWhatAWorldWouldLoad(t *testing.T) {
	code, stdout, stderr := runOnContent(t, "plan", colonyContent, "", "--playlist", "quick")
	assert.Equal(t, exitOK, code)
	assert.Empty(t, stderr)
	assert.Equal(t, `experience  B_Mining
source      playlist
url         L_Valley?Bots=2
max players 4
pawn data   Miner
registered  Shared
feature     Tools
feature     MiningCore
feature     Chat
asset       ores.csv (Equipped)
asset       ui/hud.txt (Client)
asset       tools.json (Server)
action      AddComponents from Tools
action      AddComponents from B_Mining
action      AddInputMapping from B_Mining
action      AddAbilities from LAS_Standard
action      AddInputBinding from LAS_Standard
action      Announce from LAS_Standard
`, stdout)
}

func TestPlanWritesJSONForEachSource(t *testing.T) {
	dir := contentWith(t, "e.yaml", "{kind: Experience, actions: Go}")
	for flag, source := range map[string]string{"--experience": "command-line", "--developer": "developer", "--matchmaking": "matchmaking"} {
		code, stdout, _ := runOnContent(t, "plan", dir, "L", flag, "E", "--json")
		require.Equal(t, exitOK, code)
		var got map[string]any
		require.NoError(t, json.Unmarshal([]byte(stdout), &got))
		assert.Subset(t, got, map[string]any{
			"experience": "e", "source": source, "pawnData": "", "features": []any{},
			"actions": []any{map[string]any{"type": "Go", "from": "e"}},
		})
	}
}

func TestPlanRefusesBadInputOnStandardError(t *testing.T) {
	for want, args := range map[string][]string{
		`unknown experience "B_Minig" (source: url); did you mean "B_Mining"?`: {colonyContent, "?Experience=B_Minig"},
		"in place of the map":    {colonyContent, "Experience=B_Mining"},
		"a.yaml:2: invalid YAML": {contentWith(t, "a.yaml", "kind: Map\n name: x"), "L"},
	} {
		code, stdout, stderr := runOnContent(t, append([]string{"plan", "--json"}, args...)...)
		assert.Equal(t, exitFailure, code)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, want)
	}
	code, _, _ := runOnContent(t, "plan", colonyContent)
	assert.Equal(t, exitUsage, code)
}
