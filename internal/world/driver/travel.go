package driver

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// maxArrivalBytes bounds an arrival, which waits in its player's profile.
const maxArrivalBytes = 64 << 10

var errJourneyOver = fmt.Errorf("%w: the journey has ended, or another handle has taken it over", worlderr.ErrStale)

// ErrTakesNoTraveler refuses a traveler whose profile would be private in the destination, since a private profile has no journey.
var ErrTakesNoTraveler = fmt.Errorf("%w: a fork, or a world that has a bot of the player's name, takes no traveler", worlderr.ErrRefused)

// Journey is a player's way to another world. It is in the profile from the call of Travel until the player arrives or is turned
// back, so it outlasts any crash. The player's handle carries it out.
type Journey struct {
	Destination
	Arrival Packed // has no name if there is none
	// Ticket is drawn by the handle that is carrying the journey out. No other can join the player anywhere in its name.
	Ticket uint64
}

// Destination is where a journey goes.
type Destination struct {
	To       string // empty if there is no journey
	IfAbsent Absence
	URL      string // of a world that is created
}

// Absence says what becomes of a journey whose destination does not exist.
type Absence uint8

// The absences.
const (
	TurnTravelerBack Absence = iota
	CreateLasting
	CreateEphemeral
)

// TurnedBack is the arrival of a journey that has failed, until the game has taken it back.
type TurnedBack struct {
	Arrival Packed
	Cause   Failure
	Ticket  uint64
}

// Travel begins a journey. A nil arrival is none.
func (p *Player) Travel(destination Destination, arrival any) error {
	w := p.world
	w.mutate("make a player travel")
	_, urlErr := experience.ParseURL(destination.URL)
	switch err := cmp.Or(CheckName("world", destination.To), urlErr); {
	case err != nil:
		return err
	case !p.present:
		return fmt.Errorf("%w: %q has left the world", worlderr.ErrStale, p.User())
	case p.private:
		return fmt.Errorf("%w: a bot, or a player of a fork, cannot travel, since their profile lives in this world", saveload.ErrInvalid)
	case destination.To == w.host.Name:
		return fmt.Errorf("%w: %q is in world %q already", saveload.ErrInvalid, p.User(), destination.To)
	case p.Traveling():
		return fmt.Errorf("%w: %q is already on the way to world %q", saveload.ErrInvalid, p.User(), p.books.Journey.To)
	}
	journey := Journey{Destination: destination}
	if arrival != nil {
		var err error
		journey.Arrival, err = w.packArrival(arrival)
		if err != nil {
			return err
		}
	}
	p.books.Journey, w.dirty = journey, true
	w.noteCommand(tape.Travel, p.User(), journey.To, journey.Arrival)
	p.announceJourney()
	return nil
}

func (w *World) packArrival(arrival any) (Packed, error) {
	t, err := w.game.Command(arrival)
	if err != nil {
		return Packed{}, err
	}
	if t.ReadOnly {
		return Packed{}, fmt.Errorf("%w: an arrival must be a command, and %s is a query", saveload.ErrInvalid, t.Name)
	}
	packed, err := t.pack(arrival, &w.host.Limits)
	if err == nil && packed.bytes() > maxArrivalBytes {
		err = fmt.Errorf("%w: the arrival %s takes %d bytes, and the limit is %d", saveload.ErrTooLarge, t.Name, packed.bytes(), maxArrivalBytes)
	}
	return packed, err
}

// Traveling reports whether the player is on a journey.
func (p *Player) Traveling() bool { return p.books.Journey.To != "" }

// HasTravelers is false if no player has been on a journey in this life.
func (w *World) HasTravelers() bool { return w.hasTravelers }

// Traveling reports whether a user is present and on a journey.
func (w *World) Traveling(user string) bool {
	p := w.Player(user)
	return p != nil && p.Traveling()
}

func (p *Player) announceJourney() {
	w := p.world
	w.hasTravelers, w.effects.Travelers = true, append(w.effects.Travelers, p.User())
}

// settleIn follows the seating of a player, and takes up what they have brought along.
func (p *Player) settleIn(e Entrant) {
	w := p.world
	if p.private {
		return
	}
	if !w.host.Ephemeral {
		p.books.World = w.host.Name
	}
	p.inbox, w.awaited = e.Inbox, append(w.awaited, p)
	switch journey := p.books.Journey; {
	case e.Refusal != nil:
		p.turnBack(*e.Refusal)
	case journey.To == w.host.Name:
		p.books.Journey, w.mustSave = Journey{}, true
		note := w.noteCommand(tape.Arrival, p.User(), journey.To, journey.Arrival)
		if err := note.ended(p.runArrival(journey.Arrival)); err != nil {
			p.noteTurnedBack(journey, w.game.Describe(err))
		}
	case p.Traveling():
		p.announceJourney()
	}
}

// arrivalOf returns who runs an arrival: the player, or the world if its handler takes that.
func (p *Player) arrivalOf(t *CommandType) Owner {
	if t.ForPlayers {
		return p.owner()
	}
	return p.world.owner()
}

// checkArrival refuses a player, whose components are built, if this world could not run their arrival.
func (p *Player) checkArrival() error {
	w, journey := p.world, p.books.Journey
	if journey.To != w.host.Name || journey.Arrival.Name == "" {
		return nil
	}
	t, _, err := w.game.unpack(journey.Arrival)
	if err == nil && p.arrivalOf(t).setOf(t.receiver.Scope).find(t.Receiver) == nil {
		err = fmt.Errorf("%w: the arrival %s needs the component %s, which %s does not add", worlderr.ErrUnknownCommand, t.Name, t.receiver.Name, w.Experience())
	}
	return err
}

func (p *Player) runArrival(arrival Packed) error {
	if arrival.Name == "" {
		return nil
	}
	t, command, err := p.world.game.unpack(arrival)
	if err != nil {
		return err
	}
	component, err := p.world.handlerOf(t, p.arrivalOf(t))
	if err == nil {
		_, err = p.arrivalOf(t).run(t, component, command)
	}
	return err
}

func (p *Player) turnBack(cause Failure) {
	note := p.world.noteCommand(tape.Arrival, p.User(), p.books.Journey.To, p.books.Journey.Arrival)
	_ = note.ended(p.world.game.Revive(cause)) // it returns what it is given
	p.noteTurnedBack(p.books.Journey, cause)
	p.books.Journey, p.world.dirty, p.world.mustSave = Journey{}, true, true
}

func (p *Player) noteTurnedBack(journey Journey, cause Failure) {
	w := p.world
	if journey.Arrival.Name == "" {
		w.Log().Warn("a journey has failed", "user", p.User(), "to", journey.To, "error", cause.Text)
		return
	}
	p.books.TurnedBack = append(slices.Clip(p.books.TurnedBack), TurnedBack{journey.Arrival, cause, journey.Ticket})
	w.awaited = append(w.awaited, p)
}

type (
	// Depart is the [Input] that gives a present player's journey a ticket. Its reply is the [Destination].
	Depart struct {
		User   string
		Ticket uint64
	}
	// TurnBack is the [Input] that ends a present player's journey, if it still has that ticket.
	TurnBack struct {
		User   string
		Ticket uint64
		Cause  Failure
	}
)

func (in Depart) applyTo(w *World) Outcome {
	p := w.Player(in.User)
	if p.Traveling() {
		p.books.Journey.Ticket, w.dirty = in.Ticket, true
	}
	return Outcome{Reply: p.books.Journey.Destination}
}

func (in TurnBack) applyTo(w *World) Outcome {
	if p := w.Player(in.User); p.books.Journey.Ticket == in.Ticket {
		p.turnBack(in.Cause)
	}
	return Outcome{}
}
