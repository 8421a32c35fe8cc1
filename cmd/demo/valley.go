package main

import (
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/world"
)

// The tiles of assets/valley.txt that the rules know. The page draws a few more.
const (
	westGate = '<'
	eastGate = '>'
	furnace  = 'F'
	walkable = ".:=<>"
	// ores has the tiles of copper, iron, silver and gold, in the order of assets/ores.csv.
	ores = "cisg"
)

const (
	fullVein    = 8 // swings
	regrowEvery = 3 * time.Second
)

// Spot is a tile's place.
type Spot struct{ X, Y int }

func (s Spot) plus(step Spot) Spot { return Spot{s.X + step.X, s.Y + step.Y} }

// beside reports whether two tiles touch, if only at a corner.
func (s Spot) beside(other Spot) bool {
	return max(s.X-other.X, other.X-s.X, s.Y-other.Y, other.Y-s.Y) <= 1
}

// Land is all of a valley that stays as it is.
type Land struct {
	Number     int
	Rows       []string
	West, East string // the worlds beyond its gates
}

func (l *Land) tile(s Spot) byte {
	if s.Y < 0 || s.Y >= len(l.Rows) || s.X < 0 || s.X >= len(l.Rows[s.Y]) {
		return '#'
	}
	return l.Rows[s.Y][s.X]
}

func (l *Land) open(s Spot) bool { return strings.IndexByte(walkable, l.tile(s)) >= 0 }

// find returns the places of a kind of tile.
func (l *Land) find(tile byte) (spots []Spot) {
	for y, row := range l.Rows {
		for x := range len(row) {
			if row[x] == tile {
				spots = append(spots, Spot{x, y})
			}
		}
	}
	return spots
}

// Vein is a rock with ore in it.
type Vein struct {
	Spot
	Ore  int // its row in ores.csv
	Left int // swings
}

// Valley is the world component that --serve plays in. It is empty and idle until it is settled.
type Valley struct {
	Land     Land
	Veins    world.Table[int, Vein]
	Smelting int // the batches in the furnace
}

type (
	// Settle is the host's command that lays a valley out, or gives one that is laid out its neighbours.
	Settle struct {
		Number     int
		West, East string
	}
	// Regrow is the valley's timer.
	Regrow struct{}
)

func (v *Valley) settle(w *world.World, c Settle) (bool, error) {
	v.Land.West, v.Land.East = c.West, c.East
	if len(v.Land.Rows) > 0 {
		return false, nil
	}
	text, err := world.Asset[[]byte](w.Assets(), "valley.txt")
	if err != nil {
		return false, err
	}
	v.Land.Number, v.Land.Rows = c.Number, strings.Fields(string(text))
	if c.Number%2 == 0 {
		slices.Reverse(v.Land.Rows)
	}
	for ore := range len(ores) {
		for _, spot := range v.Land.find(ores[ore]) {
			v.Veins.Set(v.Veins.Len(), Vein{Spot: spot, Ore: ore, Left: fullVein})
		}
	}
	world.Every(w, regrowEvery, Regrow{})
	return true, nil
}

func (v *Valley) regrow(*world.World, Regrow) (bool, error) {
	for id, vein := range v.Veins.All() {
		if vein.Left < fullVein {
			v.Veins.Edit(id).Left++
		}
	}
	return true, nil
}
