// Package testyard is a game for the tests of all that reads stored worlds. With its Config, a world of a few hundred rows is
// stored as a base and deltas in many pieces.
package testyard

import (
	"context"
	"fmt"
	"log/slog"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// MaxPayloadBytes gives pieces of 1 KiB, which hold about 30 parcels.
const MaxPayloadBytes = 16 << 10

var content = fstest.MapFS{"content.yaml": {Data: []byte(
	`{kind: Experience, name: Shipping, default: true, actions: [{type: AddComponents, world: [Yard], player: [Pouch]}]}`,
)}}

type (
	// Yard is the world's component. Weight is the sum of its parcels' weights.
	Yard struct {
		Parcels world.Table[int, Parcel]
		Weight  int
	}
	// Parcel is a row.
	Parcel struct {
		Owner  string
		Weight int
	}
	// Pouch is a player's component.
	Pouch struct{ Coins int }

	// Put gives some parcels an owner and a weight.
	Put struct {
		First, Count int
		Parcel
	}
	// Weigh asks for a Total.
	Weigh struct{}
	// Total is what the parcels add up to.
	Total struct{ Parcels, Weight int }
)

// Total adds the parcels up, and fails if they do not match the yard's own sum.
func (y *Yard) Total() (Total, error) {
	total := Total{Parcels: y.Parcels.Len()}
	for _, parcel := range y.Parcels.All() {
		total.Weight += parcel.Weight
	}
	if total.Weight != y.Weight {
		return total, fmt.Errorf("the parcels weigh %d, and the yard says %d", total.Weight, y.Weight)
	}
	return total, nil
}

// Forget deletes a user's parcels.
func (y *Yard) Forget(_ *world.World, user string) {
	for id, parcel := range y.Parcels.All() {
		if parcel.Owner == user {
			y.Weight -= parcel.Weight
			y.Parcels.Delete(id)
		}
	}
}

func (y *Yard) put(_ *world.World, c Put) (int, error) {
	for id := c.First; id < c.First+c.Count; id++ {
		before, _ := y.Parcels.Get(id)
		y.Weight += c.Weight - before.Weight
		y.Parcels.Set(id, c.Parcel)
	}
	return y.Weight, nil
}

// Config returns the game's configuration. Its worlds tick only when they are stepped.
func Config(store saveload.Store) runtime.Config {
	reg := world.NewRegistry()
	world.Component[Yard](reg, "Yard")
	world.PlayerComponent[Pouch](reg, "Pouch")
	world.Handle(reg, "Put", (*Yard).put)
	world.Query(reg, "Weigh", func(y *Yard, _ *world.World, _ Weigh) (Total, error) { return y.Total() })
	return runtime.Config{
		Content: content, Registry: reg, Store: store, Saves: saveload.Options{MaxPayloadBytes: MaxPayloadBytes},
		Worlds: []runtime.WorldOption{runtime.Stepped, runtime.Autosave(0)}, Logger: slog.New(slog.DiscardHandler),
	}
}

// The world that Build makes has a base of so many parcels of weight 1, and so many deltas.
const (
	Parcels = 1500
	Deltas  = 5
)

// TotalAt returns the total of the world that Build makes, as of a tick.
func TotalAt(tick int) Total { return Total{Parcels: Parcels, Weight: Parcels + 20*tick} }

// Build makes a world and closes it. Each of its ticks has a delta of one piece.
func Build(ctx context.Context, t require.TestingT, rt *runtime.Runtime, name string) {
	w, err := rt.Open(ctx, name, "")
	require.NoError(t, err)
	_, err = runtime.Ask[int](ctx, w, Put{Count: Parcels, Parcel: Parcel{Weight: 1}}, runtime.Durable())
	require.NoError(t, err)
	for i := range Deltas {
		_, err = w.Step(ctx, 1)
		require.NoError(t, err)
		_, err = runtime.Ask[int](ctx, w, Put{First: 20 * i, Count: 20, Parcel: Parcel{Weight: 2}}, runtime.Durable())
		require.NoError(t, err)
	}
	require.NoError(t, w.Close(ctx))
}

// Resume opens a stored world, weighs it and closes it.
func Resume(ctx context.Context, t require.TestingT, rt *runtime.Runtime, name string) Total {
	w, err := rt.Open(ctx, name, "", runtime.ResumeOnly())
	require.NoError(t, err)
	total, err := runtime.Ask[Total](ctx, w, Weigh{})
	require.NoError(t, err)
	require.NoError(t, w.Close(ctx))
	return total
}

// Pieces returns the keys of a world's pieces, in their order.
func Pieces(ctx context.Context, t require.TestingT, store saveload.Store, name string) []saveload.Key {
	keys, err := chain.ListPieces(ctx, chain.Direct{Store: store}, name)
	require.NoError(t, err)
	return keys
}

// DeltaAt returns the key of the piece that holds a tick's delta, in the world that Build makes.
func DeltaAt(ctx context.Context, t require.TestingT, store saveload.Store, name string, tick int) saveload.Key {
	keys := Pieces(ctx, t, store, name)
	return keys[len(keys)-Deltas+tick-1]
}

// Overwrite puts bytes that are no record in place of a key's value, or with none deletes it.
func Overwrite(ctx context.Context, t require.TestingT, store saveload.Store, key saveload.Key, data []byte) {
	heads, err := store.Heads(ctx, []saveload.Key{key})
	require.NoError(t, err)
	write := saveload.Write{Key: key, Kind: saveload.WriteDelete, Expect: heads[0].Serial}
	if data != nil {
		write.Kind, write.Record = saveload.WritePut, saveload.Record{Info: heads[0].Kept[0], Data: data}
	}
	require.NoError(t, store.Commit(ctx, []saveload.Txn{{ID: saveload.WriteID{0xda}, Writes: []saveload.Write{write}}})[0].Err)
}
