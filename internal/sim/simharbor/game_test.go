package simharbor

import (
	"context"
	"errors"
	"maps"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

// In the game, players buy coins from a bank, and spend them on fish and on bids. Harbors send each other crates of fish.
const fishPerHarbor, fishPrice = 3, 2

var content = fstest.MapFS{"harbor.yaml": {Data: []byte(
	`{kind: Experience, default: true, actions: [{type: AddComponents, world: [Market, Ledger], player: [Wallet]}]}`)}}

type bug string

const (
	noBug           bug = ""
	changedLies     bug = "an auction does not mark the ledger as changed"
	snapshotShares  bug = "the ledger's snapshot shares a map"
	queryWrites     bug = "a look at the market takes a fee"
	counterIsLost   bug = "the last receipt's number is unexported"
	timerInStart    bug = "the auction's timer is set in Start"
	tieByMapOrder   bug = "a tie between bids is broken by a map's order"
	paysThenFails   bug = "a purchase is paid before the stock is checked"
	crateIsDropped  bug = "a refused crate is not taken back"
	chargedTwice    bug = "the bank gets no key with a charge"
	playerHasParted bug = "a charge is credited to a player who has left"
)

type (
	Market struct {
		Fish        int
		Bids        map[string]int
		Champion    string
		LastReceipt int
		Receipts    world.Table[int, string]

		bug         bug
		lastReceipt int
	}
	Ledger struct {
		Takings map[string]int // coins, by what they were paid for

		bug     bug
		changed bool
	}
	Wallet struct {
		Coins, Fish int
		Orders      map[string]bool // that have been credited
	}

	TopUp   struct{ Order string }
	Buy     struct{}
	Bid     struct{}
	Look    struct{}
	Auction struct{}
	Ship    struct{ To string }
	Crate   struct{}
)

var errNo = errors.New("the harbor says no")

func (m *Market) Init(w *world.World) {
	m.Fish, m.Bids = fishPerHarbor, map[string]int{}
	if m.bug != timerInStart {
		world.Every(w, 2*time.Second, Auction{})
	}
}

func (m *Market) Start(w *world.World) error {
	if m.bug == timerInStart {
		world.Every(w, 2*time.Second, Auction{})
	}
	return nil
}

func (l *Ledger) Init(*world.World)  { l.Takings = map[string]int{} }
func (w *Wallet) Init(*world.Player) { w.Coins, w.Orders = startingCoins, map[string]bool{} }

const startingCoins = 10

func (l *Ledger) take(what string, coins int) {
	l.Takings[what] += coins
	l.changed = true
}

func (l *Ledger) Changed() bool {
	was := l.changed
	l.changed = false
	return was
}

func (l *Ledger) Snapshot() *Ledger {
	if l.bug == snapshotShares {
		return &Ledger{Takings: l.Takings}
	}
	return &Ledger{Takings: maps.Clone(l.Takings)}
}

// bank counts how often it has charged each order.
type bank map[string]int

func newRegistry(s *simtest.Sim, b bug, charges bank) *world.Registry {
	r := world.NewRegistry()
	world.Component[Market](r, "Market", world.Construct(func(struct{}) (*Market, error) { return &Market{bug: b}, nil }))
	world.Component[Ledger](r, "Ledger", world.Construct(func(struct{}) (*Ledger, error) { return &Ledger{bug: b}, nil }))
	world.PlayerComponent[Wallet](r, "Wallet")
	world.Handle(r, "Buy", (*Market).buy, world.AlwaysGranted())
	world.Handle(r, "Bid", (*Market).bid, world.AlwaysGranted())
	world.Query(r, "Look", (*Market).look, world.AlwaysGranted())
	world.Handle(r, "Ship", (*Market).ship, world.AlwaysGranted())
	world.Handle(r, "Auction", (*Market).auction)
	world.Handle(r, "Crate", (*Market).unload, world.OnReturn(func(m *Market, _ *world.World, _ Crate, _ error) {
		if m.bug != crateIsDropped {
			m.Fish++
		}
	}))
	world.Handle(r, "TopUp", func(_ *Market, p *world.Player, c TopUp) (int, error) {
		charge := func() (int, error) {
			if charges[c.Order] == 0 || b == chargedTwice {
				charges[c.Order]++
			}
			return 1, nil
		}
		return world.Later(p.World(), func(ctx context.Context) (int, error) {
			return simtest.CallService(ctx, s, "the bank", 800*time.Millisecond, charge)
		}, func(coins int, err error) (int, error) {
			if err != nil || !p.Present() && b != playerHasParted {
				return 0, errNo
			}
			wallet := world.Get[Wallet](p)
			if !wallet.Orders[c.Order] {
				wallet.Coins, wallet.Orders[c.Order] = wallet.Coins+coins, true
			}
			return wallet.Coins, nil
		})
	}, world.AlwaysGranted())
	return r
}

func (m *Market) buy(p *world.Player, _ Buy) (receipt int, err error) {
	wallet := world.Get[Wallet](p)
	if wallet.Coins < fishPrice || m.Fish == 0 && m.bug != paysThenFails {
		return 0, errNo
	}
	wallet.Coins -= fishPrice
	if m.Fish == 0 {
		return 0, errNo
	}
	m.Fish, wallet.Fish = m.Fish-1, wallet.Fish+1
	world.Get[Ledger](p.World()).take("fish", fishPrice)
	last := &m.LastReceipt
	if m.bug == counterIsLost {
		last = &m.lastReceipt
	}
	*last++
	m.Receipts.Set(*last, p.User())
	return *last, nil
}

func (m *Market) bid(p *world.Player, _ Bid) (int, error) {
	wallet := world.Get[Wallet](p)
	if wallet.Coins == 0 {
		return 0, errNo
	}
	wallet.Coins--
	m.Bids[p.User()]++
	return m.Bids[p.User()], nil
}

func (m *Market) look(p *world.Player, _ Look) (int, error) {
	if wallet := world.Get[Wallet](p); m.bug == queryWrites && wallet.Coins > 0 {
		wallet.Coins--
		world.Get[Ledger](p.World()).take("fees", 1)
	}
	return m.Fish, nil
}

func (m *Market) auction(w *world.World, _ Auction) (best int, err error) {
	bids, ledger := world.Sorted(m.Bids), world.Get[Ledger](w)
	if m.bug == tieByMapOrder {
		bids = maps.All(m.Bids)
	}
	for user, coins := range bids {
		if coins > best {
			best, m.Champion = coins, user
		}
		if m.bug == changedLies {
			ledger.Takings["bids"] += coins
		} else {
			ledger.take("bids", coins)
		}
	}
	clear(m.Bids)
	return best, nil
}

func (m *Market) ship(p *world.Player, c Ship) (int, error) {
	if m.Fish == 0 {
		return 0, errNo
	}
	if err := world.Send(p.World(), c.To, Crate{}); err != nil {
		return 0, err
	}
	m.Fish--
	return m.Fish, nil
}

func (m *Market) unload(*world.World, Crate) (int, error) {
	if m.Fish >= fishPerHarbor {
		return 0, errNo
	}
	m.Fish++
	return m.Fish, nil
}
