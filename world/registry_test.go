package world_test

import (
	"context"
	"fmt"
	"io"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

type (
	one       struct{}
	two       struct{}
	wrongTick struct{}
	doorman   struct{}
	hesitant  struct{}
	storm     struct {
		world.NoPhases
		Every time.Duration
		Gusts []int
	}
)

func (*wrongTick) Tick()                                      {}
func (*doorman) Admit(*world.Player) error                    { return nil }
func (*hesitant) Advance(*world.Player, world.InitState) bool { return false }

func (a *storm) Activate(*world.World) error { return fmt.Errorf("every %v: %v", a.Every, a.Gusts) }

func TestEachMistakeInARegistryIsNamed(t *testing.T) {
	type registry = *world.Registry
	load := func(context.Context, string, io.Reader) (int, error) { return 0, nil }
	handle := func(*one, *world.World, Dig) (int, error) { return 0, nil }
	for want, register := range map[string]func(r registry){
		`component "ONE": the name is registered twice`: func(r registry) { world.Component[one](r, "One"); world.Component[two](r, "ONE") },
		`component "Two": the name is registered twice`: func(r registry) {
			world.Component[one](r, "One", world.Formerly("two"))
			world.Component[two](r, "Two")
		},
		"the type world_test.one is registered twice":    func(r registry) { world.Component[one](r, "A"); world.PawnComponent[one](r, "B") },
		"must not be empty or have spaces":               func(r registry) { world.Component[one](r, "One ") },
		"int is not a struct":                            func(r registry) { world.Component[int](r, "One") },
		"version 0 is below 1":                           func(r registry) { world.Component[one](r, "One", world.Version(0)) },
		"the method Tick of a world component must be":   func(r registry) { world.Component[wrongTick](r, "One") },
		"Admit is called on world components only":       func(r registry) { world.PlayerComponent[doorman](r, "One") },
		"Advance is called on pawn components only":      func(r registry) { world.PlayerComponent[hesitant](r, "One") },
		"makes a world_test.two, not a world_test.one":   func(r registry) { world.Component[one](r, "One", plain(func() *two { return nil })) },
		"makes a world_test.two, not a world_test.storm": func(r registry) { world.ActionType[storm](r, "Storm", plain(func() *two { return nil })) },
		`unknown component "Mien"; did you mean "Mine"?`: func(r registry) { world.Component[one](r, "Mine"); world.Component[two](r, "B", world.Needs("Mien")) },
		"components need each other: A -> B -> A": func(r registry) {
			world.Component[one](r, "A", world.Needs("b"))
			world.Component[two](r, "B", world.Needs("A"))
		},
		"a world component cannot need the pawn component": func(r registry) { world.Component[one](r, "A", world.Needs("B")); world.PawnComponent[two](r, "B") },
		"the name belongs to a stock action":               func(r registry) { world.ActionType[storm](r, "addAbilities") },
		"an extension has one dot":                         func(r registry) { world.AssetLoader(r, "csv", load) },
		`asset loader ".CSV": the name is registered`:      func(r registry) { world.AssetLoader(r, ".csv", load); world.AssetLoader(r, ".CSV", load) },
		"which is not a registered component":              func(r registry) { world.Handle(r, "Dig", handle) },
		"so the handler must take a *world.Player":         func(r registry) { world.PlayerComponent[one](r, "One"); world.Handle(r, "Dig", handle) },
		`error "Gone": it is nil`:                          func(r registry) { world.Error(r, "Gone", nil) },
	} {
		r := world.NewRegistry()
		register(r)
		require.ErrorContains(t, r.Check(fstest.MapFS{}), want)
	}
}

func TestStartReportsAllOfARegistrysMistakes(t *testing.T) {
	r := world.NewRegistry()
	world.Component[wrongTick](r, "First")
	world.Component[one](r, "Second", world.Needs("Third"))
	_, err := runtime.Start(t.Context(), runtime.Config{Store: memstore.New(), Registry: r})
	require.ErrorIs(t, err, saveload.ErrInvalid)
	require.ErrorContains(t, err, `component "First"`)
	require.ErrorContains(t, err, `component "Second"`)
}

func TestContentIsCheckedAgainstTheGamesTypes(t *testing.T) {
	r := new(stage).registry()
	require.NoError(t, r.Check(tree(switched)))
	err := r.Check(tree(`kind: Experience
actions:
  - Porbe
  - {type: Probe, calbacks: true}
  - {type: AddComponents, world: [{name: Mine, config: {depth: far}}]}
  - {type: AddComponents, world: Purse}
  - {type: AddAbilities, abilities: Look}
  - {type: AddComponents, world: [{name: Ring, config: {size: 1}}]}`))
	require.ErrorContains(t, err, `game.yaml:3: unknown action type "Porbe"; did you mean "Probe"?`)
	for line := 4; line <= 8; line++ {
		require.ErrorContains(t, err, fmt.Sprintf("game.yaml:%d: ", line))
	}
}

func TestAnActionWithoutAConstructorGetsItsSettingsInItsFields(t *testing.T) {
	simulateSeed(t, 0, func(s *stage) {
		s.start(`{kind: Experience, name: X, actions: [{type: storm, EVERY: 1m30s, gusts: "7"}]}`,
			func(cfg *runtime.Config) { world.ActionType[storm](cfg.Registry, "Storm") })
		_, err := s.rt.Open(s.ctx, "w", "X")
		s.ErrorContains(err, "action Storm of X: every 1m30s: [7]")
	})
}

func TestAConstructorThatMakesNothingFailsTheLoad(t *testing.T) {
	simulateSeed(t, 0, func(s *stage) {
		s.start(`{kind: Experience, name: X, actions: [{type: AddComponents, world: One}]}`,
			func(cfg *runtime.Config) {
				world.Component[one](cfg.Registry, "One", plain(func() *one { return nil }))
			})
		_, err := s.rt.Open(s.ctx, "w", "X")
		s.ErrorContains(err, "component One: its constructor returned nil")
	})
}

func TestACommandIsDecodedByName(t *testing.T) {
	r := world.NewRegistry()
	world.Handle(r, "Sell", func(*one, *world.World, Self) (int, error) { return 0, nil })
	for data, want := range map[string]Self{"": {}, `{"ore": 3} `: {Ore: 3}} {
		command, err := r.DecodeCommand("sell", []byte(data))
		require.NoError(t, err)
		require.Equal(t, want, command)
	}
	for _, data := range []string{`{"gold": 3}`, `{} {}`, `{"ore": "x"}`} {
		_, err := r.DecodeCommand("Sell", []byte(data))
		require.ErrorIs(t, err, saveload.ErrInvalid, data)
	}
	_, err := r.DecodeCommand("Sel", nil)
	require.ErrorIs(t, err, runtime.ErrUnknownCommand)
}
