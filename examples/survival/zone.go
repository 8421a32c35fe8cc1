package main

import (
	"errors"

	"github.com/greenroom/greenroom/world"
)

const zoneSize = 10

// Spot is a square of a zone.
type Spot struct{ X, Y int }

// Position is where a player stands. It is in the profile and not in a pawn, so that it outlasts logging out.
type Position struct{ Spot Spot }

// Zone is a part of the map, with one resource to gather.
type Zone struct {
	Harvested int
	terrain   terrain
}

// terrain is a zone's settings in the content.
type terrain struct {
	Resource Item
	Deposit  int
	Portals  map[string]Spot // by the zone that each leads to
}

// Walk moves the player to a spot, and through the portal if one stands there.
type Walk struct{ To Spot }

// Arrive runs in the zone that a portal leads to.
type Arrive struct{ From string }

// Gather takes one of the zone's resource.
type Gather struct{}

// TurnedBack tells a player that the other side of a portal or a gate would not take them.
type TurnedBack struct{ Reason string }

var (
	errOffTheMap = errors.New("that spot is off the map")
	errExhausted = errors.New("nothing is left to gather here")
)

func newZone(t terrain) (*Zone, error) { return &Zone{terrain: t}, nil }

func (z *Zone) walk(p *world.Player, c Walk) (done, error) {
	if min(c.To.X, c.To.Y) < 0 || max(c.To.X, c.To.Y) >= zoneSize {
		return done{}, errOffTheMap
	}
	for destination, portal := range world.Sorted(z.terrain.Portals) {
		if portal == c.To {
			return done{}, world.Travel(p, destination, Arrive{From: p.World().Name()})
		}
	}
	world.Get[Position](p).Spot = c.To
	return done{}, nil
}

func (z *Zone) arrive(p *world.Player, c Arrive) (done, error) {
	world.Get[Position](p).Spot = z.terrain.Portals[c.From]
	return done{}, nil
}

func tellTurnedBack[Arrival any](_ *Position, p *world.Player, _ Arrival, cause error) {
	world.EmitTo(p, TurnedBack{Reason: cause.Error()})
}

func (z *Zone) gather(p *world.Player, _ Gather) (Item, error) {
	if z.Harvested >= z.terrain.Deposit {
		return "", errExhausted
	}
	z.Harvested++
	world.Get[Backpack](p).add(Items{z.terrain.Resource: 1})
	record := world.Get[Record](p)
	record.Gathered++
	record.report(p)
	return z.terrain.Resource, nil
}
