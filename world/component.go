package world

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Component registers the struct T as a component of worlds. Its exported fields are its saved state; unexported ones
// are for what it rebuilds. *T may have any of these methods, and one of their names with another signature is a mistake:
//
//	Init(*World)                once, before its first Start, when it has no saved state
//	Start(*World) error         whenever it enters a world, also after each restore
//	Tick(*World)                each tick, after the components that it needs, and otherwise in registration order
//	Stop(*World)                whenever it leaves a world, in the reverse order of Start; on a close or a sleep,
//	                            that is after the last checkpoint
//	Admit(*Player) error        may refuse a player, whose components it can read; it changes nothing, and may run twice
//	Joined(*Player)             a player has taken a new seat; not for a return to a held one
//	Leaving(*Player)            a present player is about to go: the last chance to change the profile
//	Left(*World, string)        a user's seat is gone; it follows every Joined, also after a resume
//	Forget(*World, string)      a user was erased
//	Changed() bool              asked at each checkpoint; false reuses the bytes from the last one, even for a Durable command;
//	                            changes to a [Table] are saved regardless
//	Snapshot() *T               a copy that the world will not change, to be encoded in the background
//
// Changed and Snapshot need not mention tables. If T can hold a [Table] that is saved whole with its other fields, such as one in
// an array or behind a pointer, neither method is called, and each checkpoint encodes the component.
func Component[T any](r *Registry, name string, options ...ComponentOption) {
	addComponent[T](r, name, driver.ScopeWorld, worldHooks[T], options)
}

// PlayerComponent registers T as a component of players. Its state lives in the player's profile, which follows the
// player from world to world. *T may have Init, Start, Tick and Stop, taking a *Player, and Changed and Snapshot.
func PlayerComponent[T any](r *Registry, name string, options ...ComponentOption) {
	addComponent[T](r, name, driver.ScopePlayer, playerHooks[T], options)
}

// PawnComponent registers T as a component of pawns. Its state lives in the world, for as long as the player's seat.
// *T may have the methods of a player's component, and
//
//	Advance(*Player, InitState) bool
//
// which says whether it has entered a state; it is asked again each tick until it has. A pawn ticks, and takes commands,
// once all its components are GameplayReady.
func PawnComponent[T any](r *Registry, name string, options ...ComponentOption) {
	addComponent[T](r, name, driver.ScopePawn, playerHooks[T], options)
}

// ComponentOption adjusts a component.
type ComponentOption interface{ applyToComponent(*driver.ComponentType) }

type componentOption func(*driver.ComponentType)

func (o componentOption) applyToComponent(c *driver.ComponentType) { o(c) }

// Needs lists components that start and tick before this one, and stop after it. An experience that adds this one
// without them fails to load.
func Needs(names ...string) ComponentOption {
	return componentOption(func(c *driver.ComponentType) { c.Needs = slices.Concat(c.Needs, names) })
}

// Constructor makes a component or an action. [Construct] returns one.
type Constructor struct{ make driver.Constructor }

func (c Constructor) applyToComponent(t *driver.ComponentType) { t.Make = c.make }
func (c Constructor) applyToAction(t *driver.ActionType)       { t.Make = c.make }

// Construct gives a component or an action a constructor, which closes over the host's services and receives its
// settings from the content, decoded into the struct S. Settings are never saved. A component's saved state is loaded on
// top of what the constructor returns. Several worlds may call it at once.
func Construct[S, T any](construct func(settings S) (*T, error)) Constructor {
	return Constructor{driver.Constructor{
		Makes: reflect.TypeFor[T](),
		Check: func(settings experience.Settings) error { return settings.Decode(new(S)) },
		New: func(settings experience.Settings) (any, error) {
			var decoded S
			if err := settings.Decode(&decoded); err != nil {
				return nil, err
			}
			value, err := construct(decoded)
			if err == nil && value == nil {
				err = errors.New("its constructor returned nil")
			}
			return value, err
		},
	}}
}

func addComponent[T any](r *Registry, name string, scope driver.Scope, hooks func(*hookFinder) driver.Hooks, options []ComponentOption) {
	t := reflect.TypeFor[T]()
	finder := &hookFinder{sample: new(T), scope: scope}
	c := driver.ComponentType{Name: name, Scope: scope, GoType: t, Lineage: driver.Lineage{Version: 1}, Hooks: hooks(finder)}
	Construct(func(struct{}) (*T, error) { return new(T), nil }).applyToComponent(&c)
	for _, option := range options {
		option.applyToComponent(&c)
	}
	mistakes := slices.Concat(finder.mistakes, []error{checkMakes(c.Make, t), codec.Check(t, true)}, c.Mistakes(t, true))
	if t.Kind() != reflect.Struct {
		mistakes = append(mistakes, fmt.Errorf("%v is not a struct", t))
	}
	for _, mistake := range mistakes {
		r.core().Fail("component", name, mistake)
	}
	r.core().AddComponent(c)
}

func checkMakes(c driver.Constructor, t reflect.Type) error {
	if c.Makes != t {
		return fmt.Errorf("its constructor makes a %v, not a %v", c.Makes, t)
	}
	return nil
}

// Owner is what has components, and what a command can come from.
type Owner interface{ *World | *Player }

func ownerOf[O Owner](owner O) driver.Owner {
	if p, ok := any(owner).(*Player); ok {
		return driver.Owner{World: p.core().World(), Player: p.core()}
	}
	return driver.Owner{World: any(owner).(*World).core()}
}

func ownerAs[O Owner](o driver.Owner) O {
	if w, ok := any((*World)(o.World)).(O); ok {
		return w
	}
	return any((*Player)(o.Player)).(O)
}

// Get returns a world's component, or a player's or its pawn's. It returns nil if there is none of that type, or if the
// player has left.
func Get[T any, O Owner](owner O) *T {
	component, _ := ownerOf(owner).Find(reflect.TypeFor[T]()).(*T)
	return component
}
