package main

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

// kinds returns the kind of each entry in the history of a demo's first miner.
func kinds(t *testing.T, dir string) (kinds []history.Kind) {
	store, err := pebblestore.OpenSnapshot(dir + "/greenroom-demo")
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	for entry, err := range history.In(store).Entries(t.Context(), history.Query{User: "valley-2-miner-1"}) {
		require.NoError(t, err)
		kinds = append(kinds, entry.Kind)
	}
	return kinds
}

func TestARecordedDemoReplaysTheSameAndShowsItsCrash(t *testing.T) {
	dir := t.TempDir()
	p := launch(t, dir, "--json", "--record", "--for", "1h")
	p.await(3, "loaded")
	require.Eventually(t, func() bool { return slices.Contains(kinds(t, dir), history.Join) }, 30*time.Second, 50*time.Millisecond)
	assert.NotContains(t, kinds(t, dir), history.Crash, "it is running")
	require.NoError(t, p.cmd.Process.Kill())
	p.wait()
	assert.Contains(t, kinds(t, dir), history.Crash, "before it has started again")

	last := launch(t, dir, "--json", "--record", "--for", "600ms").succeed()
	assert.Contains(t, kinds(t, dir), history.Crash)
	replayed := launch(t, dir, "--json", "--replay").succeed()
	require.Len(t, replayed.stdout, 3)
	for _, text := range replayed.stdout {
		var verdict struct {
			Event, World  string
			Tick          uint64
			Same          bool
			Gaps, Skipped *int
		}
		require.NoError(t, json.Unmarshal([]byte(text), &verdict))
		assert.Equal(t, []any{"replayed", last.last("saved")[verdict.World].Tick, true}, []any{verdict.Event, verdict.Tick, verdict.Same})
		assert.True(t, verdict.Gaps != nil && verdict.Skipped != nil, "it says how much was not run: %s", text)
	}
}

func TestAReplayWithNoRecordingSaysSo(t *testing.T) {
	dir := t.TempDir()
	launch(t, dir, "--for", "0s").succeed()
	p := launch(t, dir, "--replay")
	assert.Equal(t, 1, p.wait())
	assert.Contains(t, p.stderr.String(), "--record")
}
