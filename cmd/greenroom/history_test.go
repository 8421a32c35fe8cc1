package main

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/testarmory"
	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/runtime"
)

// recordAPanic leaves a server running, in whose world eve has made game code panic.
func recordAPanic(t *testing.T, world string) (dir string) {
	ctx, dir := t.Context(), t.TempDir()
	rt, err := runtime.Start(ctx, armoryIn(dir))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, rt.Stop(context.WithoutCancel(ctx))) })
	w, err := rt.Open(ctx, world, "", runtime.Record(time.Hour), runtime.Stepped)
	require.NoError(t, err)
	eve, err := w.Join(ctx, "eve")
	require.NoError(t, err)
	for _, command := range []any{testarmory.Trade{To: "\x1b[2J"}, testarmory.Forge{}, testarmory.Forge{}, testarmory.Explode{}} {
		_, _ = runtime.Ask[any](ctx, eve, command) // the history has the outcomes
	}
	_, err = w.Save(ctx) // which waits for the restart
	require.NoError(t, err)
	require.NoError(t, rt.FlushRecordings(ctx))
	return dir
}

func TestHistoryReadsTheStoreOfARunningServer(t *testing.T) {
	dir := recordAPanic(t, "town")
	text := runCommand(t.Context(), "", "history", "--store", dir, "--user", "eve", "--from", "1h")
	require.Equal(t, exitOK, text.code, text.stderr)
	assert.Regexp(t, `town  tick 0 +command +eve  Trade {"To":"\\u001b\[2J"} → you have no sword`, text.stdout)
	assert.Regexp(t, `command +eve  Forge → 2 UNDONE\n`, text.stdout)
	assert.Regexp(t, `panic +eve  Explode → 2 swords clash\n`, text.stdout)
	assert.NotContains(t, text.stdout, "crash")

	var kinds []string
	for line := range strings.Lines(runCommand(t.Context(), "", "history", "--store", dir, "--json", "--kind", "open,panic").stdout) {
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(line), &fields))
		for _, promised := range []string{"time", "world", "tick", "kind", "user"} {
			assert.Contains(t, fields, promised)
		}
		kinds = append(kinds, string(fields["kind"]))
	}
	assert.Equal(t, []string{`"open"`, `"panic"`, `"open"`}, kinds)

	nothing := runCommand(t.Context(), "", "history", "--store", dir, "--to", "1h")
	assert.Equal(t, []any{exitOK, ""}, []any{nothing.code, nothing.stdout})
	assert.Contains(t, nothing.stderr, "the recordings of 1 world reach from")
}

func TestHistoryExportsEachPanicInsideItsFolder(t *testing.T) {
	dir, folder := recordAPanic(t, "../town"), filepath.Join(t.TempDir(), "incidents")
	result := runCommand(t.Context(), "", "history", "export", folder, "--store", dir)
	require.Equal(t, exitOK, result.code, result.stderr)
	path := strings.TrimSpace(result.stdout)
	assert.Equal(t, folder, filepath.Dir(path))
	assert.Equal(t, result, runCommand(t.Context(), "", "history", "export", folder, "--store", dir), "the same file is not written twice")
	assert.Contains(t, runCommand(t.Context(), "", "history", "--file", path).stdout, "2 swords clash")

	r, err := replay.OpenFile(t.Context(), replay.Game{Registry: testarmory.Registry(testarmory.Rules{}), Content: testarmory.Content}, path)
	require.NoError(t, err)
	failure, err := r.Shrink(t.Context())
	require.NoError(t, errors.Join(err, r.Close()))
	assert.Len(t, failure.Inputs, 4)

	span := runCommand(t.Context(), "", "history", "export", folder, "--store", dir, "--span", "--world", "../town")
	assert.Equal(t, 2, strings.Count(runCommand(t.Context(), "", "history", "--file", strings.TrimSpace(span.stdout)).stdout, " open "))
}

func TestHistoryRefusesWrongUsage(t *testing.T) {
	for line, want := range map[string]string{
		"history":                                "--store",
		"history --store mem: --from yesterday":  "give a time such as",
		"history --store mem: --from 1h --to 2h": "before --from",
		"history --store mem: --kind panics":     "the kinds are",
		"history export out --store mem: --span": "--world",
	} {
		result := runCommand(t.Context(), "", strings.Fields(line)...)
		assert.Equal(t, exitUsage, result.code, line)
		assert.Contains(t, result.stderr, want, line)
	}
}
