package main

import (
	"errors"
	"time"

	"github.com/greenroom/greenroom/world"
)

var recipes = map[Item]Items{
	Axe: {Wood: 2, Stone: 1},
}

// Workbench turns ingredients into an item, in wall-clock time.
type Workbench struct{ craftTime time.Duration }

// Craft takes the ingredients now, and posts the item when it is ready. The reply says when that is.
type Craft struct{ Item Item }

var errNoRecipe = errors.New("there is no recipe for that")

func (bench *Workbench) craft(p *world.Player, c Craft) (time.Time, error) {
	ingredients, known := recipes[c.Item]
	if !known {
		return time.Time{}, errNoRecipe
	}
	backpack := world.Get[Backpack](p)
	if !backpack.has(ingredients) {
		return time.Time{}, errTooFew
	}
	backpack.remove(ingredients)
	w := p.World()
	ready := w.Now().Add(bench.craftTime)
	world.Get[Post](w).holdUntil(w, ready, Parcel{From: p.User(), To: p.User(), Items: Items{c.Item: 1}})
	return ready, nil
}
