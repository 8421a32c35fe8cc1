// Package feed decides whether a command of a feed may run, so that a world only ever holds the first so many of a feed's
// commands. It does no I/O.
package feed

// Place is a command's place in its feed. The zero value belongs to no feed.
type Place struct {
	Feed, Number uint64
	// First says that the sender knows all earlier commands of the feed to be durable.
	First bool
}

// Turn is what becomes of a command.
type Turn uint8

// The turns.
const (
	Now    Turn = iota // the one before it has succeeded in this life, or is durable
	Later              // the one before it waits for background work
	Missed             // the one before it was refused, has failed, or was undone by a restart
)

// generation is how many feeds are followed before those that have been silent meanwhile are forgotten. A forgotten feed's
// commands are Missed, and are sent again.
const generation = 1024

type progress struct {
	succeeded uint64 // the number of the last command that did
	running   bool   // the next one has started
}

// Turns follows the feeds of one life of a world.
type Turns struct{ young, old map[uint64]progress }

func (t *Turns) find(feed uint64) (progress, bool) {
	if p, found := t.young[feed]; found {
		return p, true
	}
	p, found := t.old[feed]
	return p, found
}

// Of returns what becomes of a command.
func (t *Turns) Of(place Place) Turn {
	if place.Feed == 0 {
		return Now
	}
	switch p, known := t.find(place.Feed); {
	case p.running:
		return Later
	case place.First || known && place.Number == p.succeeded+1:
		return Now
	}
	return Missed
}

// Started says that a command is being run.
func (t *Turns) Started(place Place) {
	t.set(place.Feed, progress{succeeded: place.Number - 1, running: true})
}

// Ended says that it has been.
func (t *Turns) Ended(place Place, succeeded bool) {
	if succeeded {
		t.set(place.Feed, progress{succeeded: place.Number})
	} else {
		t.set(place.Feed, progress{succeeded: place.Number - 1})
	}
}

func (t *Turns) set(feed uint64, p progress) {
	if feed == 0 {
		return
	}
	if t.young == nil || len(t.young) >= generation {
		t.young, t.old = map[uint64]progress{}, t.young
	}
	t.young[feed] = p
}
