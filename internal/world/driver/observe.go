package driver

import (
	"fmt"
	"reflect"
)

// Played shows a test a world at the end of a call into its game code. A panic in the observer counts as that code's.
type Played struct{ World *World }

// Running reports whether the world has loaded and not ended.
func (w *World) Running() bool { return w.loaded && !w.ending }

// Restore loads the saved state of the component that into points to, if stored has any.
func (g *Game) Restore(scope Scope, stored map[string]Saved, into any) error {
	goType := reflect.TypeOf(into).Elem()
	for _, t := range g.components {
		if t.GoType != goType || t.Scope != scope {
			continue
		}
		if _, saved, found := t.savedIn(stored); found {
			return t.decode(saved, into)
		}
		return nil
	}
	return fmt.Errorf("%v is not a registered %v component", goType, scope)
}

// Holds reports whether stored has a state of the registered component that into points to.
func (g *Game) Holds(scope Scope, stored map[string]Saved, into any) bool {
	for _, t := range g.components {
		if t.GoType == reflect.TypeOf(into).Elem() && t.Scope == scope {
			_, _, found := t.savedIn(stored)
			return found
		}
	}
	return false
}

// Resumed reports whether this life began from a checkpoint.
func (w *World) Resumed() bool { return w.stored.Experience != "" }
