package main

import (
	"errors"

	"github.com/greenroom/greenroom/world"
)

// Item is a kind of thing that a player can carry.
type Item string

// The items of the game.
const (
	Wood   Item = "wood"
	Stone  Item = "stone"
	Fish   Item = "fish"
	Axe    Item = "axe"
	Gem    Item = "gem"
	Coin   Item = "coin"
	Potion Item = "potion"
)

// Items counts things by their kind.
type Items map[Item]int

// Backpack is in a player's profile, so it follows them from world to world.
type Backpack struct{ Items Items }

// Look asks where the player is, and what they carry.
type Look struct{}

// Sight is the reply to Look.
type Sight struct {
	World string
	Spot  Spot
	Items Items
}

// done is the reply of a command that has nothing to say.
type done struct{}

var errTooFew = errors.New("you do not have enough")

// Init gives a new player an empty backpack.
func (b *Backpack) Init(*world.Player) { b.Items = Items{} }

func (b *Backpack) look(p *world.Player, _ Look) (Sight, error) {
	return Sight{World: p.World().Name(), Spot: world.Get[Position](p).Spot, Items: b.Items}, nil
}

func (b *Backpack) has(items Items) bool {
	for item, count := range items {
		if b.Items[item] < count {
			return false
		}
	}
	return true
}

func (b *Backpack) add(items Items) {
	for item, count := range items {
		b.Items[item] += count
	}
}

func (b *Backpack) remove(items Items) {
	for item, count := range items {
		b.Items[item] -= count
		if b.Items[item] == 0 {
			delete(b.Items, item)
		}
	}
}
