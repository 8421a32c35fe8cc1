package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/world"
)

const gemsPerShare = 3

// DungeonGate numbers a zone's dungeons, so that each party gets a new one.
type DungeonGate struct{ Opened int }

// Dungeon is never stored. Its loot is safe because it goes into backpacks, which are.
type Dungeon struct {
	Exit    string
	Looters []string
}

// Delve takes the player into a new dungeon, with others in the zone who have befriended them.
type Delve struct{ With []string }

// Descend runs in the dungeon for each member of the party.
type Descend struct{ From string }

// Loot takes the player's share of the chest. The reply is the number of gems.
type Loot struct{}

// ClimbOut takes the player back to the spot where they went in.
type ClimbOut struct{}

var errShareTaken = errors.New("you have had your share")

func (g *DungeonGate) delve(leader *world.Player, c Delve) (done, error) {
	w := leader.World()
	party := []*world.Player{leader}
	for _, user := range c.With {
		member := w.Player(user)
		switch {
		case member == nil || !member.Connected() || member.Traveling():
			return done{}, errNotHere
		case slices.Contains(party, member):
			continue
		case !world.Get[Friends](member).include(leader.User()):
			return done{}, errNotFriends
		}
		party = append(party, member)
	}
	g.Opened++
	dungeon := fmt.Sprintf("%s-dungeon-%d", w.Name(), g.Opened)
	for _, member := range party {
		if err := world.Travel(member, dungeon, Descend{From: w.Name()}, world.OrCreateEphemeral("dungeon")); err != nil {
			world.EmitTo(member, TurnedBack{Reason: err.Error()})
		}
	}
	return done{}, nil
}

func (d *Dungeon) descend(_ *world.Player, c Descend) (done, error) {
	d.Exit = c.From
	return done{}, nil
}

func (d *Dungeon) loot(p *world.Player, _ Loot) (int, error) {
	if slices.Contains(d.Looters, p.User()) {
		return 0, errShareTaken
	}
	d.Looters = append(d.Looters, p.User())
	world.Get[Backpack](p).add(Items{Gem: gemsPerShare})
	record := world.Get[Record](p)
	record.Looted += gemsPerShare
	record.report(p)
	return gemsPerShare, nil
}

func (d *Dungeon) climbOut(p *world.Player, _ ClimbOut) (done, error) {
	return done{}, world.Travel(p, d.Exit, world.NoArrival{})
}
