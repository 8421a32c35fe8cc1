package world_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

// tally is an action that writes to its own fields in every phase, for the race detector to watch.
type tally struct {
	steps int
	up    *atomic.Int64
}

func (a *tally) step(by int64) error {
	a.steps++
	a.up.Add(by)
	return nil
}

func (a *tally) Register(context.Context) error           { return a.step(1) }
func (a *tally) Load(context.Context, world.Assets) error { return a.step(1) }
func (a *tally) Activate(*world.World) error              { return a.step(1) }
func (a *tally) Deactivate(*world.World)                  { _ = a.step(-1) }
func (a *tally) Unload(context.Context) error             { return a.step(-1) }
func (a *tally) Unregister(context.Context) error         { return a.step(-1) }

func TestWorldsShareFeaturesOnRealThreads(t *testing.T) {
	var up atomic.Int64
	r := world.NewRegistry()
	world.ActionType[tally](r, "Tally", plain(func() *tally { return &tally{up: &up} }))
	content := tree(`
- {kind: Experience, name: A, gameFeatures: F, assets: a.txt, actions: Tally}
- {kind: Experience, name: B, assets: b.txt, actions: Tally}
- {kind: GameFeature, name: F, assets: a.txt, actions: Tally}
- {kind: GameFeature, name: G, dependsOn: F, actions: Tally}`)
	ctx := t.Context()
	rt, err := runtime.Start(ctx, runtime.Config{Content: content, Registry: r, Store: memstore.New()})
	require.NoError(t, err)
	errs := make([]error, 8)
	var clients sync.WaitGroup
	for i := range errs {
		clients.Go(func() {
			w, err := rt.Open(ctx, fmt.Sprint(i), "A")
			for round := 0; round < 20 && err == nil; round++ {
				err = errors.Join(w.SetFeature(ctx, "G", true), w.Switch(ctx, "B"), rt.Reload(ctx, content), w.Switch(ctx, "A"))
			}
			errs[i] = err
		})
	}
	clients.Wait()
	require.NoError(t, errors.Join(append(errs, rt.Stop(ctx))...))
	require.Zero(t, up.Load())
}
