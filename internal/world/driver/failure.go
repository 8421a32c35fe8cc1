package driver

import (
	"errors"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

const undeliveredName = "greenroom.undelivered"

// ownErrors are the runtime's errors that a Failure can stand for, if it matches none of the game's.
var ownErrors = []NamedError{
	{Name: undeliveredName, Err: worlderr.ErrUndelivered},
	{Name: "greenroom.worldFull", Err: worlderr.ErrWorldFull},
	{Name: "greenroom.refused", Err: worlderr.ErrRefused},
	{Name: "greenroom.notFound", Err: saveload.ErrNotFound},
	{Name: "greenroom.overloaded", Err: engine.ErrOverloaded},
}

// Describe returns an error in the form in which it can be stored or sent.
func (g *Game) Describe(err error) Failure {
	for _, named := range slices.Concat(g.errors, ownErrors) {
		if errors.Is(err, named.Err) {
			return Failure{Name: named.Name, Text: err.Error()}
		}
	}
	return Failure{Text: err.Error()}
}

// Revive returns an error with a failure's text, which matches the registered error that the original matched.
func (g *Game) Revive(f Failure) error {
	return &revivedError{text: f.Text, cause: g.RegisteredError(f.Name)}
}

// RegisteredError returns the error that has a name, or nil.
func (g *Game) RegisteredError(name string) (registered error) {
	for _, named := range slices.Concat(ownErrors, g.errors) {
		if names.Same(named.Name, name) {
			registered = named.Err
		}
	}
	return registered
}

type revivedError struct {
	text  string
	cause error
}

func (e *revivedError) Error() string { return e.text }
func (e *revivedError) Unwrap() error { return e.cause }
