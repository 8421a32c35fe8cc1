package world

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// Registry holds a game's Go types under the names that content and saved data use. Names ignore letter case.
//
// Registering never fails on the spot: [Registry.Check] and runtime.Start report every mistake at once. Fill a registry
// from one goroutine; after that, any number of runtimes may share it.
type Registry driver.Registry

// NewRegistry returns an empty registry.
func NewRegistry() *Registry { return new(Registry) }

func (r *Registry) core() *driver.Registry { return (*driver.Registry)(r) }

// Check reports the mistakes in the registry or, if it has none, those in a content tree: all that the greenroom
// command's check finds, and also unknown components, actions and commands, and settings that do not fit their types.
func (r *Registry) Check(content fs.FS) error {
	game, err := r.core().Compile()
	if err != nil {
		return err
	}
	_, err = experience.Load(content, game.Vocabulary())
	return err
}

// DecodeCommand makes a command from its registered name and JSON, for a gateway to pass to runtime.Ask. No bytes give
// the zero command, and an unknown field is an error, as is nesting too deep to be saved.
// Whether the sender may give the command is checked when it runs.
func (r *Registry) DecodeCommand(name string, data []byte) (any, error) {
	t, err := r.core().CommandNamed(name)
	if err != nil {
		return nil, err
	}
	command := reflect.New(t)
	if len(bytes.TrimSpace(data)) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		if err = decoder.Decode(command.Interface()); err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
			err = errors.New("there is more after the value")
		}
	}
	if err == nil {
		err = codec.CheckValue(command.Interface())
	}
	if err != nil {
		return nil, fmt.Errorf("%w: command %s: %w", saveload.ErrInvalid, name, err)
	}
	return command.Elem().Interface(), nil
}

// Event registers E, so that [Emit] and [EmitTo] can send it.
func Event[E any](r *Registry, name string) {
	r.core().Fail("event", name, codec.Check(reflect.TypeFor[E](), false))
	r.core().AddEvent(driver.EventType{Name: name, GoType: reflect.TypeFor[E](), Clone: cloner[E]()})
}

// Error registers one of the game's errors, so that errors.Is still finds it after it has crossed to another world or
// node. Other errors cross as their text.
func Error(r *Registry, name string, err error) {
	if err == nil {
		r.core().Fail("error", name, errors.New("it is nil"))
	}
	r.core().AddError(driver.NamedError{Name: name, Err: err})
}

// cloner copies a T inside an interface. A T that refers to nothing is immutable there already.
func cloner[T any]() func(any) (any, error) {
	if codec.Check(reflect.TypeFor[T](), false) != nil || codec.IsFlat(reflect.TypeFor[T]()) {
		return func(value any) (any, error) { return value, nil }
	}
	copyOf := codec.Copier[T]()
	return func(value any) (any, error) {
		copied, err := copyOf(value.(T))
		if err != nil {
			return nil, fmt.Errorf("%w: %w", saveload.ErrInvalid, err)
		}
		return copied, nil
	}
}
