package main

import (
	"errors"

	"github.com/greenroom/greenroom/world"
)

var prices = map[Item]int{Potion: 10}

// Buy pays coins for an item. The reply is the number of coins that are left.
type Buy struct{ Item Item }

// Reward gives a player coins. The content grants it to nobody, so only the host can send it.
type Reward struct{ Coins int }

var errNotForSale = errors.New("that is not for sale")

func (b *Backpack) buy(_ *world.Player, c Buy) (int, error) {
	price, forSale := prices[c.Item]
	if !forSale {
		return 0, errNotForSale
	}
	payment := Items{Coin: price}
	if !b.has(payment) {
		return 0, errTooFew
	}
	b.remove(payment)
	b.add(Items{c.Item: 1})
	return b.Items[Coin], nil
}

func (b *Backpack) collect(_ *world.Player, c Reward) (done, error) {
	b.add(Items{Coin: c.Coins})
	return done{}, nil
}
