package runtime

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Contents is what is in a world, for people to look at.
type Contents struct {
	Players    []string
	Components []ComponentInfo
	// Bytes is the size of the checkpoint with its base and deltas, before compression. Only [Runtime.StoredContents] sets it.
	Bytes int64
	// Checkpoint says which one was read. Only [Runtime.StoredContents] sets it.
	Checkpoint saveload.Info
}

// ComponentInfo describes one of a world's own components.
type ComponentInfo struct {
	Name    string
	Version int
	// Active is false for saved data that the present experience does not use.
	Active bool
	// State is the saved state. Only [Runtime.StoredContents] sets it.
	State json.RawMessage
	// Tables says how many rows of each table State shows. [World.Contents] does not set it.
	Tables []TableInfo
}

// TableInfo describes a table in a component.
type TableInfo struct {
	// Field names the table within its component, such as "Depot.Parcels".
	Field string
	// Rows is how many rows it has, and Shown how many of them are in the component's State: at most 1,000, or about 1 MiB.
	Rows, Shown int
	// HasMore says that a stored table was too large to count, so that Rows is only a lower bound.
	HasMore bool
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
	return readStored(ctx, rt, name, revision, func(s *chain.Snapshot, outline *driver.Outline) (Contents, error) {
		return storedContents(ctx, s, outline)
	})
}

// readStored makes something of a kept checkpoint, or of the newest for revision 0.
func readStored[T any](ctx context.Context, rt *Runtime, name string, revision uint64, read func(*chain.Snapshot, *driver.Outline) (T, error)) (T, error) {
	var result T
	err := chain.Read(ctx, rt.worlds(), name, revision, func(s *chain.Snapshot) error {
		outline, err := driver.ReadOutline(ctx, s)
		if err == nil {
			result, err = read(s, outline)
		}
		return err
	})
	return result, about(name, err)
}

func storedContents(ctx context.Context, s *chain.Snapshot, outline *driver.Outline) (Contents, error) {
	previews, err := outline.Preview(ctx)
	if err != nil {
		return Contents{}, err
	}
	contents := Contents{Bytes: max(s.Info.Size, s.Bytes()), Checkpoint: s.Info}
	for _, seat := range outline.Seats {
		contents.Players = append(contents.Players, seat.User)
	}
	for _, p := range previews {
		component := ComponentInfo{Name: p.Name, Version: p.Saved.Version}
		component.State, err = codec.ToJSON(p.Saved.Data)
		if err != nil {
			return Contents{}, fmt.Errorf("component %s: %w", p.Name, err)
		}
		for _, table := range p.Tables {
			component.Tables = append(component.Tables, TableInfo(table))
		}
		contents.Components = append(contents.Components, component)
	}
	return contents, nil
}
