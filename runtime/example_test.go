package runtime_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

type Mine struct{ Ore int }

type Purse struct{ Ore int }

type (
	Dig    struct{ Amount int }
	Survey struct{}
	Dug    struct{ By string }
)

func (m *Mine) Tick(*world.World) { m.Ore++ }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func startMining(ctx context.Context) *runtime.Runtime {
	reg := world.NewRegistry()
	world.Component[Mine](reg, "Mine")
	world.PlayerComponent[Purse](reg, "Purse")
	world.Event[Dug](reg, "Dug")
	world.Query(reg, "Survey", func(m *Mine, _ *world.World, _ Survey) (int, error) { return m.Ore, nil })
	world.Handle(reg, "Dig", func(m *Mine, p *world.Player, c Dig) (int, error) {
		purse, dug := world.Get[Purse](p), min(c.Amount, m.Ore)
		m.Ore, purse.Ore = m.Ore-dug, purse.Ore+dug
		world.Emit(p.World(), Dug{By: p.User()})
		return purse.Ore, nil
	})
	content := fstest.MapFS{"B_Mining.yaml": {Data: []byte(`
kind: Experience
default: true
actions:
  - {type: AddComponents, world: [Mine], player: [Purse]}
  - {type: AddAbilities, abilities: [Dig]}`)}}
	return must(runtime.Start(ctx, runtime.Config{
		Content: content, Registry: reg, Store: memstore.New(), Worlds: []runtime.WorldOption{runtime.Stepped},
	}))
}

// A player's profile follows the player to the next world.
func Example() {
	ctx := context.Background()
	rt := startMining(ctx)
	for _, name := range []string{"valley", "ridge"} {
		w := must(rt.Open(ctx, name, ""))
		must(w.Step(ctx, 10))
		ana := must(w.Join(ctx, "ana"))
		fmt.Println(name, must(runtime.Ask[int](ctx, ana, Dig{Amount: 3})))
	}
	check(rt.Stop(ctx))
	// Output:
	// valley 3
	// ridge 6
}

// A command with a key is safe to send again, as after ErrOutcomeUnknown.
func ExampleIdempotencyKey() {
	ctx := context.Background()
	rt := startMining(ctx)
	w := must(rt.Open(ctx, "valley", ""))
	must(w.Step(ctx, 10))
	ana := must(w.Join(ctx, "ana"))
	for range 2 {
		fmt.Println(must(runtime.Ask[int](ctx, ana, Dig{Amount: 3}, runtime.IdempotencyKey("order-1"), runtime.Durable())))
	}
	check(rt.Stop(ctx))
	// Output:
	// 3
	// 3
}

func ExampleSubscribeFrom() {
	ctx := context.Background()
	rt := startMining(ctx)
	w := must(rt.Open(ctx, "valley", ""))
	must(w.Step(ctx, 10))
	ore, events, err := runtime.SubscribeFrom[int](ctx, w, Survey{})
	check(err)
	defer events.Close()

	must(runtime.Ask[int](ctx, must(w.Join(ctx, "ana")), Dig{Amount: 3}))
	fmt.Printf("%d ore, then %+v\n", ore, must(events.Next(ctx)).Value)
	check(rt.Stop(ctx))
	// Output: 10 ore, then {By:ana}
}

func ExampleRuntime_Fork() {
	ctx := context.Background()
	rt := startMining(ctx)
	w := must(rt.Open(ctx, "valley", ""))
	must(w.Step(ctx, 10))
	must(w.Save(ctx))

	check(rt.Fork(ctx, "valley", "what-if", runtime.ForkOptions{}))
	fork := must(rt.Open(ctx, "what-if", ""))
	must(fork.Step(ctx, 1000))
	fmt.Println(must(runtime.Ask[int](ctx, w, Survey{})), must(runtime.Ask[int](ctx, fork, Survey{})))
	check(rt.Stop(ctx))
	// Output: 10 1010
}

func ExampleRuntime_Watch() {
	ctx := context.Background()
	rt := startMining(ctx)
	watcher := rt.Watch()
	must(rt.Open(ctx, "valley", ""))
	check(rt.Stop(ctx))
	for notice, err := watcher.Next(ctx); err == nil; notice, err = watcher.Next(ctx) {
		if notice.Kind == runtime.NoticeProgress {
			fmt.Println(notice.State)
		}
	}
	// Output:
	// Loading
	// ExecutingActions
	// Loaded
	// Deactivating
	// Unloaded
}
