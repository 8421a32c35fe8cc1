package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing/fstest"

	"github.com/greenroom/greenroom/world"
)

var content = fstest.MapFS{"content.yaml": {Data: []byte(`
kind: Experience
name: Market
default: true
defaultPawnData: Trader
actions:
  - {type: AddComponents, world: [Market], player: [Purse]}
  - {type: AddInputMapping, context: Keys}
---
kind: Experience
name: Fair
defaultPawnData: Trader
gameFeatures: [Lanterns]
actions: [{type: AddComponents, world: [Market], player: [Purse]}]
---
{kind: GameFeature, name: Lanterns, actions: [Hang]}
---
{kind: PawnData, name: Trader, abilities: [Earn, Mirror, Do], inputConfig: {IA_Earn: Earn}}
---
{kind: InputMappingContext, name: Keys, mappings: [{key: E, action: IA_Earn}]}
`)}}

// secret is in the text of every error of the game.
const secret = "hunter2"

var (
	errSoldOut = errors.New("sold out: " + secret)
	errBanned  = errors.New("banned: " + secret)
)

type (
	Market struct {
		Stalls world.Table[string, Stall]
	}
	Stall struct {
		Coins int
		Sign  string
	}
	Purse struct{ Coins int }

	// Earn adds a coin to the purse and to the player's stall, and returns the purse's coins.
	Earn struct{}
	// Forbidden is a player's command that no pawn is granted.
	Forbidden struct{}
	// Numbers comes back as the reply, and as an event.
	Numbers struct {
		Unsigned uint64
		Signed   int64
		Float    float64
		Text     string
		Lists    [][][]int
	}
	// Do makes the game do something out of the ordinary.
	Do struct{ What, With string }
	// Paint is the host's.
	Paint struct{ Stall, Sign string }
	Said  struct{ Text string }
	Ratio struct{ Value float64 }
)

// Hang is an action whose load waits for the test.
type Hang struct {
	world.NoPhases
	gate <-chan struct{}
}

func (h *Hang) Load(ctx context.Context, _ world.Assets) error {
	select {
	case <-h.gate:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *Market) Admit(p *world.Player) error {
	if p.User() == "mallory" {
		return errBanned
	}
	return nil
}

func (m *Market) Joined(p *world.Player) {
	if p.User() == "newcomer" {
		world.EmitTo(p, Said{"welcome"})
		world.Emit(p.World(), Said{"a newcomer is here"})
	}
}

func newRegistry(gate <-chan struct{}) *world.Registry {
	reg := world.NewRegistry()
	world.Component[Market](reg, "Market")
	world.PlayerComponent[Purse](reg, "Purse")
	world.ActionType[Hang](reg, "Hang", world.Construct(func(struct{}) (*Hang, error) { return &Hang{gate: gate}, nil }))
	world.Error(reg, "SoldOut", errSoldOut)
	world.Error(reg, "Banned", errBanned)
	world.Event[Said](reg, "Said")
	world.Event[Numbers](reg, "Numbers")
	world.Event[Ratio](reg, "Ratio")
	world.ShowTable(reg, "stalls", func(m *Market) *world.Table[string, Stall] { return &m.Stalls }, func(_ string, s Stall) (Stall, bool) { return s, true })
	world.ShowComponent(reg, "purse", func(p *Purse) Purse { return *p })
	world.ShowPlayers(reg, "connected", func(p *world.Player) (struct{ Is bool }, bool) { return struct{ Is bool }{p.Connected()}, true })
	world.Handle(reg, "Earn", func(m *Market, p *world.Player, _ Earn) (int, error) {
		purse := world.Get[Purse](p)
		purse.Coins++
		m.Stalls.Set(p.User(), Stall{Coins: purse.Coins})
		return purse.Coins, nil
	})
	world.Handle(reg, "Forbidden", func(*Market, *world.Player, Forbidden) (bool, error) { return true, nil })
	world.Handle(reg, "Mirror", func(_ *Market, p *world.Player, n Numbers) (Numbers, error) {
		world.EmitTo(p, n)
		return n, nil
	})
	world.Handle(reg, "Paint", func(m *Market, _ *world.World, c Paint) (bool, error) {
		m.Stalls.Set(c.Stall, Stall{Sign: c.Sign})
		return true, nil
	})
	world.Handle(reg, "Do", func(_ *Market, p *world.Player, c Do) (float64, error) { return do(p, c, gate) })
	return reg
}

func do(p *world.Player, c Do, gate <-chan struct{}) (float64, error) {
	w := p.World()
	switch c.What {
	case "sell out":
		return 0, fmt.Errorf("stall 7: %w", errSoldOut)
	case "fail":
		return 0, errors.New("password " + secret)
	case "panic":
		panic("password " + secret)
	case "shout":
		world.Emit(w, Said{c.With})
	case "whisper":
		world.EmitTo(p, Said{c.With})
	case "flood":
		for range 200 {
			world.Emit(w, Said{strings.Repeat("x", 1000)})
		}
	case "travel":
		return 0, world.Travel(p, c.With, Earn{}, world.OrCreate(""))
	case "explore":
		return 0, world.Travel(p, c.With, Earn{}, world.OrCreateEphemeral(""))
	case "quit":
		world.EmitTo(p, Said{"goodbye"})
		p.Kick(secret)
	case "divide":
		world.EmitTo(p, Ratio{math.NaN()})
		return math.Inf(1), nil
	case "wait":
		world.EmitTo(p, Said{"waiting"})
		return world.Later(w, func(ctx context.Context) (float64, error) { return 1, (&Hang{gate: gate}).Load(ctx, world.Assets{}) },
			func(value float64, err error) (float64, error) { return value, err })
	}
	return 0, nil
}
