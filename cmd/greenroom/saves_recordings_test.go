package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/testarmory"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// recordedName has no repeats, so that compression leaves it as it is.
const recordedName = "Qz7Xk2Wv9Jm4"

func armoryIn(dir string) runtime.Config {
	return runtime.Config{Content: testarmory.Content, Registry: testarmory.Registry(testarmory.Rules{}), DataDir: dir}
}

// recordAMention leaves a store in which only the recording of a command holds recordedName.
func recordAMention(t *testing.T) (dir string) {
	ctx, dir := t.Context(), t.TempDir()
	rt, err := runtime.Start(ctx, armoryIn(dir))
	require.NoError(t, err)
	w, err := rt.Open(ctx, "town", "", runtime.Record(time.Hour), runtime.Stepped)
	require.NoError(t, err)
	eve, err := w.Join(ctx, "eve")
	require.NoError(t, err)
	for _, command := range []any{testarmory.Trade{To: recordedName}, testarmory.Forge{}} {
		_, _ = runtime.Ask[any](ctx, eve, command) // the history has the outcomes
	}
	require.NoError(t, rt.Stop(ctx))
	return dir
}

func allBytesIn(t *testing.T, dir string) (all string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		all += string(data)
		return err
	}))
	return all
}

func TestEveryWayToEraseClearsTheRecordingsAndTheirFiles(t *testing.T) {
	eraseThrough := func(t *testing.T, cfg runtime.Config) {
		rt, err := runtime.Start(t.Context(), cfg)
		require.NoError(t, err)
		assert.NoError(t, saveload.Erase(t.Context(), rt.Saves(), recordedName))
		require.NoError(t, rt.Stop(t.Context()))
	}
	for name, erase := range map[string]func(*testing.T, string){
		"a server":            func(t *testing.T, dir string) { eraseThrough(t, armoryIn(dir)) },
		"a runtime for saves": func(t *testing.T, dir string) { eraseThrough(t, runtime.Config{DataDir: dir}) },
		"the command line": func(t *testing.T, dir string) {
			assert.Equal(t, exitOK, runCommand(t.Context(), "", "saves", "erase", recordedName, "--store", dir).code)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := recordAMention(t)
			require.True(t, strings.Contains(allBytesIn(t, dir), recordedName))
			erase(t, dir)
			assert.False(t, strings.Contains(allBytesIn(t, dir), recordedName), "a file holds the name")
			left := runCommand(t.Context(), "", "history", "--store", dir).stdout
			assert.NotContains(t, left, recordedName)
			assert.Contains(t, left, "Forge")
		})
	}
}

func TestRemovingAWorldRemovesItsRecording(t *testing.T) {
	dir := recordAMention(t)
	require.Equal(t, exitOK, runCommand(t.Context(), "", "saves", "rm", "town", "--space", "worlds", "--force", "--store", dir).code)
	assert.Empty(t, runCommand(t.Context(), "", "history", "--store", dir).stdout)
}
