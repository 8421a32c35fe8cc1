package driver

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/internal/world/view"
)

// ViewType is a registered view.
type ViewType struct {
	patch.View
	// Component is the type that it shows, or nil if it shows the players.
	Component reflect.Type
	// NewSource returns what feeds the view, which has this place in the board's description.
	NewSource func(b *view.Board, place int) ViewSource
	// EachVisible walks all the rows of an owner, and visits those that a player may see.
	EachVisible func(o Owner, p *Player, visit func(*patch.Row))

	private bool // the component is a player's or a pawn's, so each player sees their own
}

// ViewSource feeds one view from a world, or from one player's component. Update and Watch run game code.
type ViewSource interface {
	// Update reads what has changed since the last round.
	Update(o Owner)
	// Watch adds the groups that a player watches to a reader.
	Watch(p *Player, r *view.Reader)
	// Sweep ends a round.
	Sweep()
	Close()
}

// AddView registers a view.
func (r *Registry) AddView(v ViewType) {
	r.reserve("view", nil, v.Name)
	r.views = append(r.views, v)
}

// gameViews are a game's views, in the order of their registration.
type gameViews struct {
	types       []ViewType
	description []byte
}

func (g *gameViews) link(views []ViewType, components []*ComponentType) (mistakes []error) {
	var described []patch.View
	for _, v := range views {
		i := slices.IndexFunc(components, func(c *ComponentType) bool { return c.GoType == v.Component })
		if i < 0 && v.Component != nil {
			mistakes = append(mistakes, fmt.Errorf("view %q: it shows a *%v, which is not a registered component", v.Name, v.Component))
		}
		v.private = i >= 0 && components[i].Scope != ScopeWorld
		g.types, described = append(g.types, v), append(described, v.View)
	}
	g.description = patch.Describe(described)
	return mistakes
}

// Views returns the game's views, in the order of their registration.
func (g *Game) Views() []ViewType { return g.views.types }
