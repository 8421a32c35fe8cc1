package driver

import (
	"errors"

	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// Describe returns an error in the form in which it can be stored or sent.
func (g *Game) Describe(err error) Failure {
	for _, named := range g.errors {
		if errors.Is(err, named.Err) {
			return Failure{Name: named.Name, Text: err.Error()}
		}
	}
	return Failure{Text: err.Error()}
}

// Revive returns an error with a failure's text, which matches the registered error that the original matched.
func (g *Game) Revive(f Failure) error {
	revived := &revivedError{text: f.Text}
	if f.Name == undeliveredName {
		revived.cause = worlderr.ErrUndelivered
	}
	for _, named := range g.errors {
		if names.Same(named.Name, f.Name) {
			revived.cause = named.Err
		}
	}
	return revived
}

type revivedError struct {
	text  string
	cause error
}

func (e *revivedError) Error() string { return e.text }
func (e *revivedError) Unwrap() error { return e.cause }
