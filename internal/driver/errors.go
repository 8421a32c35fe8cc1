package driver

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/document"
	"github.com/greenroom/greenroom/internal/engine"
)

// Package runtime exports and documents these.
var (
	ErrNotRun         = errors.New("not run")
	ErrUnknownCommand = errors.New("unknown command")
	ErrNotGranted     = errors.New("not granted")
	ErrNotReady       = errors.New("the pawn is not ready")
	ErrWorldFull      = errors.New("the world is full")
	ErrRefused        = errors.New("the game refused the player")
	ErrStale          = errors.New("the player's handle is stale")
	ErrClosed         = errors.New("the world is closed")
	ErrFailed         = errors.New("the world failed")
	ErrLost           = errors.New("the world was taken over")
	ErrTimeout        = errors.New("timed out")
	ErrOpen           = errors.New("the world is open")
	ErrExists         = errors.New("the world exists")
	ErrEntangled      = errors.New("other worlds or profiles have changed with it since")
	ErrOrphaned       = errors.New("saved data that nothing loads")
)

// NotRun marks err as the refusal of a request that had no effect.
func NotRun(cause error) error { return notRun{cause} }

// notRun matches all that its cause does but ErrOutcomeUnknown, which there is about something else, such as a claim.
type notRun struct{ cause error }

func (n notRun) Error() string      { return fmt.Sprintf("%v: %v", ErrNotRun, n.cause) }
func (n notRun) As(target any) bool { return errors.As(n.cause, target) }

func (n notRun) Is(target error) bool {
	return target == ErrNotRun || target != engine.ErrOutcomeUnknown && errors.Is(n.cause, target)
}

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
	for _, named := range g.errors {
		if document.Same(named.Name, f.Name) {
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
