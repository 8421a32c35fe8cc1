package driver

import (
	"fmt"
	"reflect"
)

// Played shows a test a world at the end of a call into its game code. A panic in the observer counts as that code's.
type Played struct{ World *World }

// Running reports whether the world has loaded and not ended.
func (w *World) Running() bool { return w.loaded && !w.ending }

// EachComponent visits the world's components, and then each present player's with the user's name.
func (w *World) EachComponent(visit func(name, user string, value any)) {
	each := func(s *set, user string) {
		for _, c := range s.live {
			visit(c.kind.Name, user, c.value)
		}
	}
	each(&w.components, "")
	for _, p := range w.players {
		each(&p.profile, p.User())
		each(&p.pawn, p.User())
	}
}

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
