package main

import (
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

type (
	belfry struct{}
	toll   struct{}
	purse  struct{ Coins int }
	pay    struct{ Coins int }
	gift   struct{ Coins int }
)

// withBelfry runs a backend whose worlds say on a channel when their alarms ring.
func (f savesFixture) withBelfry(use func(rt *runtime.Runtime, tolled <-chan string)) {
	tolled := make(chan string, 1)
	r := world.NewRegistry()
	world.Component[belfry](r, "Belfry")
	world.PlayerComponent[purse](r, "Purse")
	world.Handle(r, "Pay", func(p *purse, _ *world.Player, c pay) (int, error) {
		p.Coins += c.Coins
		return p.Coins, nil
	}, world.AlwaysGranted())
	world.Handle(r, "Set", func(_ *belfry, w *world.World, after time.Duration) (world.Timer, error) {
		return world.At(w, w.Now().Add(after), toll{}), nil
	})
	world.Handle(r, "Gift", func(_ *belfry, w *world.World, c gift) (struct{}, error) {
		return struct{}{}, world.SendToPlayer(w, "ana", pay(c))
	})
	world.Handle(r, "Toll", func(_ *belfry, w *world.World, _ toll) (struct{}, error) {
		tolled <- w.Name()
		return struct{}{}, nil
	})
	content := fstest.MapFS{"content.yaml": {Data: []byte(`{kind: Experience, name: Town, default: true, actions: [{type: AddComponents, world: [Belfry], player: [Purse]}]}`)}}
	f.withStore(func(store saveload.Store) {
		rt, err := runtime.Start(f.Context(), runtime.Config{Content: content, Registry: r, Store: store, Saves: saveload.Options{History: 20}})
		require.NoError(f, err)
		defer func() { require.NoError(f, rt.Stop(f.Context())) }()
		use(rt, tolled)
	})
}

func (f savesFixture) coinsOfAna() (coins int) {
	f.withBelfry(func(rt *runtime.Runtime, _ <-chan string) {
		town, err := rt.Open(f.Context(), "town", "")
		require.NoError(f, err)
		ana, err := town.Join(f.Context(), "ana")
		require.NoError(f, err)
		coins, err = runtime.Ask[int](f.Context(), ana, pay{})
		require.NoError(f, err)
	})
	return coins
}

func TestAnInboxIsShownExportedAndRemoved(t *testing.T) {
	f, other, dir := newSavesFixture(t), newSavesFixture(t), vacantPath(t)
	require.Zero(t, f.coinsOfAna())
	f.withBelfry(func(rt *runtime.Runtime, _ <-chan string) {
		require.NoError(t, runtime.SendToPlayer(t.Context(), rt, "ana", pay{7}))
	})
	require.Contains(t, f.ok("get", "ana", "--inbox", "--json"), `"Coins":7`)
	f.ok("verify")
	f.ok("export", dir, "--space=profiles")
	other.ok("import", dir, "--force")
	require.Equal(t, 7, other.coinsOfAna())
	f.ok("rm", "ana", "--inbox", "--force")
	require.Zero(t, f.coinsOfAna())
}

func TestEraseSaysThatItRemovedAnInbox(t *testing.T) {
	f := newSavesFixture(t)
	f.withBelfry(func(rt *runtime.Runtime, _ <-chan string) {
		require.NoError(t, runtime.SendToPlayer(t.Context(), rt, "ana", pay{7}))
	})
	require.Equal(t, "erased ana: 0 saves and 0 profiles, and the inbox\n", f.ok("erase", "ana"))
	require.Zero(t, f.coinsOfAna())
}

func TestAnImportedWorldIsOpenedForItsAlarm(t *testing.T) {
	f, other, dir := newSavesFixture(t), newSavesFixture(t), vacantPath(t)
	synctest.Test(t, func(t *testing.T) { // its clock is years behind, so the alarm is overdue for everyone else
		f := savesFixture{t, f.dir}
		f.withBelfry(func(rt *runtime.Runtime, _ <-chan string) {
			town, err := rt.Open(t.Context(), "town", "")
			require.NoError(t, err)
			_, err = runtime.Ask[world.Timer](t.Context(), town, time.Hour)
			require.NoError(t, err)
		})
	})
	f.ok("export", dir, "--space=worlds")
	other.ok("import", dir, "--force")
	other.withBelfry(func(_ *runtime.Runtime, tolled <-chan string) {
		select {
		case name := <-tolled:
			require.Equal(t, "town", name)
		case <-time.After(time.Minute):
			t.Fatal("the alarm has not rung")
		}
	})
}
