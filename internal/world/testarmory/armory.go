// Package testarmory is a game with swords, in builds with and without bugs, for the tests of recordings and of all that reads them.
package testarmory

import (
	"context"
	"errors"
	"fmt"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom/world"
)

// Content has the experiences Town, which is the default, and Fair, and the feature Market.
var Content = fstest.MapFS{"content.yaml": {Data: []byte(`
kind: Experience
name: Town
default: true
defaultPawnData: Knight
actions: [{type: AddComponents, world: [Smithy], player: [Bag]}]
---
kind: Experience
name: Fair
defaultPawnData: Knight
actions: [{type: AddComponents, world: [Smithy, Stall], player: [Bag]}]
---
{kind: GameFeature, name: Market, actions: [{type: AddComponents, world: [Stall]}]}
---
{kind: PawnData, name: Knight, abilities: [Forge, Trade, Polish, Appraise, Ride, Explode, Login, Mail]}
`)}}

type (
	// Smithy is in every world.
	Smithy struct {
		Heat, Rolls, Opened, Rung int
		Forged                    world.Table[int, string] // who has forged each sword
		Last                      time.Time
		Weight                    float64
		Order                     []string
		ticking                   *Rules
	}
	// Stall comes and goes.
	Stall struct{ Days int }
	// Bag follows a player.
	Bag struct{ Swords, Shine int }
)

// The commands.
//
//nolint:revive // one comment serves them all
type (
	Forge    struct{}
	Trade    struct{ To string }
	Polish   struct{ Times int }
	Appraise struct{ Opaque bool } // waits for background work
	Ride     struct{ To string }
	Explode  struct{}
	Login    struct {
		Device string
		Keys   []Key
	}
	Key struct {
		Name  string
		Token string `record:"-"`
	}
	Unlock struct{ Key Key } // depends on its token only if the key is named "master"
	Stash  struct {          // leaves an Unlock waiting
		In, To string
		Key    Key
	}
	Mail    struct{ To string } // sends a sword
	Gift    struct{ Swords int }
	Post    struct{ To string }
	Parcel  struct{ Note string }
	Wind    struct{ For time.Duration }
	Ring    struct{}
	Weigh   struct{}
	Shuffle struct{}
	Count   struct{}
)

// ErrNoSword refuses a trade.
var ErrNoSword = errors.New("you have no sword")

// Rules says which build of the game this is. The zero value has no bugs.
type Rules struct {
	LosesSwords     bool   // in a trade with someone who is absent
	HotFrom         uint64 // unless 0, the tick from which the smithy heats twice as fast
	PolishesTwice   bool
	Sturdy          bool // nothing explodes
	WalksAMap       bool
	Heavy           bool
	MailsEmptyGifts bool
	ForgetsToMail   bool
}

// Start counts the lives of the world, so it changes the saved state.
func (s *Smithy) Start(*world.World) error {
	s.Opened++
	return nil
}

// Tick heats the smithy, and draws a number.
func (s *Smithy) Tick(w *world.World) {
	s.Heat++
	s.Rolls += w.Rand().IntN(6)
	if from := s.ticking.HotFrom; from != 0 && w.Tick() >= from {
		s.Heat++
	}
}

// Tick counts.
func (s *Stall) Tick(*world.World) { s.Days++ }

// Registry returns the game.
func Registry(rules Rules) *world.Registry {
	r := world.NewRegistry()
	world.Component[Smithy](r, "Smithy", world.Construct(func(struct{}) (*Smithy, error) { return &Smithy{ticking: &rules}, nil }))
	world.Component[Stall](r, "Stall")
	world.PlayerComponent[Bag](r, "Bag")
	world.Error(r, "noSword", ErrNoSword)
	world.Query(r, "Count", func(s *Smithy, _ *world.World, _ Count) (int, error) { return s.Forged.Len(), nil })
	rules.registerPlayers(r)
	rules.registerHost(r)
	return r
}

func (rules Rules) registerPlayers(r *world.Registry) {
	world.Handle(r, "Forge", func(s *Smithy, p *world.Player, _ Forge) (int, error) {
		s.Forged.Set(s.Forged.Len(), p.User())
		s.Last = p.World().Now()
		world.Get[Bag](p).Swords++
		return s.Forged.Len(), nil
	})
	world.Handle(r, "Trade", rules.trade)
	world.Handle(r, "Mail", rules.mail)
	world.Handle(r, "Gift", func(b *Bag, _ *world.Player, c Gift) (struct{}, error) {
		b.Swords += c.Swords
		return struct{}{}, nil
	})
	world.Handle(r, "Polish", func(b *Bag, _ *world.Player, c Polish) (struct{}, error) {
		b.Shine += c.Times
		if rules.PolishesTwice && c.Times == 7 {
			b.Shine += c.Times
		}
		return struct{}{}, nil
	})
	world.Handle(r, "Appraise", appraise)
	world.Handle(r, "Ride", func(_ *Bag, p *world.Player, c Ride) (struct{}, error) {
		return struct{}{}, world.Travel(p, c.To, Polish{1})
	})
	world.Handle(r, "Explode", func(b *Bag, _ *world.Player, _ Explode) (int, error) {
		if b.Swords >= 2 && !rules.Sturdy {
			panic(fmt.Sprintf("%d swords clash", b.Swords))
		}
		return b.Swords, nil
	})
	world.Handle(r, "Login", func(_ *Bag, _ *world.Player, c Login) (Key, error) { return c.Keys[0], nil })
}

func (rules Rules) trade(b *Bag, p *world.Player, c Trade) (int, error) {
	other := p.World().Player(c.To)
	switch {
	case b.Swords == 0:
		return 0, ErrNoSword
	case other != nil:
		world.Get[Bag](other).Swords++
	case !rules.LosesSwords:
		return 0, errors.New("nobody is there")
	}
	b.Swords--
	return b.Swords, nil
}

func (rules Rules) mail(b *Bag, p *world.Player, c Mail) (struct{}, error) {
	if b.Swords == 0 {
		return struct{}{}, ErrNoSword
	}
	b.Swords--
	switch {
	case rules.ForgetsToMail:
		return struct{}{}, nil
	case rules.MailsEmptyGifts:
		return struct{}{}, world.SendToPlayer(p.World(), c.To, Gift{})
	}
	return struct{}{}, world.SendToPlayer(p.World(), c.To, Gift{Swords: 1})
}

func appraise(b *Bag, p *world.Player, c Appraise) (int, error) {
	if c.Opaque {
		return world.Later(p.World(), func(context.Context) (func() int, error) { return func() int { return 9 }, nil }, func(worth func() int, _ error) (int, error) {
			b.Shine += worth()
			return b.Shine, nil
		})
	}
	return world.Later(p.World(), func(context.Context) (int, error) { return 5, context.DeadlineExceeded }, func(worth int, err error) (int, error) {
		if errors.Is(err, context.DeadlineExceeded) {
			b.Shine += worth
		}
		return b.Shine, nil
	})
}

func unlock(s *Smithy, _ *world.World, c Unlock) (Key, error) {
	s.Rung++
	if c.Key.Name == "master" {
		s.Rung += len(c.Key.Token)
	}
	return c.Key, nil
}

func stash(_ *Smithy, w *world.World, c Stash) (none struct{}, err error) {
	switch command := (Unlock{c.Key}); c.In {
	case "timer":
		world.After(w, 10*time.Minute, command)
	case "alarm":
		world.At(w, w.Now().Add(10*time.Minute), command)
	case "letter":
		err = world.Send(w, c.To, command)
	case "journey":
		err = world.Travel(w.Player("eve"), c.To, command)
	}
	return none, err
}

func (rules Rules) registerHost(r *world.Registry) {
	type none = struct{}
	world.Handle(r, "Stash", stash)
	// A failed journey stays in the profile until its player is in a world with a Stall.
	world.Handle(r, "Unlock", unlock, world.OnTurnedBack(func(*Stall, *world.Player, Unlock, error) {}))
	world.Handle(r, "Post", func(_ *Smithy, w *world.World, c Post) (none, error) {
		return none{}, world.Send(w, c.To, Parcel{"hello"})
	})
	world.Handle(r, "Parcel", func(s *Smithy, _ *world.World, c Parcel) (none, error) {
		s.Order = append(s.Order, c.Note)
		return none{}, nil
	})
	world.Handle(r, "Wind", func(_ *Smithy, w *world.World, c Wind) (none, error) {
		world.At(w, w.Now().Add(c.For), Ring{})
		return none{}, nil
	})
	world.Handle(r, "Ring", func(s *Smithy, _ *world.World, _ Ring) (none, error) {
		s.Rung++
		return none{}, nil
	})
	world.Handle(r, "Weigh", func(s *Smithy, _ *world.World, _ Weigh) (none, error) {
		s.Weight += map[bool]float64{true: 0.30000000000000004, false: 0.3}[rules.Heavy]
		return none{}, nil
	})
	world.Handle(r, "Shuffle", func(s *Smithy, _ *world.World, _ Shuffle) (none, error) {
		tools := map[string]bool{}
		for i := range 50 {
			tools[fmt.Sprint("tool ", i)] = true
		}
		for tool := range tools {
			if rules.WalksAMap {
				s.Order = append(s.Order, tool)
			}
		}
		return none{}, nil
	})
}
