package main

import (
	"errors"
	"slices"

	"github.com/greenroom/greenroom/world"
)

// Friends are those whom a player trusts. The player can give them gifts, and they can look in the player's backpack and
// take the player into a dungeon.
type Friends struct{ Users []string }

// Befriend adds a player who is in the same zone. So every friend exists, and no gift goes to a misspelt name.
type Befriend struct{ User string }

// Give sends items to a friend, online or not.
type Give struct {
	To    string
	Item  Item
	Count int
}

var (
	errNotHere    = errors.New("that player is not here")
	errNotFriends = errors.New("you are not friends")
	errEmptyGift  = errors.New("a gift needs at least one item")
)

func (f *Friends) include(user string) bool { return slices.Contains(f.Users, user) }

func (f *Friends) befriend(p *world.Player, c Befriend) (done, error) {
	if c.User == p.User() || p.World().Player(c.User) == nil {
		return done{}, errNotHere
	}
	if !f.include(c.User) {
		f.Users = append(f.Users, c.User)
	}
	return done{}, nil
}

// give cannot lose or double a gift, since the parcel and the lighter backpack are saved in one transaction.
func (f *Friends) give(p *world.Player, c Give) (done, error) {
	backpack, gift := world.Get[Backpack](p), Items{c.Item: c.Count}
	switch {
	case !f.include(c.To):
		return done{}, errNotFriends
	case c.Count < 1:
		return done{}, errEmptyGift
	case !backpack.has(gift):
		return done{}, errTooFew
	}
	if err := world.SendToPlayer(p.World(), c.To, Parcel{From: p.User(), To: c.To, Items: gift}); err != nil {
		return done{}, err
	}
	backpack.remove(gift)
	return done{}, nil
}
