package main

import (
	"errors"
	"slices"
	"time"

	"github.com/greenroom/greenroom/world"
)

const (
	stepRest  = 100 * time.Millisecond
	swingRest = 200 * time.Millisecond
	ingotOre  = 20
	smeltTime = 10 * time.Second
)

var (
	errNoVein      = errors.New("there is no ore within reach")
	errNoFurnace   = errors.New("the furnace is out of reach")
	errLittleOre   = errors.New("that is too little ore for an ingot")
	errSmelting    = errors.New("the last ingot is not ready")
	errNoRoad      = errors.New("there is no other valley")
	errOutOfBreath = errors.New("the miner is still resting")
	errUnsettled   = errors.New("the valley is not settled")
)

// Walker is the component of a prospector's pawn. It stays with the seat, and so in its valley.
type Walker struct {
	Spot
	Facing Spot
	Rested time.Duration // the world time from which it can act again
}

// Satchel is a player component, so it goes along to every valley.
type Satchel struct {
	Ingots  int
	ReadyAt time.Time // when the ingot in a furnace is done, or zero if there is none
}

// The prospector's commands, which keys give.
type (
	WalkNorth struct{}
	WalkSouth struct{}
	WalkWest  struct{}
	WalkEast  struct{}
	Swing     struct{}
	Smelt     struct{}
	Ride      struct{}
)

type (
	// Arrive ends a journey. No pawn is granted it, so it comes only from world.Travel.
	Arrive struct{ Gate byte }
	// Smelted is the furnace's alarm.
	Smelted struct{ User string }
	// Ingot reaches its player in whichever valley they are, or at their next join.
	Ingot struct{}
)

// Struck is the event of a swing that has found ore.
type Struck struct {
	User       string
	At         Spot
	Ore, Yield int
}

// Scene is what players see of a valley, apart from its veins.
type Scene struct {
	Land
	Smelting, IngotOre, FullVein int
}

// Figure is what players see of each other.
type Figure struct {
	Spot
	Facing    Spot
	Ore       int
	Ingots    int
	Connected bool
}

var north, south, west, east = Spot{0, -1}, Spot{0, 1}, Spot{-1, 0}, Spot{1, 0}

func registerColony(reg *world.Registry) {
	world.Component[Valley](reg, "Valley", world.Needs("Mine"))
	world.PlayerComponent[Satchel](reg, "Satchel")
	world.PawnComponent[Walker](reg, "Walker", world.Needs("Valley", "Purse", "Satchel"))

	world.Handle(reg, "Settle", (*Valley).settle)
	world.Handle(reg, "Regrow", (*Valley).regrow)
	world.Handle(reg, "Smelted", (*Valley).smelted)
	world.Handle(reg, "WalkNorth", walk[WalkNorth](north))
	world.Handle(reg, "WalkSouth", walk[WalkSouth](south))
	world.Handle(reg, "WalkWest", walk[WalkWest](west))
	world.Handle(reg, "WalkEast", walk[WalkEast](east))
	world.Handle(reg, "Swing", (*Walker).swing, world.AlwaysDurable())
	world.Handle(reg, "Smelt", (*Walker).smelt, world.AlwaysDurable())
	world.Handle(reg, "Ride", func(_ *Walker, p *world.Player, _ Ride) (bool, error) { return true, leaveBy(p, eastGate) })
	world.Handle(reg, "Arrive", (*Valley).arrive)
	world.Handle(reg, "Ingot", (*Satchel).addIngot)
	world.Event[Struck](reg, "Struck")

	world.Error(reg, "NoVein", errNoVein)
	world.Error(reg, "NoFurnace", errNoFurnace)
	world.Error(reg, "LittleOre", errLittleOre)
	world.Error(reg, "Smelting", errSmelting)
	world.Error(reg, "NoRoad", errNoRoad)
	world.Error(reg, "OutOfBreath", errOutOfBreath)

	world.ShowComponent(reg, "scene", func(v *Valley) Scene { return Scene{v.Land, v.Smelting, ingotOre, fullVein} })
	world.ShowComponent(reg, "satchel", func(s *Satchel) Satchel { return *s })
	world.ShowTable(reg, "veins", func(v *Valley) *world.Table[int, Vein] { return &v.Veins }, func(_ int, v Vein) (Vein, bool) { return v, true })
	world.ShowPlayers(reg, "miners", showFigure)
}

func showFigure(p *world.Player) (Figure, bool) {
	walker := world.Get[Walker](p)
	if walker == nil {
		return Figure{}, false
	}
	return Figure{walker.Spot, walker.Facing, world.Get[Purse](p).Ore, world.Get[Satchel](p).Ingots, p.Connected()}, true
}

// Start puts a new pawn on the road. One that was saved stays where it was.
func (k *Walker) Start(p *world.Player) error {
	land := &world.Get[Valley](p.World()).Land
	gates := land.find(westGate)
	if len(gates) == 0 {
		return errUnsettled
	}
	if !land.open(k.Spot) {
		k.Spot, k.Facing = gates[0].plus(Spot{X: 2 + p.World().Rand().IntN(10)}), east
	}
	return nil
}

// exert keeps a client from acting faster by pressing faster.
func (k *Walker) exert(w *world.World, rest time.Duration) error {
	if w.Time() < k.Rested {
		return errOutOfBreath
	}
	k.Rested = w.Time() + rest
	return nil
}

func walk[C any](step Spot) func(*Walker, *world.Player, C) (bool, error) {
	return func(k *Walker, p *world.Player, _ C) (moved bool, err error) {
		if err := k.exert(p.World(), stepRest); err != nil {
			return false, err
		}
		land, to := &world.Get[Valley](p.World()).Land, k.plus(step)
		k.Facing = step
		if tile := land.tile(to); tile == westGate || tile == eastGate {
			return true, leaveBy(p, tile)
		}
		if land.open(to) {
			k.Spot = to
		}
		return k.Spot == to, nil
	}
}

func leaveBy(p *world.Player, gate byte) error {
	land := &world.Get[Valley](p.World()).Land
	to, arrival := land.East, Arrive{westGate}
	if gate == westGate {
		to, arrival = land.West, Arrive{eastGate}
	}
	if to == p.World().Name() {
		return errNoRoad
	}
	return world.Travel(p, to, arrival)
}

func (v *Valley) arrive(p *world.Player, c Arrive) (bool, error) {
	k := world.Get[Walker](p)
	k.Facing = east
	if c.Gate == eastGate {
		k.Facing = west
	}
	k.Spot = v.Land.find(c.Gate)[0].plus(k.Facing)
	return true, nil
}

func (k *Walker) swing(p *world.Player, _ Swing) (ore int, err error) {
	w := p.World()
	valley, mine, purse := world.Get[Valley](w), world.Get[Mine](w), world.Get[Purse](p)
	for id, vein := range valley.Veins.All() {
		if vein.Left == 0 || !vein.beside(k.Spot) {
			continue
		}
		if err := k.exert(w, swingRest); err != nil {
			return 0, err
		}
		yield := mine.yields[vein.Ore]
		valley.Veins.Edit(id).Left--
		mine.Produced += yield
		purse.Ore += yield
		k.Facing = Spot{vein.X - k.X, vein.Y - k.Y}
		world.Emit(w, Struck{p.User(), vein.Spot, vein.Ore, yield})
		return purse.Ore, nil
	}
	return 0, errNoVein
}

// smelt sets an alarm, which rings also if the server is down at the time, or the miner is far away.
func (k *Walker) smelt(p *world.Player, _ Smelt) (time.Time, error) {
	w := p.World()
	valley, purse, satchel := world.Get[Valley](w), world.Get[Purse](p), world.Get[Satchel](p)
	switch {
	case !slices.ContainsFunc(valley.Land.find(furnace), k.beside):
		return time.Time{}, errNoFurnace
	case !satchel.ReadyAt.IsZero():
		return time.Time{}, errSmelting
	case purse.Ore < ingotOre:
		return time.Time{}, errLittleOre
	}
	purse.Ore -= ingotOre
	valley.Smelting++
	satchel.ReadyAt = w.Now().Add(smeltTime)
	world.At(w, satchel.ReadyAt, Smelted{p.User()})
	return satchel.ReadyAt, nil
}

func (v *Valley) smelted(w *world.World, c Smelted) (bool, error) {
	if err := world.SendToPlayer(w, c.User, Ingot{}); err != nil {
		return false, err
	}
	v.Smelting--
	return true, nil
}

func (s *Satchel) addIngot(*world.Player, Ingot) (int, error) {
	s.Ingots++
	s.ReadyAt = time.Time{}
	return s.Ingots, nil
}
