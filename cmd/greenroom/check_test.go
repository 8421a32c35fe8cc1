package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const colonyContent = "../../experience/testdata/colony"

func runOnContent(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	code = run(t.Context(), args, strings.NewReader(""), &out, &errs)
	return code, out.String(), errs.String()
}

func contentWith(t *testing.T, name, text string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	return dir
}

func TestCheckListsTheFeaturesOfSoundContent(t *testing.T) {
	code, stdout, stderr := runOnContent(t, "check", colonyContent, "--json")
	assert.Equal(t, exitOK, code)
	assert.Empty(t, stderr)
	assert.JSONEq(t, `{"ok": true, "problems": [], "features": [
		{"name": "Chat", "initialState": "Registered"}, {"name": "MiningCore", "initialState": "Registered"},
		{"name": "Shared", "initialState": "Installed"}, {"name": "Tools", "initialState": "Registered"}]}`, stdout)
}

func TestCheckPassesAnUnrealPluginsFolder(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"GameFeatures/Arena/Arena.uplugin": {Data: []byte("{\"Description\": \"a\tb\", \"Plugins\": [], \"Plugins\": []}")},
		"Menus/Menus.uplugin":              {Data: []byte("{}")},
		"Menus/Deploy/stack.yml":           {Data: []byte("Fleet: !Ref Build")},
	}))
	code, stdout, _ := runOnContent(t, "check", dir)
	assert.Equal(t, exitOK, code)
	assert.Contains(t, stdout, "\nfeature Arena  Active\nok: 0 errors, 1 warning\n")
}

func TestCheckFailsOnAnError(t *testing.T) {
	dir := contentWith(t, "a.yaml", "kind: GameFeature\ndependOn: B")
	const message = `unknown key "dependOn"; did you mean "dependsOn"?`

	code, stdout, _ := runOnContent(t, "check", dir)
	assert.Equal(t, exitFailure, code)
	assert.Equal(t, filepath.Join(dir, "a.yaml")+":2: "+message+"\nfeature a  Registered\nfailed: 1 error, 0 warnings\n", stdout)

	code, stdout, _ = runOnContent(t, "check", dir, "--json")
	assert.Equal(t, exitFailure, code)
	assert.JSONEq(t, `{"ok": false, "features": [{"name": "a", "initialState": "Registered"}], "problems": [
		{"severity": "error", "file": "a.yaml", "line": 2, "message": "`+strings.ReplaceAll(message, `"`, `\"`)+`"}]}`, stdout)
}

func TestCheckFailsOnAWarningOnlyWhenStrict(t *testing.T) {
	dir := contentWith(t, "notes.json", "{}")
	code, _, _ := runOnContent(t, "check", dir)
	assert.Equal(t, exitOK, code)
	code, _, _ = runOnContent(t, "check", dir, "--strict")
	assert.Equal(t, exitFailure, code)
}

func TestCheckNamesAMissingFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	code, stdout, _ := runOnContent(t, "check", dir)
	assert.Equal(t, exitFailure, code)
	assert.Contains(t, stdout, dir+": cannot read the folder")
}

func TestCheckKeepsContentFromDrivingTheTerminal(t *testing.T) {
	_, stdout, _ := runOnContent(t, "check", contentWith(t, "a\x1b[2J.yaml", `{kind: GameFeature, name: "x\u202e", "\e[0m": 1}`))
	assert.Contains(t, stdout, `a\x1b[2J.yaml:1: unknown key "\x1b[0m"`)
	assert.Contains(t, stdout, `feature x\u202e`)
}
