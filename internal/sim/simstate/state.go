// Package simstate puts a game's state into words: the value of a field, and the fields in which two states differ.
package simstate

import (
	"bytes"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Component is a component as it would be saved.
type Component struct {
	driver.Place
	Data []byte
}

// State is the live components of a world at one instant.
type State []Component

// Of encodes a world's live components. One that cannot be saved has no data, and is left to the next checkpoint to report.
func Of(w *driver.World) State {
	live := w.LiveComponents()
	state := make(State, len(live))
	for i, c := range live {
		state[i].Place = c.Place
		state[i].Data, _ = codec.Marshal(c.Value)
	}
	return state
}

// Find returns the data of a component.
func (s State) Find(place driver.Place) (data []byte, found bool) {
	if i := slices.IndexFunc(s, func(c Component) bool { return c.Place == place }); i >= 0 {
		return s[i].Data, true
	}
	return nil, false
}

// ChangesTo returns the fields that differ, among the components that both states have.
func (s State) ChangesTo(after State) (changes []Change) {
	for _, c := range after {
		if before, found := s.Find(c.Place); found && !bytes.Equal(before, c.Data) {
			changes = append(changes, Diff(Name(c.Place), before, c.Data)...)
		}
	}
	return changes
}

// Name returns the words for a component, such as "Mine" or "ana's Sack".
func Name(place driver.Place) string {
	if place.User == "" {
		return place.Component
	}
	return place.User + "'s " + place.Component
}
