package runtime_test

import (
	"context"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

const meadowContent = `
kind: Experience
name: Grazing
default: true
defaultPawnData: Shepherd
actions: [{type: AddComponents, world: [Meadow], player: [Pouch]}]
---
{kind: Experience, name: Fallow, defaultPawnData: Shepherd}
---
{kind: PawnData, name: Shepherd, components: [Gaze]}
`

type (
	Meadow struct {
		Sheep   world.Table[uint64, Sheep]
		Weather string
	}
	Sheep struct {
		Pen    int
		X      float32
		Name   string
		Secret int
		Hiding bool
	}
	SeenSheep struct {
		X    float32
		Name string
	}
	Pouch struct {
		Coins int
		Keys  world.Table[string, int]
	}
	Gaze  struct{ Pens []int }
	Tend  struct{ Number int }
	Earn  struct{}
	Bleat struct{ Number int }
)

// meadow is a world with views, whose state a test sets by running code inside it.
type meadow struct {
	*lab
	rt      *runtime.Runtime
	world   *runtime.World
	scripts []func(*Meadow, *world.World)
	shown   int // calls of the function that shows a sheep
}

func (l *lab) meadow(options ...runtime.WorldOption) *meadow {
	m := &meadow{lab: l}
	m.rt = l.start(func(c *runtime.Config) { c.Content, c.Registry = tree(meadowContent), m.registry() })
	m.world = l.open(m.rt, "meadow", options...)
	return m
}

func (m *meadow) registry() *world.Registry {
	r := world.NewRegistry()
	world.Component[Meadow](r, "Meadow")
	world.PlayerComponent[Pouch](r, "Pouch")
	world.PawnComponent[Gaze](r, "Gaze")
	world.Event[Bleat](r, "Bleat")
	world.Handle(r, "Tend", func(state *Meadow, w *world.World, c Tend) (struct{}, error) {
		m.scripts[c.Number](state, w)
		return struct{}{}, nil
	})
	world.Handle(r, "Earn", func(p *Pouch, _ *world.Player, _ Earn) (int, error) {
		p.Coins++
		return p.Coins, nil
	}, world.AlwaysGranted())

	pens := func(p *world.Player) []int {
		if p.User() == "cursed" {
			panic("a cursed gaze")
		}
		return world.Get[Gaze](p).Pens
	}
	world.ShowTable(r, "sheep", func(state *Meadow) *world.Table[uint64, Sheep] { return &state.Sheep },
		func(_ uint64, s Sheep) (SeenSheep, bool) {
			m.shown++
			if s.Name == "wolf" {
				panic("a wolf")
			}
			return SeenSheep{s.X, s.Name}, !s.Hiding
		},
		world.Grouped(func(_ uint64, s Sheep) int { return s.Pen }, pens))
	world.ShowTable(r, "keys", func(p *Pouch) *world.Table[string, int] { return &p.Keys }, func(_ string, n int) (int, bool) { return n, true })
	world.ShowComponent(r, "weather", func(state *Meadow) string { return state.Weather })
	world.ShowComponent(r, "coins", func(p *Pouch) int { return p.Coins })
	world.ShowPlayers(r, "shepherds", func(p *world.Player) (int, bool) { return len(world.Get[Gaze](p).Pens), true })
	return r
}

func (m *meadow) try(code func(*Meadow, *world.World)) error {
	m.scripts = append(m.scripts, code)
	_, err := runtime.Ask[struct{}](m.ctx, m.world, Tend{len(m.scripts) - 1})
	return err
}

func (m *meadow) do(code func(*Meadow, *world.World)) {
	m.Helper()
	require.NoError(m, m.try(code))
}

func (m *meadow) set(id uint64, s Sheep) {
	m.Helper()
	m.do(func(state *Meadow, _ *world.World) { state.Sheep.Set(id, s) })
}

// shepherd is a player with a mirror.
type shepherd struct {
	meadow *meadow
	player *runtime.Player
	stream *runtime.ViewStream
	mirror runtime.Mirror
}

func (m *meadow) shepherd(user string, pens ...int) *shepherd {
	m.Helper()
	s := &shepherd{meadow: m, player: m.join(m.world, user)}
	s.gaze(pens...)
	stream, err := runtime.OpenView(m.ctx, s.player)
	require.NoError(m, err)
	s.stream = stream
	return s
}

func (s *shepherd) gaze(pens ...int) {
	s.meadow.do(func(_ *Meadow, w *world.World) { world.Get[Gaze](w.Player(s.player.User())).Pens = pens })
}

// within applies the next patch, unless none comes in time.
func (s *shepherd) within(d time.Duration) (p runtime.Patch, err error) {
	synctest.Wait()
	ctx, cancel := context.WithTimeout(s.meadow.ctx, d)
	defer cancel()
	if p, err = s.stream.Next(ctx); err == nil {
		err = s.mirror.Apply(p.AppendTo(nil))
	}
	return p, err
}

func (s *shepherd) next() runtime.Patch {
	s.meadow.Helper()
	p, err := s.within(time.Minute)
	require.NoError(s.meadow, err)
	return p
}

func (s *shepherd) hearsNothing() {
	s.meadow.Helper()
	_, err := s.within(time.Second)
	require.Equal(s.meadow, context.DeadlineExceeded, err)
}

func (s *shepherd) sheep() map[uint64]SeenSheep { return rowsOf[uint64, SeenSheep](s, "sheep") }

func rowsOf[K comparable, V any](s *shepherd, view string) map[K]V {
	s.meadow.Helper()
	rows, err := runtime.ViewRows[K, V](&s.mirror, view)
	require.NoError(s.meadow, err)
	return rows
}

func valueOf[V any](s *shepherd, view string) V {
	s.meadow.Helper()
	value, found, err := runtime.ViewValue[V](&s.mirror, view)
	require.NoError(s.meadow, err)
	require.True(s.meadow, found)
	return value
}
