// Package worlderr declares the errors with which a world refuses or fails a request. Package runtime exports them under
// the same names, and documents each. They are declared here because the actors, which runtime imports, return them.
package worlderr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/greenroom/greenroom/internal/engine"
)

// The errors. See runtime/errors.go for what each one means.
var (
	ErrNotRun         = errors.New("not run")
	ErrUnknownCommand = errors.New("unknown command")
	ErrNotGranted     = errors.New("not granted")
	ErrNotReady       = errors.New("the pawn is not ready")
	ErrWorldFull      = errors.New("the world is full")
	ErrRefused        = errors.New("the game refused the player")
	ErrStale          = errors.New("the player's handle is stale")
	ErrBarred         = errors.New("barred")
	ErrClosed         = errors.New("the world is closed")
	ErrFailed         = errors.New("the world failed")
	ErrLost           = errors.New("the world was taken over")
	ErrTimeout        = errors.New("timed out")
	ErrOpen           = errors.New("the world is open")
	ErrExists         = errors.New("the world exists")
	ErrEntangled      = errors.New("other worlds or profiles have changed with it since")
	ErrUndelivered    = errors.New("not delivered")
	ErrOrphaned       = errors.New("saved data that nothing loads")
	ErrJoinedAgain    = errors.New("the player joined again")
	ErrMovedOn        = errors.New("the player joined another world")
	ErrTraveling      = errors.New("the player is on the way to another world")
	ErrReplyLost      = fmt.Errorf("the command has run before, but its reply is lost, so %w", engine.ErrOutcomeUnknown)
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

// After returns the error of one of several commands, given those that ran before it.
func After(ran []string, cause error) error {
	if len(ran) == 0 || !errors.Is(cause, ErrNotRun) {
		return cause
	}
	return partlyRun{strings.Join(ran, ", "), cause}
}

// partlyRun matches all that its cause does but ErrNotRun.
type partlyRun struct {
	ran   string
	cause error
}

func (p partlyRun) Error() string {
	return fmt.Sprintf("%s ran, and the next command was %v", p.ran, p.cause)
}
func (p partlyRun) As(target any) bool   { return errors.As(p.cause, target) }
func (p partlyRun) Is(target error) bool { return target != ErrNotRun && errors.Is(p.cause, target) }
