package main

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/world"
)

const (
	maxOffers = 1000
	maxPrice  = 1_000_000
)

// Bag is a player's property. It is in the profile, so it follows the player from town to town.
type Bag struct {
	Gold  int            `json:"gold"`
	Goods map[string]int `json:"goods"`
}

// Market is a town's board of offers. It holds the goods on offer, and the gold of sellers who are away. It is saved in one
// transaction with the bags, so no crash can leave half a trade.
type Market struct {
	Offers    map[int]Offer
	LastOffer int
	Owed      map[string]int
}

// Offer is a lot for sale, at a price for the whole.
type Offer struct {
	ID     int    `json:"id"`
	Seller string `json:"seller"`
	Good   string `json:"good"`
	Count  int    `json:"count"`
	Price  int    `json:"price"`
}

// The commands.
type (
	// Sell puts goods on the board.
	Sell struct {
		Good         string
		Count, Price int
	}
	// Buy takes an offer.
	Buy struct{ Offer int }
	// Withdraw takes one's own offer back.
	Withdraw struct{ Offer int }
	// Look is the query for a [View].
	Look struct{}
)

// View is all that one player can see.
type View struct {
	Bag    Bag     `json:"bag"`
	Offers []Offer `json:"offers"`
}

// The events. A Bag is one too, for its owner alone.
type (
	// Offered adds an offer to the board.
	Offered Offer
	// Taken removes an offer from the board: its seller has withdrawn it, or someone else has bought it.
	Taken struct {
		Offer int    `json:"offer"`
		By    string `json:"by"`
	}
)

var errNoOffer = errors.New("there is no such offer")

func newRegistry() *world.Registry {
	reg := world.NewRegistry()
	world.Component[Market](reg, "Market")
	world.PlayerComponent[Bag](reg, "Bag")
	world.Handle(reg, "Sell", (*Market).sell)
	world.Handle(reg, "Buy", (*Market).buy)
	world.Handle(reg, "Withdraw", (*Market).withdraw)
	world.Query(reg, "Look", (*Market).look, world.AlwaysGranted())
	world.Event[Offered](reg, "offered")
	world.Event[Taken](reg, "taken")
	world.Event[Bag](reg, "bag")
	return reg
}

// Init runs once in a player's life, not once in each town.
func (b *Bag) Init(*world.Player) {
	*b = Bag{Gold: 100, Goods: map[string]int{"wool": 10, "salt": 10}}
}

// Start collects the takings. Unlike Market.Joined, it also runs for a player who returns to a seat after a resume.
func (b *Bag) Start(p *world.Player) error {
	market := world.Get[Market](p.World())
	b.Gold += market.Owed[p.User()]
	delete(market.Owed, p.User())
	return nil
}

// Init runs once in a town's life.
func (m *Market) Init(*world.World) {
	m.Offers, m.Owed = map[int]Offer{}, map[string]int{}
}

// A handler's error rolls nothing back, so each of them checks first and changes last.
func (m *Market) sell(p *world.Player, c Sell) (Offer, error) {
	bag := world.Get[Bag](p)
	switch {
	case c.Count < 1 || c.Price < 0 || c.Price > maxPrice:
		return Offer{}, fmt.Errorf("an offer needs a count of at least 1, and a price from 0 to %d", maxPrice)
	case bag.Goods[c.Good] < c.Count:
		return Offer{}, fmt.Errorf("you have %d of %q, not %d", bag.Goods[c.Good], c.Good, c.Count)
	case len(m.Offers) >= maxOffers:
		return Offer{}, fmt.Errorf("the board is full, with %d offers", maxOffers)
	}
	m.LastOffer++
	offer := Offer{ID: m.LastOffer, Seller: p.User(), Good: c.Good, Count: c.Count, Price: c.Price}
	m.Offers[offer.ID] = offer
	bag.Goods[c.Good] -= c.Count
	world.Emit(p.World(), Offered(offer))
	world.EmitTo(p, *bag)
	return offer, nil
}

func (m *Market) buy(p *world.Player, c Buy) (Bag, error) {
	bag := world.Get[Bag](p)
	offer, found := m.Offers[c.Offer]
	switch {
	case !found:
		return Bag{}, errNoOffer
	case bag.Gold < offer.Price:
		return Bag{}, fmt.Errorf("it costs %d gold, and you have %d", offer.Price, bag.Gold)
	}
	bag.Gold -= offer.Price
	if seller := p.World().Player(offer.Seller); seller != nil {
		takings := world.Get[Bag](seller)
		takings.Gold += offer.Price
		world.EmitTo(seller, *takings)
	} else {
		m.Owed[offer.Seller] += offer.Price
	}
	return m.handOver(offer, p), nil
}

func (m *Market) withdraw(p *world.Player, c Withdraw) (Bag, error) {
	offer, found := m.Offers[c.Offer]
	if !found || offer.Seller != p.User() {
		return Bag{}, fmt.Errorf("%w of yours", errNoOffer)
	}
	return m.handOver(offer, p), nil
}

func (m *Market) handOver(offer Offer, to *world.Player) Bag {
	bag := world.Get[Bag](to)
	bag.Goods[offer.Good] += offer.Count
	delete(m.Offers, offer.ID)
	world.Emit(to.World(), Taken{Offer: offer.ID, By: to.User()})
	world.EmitTo(to, *bag)
	return *bag
}

func (m *Market) look(p *world.Player, _ Look) (View, error) {
	view := View{Bag: *world.Get[Bag](p), Offers: []Offer{}}
	for _, offer := range world.Sorted(m.Offers) {
		view.Offers = append(view.Offers, offer)
	}
	return view, nil
}
