package main

import (
	"context"
	"fmt"
	goruntime "runtime"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

// Hog computes for longer than a tick lasts. Sleeping would not do, since only a lack of cores counts as overload.
type Hog struct{}

func (*Hog) Tick(w *world.World) {
	for start := time.Now(); time.Since(start) < 2*w.TickLength(); {
		continue
	}
}

func TestNoDungeonOpensInOverload(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	rules, err := content.ReadFile("content/survival.yaml")
	require.NoError(t, err)
	cfg := newConfig(realCraftTime)
	cfg.DataDir = t.TempDir()
	cfg.Content = fstest.MapFS{
		"survival.yaml": {Data: rules},
		"hog.yaml":      {Data: []byte("{kind: Experience, actions: [{type: AddComponents, world: [Hog]}]}")},
	}
	world.Component[Hog](cfg.Registry, "Hog")
	rt, err := runtime.Start(ctx, cfg)
	require.NoError(t, err)
	defer func() { require.NoError(t, rt.Stop(context.WithoutCancel(ctx))) }()
	require.NoError(t, openWorlds(ctx, rt))
	ana, err := logIn(ctx, rt, "ana")
	require.NoError(t, err)
	events, err := runtime.Subscribe(ctx, ana)
	require.NoError(t, err)
	defer events.Close()

	var hogs []*runtime.World
	for i := range 4 * goruntime.GOMAXPROCS(0) {
		hog, err := rt.Open(ctx, fmt.Sprint("hog-", i), "hog", runtime.Paused(), runtime.TickRate(100))
		require.NoError(t, err)
		hogs = append(hogs, hog)
	}
	for _, hog := range hogs {
		require.NoError(t, hog.Unpause(ctx))
	}
	require.Eventually(t, rt.Overloaded, 15*time.Second, 10*time.Millisecond)

	_, err = runtime.Ask[done](ctx, ana, Delve{})
	require.NoError(t, err)
	event, err := events.Next(ctx)
	require.NoError(t, err)
	require.IsType(t, TurnedBack{}, event.Value)
	require.Contains(t, event.Value.(TurnedBack).Reason, runtime.ErrOverloaded.Error())
	require.Equal(t, "forest", ana.World().Name())
}
