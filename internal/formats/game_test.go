package formats_test

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const content = `
kind: Experience
name: Farming
default: true
defaultPawnData: Farmer
actions:
  - {type: AddComponents, world: [Field], player: [Basket]}
  - {type: AddInputMapping, context: Keys}
---
{kind: GameFeature, name: Rain, actions: [{type: AddComponents, world: [Clouds]}]}
---
{kind: GameFeature, name: Frost, actions: [{type: AddComponents, world: [Ice]}]}
---
{kind: PawnData, name: Farmer, components: [Boots], abilities: [Pick]}
---
{kind: PawnData, name: Guest, components: [Boots], abilities: [Pick]}
---
{kind: InputMappingContext, name: Keys, mappings: [{key: E, action: Use}]}
`

type (
	Field struct {
		Apples int
		Rolls  []uint64
		Bells  int
	}
	Clouds struct{ Ticks int }
	Ice    struct{ Ticks int }
	Basket struct{ Apples int }
	Boots  struct{ Ticks int }

	Pick  struct{ Apples int }
	Crate struct{ Apples int }
	Ship  struct {
		To     string
		Apples int
	}
	Bell struct{}
	Look struct{}
	Wind struct{ At time.Time }
	// Banish sends a player on a journey, and Land is its arrival.
	Banish struct{ User, To string }
	Land   struct{ Apples int }
)

type View struct {
	Field       Field
	Clouds, Ice int // -1 when the component is not there
	Time        time.Duration
	Season      string
	Players     map[string]PlayerView
}

type PlayerView struct {
	Apples, Ticks int
	Pawn          string
}

func (f *Field) Init(w *world.World) {
	f.Apples = 100
	world.Every(w, 400*time.Millisecond, Bell{})
}

func (f *Field) Tick(w *world.World) { f.Rolls = append(f.Rolls, w.Rand().Uint64()%1000) }
func (c *Clouds) Tick(*world.World)  { c.Ticks++ }
func (i *Ice) Tick(*world.World)     { i.Ticks++ }
func (b *Boots) Tick(*world.Player)  { b.Ticks++ }

func (f *Field) look(w *world.World, _ Look) (View, error) {
	view := View{Field: *f, Clouds: -1, Ice: -1, Time: w.Time(), Players: map[string]PlayerView{}}
	view.Season, _ = w.URL().Option("Season")
	if clouds := world.Get[Clouds](w); clouds != nil {
		view.Clouds = clouds.Ticks
	}
	if ice := world.Get[Ice](w); ice != nil {
		view.Ice = ice.Ticks
	}
	for p := range w.Players() {
		view.Players[p.User()] = PlayerView{world.Get[Basket](p).Apples, world.Get[Boots](p).Ticks, p.PawnData()}
	}
	return view, nil
}

func start(t *testing.T, store saveload.Store) *runtime.Runtime {
	return must(runtime.Start(t.Context(), config(store)))(t)
}

// config opens no world for its alarms, so that what a test finds does not depend on the date.
func config(store saveload.Store) runtime.Config {
	reg := world.NewRegistry()
	world.Component[Field](reg, "Field")
	world.Component[Clouds](reg, "Clouds")
	world.Component[Ice](reg, "Ice")
	world.PlayerComponent[Basket](reg, "Basket")
	world.PawnComponent[Boots](reg, "Boots")
	world.Query(reg, "Look", (*Field).look)
	world.Handle(reg, "Pick", func(f *Field, p *world.Player, c Pick) (int, error) {
		basket := world.Get[Basket](p)
		f.Apples, basket.Apples = f.Apples-c.Apples, basket.Apples+c.Apples
		return basket.Apples, nil
	})
	world.Handle(reg, "Ship", func(f *Field, w *world.World, c Ship) (int, error) {
		f.Apples -= c.Apples
		return f.Apples, world.Send(w, c.To, Crate{c.Apples})
	})
	world.Handle(reg, "Crate", func(f *Field, _ *world.World, c Crate) (int, error) {
		f.Apples += c.Apples
		return f.Apples, nil
	})
	world.Handle(reg, "Bell", func(f *Field, _ *world.World, _ Bell) (int, error) {
		f.Bells++
		return f.Bells, nil
	})
	world.Handle(reg, "Wind", func(_ *Field, w *world.World, c Wind) (struct{}, error) {
		world.At(w, c.At, Bell{})
		return struct{}{}, nil
	})
	world.Handle(reg, "Banish", func(_ *Field, w *world.World, c Banish) (struct{}, error) {
		return struct{}{}, world.Travel(w.Player(c.User), c.To, Land{Apples: 7}, world.OrCreate("?Season=Winter"))
	})
	world.Handle(reg, "Land", func(b *Basket, _ *world.Player, c Land) (int, error) {
		b.Apples += c.Apples
		return b.Apples, nil
	})
	return runtime.Config{
		Content: fstest.MapFS{"content.yaml": {Data: []byte(content)}}, Registry: reg, Store: store,
		Worlds: []runtime.WorldOption{runtime.Stepped, runtime.Autosave(0)}, NoOpenForAlarms: true,
	}
}

// OptionsV1 has a field of each kind that the codec treats in its own way.
type OptionsV1 struct {
	Volume  int8
	Name    string `save:"title"`
	When    time.Time
	Ratio   float64
	Raw     []byte
	Nothing []int
	Empty   []int
	ByID    map[int]*string
}

type OptionsV2 struct {
	Old   OptionsV1
	Muted bool
}

func storedOptions() OptionsV1 {
	return OptionsV1{
		Volume: -7, Name: "größe", When: time.Date(2026, 12, 25, 1, 2, 3, 456789012, time.UTC), Ratio: 0.1,
		Raw: []byte{0, 255}, Empty: []int{}, ByID: map[int]*string{1: new("one"), 2: nil},
	}
}

// compressible is large enough to be compressed, and to live apart from its key.
func compressible() (data []byte) {
	for i := range 3000 {
		data = append(data, byte(i%7), byte(i/13))
	}
	return data
}

func slot(name string) saveload.Slot { return saveload.Slot{User: "ana", Name: name} }

const oddName = "../\x00世界"

// must fails the test through the function that it returns, so that it can wrap a call with two results.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}
