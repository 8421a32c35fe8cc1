package driver

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/document"
	"github.com/greenroom/greenroom/internal/suggest"
)

// Registry collects a game's types, and the mistakes made in registering them.
type Registry struct {
	components []ComponentType
	commands   []CommandType
	events     []EventType
	actions    []ActionType
	loaders    []Loader
	errors     []NamedError
	names      map[string]bool
	mistakes   []error
}

// Fail records a mistake, if err is one.
func (r *Registry) Fail(kind, name string, err error) {
	if err != nil {
		r.mistakes = append(r.mistakes, fmt.Errorf("%s %q: %w", kind, name, err))
	}
}

// reserve claims names, and a Go type unless it is nil, among the things of one kind.
func (r *Registry) reserve(kind string, goType reflect.Type, names ...string) {
	if r.names == nil {
		r.names = map[string]bool{}
	}
	for _, name := range names {
		key := kind + " " + document.Fold(name)
		switch {
		case name == "" || strings.TrimSpace(name) != name:
			r.Fail(kind, name, errors.New("a name must not be empty or have spaces around it"))
		case r.names[key]:
			r.Fail(kind, name, errors.New("the name is registered twice"))
		}
		r.names[key] = true
	}
	if goType != nil && r.holds(kind, goType) {
		r.Fail(kind, names[0], fmt.Errorf("the type %v is registered twice", goType))
	}
}

func (r *Registry) holds(kind string, t reflect.Type) bool {
	switch kind {
	case "component":
		return slices.ContainsFunc(r.components, func(c ComponentType) bool { return c.GoType == t })
	case "command":
		return slices.ContainsFunc(r.commands, func(c CommandType) bool { return c.GoType == t })
	default:
		return slices.ContainsFunc(r.events, func(e EventType) bool { return e.GoType == t })
	}
}

// AddComponent registers a component.
func (r *Registry) AddComponent(c ComponentType) {
	r.reserve("component", c.GoType, append([]string{c.Name}, c.Formerly...)...)
	r.components = append(r.components, c)
}

// AddCommand registers a command.
func (r *Registry) AddCommand(c CommandType) {
	r.reserve("command", c.GoType, c.Name)
	r.commands = append(r.commands, c)
}

// AddEvent registers an event.
func (r *Registry) AddEvent(e EventType) {
	r.reserve("event", e.GoType, e.Name)
	r.events = append(r.events, e)
}

// AddAction registers an action.
func (r *Registry) AddAction(a ActionType) {
	if slices.Contains([]string{"addcomponents", "addinputmapping", "addinputbinding", "addabilities"}, document.Fold(a.Name)) {
		r.Fail("action", a.Name, errors.New("the name belongs to a stock action"))
	}
	r.reserve("action", nil, a.Name)
	r.actions = append(r.actions, a)
}

// AddLoader registers an asset loader.
func (r *Registry) AddLoader(l Loader) {
	r.reserve("asset loader", nil, l.Extension)
	r.loaders = append(r.loaders, l)
}

// AddError registers an error.
func (r *Registry) AddError(e NamedError) {
	r.reserve("error", nil, e.Name)
	r.errors = append(r.errors, e)
}

// CommandNamed returns the Go type of a command.
func (r *Registry) CommandNamed(name string) (reflect.Type, error) {
	var known []string
	for i := range r.commands {
		if document.Same(r.commands[i].Name, name) {
			return r.commands[i].GoType, nil
		}
		known = append(known, r.commands[i].Name)
	}
	return nil, fmt.Errorf("%w %.64q%s", ErrUnknownCommand, name, suggest.Hint(name, known))
}

// Game is a checked copy of a registry. It never changes, so every actor may read it.
type Game struct {
	components map[string]*ComponentType
	commands   map[string]*CommandType
	byCommand  map[reflect.Type]*CommandType
	events     map[reflect.Type]*EventType
	actions    map[string]*ActionType
	loaders    map[string]Loader
	errors     []NamedError
}

// Compile checks the registry as a whole, and reports every mistake.
func (r *Registry) Compile() (*Game, error) {
	g := &Game{
		components: map[string]*ComponentType{}, commands: map[string]*CommandType{},
		byCommand: map[reflect.Type]*CommandType{}, events: map[reflect.Type]*EventType{},
		actions: map[string]*ActionType{}, loaders: map[string]Loader{}, errors: slices.Clone(r.errors),
	}
	components := make([]*ComponentType, len(r.components))
	for i, c := range r.components {
		components[i], g.components[c.Name] = &c, &c
	}
	mistakes := append(slices.Clone(r.mistakes), rank(components)...)
	for _, c := range r.commands {
		g.commands[c.Name], g.byCommand[c.GoType] = &c, &c
		if err := c.link(components); err != nil {
			mistakes = append(mistakes, fmt.Errorf("command %q: %w", c.Name, err))
		}
	}
	for _, e := range r.events {
		g.events[e.GoType] = &e
	}
	for _, a := range r.actions {
		g.actions[a.Name] = &a
	}
	for _, l := range r.loaders {
		g.loaders[document.Fold(l.Extension)] = l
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
	return nil, fmt.Errorf("%w: no handler is registered for the type %T", ErrUnknownCommand, command)
}

// CommandNamed returns a command by its exact name, or nil.
func (g *Game) CommandNamed(name string) *CommandType { return g.commands[name] }

// Loader returns the loader for an asset, if the game has one.
func (g *Game) Loader(asset string) (Loader, bool) {
	l, ok := g.loaders[document.Fold(path.Ext(asset))]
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
