package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/greenroom/greenroom/world"
)

// Mine is a world component. Its exported fields are saved with the world.
type Mine struct {
	Ore      int
	Produced int // all the ore there has ever been

	depth  int
	yields []int
}

// Purse is a player component. It is saved in the player's profile, in the same transaction as the mine.
type Purse struct{ Ore int }

// Festival hands out ore on a timer, for as long as the experience has it.
type Festival struct {
	Gifts int

	giftEvery time.Duration
}

type (
	// Dig is a player's command. A key press gives it with no amount, which digs one.
	Dig struct{ Amount int }
	// Gift is the festival's timer.
	Gift struct{}
	// Audit is the host's query.
	Audit struct{}
)

// Books says where a world's ore is. It adds up unless ore has been smelted, or carried in or out by a player.
type Books struct {
	Produced int `json:"produced"`
	InMine   int `json:"inMine"`
	InPurses int `json:"inPurses"`
}

var errMinedOut = errors.New("the mine is empty")

func newRegistry() *world.Registry {
	reg := world.NewRegistry()
	world.AssetLoader(reg, ".csv", readYields)
	world.Component[Mine](reg, "Mine", world.Construct(func(settings struct{ Depth int }) (*Mine, error) {
		return &Mine{depth: max(1, settings.Depth)}, nil
	}))
	world.Component[Festival](reg, "Festival", world.Needs("Mine"),
		world.Construct(func(settings struct{ GiftEvery time.Duration }) (*Festival, error) {
			return &Festival{giftEvery: settings.GiftEvery}, nil
		}))
	world.PlayerComponent[Purse](reg, "Purse")
	world.Handle(reg, "Dig", (*Mine).dig)
	world.Handle(reg, "Gift", (*Festival).gift)
	world.Query(reg, "Audit", (*Mine).audit)
	registerColony(reg)
	return reg
}

func readYields(_ context.Context, _ string, file io.Reader) ([]int, error) {
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) < 2 || len(rows[0]) != 2 {
		return nil, errors.New("want the header ore,yield and at least one row")
	}
	yields := make([]int, len(rows)-1)
	for i, row := range rows[1:] {
		yields[i], err = strconv.Atoi(row[1])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+2, err)
		}
	}
	return yields, nil
}

// Start rebuilds what is not saved. It runs after every resume too.
func (m *Mine) Start(w *world.World) (err error) {
	m.yields, err = world.Asset[[]int](w.Assets(), "ores.csv")
	return err
}

// Tick uncovers more ore.
func (m *Mine) Tick(w *world.World) {
	found := m.yields[w.Rand().IntN(min(m.depth, len(m.yields)))]
	m.Ore += found
	m.Produced += found
}

func (m *Mine) dig(p *world.Player, c Dig) (int, error) {
	dug := min(max(1, c.Amount), m.Ore)
	if dug == 0 {
		return 0, errMinedOut
	}
	purse := world.Get[Purse](p)
	m.Ore -= dug
	purse.Ore += dug
	return purse.Ore, nil
}

func (m *Mine) audit(w *world.World, _ Audit) (Books, error) {
	books := Books{Produced: m.Produced, InMine: m.Ore}
	for p := range w.Players() {
		books.InPurses += world.Get[Purse](p).Ore
	}
	return books, nil
}

// Init runs once in a world's life. The timer is saved, so it must not be set again on a resume.
func (f *Festival) Init(w *world.World) { world.Every(w, f.giftEvery, Gift{}) }

func (f *Festival) gift(w *world.World, _ Gift) (int, error) {
	mine := world.Get[Mine](w)
	for p := range w.Players() {
		mine.Produced++
		world.Get[Purse](p).Ore++
		f.Gifts++
	}
	return f.Gifts, nil
}
