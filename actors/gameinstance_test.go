package actors_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

type (
	counter struct{ Count int }
	bump    struct{}
)

func counterConfig() runtime.Config {
	reg := world.NewRegistry()
	world.Component[counter](reg, "Counter")
	world.Handle(reg, "Bump", func(c *counter, _ *world.World, _ bump) (int, error) {
		c.Count++
		return c.Count, nil
	})
	content := `{kind: Experience, name: E, default: true, gameFeatures: [F]}
---
{kind: GameFeature, name: F, assets: [a.txt], actions: [{type: AddComponents, world: [Counter]}]}`
	return runtime.Config{
		Content:  fstest.MapFS{"e.yaml": {Data: []byte(content)}, "assets/a.txt": {Data: []byte("a")}},
		Registry: reg, Store: memstore.New(),
	}
}

// Each actor is killed at each of its turns in a short life of a runtime. Whatever the callers are told, they are told
// something, nothing is left running, and what was reported durable is there.
func TestWhicheverActorFailsNoCallerWaitsForEver(t *testing.T) {
	system := engine.NewSystem()
	for _, victim := range []string{
		"GameInstance", "SaveWorker", "LoadWorker 1", "FeatureManager", "GameMode w", "GameState w", "ExperienceManager w",
	} {
		kills := 0
		for turn := 1; killAt(t, system, victim, turn); turn++ {
			kills++
		}
		assert.Greater(t, kills, 1, victim)
	}
}

func killAt(t *testing.T, system *engine.System, victim string, turn int) (killed bool) {
	sim, cfg := engine.NewSim(system, uint64(turn)), counterConfig()
	defer sim.Close()
	require.NoError(t, sim.Run(100_000, func(ctx context.Context, client *engine.Engine) {
		var doomed *engine.Engine
		turns := 0
		durable := live(engine.WithFactory(ctx, func(log *slog.Logger) *engine.Engine {
			doomed = sim.NewEngine(log)
			doomed.SetObserver(func(event any) {
				if begun, ok := event.(engine.Turn); ok && begun.Actor == victim {
					if turns++; turns == turn {
						killed = true
						panic("a bug in " + victim)
					}
				}
			})
			return doomed
		}), cfg)
		require.NoError(t, client.Sleep(ctx, time.Minute))
		assert.Zero(t, doomed.Census(), "%s at turn %d", victim, turn)

		rt, err := runtime.Start(ctx, cfg)
		require.NoError(t, err)
		w, err := rt.Open(ctx, "w", "")
		require.NoError(t, err)
		count, err := runtime.Ask[int](ctx, w, bump{})
		require.NoError(t, err)
		assert.Greater(t, count, durable, "%s at turn %d", victim, turn)
		require.NoError(t, rt.Stop(ctx))
	}), "%s at turn %d", victim, turn)
	return killed
}

// live returns the highest count that it was told is durable.
func live(ctx context.Context, cfg runtime.Config) (durable int) {
	rt, err := runtime.Start(ctx, cfg)
	if err != nil {
		return 0
	}
	count := 0
	if w, err := rt.Open(ctx, "w", "", runtime.Stepped); err == nil {
		if ana, err := w.Join(ctx, "ana"); err == nil {
			_ = ana.Leave(ctx)
		}
		durable, _ = runtime.Ask[int](ctx, w, bump{}, runtime.Durable())
		_ = w.Switch(ctx, "")
		_, _, _ = saveload.Raw.Load(ctx, rt.Saves(), saveload.Slot{Name: "missing"})
		_, _ = rt.Stats(ctx)
		count, _ = runtime.Ask[int](ctx, w, bump{})
	}
	if rt.Stop(ctx) == nil {
		durable = max(durable, count)
	}
	return durable
}
