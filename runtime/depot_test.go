package runtime_test

import (
	"context"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// The depot is the game of the tests of large worlds. Every kind of component has a table.

const depotContent = `
kind: Experience
name: Depot
default: true
defaultPawnData: Porter
actions: [{type: AddComponents, world: [Depot, Annex], player: [Locker]}]
---
{kind: Experience, name: NoAnnex, defaultPawnData: Porter, actions: [{type: AddComponents, world: [Depot], player: [Locker]}]}
---
{kind: PawnData, name: Porter, components: [Cart], abilities: [Pay]}
`

type Crate struct {
	Weight int
	Labels []string
}

type (
	Crates = world.Table[uint32, Crate]
	Depot  struct {
		Crates Crates
		Inner  struct{ Spare Crates }
		Manual string
		Fed    int
		Rung   []int
	}
	Annex  struct{ Crates Crates }
	Locker struct{ Crates Crates }
	Cart   struct{ Crates Crates }
)

type (
	// Work runs one of the depot's scripts.
	Work struct{ Script int }
	// Stock sets the crates from From up to To.
	Stock struct{ From, To, Weight uint32 }
	Scrap struct{ From, To uint32 }
	Ring  struct {
		Number  int
		Padding string
	}
	Echo      struct{ Bytes int }
	Next      struct{ Number int }
	Pay       struct{}
	TakeStock struct{}
)

// Inventory is all that a depot holds, with each table as a map.
type Inventory struct {
	Tables map[string]map[uint32]Crate
	Manual string
	Fed    int
	Rung   []int
}

type depotGame struct {
	*lab
	scripts []func(*Depot, *world.World) error
	onNext  func(*world.World, Next) error
	written atomic.Int64 // payload bytes that have gone to the store
}

func newDepot(l *lab) *depotGame {
	g := &depotGame{lab: l}
	l.store.set(g.count)
	return g
}

func (g *depotGame) count(txn saveload.Txn) error {
	for _, write := range txn.Writes {
		g.written.Add(write.Record.Info.Size)
	}
	return nil
}

func (g *depotGame) start(adjust ...func(*runtime.Config)) *runtime.Runtime {
	return g.lab.start(append([]func(*runtime.Config){func(c *runtime.Config) {
		c.Content, c.Registry, c.Worlds = tree(depotContent), g.registry(), append(c.Worlds, runtime.Stepped)
	}}, adjust...)...)
}

func (g *depotGame) registry() *world.Registry {
	r := world.NewRegistry()
	world.Component[Depot](r, "Depot")
	world.Component[Annex](r, "Annex")
	world.PlayerComponent[Locker](r, "Locker")
	world.PawnComponent[Cart](r, "Cart")
	world.Handle(r, "Work", func(d *Depot, w *world.World, c Work) (int, error) { return 0, g.scripts[c.Script](d, w) })
	world.Handle(r, "Stock", func(d *Depot, _ *world.World, c Stock) (int, error) {
		for id := c.From; id < c.To; id++ {
			d.Crates.Set(id, Crate{Weight: int(c.Weight)})
		}
		return d.Crates.Len(), nil
	})
	world.Handle(r, "Scrap", func(d *Depot, _ *world.World, c Scrap) (int, error) {
		for id := c.From; id < c.To; id++ {
			d.Crates.Delete(id)
		}
		return d.Crates.Len(), nil
	})
	world.Handle(r, "Ring", func(d *Depot, _ *world.World, c Ring) (int, error) {
		d.Rung = append(d.Rung, c.Number)
		return len(d.Rung), nil
	})
	world.Handle(r, "Echo", func(d *Depot, _ *world.World, c Echo) (string, error) {
		d.Fed++
		return strings.Repeat("x", c.Bytes), nil
	})
	world.Handle(r, "Next", func(d *Depot, w *world.World, c Next) (int, error) {
		if g.onNext != nil {
			if err := g.onNext(w, c); err != nil {
				return 0, err
			}
		}
		if c.Number%100 == 50 {
			wait := func(context.Context) (int, error) { time.Sleep(time.Millisecond); return 0, nil }
			return world.Later(w, wait, func(int, error) (int, error) {
				d.Rung = append(d.Rung, c.Number)
				return 0, nil
			})
		}
		d.Rung = append(d.Rung, c.Number)
		return 0, nil
	})
	world.Handle(r, "Pay", func(d *Depot, _ *world.Player, _ Pay) (int, error) {
		d.Fed++
		return d.Fed, nil
	}, world.AlwaysDurable())
	world.Query(r, "TakeStock", survey)
	return r
}

func survey(d *Depot, w *world.World, _ TakeStock) (Inventory, error) {
	inventory := Inventory{Tables: map[string]map[uint32]Crate{}, Manual: d.Manual, Fed: d.Fed, Rung: d.Rung}
	for name, table := range tablesOf(d, w) {
		inventory.Tables[name] = maps.Collect(table.All())
	}
	return inventory, nil
}

func tablesOf(d *Depot, w *world.World) map[string]*Crates {
	tables := map[string]*Crates{"depot": &d.Crates, "spare": &d.Inner.Spare}
	if annex := world.Get[Annex](w); annex != nil {
		tables["annex"] = &annex.Crates
	}
	for p := range w.Players() {
		tables["locker of "+p.User()], tables["cart of "+p.User()] = &world.Get[Locker](p).Crates, &world.Get[Cart](p).Crates
	}
	return tables
}

func (g *depotGame) work(script func(*Depot, *world.World) error) Work {
	g.scripts = append(g.scripts, script)
	return Work{len(g.scripts) - 1}
}

func (g *depotGame) do(w *runtime.World, script func(*Depot, *world.World)) {
	g.Helper()
	ask[int](g.lab, w, g.work(func(d *Depot, w *world.World) error {
		script(d, w)
		return nil
	}))
}

func (g *depotGame) survey(w *runtime.World) Inventory {
	g.Helper()
	return ask[Inventory](g.lab, w, TakeStock{})
}

// cost returns how many bytes it takes to make a change durable.
func (g *depotGame) cost(w *runtime.World, change func()) int64 {
	g.save(w)
	before := g.written.Load()
	change()
	g.save(w)
	return g.written.Load() - before
}
