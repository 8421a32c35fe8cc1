package runtime

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/messages"
)

// Contents is what is in a world, for people to look at.
type Contents struct {
	Players    []string
	Components []ComponentInfo
}

// ComponentInfo describes one of a world's own components.
type ComponentInfo struct {
	Name    string
	Version int
	// Active is false for saved data that the present experience does not use.
	Active bool
	// State is the saved state. Only [Runtime.StoredContents] sets it.
	State json.RawMessage
}

// Contents lists the present players and the components. It is empty unless the world is running, and does not wake it.
// It counts toward Limits.Commands.
func (w *World) Contents(ctx context.Context) (Contents, error) {
	d, err := askWorld(ctx, w, &messages.Describe{})
	contents := Contents{Players: d.Players}
	for _, c := range d.Components {
		contents.Components = append(contents.Components, ComponentInfo{Name: c.Name, Version: c.Version, Active: c.Active})
	}
	return contents, err
}

// StoredContents lists the seated players and the components of a kept checkpoint, or of the newest for revision 0, with
// their state, for people to look at. It reads only the store, so the world may be open or closed and is never held up.
// A checkpoint does not say which components are Active.
func (rt *Runtime) StoredContents(ctx context.Context, name string, revision uint64) (Contents, error) {
	c, _, err := rt.readWorld(ctx, name, revision)
	if err != nil {
		return Contents{}, err
	}
	var contents Contents
	for _, seat := range c.Seats {
		contents.Players = append(contents.Players, seat.User)
	}
	for _, component := range slices.Sorted(maps.Keys(c.Components)) {
		saved := c.Components[component]
		state, err := codec.ToJSON(saved.Data)
		if err != nil {
			return Contents{}, about(name, fmt.Errorf("component %s: %w", component, err))
		}
		contents.Components = append(contents.Components, ComponentInfo{Name: component, Version: saved.Version, State: state})
	}
	return contents, nil
}
