package world_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"strings"
	"testing/fstest"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

// Orchard is a world's component. Apples is saved, and growth comes from the content.
type Orchard struct {
	Apples int
	growth int
}

func (o *Orchard) Tick(*world.World) { o.Apples += o.growth }

// Basket is a player's component, which is kept in the profile.
type Basket struct{ Apples int }

// Harvest is a command.
type Harvest struct{}

// A key becomes an input action, and that a command which the pawn has been granted.
func Example() {
	reg := world.NewRegistry()
	world.Component[Orchard](reg, "Orchard", world.Construct(func(settings struct{ Growth int }) (*Orchard, error) {
		return &Orchard{growth: settings.Growth}, nil
	}))
	world.PlayerComponent[Basket](reg, "Basket")
	world.Handle(reg, "Harvest", func(o *Orchard, p *world.Player, _ Harvest) (int, error) {
		basket := world.Get[Basket](p)
		basket.Apples, o.Apples = basket.Apples+o.Apples, 0
		fmt.Println(p.User(), "has", basket.Apples, "apples")
		return basket.Apples, nil
	})
	content := fstest.MapFS{"farm.yaml": {Data: []byte(`
- kind: Experience
  name: B_Farm
  defaultPawnData: Farmer
  actions:
    - {type: AddComponents, world: [{name: Orchard, config: {growth: 2}}], player: [Basket]}
    - {type: AddInputMapping, context: IMC_Farm}
- {kind: PawnData, name: Farmer, abilities: [Harvest], inputConfig: {IA_Use: Harvest}}
- {kind: InputMappingContext, name: IMC_Farm, mappings: [{key: E, action: IA_Use}]}
`)}}

	ctx := context.Background()
	rt := must(runtime.Start(ctx, runtime.Config{Content: content, Registry: reg, Store: memstore.New()}))
	farm := must(rt.Open(ctx, "farm-1", "B_Farm", runtime.Stepped))
	ana := must(farm.Join(ctx, "ana"))
	must(farm.Step(ctx, 10))
	must(ana.Press(ctx, "E"))
	fmt.Println(rt.Stop(ctx))
	// Output:
	// ana has 20 apples
	// <nil>
}

// AddBots is an action that takes its bots' names from an asset.
type AddBots struct {
	world.NoPhases
	Roster string // a setting
	names  []string
}

func (a *AddBots) Load(_ context.Context, assets world.Assets) (err error) {
	a.names, err = world.Asset[[]string](assets, a.Roster)
	return err
}

func (a *AddBots) Activate(w *world.World) error {
	w.OnLoaded(world.Low, func() {
		for _, name := range a.names {
			if _, err := w.AddBot(name); err != nil {
				w.Log().Warn("no seat for a bot", "error", err)
			}
		}
	})
	return nil
}

func (a *AddBots) Deactivate(w *world.World) {
	for _, name := range a.names {
		if bot := w.Player(name); bot != nil && bot.Bot() {
			bot.Kick("the bots were switched off")
		}
	}
}

// A game feature brings an action and its asset into a running world, and takes them away again.
func ExampleActionType() {
	reg := world.NewRegistry()
	world.ActionType[AddBots](reg, "AddBots")
	world.AssetLoader(reg, ".names", func(_ context.Context, _ string, file io.Reader) ([]string, error) {
		data, err := io.ReadAll(file)
		return strings.Fields(string(data)), err
	})
	content := fstest.MapFS{
		"B_Arena.yaml":      {Data: []byte("kind: Experience")},
		"Bots.yaml":         {Data: []byte("{kind: GameFeature, assets: [bots.names], actions: [{type: AddBots, roster: bots.names}]}")},
		"assets/bots.names": {Data: []byte("Rusty Sprocket")},
	}

	ctx := context.Background()
	rt := must(runtime.Start(ctx, runtime.Config{Content: content, Registry: reg, Store: memstore.New()}))
	arena := must(rt.Open(ctx, "arena-1", "B_Arena"))
	for _, on := range []bool{true, false} {
		err := arena.SetFeature(ctx, "Bots", on)
		fmt.Println(must(arena.Contents(ctx)).Players, err)
	}
	fmt.Println(rt.Stop(ctx))
	// Output:
	// [Rusty Sprocket] <nil>
	// [] <nil>
	// <nil>
}

// A test can check a game's content against its Go types without starting anything.
func ExampleRegistry_Check() {
	reg := world.NewRegistry()
	world.Component[Orchard](reg, "Orchard")
	fmt.Println(reg.Check(fstest.MapFS{
		"farm.yaml": {Data: []byte("kind: Experience\nactions: [{type: AddComponents, world: [Orchad]}]")},
	}))
	// Output:
	// farm.yaml:2: unknown world component "Orchad"; did you mean "Orchard"?
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
