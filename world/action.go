package world

import (
	"context"
	"reflect"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Action is something that an experience or a game feature does to a world, in three phases and their reverse. Embed
// [NoPhases] to write only those that you need. A phase that succeeded is always undone, and one that failed never is.
//
// Register, Load, Unload and Unregister run in the background and may be slow; they should return when ctx ends. For a
// game feature they run once for all the worlds that use it. Activate and Deactivate run inside each world, on a shallow
// copy of the loaded action: what they put in its fields is that world's own, and what Load left behind a pointer is
// shared, so it must not change.
type Action interface {
	Register(ctx context.Context) error
	Load(ctx context.Context, assets Assets) error
	Activate(w *World) error
	Deactivate(w *World)
	Unload(ctx context.Context) error
	Unregister(ctx context.Context) error
}

// NoPhases is an [Action] that does nothing.
type NoPhases struct{}

// Register does nothing.
func (NoPhases) Register(context.Context) error { return nil }

// Load does nothing.
func (NoPhases) Load(context.Context, Assets) error { return nil }

// Activate does nothing.
func (NoPhases) Activate(*World) error { return nil }

// Deactivate does nothing.
func (NoPhases) Deactivate(*World) {}

// Unload does nothing.
func (NoPhases) Unload(context.Context) error { return nil }

// Unregister does nothing.
func (NoPhases) Unregister(context.Context) error { return nil }

// ActionOption adjusts an action. [Construct] returns one.
type ActionOption interface{ applyToAction(*driver.ActionType) }

// ActionType registers T as the action that content names in "type". Without a constructor, the action's other keys are
// decoded into T's exported fields.
func ActionType[T any, P interface {
	*T
	Action
}](r *Registry, name string, options ...ActionOption) {
	decode := func(settings experience.Settings) (any, error) {
		value := new(T)
		return value, settings.Decode(value)
	}
	a := driver.ActionType{
		Name: name,
		Make: driver.Constructor{
			Makes: reflect.TypeFor[T](), New: decode,
			Check: func(settings experience.Settings) error { return settings.Decode(new(T)) },
		},
		Bind: func(value any) driver.Phases { return phases[T, P]{value.(P)} },
	}
	for _, option := range options {
		option.applyToAction(&a)
	}
	r.core().Fail("action", name, checkMakes(a.Make, reflect.TypeFor[T]()))
	r.core().AddAction(a)
}

type phases[T any, P interface {
	*T
	Action
}] struct{ action P }

func (p phases[T, P]) Register(ctx context.Context) error   { return p.action.Register(ctx) }
func (p phases[T, P]) Unload(ctx context.Context) error     { return p.action.Unload(ctx) }
func (p phases[T, P]) Unregister(ctx context.Context) error { return p.action.Unregister(ctx) }

func (p phases[T, P]) Load(ctx context.Context, assets driver.Assets) error {
	return p.action.Load(ctx, Assets{assets})
}

func (p phases[T, P]) Activate(w *driver.World) (func(), error) {
	own := *p.action
	return func() { P(&own).Deactivate((*World)(w)) }, P(&own).Activate((*World)(w))
}
