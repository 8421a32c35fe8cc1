package formats_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/world/testarmory"
	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// recordedWorld has a recording, an alarm, and a player with a receipt and an inbox, in the stores of every format but the first.
const recordedWorld = "smithy"

func startArmory(t *testing.T, store saveload.Store) *runtime.Runtime {
	game := armory()
	return must(runtime.Start(t.Context(), runtime.Config{Content: game.Content, Registry: game.Registry, Store: store, NoOpenForAlarms: true}))(t)
}

func armory() replay.Game {
	return replay.Game{Registry: testarmory.Registry(testarmory.Rules{}), Content: testarmory.Content}
}

func fillRecorded(t *testing.T, store saveload.Store) {
	const century = 100 * 365 * 24 * time.Hour
	ctx, rt := t.Context(), startArmory(t, store)
	w := must(rt.Open(ctx, recordedWorld, "", runtime.Record(century), runtime.Stepped))(t)
	eve := must(w.Join(ctx, "eve"))(t)
	must(runtime.Ask[int](ctx, eve, testarmory.Forge{}, runtime.Receipt("first")))(t)
	must(w.Step(ctx, 3))(t)
	must(runtime.Ask[int](ctx, eve, testarmory.Appraise{}))(t)
	must(runtime.Ask[struct{}](ctx, w, testarmory.Wind{For: century}))(t)
	require.NoError(t, eve.Leave(ctx))
	require.NoError(t, runtime.SendToPlayer(ctx, rt, "eve", testarmory.Polish{Times: 2}))
	require.NoError(t, rt.Stop(ctx))
}

// incidentFile is the whole recording, exported.
const incidentFile = recordedWorld + ".incident"

func exportIncident(t *testing.T, store saveload.Store, dir string) {
	var file bytes.Buffer
	require.NoError(t, history.In(store).Export(t.Context(), &file, recordedWorld, time.Time{}, time.Time{}))
	require.NoError(t, os.WriteFile(filepath.Join(dir, incidentFile), file.Bytes(), 0o644))
}

func checkIncident(t *testing.T, dir string) {
	checkRecording(t, must(history.ReadFile(filepath.Join(dir, incidentFile)))(t))
}

func checkRecording(t *testing.T, archive *history.Archive) {
	assert.Equal(t, []history.Kind{history.Join, history.Command, history.Command, history.Reply, history.Leave}, kindsOf(t, archive, "eve"))
	r := must(replay.Open(t.Context(), armory(), archive, recordedWorld))(t)
	report := must(r.Verify(t.Context()))(t)
	require.NoError(t, r.Close())
	assert.True(t, report.Same() && report.Ticks == 3 && report.Comparisons > 0 && report.NotCompared == nil, "%v", report)
}

func kindsOf(t *testing.T, archive *history.Archive, user string) (kinds []history.Kind) {
	for entry, err := range archive.Entries(t.Context(), history.Query{User: user}) {
		require.NoError(t, err)
		kinds = append(kinds, entry.Kind)
	}
	return kinds
}

// checkRecorded also removes what fillRecorded has stored, which is of another game than the rest.
func checkRecorded(t *testing.T, store saveload.Store) {
	ctx, rt := t.Context(), startArmory(t, store)
	checkRecording(t, rt.History())

	w := must(rt.Open(ctx, recordedWorld, "", runtime.ResumeOnly()))(t)
	eve := must(w.Join(ctx, "eve"))(t)
	assert.Equal(t, 1, must(runtime.Ask[int](ctx, eve, testarmory.Forge{}, runtime.Receipt("first"), runtime.Durable()))(t))
	assert.Equal(t, testarmory.Bag{Swords: 1, Shine: 7}, must(runtime.Profile[testarmory.Bag](ctx, rt, "eve"))(t))

	require.NoError(t, saveload.Erase(ctx, rt.Saves(), "eve"))
	assert.Empty(t, kindsOf(t, rt.History(), "eve"))
	assert.Contains(t, kindsOf(t, rt.History(), ""), history.Command, "the host's is still there")
	require.NoError(t, w.Close(ctx))
	require.NoError(t, rt.Delete(ctx, recordedWorld))
	assert.Empty(t, kindsOf(t, rt.History(), ""))
	require.NoError(t, rt.Stop(ctx))
}
