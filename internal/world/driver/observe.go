package driver

import (
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
)

// Played shows a test a world at the end of a call into its game code. A panic in the observer counts as that code's.
type Played struct{ World *World }

// Running reports whether the world has loaded and not ended.
func (w *World) Running() bool { return w.loaded && !w.ending }

// StoredComponents lets a test read the components of one stored world or profile many times. The rows of a table are decoded
// only for the first reader, and later ones get a copy-on-write view of them.
type StoredComponents struct {
	Scope Scope
	Saved map[string]Saved

	withTables map[*ComponentType]Saved // whose rows are frozen tables in place of batches
}

// Restore loads the state of the component that into points to, and reports whether there is any.
func (c *StoredComponents) Restore(g *Game, into any) (found bool, err error) {
	t, err := g.componentOf(c.Scope, reflect.TypeOf(into).Elem())
	if err != nil {
		return false, err
	}
	_, saved, found := t.savedIn(c.Saved)
	if !found {
		return false, nil
	}
	if len(saved.Tables) > 0 && saved.Version == t.Version {
		saved = c.freezeTables(t, saved)
	}
	return true, t.decode(saved, into)
}

// freezeTables returns saved as it is if its rows cannot be loaded straight into the component's tables.
func (c *StoredComponents) freezeTables(t *ComponentType, saved Saved) Saved {
	if frozen, known := c.withTables[t]; known {
		return frozen
	}
	value := reflect.New(t.GoType).Interface()
	if !saved.loadTables(value) {
		return saved
	}
	saved.Tables, saved.frozen = nil, nil
	for _, field := range codec.Tables(value) {
		setIn(&saved.Tables, field.Path, nil)
		if field.Table.Len() > 0 {
			setIn(&saved.frozen, field.Path, frozenTable{rows: field.Table.Freeze()})
		}
	}
	setIn(&c.withTables, t, saved)
	return saved
}

func (g *Game) componentOf(scope Scope, goType reflect.Type) (*ComponentType, error) {
	for _, t := range g.components {
		if t.GoType == goType && t.Scope == scope {
			return t, nil
		}
	}
	return nil, fmt.Errorf("%v is not a registered %v component", goType, scope)
}

// Resumed reports whether this life began from a checkpoint.
func (w *World) Resumed() bool { return w.stored.Experience != "" }
