package driver

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// Game is a checked copy of a registry. It never changes, so every actor may read it.
type Game struct {
	components map[string]*ComponentType
	commands   map[string]*CommandType
	byCommand  map[reflect.Type]*CommandType
	events     map[reflect.Type]*EventType
	actions    map[string]*ActionType
	loaders    map[string]Loader
	errors     []NamedError
	views      gameViews

	storedCommands map[string]*CommandType // by each folded name, present or former
	hasTables      bool                    // in any component
	hasSecrets     bool                    // in any command or reply
}

// Compile checks the registry as a whole, and reports every mistake.
func (r *Registry) Compile() (*Game, error) {
	g := &Game{
		components: map[string]*ComponentType{}, commands: map[string]*CommandType{},
		byCommand: map[reflect.Type]*CommandType{}, events: map[reflect.Type]*EventType{},
		actions: map[string]*ActionType{}, loaders: map[string]Loader{}, errors: slices.Clone(r.errors),
		storedCommands: map[string]*CommandType{},
	}
	components := make([]*ComponentType, len(r.components))
	for i, c := range r.components {
		components[i], g.components[c.Name] = &c, &c
		g.hasTables = g.hasTables || codec.HasTables(c.GoType)
		if codec.HasUntrackedTables(c.GoType) {
			// These hooks need not mention tables, so only encoding the component itself is sure to save such a table's rows.
			c.Hooks.Changed, c.Hooks.Snapshot = nil, nil
		}
	}
	mistakes := append(slices.Clone(r.mistakes), rank(components)...)
	for _, c := range r.commands {
		g.commands[c.Name], g.byCommand[c.GoType] = &c, &c
		g.hasSecrets = g.hasSecrets || c.recorded.HasSecrets() || c.recordedReply.HasSecrets()
		for _, name := range append([]string{c.Name}, c.Formerly...) {
			g.storedCommands[names.Fold(name)] = &c
		}
		if err := c.link(components); err != nil {
			mistakes = append(mistakes, fmt.Errorf("command %q: %w", c.Name, err))
		}
	}
	mistakes = append(mistakes, g.views.link(r.views, components)...)
	for _, e := range r.events {
		g.events[e.GoType] = &e
	}
	for _, a := range r.actions {
		g.actions[a.Name] = &a
	}
	for _, l := range r.loaders {
		g.loaders[names.Fold(l.Extension)] = l
	}
	return g, errors.Join(mistakes...)
}

func (c *CommandType) link(components []*ComponentType) error {
	find := func(t reflect.Type) *ComponentType {
		if i := slices.IndexFunc(components, func(c *ComponentType) bool { return c.GoType == t }); i >= 0 {
			return components[i]
		}
		return nil
	}
	c.receiver = find(c.Receiver)
	switch {
	case c.receiver == nil:
		return fmt.Errorf("its handler takes a *%v, which is not a registered component", c.Receiver)
	case c.receiver.Scope != ScopeWorld && !c.ForPlayers:
		return fmt.Errorf("%s is a %v component, so the handler must take a *world.Player", c.receiver.Name, c.receiver.Scope)
	case c.TurnedBack != nil && c.TurnedBack.Command != c.GoType:
		return fmt.Errorf("OnTurnedBack takes a %v, not a %v", c.TurnedBack.Command, c.GoType)
	case c.TurnedBack != nil && find(c.TurnedBack.Receiver) == nil:
		return fmt.Errorf("OnTurnedBack takes a *%v, which is not a registered component", c.TurnedBack.Receiver)
	case c.Returned == nil:
		return nil
	case c.Returned.Command != c.GoType:
		return fmt.Errorf("OnReturn takes a %v, not a %v", c.Returned.Command, c.GoType)
	}
	if taker := find(c.Returned.Receiver); taker == nil || taker.Scope != ScopeWorld {
		return fmt.Errorf("OnReturn takes a *%v, which is not a registered world component", c.Returned.Receiver)
	}
	return nil
}

// Command returns the registered type of a command's value.
func (g *Game) Command(command any) (*CommandType, error) {
	if t, ok := g.byCommand[reflect.TypeOf(command)]; ok {
		return t, nil
	}
	return nil, fmt.Errorf("%w: no handler is registered for the type %T", worlderr.ErrUnknownCommand, command)
}

// CommandNamed returns a command by its exact name, or nil.
func (g *Game) CommandNamed(name string) *CommandType { return g.commands[name] }

// Loader returns the loader for an asset, if the game has one.
func (g *Game) Loader(asset string) (Loader, bool) {
	l, ok := g.loaders[names.Fold(path.Ext(asset))]
	return l, ok
}

// Vocabulary returns the names that content may use.
func (g *Game) Vocabulary() *experience.Vocabulary {
	type checks = map[string]func(experience.Settings) error
	v := &experience.Vocabulary{Actions: checks{}, WorldComponents: checks{}, PlayerComponents: checks{}, PawnComponents: checks{}}
	byScope := [...]checks{ScopeWorld: v.WorldComponents, ScopePlayer: v.PlayerComponents, ScopePawn: v.PawnComponents}
	for name, c := range g.components {
		byScope[c.Scope][name] = c.Make.Check
	}
	for name, a := range g.actions {
		v.Actions[name] = a.Make.Check
	}
	for name, c := range g.commands {
		if c.ForPlayers {
			v.Commands = append(v.Commands, name)
		}
	}
	slices.Sort(v.Commands)
	return v
}

// Event returns the registered type of an event's value.
func (g *Game) Event(event any) (*EventType, error) {
	if t, ok := g.events[reflect.TypeOf(event)]; ok {
		return t, nil
	}
	return nil, fmt.Errorf("the type %T is not registered with world.Event", event)
}

// EventNamed returns an event by its exact name, or nil.
func (g *Game) EventNamed(name string) *EventType {
	for _, t := range g.events {
		if t.Name == name {
			return t
		}
	}
	return nil
}
