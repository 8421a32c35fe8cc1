package formats_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// alarmTime is when the tower's alarm is due. The recording in the same store is kept until well after that.
var alarmTime = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// fillUnfinished stores what a later runtime must finish: an alarm, a journey, and the mail of an ephemeral world that has ended.
func fillUnfinished(t *testing.T, store saveload.Store) {
	ctx, rt := t.Context(), start(t, store)
	tower := must(rt.Open(ctx, "tower", ""))(t)
	must(runtime.Ask[struct{}](ctx, tower, Wind{At: alarmTime}))(t)

	// A player who has dropped does not set out until they are back.
	cy := must(tower.Join(ctx, "cy"))(t)
	must(runtime.Ask[int](ctx, cy, Pick{3}))(t)
	require.NoError(t, cy.Drop(ctx))
	must(runtime.Ask[struct{}](ctx, tower, Banish{User: "cy", To: "island"}))(t)

	// There is no cellar yet, so the letter waits.
	cave := must(rt.Open(ctx, "cave", "", runtime.Ephemeral()))(t)
	must(runtime.Ask[int](ctx, cave, Ship{To: "cellar", Apples: 30}, runtime.Durable()))(t)
	require.NoError(t, rt.Stop(ctx))
}

func checkJourney(t *testing.T, rt *runtime.Runtime) {
	ctx := t.Context()
	_, err := rt.Open(ctx, "island", "", runtime.ResumeOnly())
	require.ErrorIs(t, err, saveload.ErrNotFound, "the journey is stored before it has made its destination")

	cy := must(rt.Rejoin(ctx, "cy"))(t)
	assert.Equal(t, 3+7, must(runtime.Ask[int](ctx, cy, Pick{}))(t), "the arrival has run once")
	assert.Equal(t, "island", cy.World().Name())
	assert.Equal(t, "Winter", must(runtime.Ask[View](ctx, cy.World(), Look{}))(t).Season)
}

// checkWhatFallsDue runs on a virtual clock, at alarmTime. Only the index of alarms can lead the runtime to the tower and the cave.
func checkWhatFallsDue(t *testing.T, store saveload.Store) {
	ctx, rt := t.Context(), start(t, store)
	must(rt.Open(ctx, "cellar", ""))(t)
	require.NoError(t, rt.Stop(ctx))

	cfg := config(store)
	cfg.NoOpenForAlarms = false
	rt = must(runtime.Start(ctx, cfg))(t)
	time.Sleep(time.Minute)
	stored := func(name string) (field Field) {
		require.NoError(t, json.Unmarshal(must(rt.StoredContents(ctx, name, 0))(t).Components[0].State, &field))
		return field
	}
	assert.Equal(t, 1, stored("tower").Bells)
	assert.Equal(t, 130, stored("cellar").Apples)
	assert.NotContains(t, schemasIn(t, store), "remains")
	require.NoError(t, rt.Stop(ctx))
}
