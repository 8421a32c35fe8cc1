//go:build unix

package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

const (
	worlds       = 12
	users        = 48
	initialStock = 1000
)

func worldName(i int) string { return fmt.Sprint("market-", i) }
func userName(i int) string  { return fmt.Sprint("trader-", i) }

// Market is a world's stock of items, and its books.
type Market struct {
	Stock             int
	Shipped, Received int
	// Receipts counts how often each trade was applied.
	Receipts world.Table[string, int]
}

// Purse is what a player carries from world to world.
type Purse struct{ Items int }

// Trade takes items from the market, and gives some to another player there and some to another market.
type Trade struct {
	Receipt    string
	Take       int // negative to sell
	Give, Ship int
	ShipTo     string
}

// Shipment is items on their way between markets.
type Shipment struct{ Items int }

// Books asks for a copy of the market.
type Books struct{}

// Count asks for a player's items.
type Count struct{}

var errTooFew = errors.New("too few items")

// Init stocks a new market.
func (m *Market) Init(*world.World) { m.Stock = initialStock }

func (m *Market) trade(p *world.Player, t Trade) (int, error) {
	purse := world.Get[Purse](p)
	if t.Take > m.Stock || purse.Items+t.Take < t.Give+t.Ship {
		return 0, errTooFew
	}
	if err := world.Send(p.World(), t.ShipTo, Shipment{t.Ship}); err != nil {
		return 0, err
	}
	m.Stock, m.Shipped = m.Stock-t.Take, m.Shipped+t.Ship
	purse.Items += t.Take - t.Ship
	for other := range p.World().Players() {
		if other != p {
			purse.Items -= t.Give
			world.Get[Purse](other).Items += t.Give
			break
		}
	}
	applied, _ := m.Receipts.Get(t.Receipt)
	m.Receipts.Set(t.Receipt, applied+1)
	return purse.Items, nil
}

func (m *Market) receive(_ *world.World, s Shipment) (struct{}, error) {
	m.Stock, m.Received = m.Stock+s.Items, m.Received+s.Items
	return struct{}{}, nil
}

//go:embed content
var embedded embed.FS

// backend is the game's configuration, which is the same for one node and for many.
func backend(store saveload.Store) runtime.Config {
	reg := world.NewRegistry()
	world.Component[Market](reg, "Market")
	world.PlayerComponent[Purse](reg, "Purse")
	world.Handle(reg, "Trade", (*Market).trade)
	world.Handle(reg, "Shipment", (*Market).receive)
	world.Query(reg, "Books", func(m *Market, _ *world.World, _ Books) (Market, error) { return *m, nil })
	world.Query(reg, "Count", func(purse *Purse, _ *world.Player, _ Count) (int, error) { return purse.Items, nil }, world.AlwaysGranted())
	world.Error(reg, "TooFew", errTooFew)
	content, _ := fs.Sub(embedded, "content") // it fails only for a malformed name
	// With records this small, a market soon is a base and deltas, so nodes also die while they write a new base.
	return runtime.Config{Content: content, Registry: reg, Store: store, Saves: saveload.Options{MaxPayloadBytes: 8 << 10}}
}
