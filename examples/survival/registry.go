package main

import (
	"time"

	"github.com/greenroom/greenroom/world"
)

// newRegistry gives the game's types the names that the content and the saved data use.
func newRegistry(craftTime time.Duration) *world.Registry {
	reg := world.NewRegistry()

	world.PlayerComponent[Backpack](reg, "Backpack")
	world.Query(reg, "Look", (*Backpack).look)
	world.Handle(reg, "Buy", (*Backpack).buy, world.AlwaysDurable())
	world.Handle(reg, "Reward", (*Backpack).collect)

	world.PlayerComponent[Position](reg, "Position")
	world.Component[Zone](reg, "Zone", world.Construct(newZone))
	world.Handle(reg, "Walk", (*Zone).walk)
	world.Handle(reg, "Arrive", (*Zone).arrive, world.OnTurnedBack(tellTurnedBack[Arrive]))
	world.Handle(reg, "Gather", (*Zone).gather)
	world.Event[TurnedBack](reg, "TurnedBack")

	world.Component[Post](reg, "Post")
	world.Handle(reg, "Dispatch", (*Post).dispatch)
	world.Handle(reg, "Parcel", (*Backpack).unwrap, world.OnReturn((*Post).returnToSender))

	world.Component[Workbench](reg, "Workbench", world.Needs("Post"), world.Construct(func(struct{}) (*Workbench, error) {
		return &Workbench{craftTime: craftTime}, nil
	}))
	world.Handle(reg, "Craft", (*Workbench).craft, world.AlwaysDurable())

	world.PlayerComponent[Friends](reg, "Friends")
	world.Handle(reg, "Befriend", (*Friends).befriend, world.AlwaysDurable())
	world.Handle(reg, "Give", (*Friends).give, world.AlwaysDurable())

	world.PlayerComponent[Record](reg, "Record")
	world.Component[Leaderboard](reg, "Leaderboard")
	world.Handle(reg, "Score", (*Leaderboard).score)
	world.Query(reg, "Top", (*Leaderboard).top)

	world.Component[DungeonGate](reg, "DungeonGate")
	world.Component[Dungeon](reg, "Dungeon")
	world.Handle(reg, "Delve", (*DungeonGate).delve)
	world.Handle(reg, "Descend", (*Dungeon).descend, world.OnTurnedBack(tellTurnedBack[Descend]))
	world.Handle(reg, "Loot", (*Dungeon).loot, world.AlwaysDurable())
	world.Handle(reg, "ClimbOut", (*Dungeon).climbOut)

	return reg
}
