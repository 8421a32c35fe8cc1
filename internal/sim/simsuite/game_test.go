package simsuite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

// The game moves coins about. Each vault mints its own once, so all the coins there are must add up to what was minted.
const mintedPerWorld = 100

var content = fstest.MapFS{
	"assets/prices.csv": {Data: []byte("1")},
	"assets/stalls.csv": {Data: []byte("2")},
	"game.yaml": {Data: []byte(`
{kind: Experience, name: B_Town, default: true, gameFeatures: [Economy], defaultPawnData: Trader}
---
kind: Experience
name: B_Fair
gameFeatures: [Economy]
defaultPawnData: Trader
assets: [stalls.csv]
actions: [{type: Banner}, {type: AddComponents, world: [Stall]}, {type: Banner}]
---
{kind: GameFeature, name: Economy, assets: [prices.csv], actions: [{type: AddComponents, world: [Vault], player: [Purse]}]}
---
{kind: GameFeature, name: Market, dependsOn: [Economy], actions: [{type: Banner}, {type: AddComponents, world: [Stall]}]}
---
{kind: PawnData, name: Trader, components: [Hand], abilities: [Take, Give, Hold, Buy, Stamp, Cheat]}
`)},
}

type (
	// Vault is in every experience.
	Vault struct {
		Minted, Coins int
		Escrow        int                      // coins that a timer will bring back
		Held          world.Table[string, int] // coins in the hands of seated players, who may be absent
		Stamps        world.Table[string, int] // how often each keyed command ran
		// Shelves make the vault large enough for deltas. Most commands move coins between them, so a lost row loses coins.
		Shelves  world.Table[int, Shelf]
		Shuffles int
		Fed      world.Table[string, int] // how far each feed has come, or -1 after a hole
	}
	Shelf struct{ Coins int }
	// Stall comes and goes with an experience or a feature, and borrows a coin meanwhile.
	Stall struct{ Coins int }
	// Purse follows a player.
	Purse struct{ Coins int }
	// Hand belongs to a seat.
	Hand struct{ Coins world.Table[int, bool] }

	Take  struct{ Coins int }
	Hold  struct{}
	Buy   struct{}
	Cheat struct{}
	Stamp struct{ ID string }
	Give  struct{ To string }
	Post  struct {
		To      string
		Refused bool
	}
	Parcel struct {
		Coins   int
		Refused bool
	}
	Shelve struct {
		Feed    string
		Number  int
		Refused bool
	}
	Lock   struct{}
	Unlock struct{}
	Hawk   struct{}
	Kick   struct{ User string }
	Count  struct{}
	Moved  struct{ Coins int }
)

var errNo = errors.New("the game says no")

const shelves = 24

func (v *Vault) Init(*world.World) {
	v.Minted, v.Coins = mintedPerWorld, mintedPerWorld-shelves
	for i := range shelves {
		v.Shelves.Set(i, Shelf{Coins: 1})
	}
}

// shuffle takes the oldest shelf down, puts a new one up, and moves a coin to it from another.
func (v *Vault) shuffle() {
	oldest, _ := v.Shelves.Get(v.Shuffles)
	v.Shelves.Delete(v.Shuffles)
	v.Shelves.Set(v.Shuffles+shelves, Shelf{Coins: oldest.Coins + 1})
	v.Shuffles++
	v.Shelves.Edit(v.Shuffles+v.Shuffles*7%shelves).Coins--
}

func row(table world.Table[string, int], key string) int {
	value, _ := table.Get(key)
	return value
}

// Leaving charges a toll, so that the last change to a profile matters.
func (v *Vault) Leaving(p *world.Player) {
	if purse := world.Get[Purse](p); purse != nil && purse.Coins > 0 {
		purse.Coins--
		v.Coins++
	}
}

func (v *Vault) Left(_ *world.World, user string) {
	v.Coins += row(v.Held, user)
	v.Held.Delete(user)
}

func (s *Stall) Start(w *world.World) error {
	if s.Coins == 0 {
		world.Get[Vault](w).Coins--
		s.Coins++
	}
	return nil
}

func (s *Stall) Stop(w *world.World) {
	world.Get[Vault](w).Coins += s.Coins
	s.Coins = 0
}

// banner is an action with slow phases that may fail, and counts what it has not undone.
type banner struct {
	world.NoPhases
	sim  *simtest.Sim
	open *atomic.Int64
}

func (b *banner) Load(ctx context.Context, _ world.Assets) error {
	if b.sim == nil { // in a replay
		return nil
	}
	err := b.sim.Call(ctx, "banners", 160*time.Millisecond)
	if err == nil {
		b.open.Add(1)
	}
	return err
}

func (b *banner) Unload(context.Context) error {
	b.open.Add(-1)
	return nil
}

func newRegistry(s *simtest.Sim, banners *atomic.Int64) *world.Registry {
	r := world.NewRegistry()
	world.Component[Vault](r, "Vault")
	world.Component[Stall](r, "Stall", world.Needs("Vault"))
	world.PlayerComponent[Purse](r, "Purse")
	world.PawnComponent[Hand](r, "Hand")
	world.Event[Moved](r, "Moved")
	world.ActionType[banner](r, "Banner", world.Construct(func(struct{}) (*banner, error) { return &banner{sim: s, open: banners}, nil }))
	world.AssetLoader(r, ".csv", func(_ context.Context, _ string, file io.Reader) ([]byte, error) { return io.ReadAll(file) })
	world.Handle(r, "Take", take)
	world.Handle(r, "Give", give)
	world.Handle(r, "Hold", hold)
	world.Handle(r, "Stamp", func(v *Vault, p *world.Player, c Stamp) (int, error) {
		return stamp(s, v, p, c)
	})
	world.Handle(r, "Buy", func(v *Vault, p *world.Player, _ Buy) (int, error) { return buy(s, v, p) })
	world.Handle(r, "Cheat", func(v *Vault, _ *world.Player, _ Cheat) (int, error) {
		v.Coins += 1000 // which must never be saved
		panic(simtest.ErrInjected)
	})
	registerHostCommands(r)
	return r
}

func registerHostCommands(r *world.Registry) {
	world.Handle(r, "Post", func(v *Vault, w *world.World, c Post) (int, error) {
		err := world.Send(w, c.To, Parcel{Coins: 2, Refused: c.Refused})
		if err == nil {
			v.Coins -= 2
		}
		return v.Coins, err
	})
	world.Handle(r, "Parcel", func(v *Vault, _ *world.World, c Parcel) (int, error) {
		if c.Refused {
			return 0, errNo
		}
		v.Coins += c.Coins
		v.shuffle()
		return v.Coins, nil
	}, world.OnReturn(func(v *Vault, _ *world.World, c Parcel, _ error) { v.Coins += c.Coins }))
	world.Handle(r, "Lock", func(v *Vault, w *world.World, _ Lock) (int, error) {
		v.Coins, v.Escrow = v.Coins-1, v.Escrow+1
		v.shuffle()
		world.After(w, time.Second, Unlock{})
		world.After(w, 0, Hawk{}) // which is parked until there is a stall
		return v.Coins, nil
	})
	world.Handle(r, "Unlock", func(v *Vault, _ *world.World, _ Unlock) (int, error) {
		v.Coins, v.Escrow = v.Coins+1, v.Escrow-1
		return v.Coins, nil
	})
	world.Handle(r, "Hawk", func(s *Stall, _ *world.World, _ Hawk) (int, error) { return s.Coins, nil })
	world.Handle(r, "Shelve", func(v *Vault, _ *world.World, c Shelve) (int, error) {
		if c.Refused {
			return 0, errNo
		}
		if row(v.Fed, c.Feed) != c.Number-1 {
			c.Number = -1
		}
		v.Fed.Set(c.Feed, c.Number)
		v.shuffle()
		return v.Coins, nil
	})
	world.Handle(r, "Kick", func(v *Vault, w *world.World, c Kick) (int, error) {
		if p := w.Player(c.User); p != nil {
			p.Kick("kicked")
		}
		return v.Coins, nil
	})
	world.Query(r, "Count", func(v *Vault, _ *world.World, _ Count) (int, error) { return v.Coins, nil })
}

func take(v *Vault, p *world.Player, c Take) (int, error) {
	v.Coins -= c.Coins
	world.Get[Purse](p).Coins += c.Coins
	v.shuffle()
	world.Emit(p.World(), Moved(c))
	return v.Coins, nil
}

func give(purse *Purse, p *world.Player, c Give) (int, error) {
	other := p.World().Player(c.To)
	if other == nil {
		return 0, errNo
	}
	purse.Coins--
	world.Get[Purse](other).Coins++
	return purse.Coins, nil
}

func hold(hand *Hand, p *world.Player, _ Hold) (int, error) {
	v := world.Get[Vault](p.World())
	if hand.Coins.Len() != row(v.Held, p.User()) {
		panic(fmt.Sprintf("the pawn of %s holds %d coins, and the vault has noted %d", p.User(), hand.Coins.Len(), row(v.Held, p.User())))
	}
	world.Get[Purse](p).Coins--
	hand.Coins.Set(hand.Coins.Len(), true)
	v.Held.Set(p.User(), hand.Coins.Len())
	return hand.Coins.Len(), nil
}

// stamp answers later for every other id, so that keys meet background work.
func stamp(s *simtest.Sim, v *Vault, p *world.Player, c Stamp) (int, error) {
	done := func(struct{}, error) (int, error) {
		v.Stamps.Set(c.ID, row(v.Stamps, c.ID)+1)
		return v.Stamps.Len(), nil
	}
	if c.ID[len(c.ID)-1]%2 == 0 {
		return done(struct{}{}, nil)
	}
	return world.Later(p.World(), payment(s), done)
}

func buy(s *simtest.Sim, v *Vault, p *world.Player) (int, error) {
	return world.Later(p.World(), payment(s), func(_ struct{}, err error) (int, error) {
		if err != nil || !p.Present() {
			return 0, errNo
		}
		return take(v, p, Take{Coins: 5})
	})
}

func payment(s *simtest.Sim) func(context.Context) (struct{}, error) {
	return func(ctx context.Context) (struct{}, error) {
		return struct{}{}, s.Call(ctx, "payments", 800*time.Millisecond)
	}
}
