package driver

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/text/suggest"
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// Registry collects a game's types, and the mistakes made in registering them.
type Registry struct {
	components []ComponentType
	commands   []CommandType
	events     []EventType
	views      []ViewType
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
func (r *Registry) reserve(kind string, goType reflect.Type, spellings ...string) {
	if r.names == nil {
		r.names = map[string]bool{}
	}
	for _, name := range spellings {
		key := kind + " " + names.Fold(name)
		switch {
		case name == "" || strings.TrimSpace(name) != name:
			r.Fail(kind, name, errors.New("a name must not be empty or have spaces around it"))
		case r.names[key]:
			r.Fail(kind, name, errors.New("the name is registered twice"))
		}
		r.names[key] = true
	}
	if goType != nil && r.holds(kind, goType) {
		r.Fail(kind, spellings[0], fmt.Errorf("the type %v is registered twice", goType))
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
	c.recorded, c.recordedReply = codec.NewAppender(c.GoType), codec.NewAppender(c.Reply)
	r.reserve("command", c.GoType, append([]string{c.Name}, c.Formerly...)...)
	r.commands = append(r.commands, c)
}

// AddEvent registers an event.
func (r *Registry) AddEvent(e EventType) {
	r.reserve("event", e.GoType, e.Name)
	r.events = append(r.events, e)
}

// AddAction registers an action.
func (r *Registry) AddAction(a ActionType) {
	if slices.Contains([]string{"addcomponents", "addinputmapping", "addinputbinding", "addabilities"}, names.Fold(a.Name)) {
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
		if names.Same(r.commands[i].Name, name) {
			return r.commands[i].GoType, nil
		}
		known = append(known, r.commands[i].Name)
	}
	return nil, fmt.Errorf("%w %.64q%s", worlderr.ErrUnknownCommand, name, suggest.Hint(name, known))
}
