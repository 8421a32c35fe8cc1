package durability

import (
	"context"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// A player pays for a ferry to a throwaway isle, which sends the fare to a closed port. An alarm there pays it back to the player.

const ferryContent = `{kind: Experience, name: E, default: true, actions: [{type: AddComponents, world: [Port], player: [Bag]}]}`

type (
	Port   struct{}
	Board  struct{}
	Land   struct{}
	Fare   struct{ From string }
	Refund struct{ To string }
	Pay    struct{ Items int }
	Wind   struct {
		Alarms int
		When   time.Time
	}
	Ring struct{}
)

// Tick keeps a running port from coasting, so that its late ticks are counted.
func (*Port) Tick(*world.World) {}

// startFerry starts a runtime that calls rang for each alarm.
func startFerry(t testing.TB, store saveload.Store, rang func()) *runtime.Runtime {
	type none = struct{}
	r := world.NewRegistry()
	world.Component[Port](r, "Port")
	world.PlayerComponent[Bag](r, "Bag")
	world.Handle(r, "Board", func(b *Bag, p *world.Player, _ Board) (none, error) {
		b.Items--
		return none{}, world.Travel(p, "isle", Land{}, world.OrCreateEphemeral(""))
	}, world.AlwaysGranted())
	world.Handle(r, "Land", func(_ *Bag, p *world.Player, _ Land) (none, error) {
		return none{}, world.Send(p.World(), "port", Fare{p.User()})
	})
	world.Handle(r, "Fare", func(_ *Port, w *world.World, c Fare) (world.Timer, error) {
		return world.At(w, w.Now().Add(100*time.Millisecond), Refund{c.From}), nil
	})
	world.Handle(r, "Refund", func(_ *Port, w *world.World, c Refund) (none, error) {
		rang()
		return none{}, world.SendToPlayer(w, c.To, Pay{1})
	})
	world.Handle(r, "Pay", func(b *Bag, _ *world.Player, c Pay) (int, error) {
		b.Items += c.Items
		return b.Items, nil
	}, world.AlwaysGranted())
	world.Handle(r, "Wind", func(_ *Port, w *world.World, c Wind) (none, error) {
		for range c.Alarms {
			world.At(w, c.When, Ring{})
		}
		return none{}, nil
	})
	world.Handle(r, "Ring", func(*Port, *world.World, Ring) (none, error) {
		rang()
		return none{}, nil
	})
	rt, err := runtime.Start(t.Context(), runtime.Config{Content: fstest.MapFS{"content.yaml": {Data: []byte(ferryContent)}}, Registry: r, Store: store})
	require.NoError(t, err)
	return rt
}

func TestTravelAlarmsAndInboxesWorkOnEachStore(t *testing.T) {
	t.Parallel()
	for name, open := range stores {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			store, err := open(t)
			require.NoError(t, err)
			defer func() { require.NoError(t, store.Close()) }()
			rt := startFerry(t, store, func() {})
			require.NoError(t, runtime.SendToPlayer(ctx, rt, "ana", Pay{5}))
			port, err := rt.Open(ctx, "port", "")
			require.NoError(t, err)
			ana, err := port.Join(ctx, "ana")
			require.NoError(t, err)
			_, err = runtime.Ask[struct{}](ctx, ana, Board{}, runtime.Receipt("ticket"))
			require.NoError(t, err)
			_, err = runtime.Ask[struct{}](ctx, ana, Board{}, runtime.Receipt("ticket"), runtime.Durable())
			require.NoError(t, err)
			require.Equal(t, "isle", ana.World().Name())
			require.NoError(t, ana.World().Close(ctx))
			require.NoError(t, port.Close(ctx))
			require.NoError(t, rt.Stop(ctx))

			rt = startFerry(t, store, func() {})
			defer func() { require.NoError(t, rt.Stop(ctx)) }()
			town, err := rt.Open(ctx, "town", "")
			require.NoError(t, err)
			watcher := rt.Watch()
			_, err = town.Join(ctx, "ana")
			require.NoError(t, err)
			_, err = town.Save(ctx)
			require.NoError(t, err)
			patience, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			for bag := (Bag{}); bag.Items != 5; {
				_, err := watcher.Next(patience)
				require.NoError(t, err, "the refund has not come")
				bag, err = runtime.Profile[Bag](ctx, rt, "ana")
				require.NoError(t, err)
			}
		})
	}
}
