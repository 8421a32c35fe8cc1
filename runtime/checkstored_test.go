package runtime_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

func TestCheckStoredFindsAnAlarmOrALetterThatABuildLacks(t *testing.T) {
	type Toll struct{}
	withToll := func(c *runtime.Config) {
		world.Handle(c.Registry, "Toll", func(*Hall, *world.World, Toll) (struct{}, error) { return struct{}{}, nil })
	}
	letter := func(_ *Hall, w *world.World) { assert.NoError(t, world.Send(w, "nowhere", Toll{})) }
	for name, c := range map[string]struct {
		script   func(*Hall, *world.World)
		options  []runtime.WorldOption
		problems int
	}{
		"an alarm":                    {func(_ *Hall, w *world.World) { world.At(w, w.Now().Add(time.Hour), Toll{}) }, nil, 1},
		"a letter":                    {letter, nil, 1},
		"an ephemeral world's letter": {letter, []runtime.WorldOption{runtime.Ephemeral()}, 1},
		"a timer":                     {func(_ *Hall, w *world.World) { world.After(w, time.Hour, Toll{}) }, nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			inRealm(t, func(r *realm) {
				rt := r.start(withToll)
				r.do(r.open(rt, "town", c.options...), c.script, runtime.Durable())
				problems, err := rt.CheckStored(r.ctx)
				require.NoError(r, err)
				assert.Empty(r, problems)
				r.kill(rt)

				problems, err = r.start(func(c *runtime.Config) { c.NoOpenForAlarms = true }).CheckStored(r.ctx)
				require.NoError(r, err)
				require.Len(r, problems, c.problems)
				for _, problem := range problems {
					assert.ErrorIs(r, problem, runtime.ErrUnknownCommand)
					assert.ErrorContains(r, problem, "Toll")
				}
			})
		})
	}
}
