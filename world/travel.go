package world

import (
	"reflect"

	"github.com/greenroom/greenroom/internal/world/driver"
)

// Travel moves a player to another world, where the command arrival runs once, as soon as they are seated. Its handler may take
// the *Player, who needs no ability for it, or the *World. Give [NoArrival] for none.
//
// The player stays until the other world has agreed to take them, and their commands wait meanwhile. Their handle and its
// subscriptions follow them. If they are refused, they stay here, and the arrival goes to its [OnTurnedBack].
//
// The journey is saved in the profile, together with whatever else the present call changes. One that a crash or a lost
// connection cuts short goes on when the player next joins any world.
//
// An error means that the journey has not begun: the player is a bot, is in a fork or is traveling already, the name is not
// another world's, or C is not a command.
func Travel[C any](p *Player, to string, arrival C, options ...TravelOption) error {
	destination := driver.Destination{To: to}
	for _, option := range options {
		destination.IfAbsent, destination.URL = option.ifAbsent, option.url
	}
	if _, none := any(arrival).(NoArrival); none {
		return p.core().Travel(destination, nil)
	}
	return p.core().Travel(destination, arrival)
}

// NoArrival is the arrival of a journey that needs no command. If such a journey is refused, only the log says so.
type NoArrival struct{}

// TravelOption says what to do if the destination of a [Travel] does not exist. With none, the player is turned back.
type TravelOption struct {
	ifAbsent driver.Absence
	url      string
}

// OrCreate opens a destination that does not exist as a new world, with a URL as for the runtime's Open and the options of its Config.Worlds.
func OrCreate(url string) TravelOption { return TravelOption{driver.CreateLasting, url} }

// OrCreateEphemeral is [OrCreate] for a world that is never stored, and that closes about five seconds after its last player has gone.
func OrCreateEphemeral(url string) TravelOption { return TravelOption{driver.CreateEphemeral, url} }

// Traveling reports whether the player is on the way to another world.
func (p *Player) Traveling() bool { return p.core().Traveling() }

// OnTurnedBack takes back the arrival of a [Travel] that has failed: the destination refused the player, or could not be opened.
// It also gets an arrival whose own handler has returned an error, and the player is then at the destination. Put back here whatever
// the journey cost. It runs exactly once, in the player's world, and T may be a component of that world or of the player.
func OnTurnedBack[T, C any](takeBack func(component *T, p *Player, arrival C, cause error)) CommandOption {
	return commandOption(func(c *driver.CommandType) {
		c.TurnedBack = &driver.TurnBackHandler{
			Receiver: reflect.TypeFor[T](), Command: reflect.TypeFor[C](),
			Run: func(component any, p *driver.Player, command any, cause error) {
				takeBack(component.(*T), (*Player)(p), command.(C), cause)
			},
		}
	})
}
