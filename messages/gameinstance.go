package messages

import (
	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// Open asks GameInstance for a world, which it starts unless it is running. The answer does not wait for it to load.
type Open struct {
	Ask[*World]
	Name    string
	URL     experience.URL
	Options WorldOptions
	// State is what a copy starts from.
	State *driver.Checkpoint
}

// Close asks GameInstance to close a world. World.Closed answers it.
type Close struct {
	World *World
	Cause error // what its handles are told from then on
}

// AlarmsOver asks GameInstance to close a world, unless anything but its alarms has asked for it.
type AlarmsOver struct{ World *World }

// Ending tells GameInstance that a world is closing by itself.
type Ending struct{ World *World }

// Lookup asks GameInstance for an open world. The answer is nil if there is none. It changes nothing.
type Lookup struct {
	Ask[*World]
	Name string
}

// ListWorlds asks GameInstance for its worlds.
type ListWorlds struct{ Ask[WorldList] }

// WorldList holds worlds in the order of their opening, some of which may not have started or may have closed.
type WorldList struct{ all []*World }

// ListOf returns a list that shares worlds, whose elements must never be overwritten.
func ListOf(worlds []*World) WorldList { return WorldList{worlds} }

// Open yields the worlds that have their actors and have not closed.
func (l WorldList) Open(yield func(*World) bool) {
	for _, w := range l.all {
		if w.Started.Get() && !w.Closed.Done() && !yield(w) {
			return
		}
	}
}

// Stop asks GameInstance to shut the runtime down in order. With Now, it gives up on what is not yet durable.
type Stop struct{ Now bool }

// NotDurable is the error of a Stop that could not save everything.
type NotDurable struct {
	Keys  []saveload.Key
	Cause error
}

func (n *NotDurable) Error() string { return "not everything is durable" }
