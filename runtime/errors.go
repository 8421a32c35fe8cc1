package runtime

import (
	"fmt"
	"strings"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// The error of a command matches ErrNotRun, or matches ErrOutcomeUnknown, or is what its handler returned.
var (
	// ErrNotRun means that the request surely had no effect. The error also matches the reason.
	ErrNotRun = worlderr.ErrNotRun
	// ErrOutcomeUnknown means that the request may or may not have a lasting effect. An
	// [IdempotencyKey] makes it safe to send again.
	ErrOutcomeUnknown = engine.ErrOutcomeUnknown
)

// The reasons for which a request fails. Those of package saveload, such as ErrNotFound and ErrCorrupt, occur too.
var (
	// ErrOverloaded means that one of the [Limits] is reached. Trying again later may work.
	ErrOverloaded = engine.ErrOverloaded
	// ErrStopped means that the runtime has stopped, or is stopping.
	ErrStopped = engine.ErrStopped
	// ErrClosed means that the world was closed. Opening it again gives a new handle.
	ErrClosed = worlderr.ErrClosed
	// ErrFailed means that the world's game code panicked, or that the world gave up restarting.
	ErrFailed = worlderr.ErrFailed
	// ErrLost means that another runtime has taken the world over.
	ErrLost = worlderr.ErrLost
	// ErrTimeout means that one of the [Timeouts], or the wait for an assignment, ran out.
	ErrTimeout = worlderr.ErrTimeout

	// ErrUnknownCommand means that the command is not registered, or that the experience lacks its component.
	ErrUnknownCommand = worlderr.ErrUnknownCommand
	// ErrNotGranted means that the command is not this sender's to give.
	ErrNotGranted = worlderr.ErrNotGranted
	// ErrNotReady means that the player's pawn has not reached GameplayReady.
	ErrNotReady = worlderr.ErrNotReady
	// ErrWorldFull means that every seat is taken or held.
	ErrWorldFull = worlderr.ErrWorldFull
	// ErrRefused means that the game did not admit the player. The error also matches the game's own.
	ErrRefused = worlderr.ErrRefused
	// ErrStale means that the player has left, dropped, or joined again under another handle.
	ErrStale = worlderr.ErrStale
	// ErrBarred means that this player's command, or their joining or leaving, has made the world panic more than once.
	// It is refused for a minute, and for twice as long after each further panic.
	ErrBarred = worlderr.ErrBarred

	// ErrOpen means that a runtime holds the world, and the call needs it closed.
	ErrOpen = worlderr.ErrOpen
	// ErrExists means that the name of a fork, or of an ephemeral world, is taken.
	ErrExists = worlderr.ErrExists
	// ErrEntangled means that a rollback would take back only one side of a trade.
	ErrEntangled = worlderr.ErrEntangled
	// ErrUndelivered is the cause that world.OnReturn gets for a command whose receiver stayed away for Timeouts.Mail. From
	// [Runtime.Delete], it means that the world still has commands to deliver.
	ErrUndelivered = worlderr.ErrUndelivered
	// ErrOrphaned is what [Runtime.CheckStored] finds for saved data that no registered component would load. It is kept.
	ErrOrphaned = worlderr.ErrOrphaned
	// ErrReplyLost means that a command has already succeeded under its [IdempotencyKey], and that its reply was dropped to keep
	// within the limits, or no longer fits its type. The error also matches [ErrOutcomeUnknown], since the reply is not known, but
	// sending the command again only gives this answer again.
	//
	// With a [Receipt] it can also mean that the player left while the command waited in world.Later. That command may have failed.
	ErrReplyLost = worlderr.ErrReplyLost
)

// StopError is the error of a [Runtime.Stop] that could not make everything durable.
type StopError struct {
	// NotDurable names the worlds and the saves. A world stands for its players' profiles too.
	NotDurable []saveload.Key
	// Cause says why, if that is known.
	Cause error
}

// Error names the first of what is not durable, and counts the rest.
func (e *StopError) Error() string {
	const shown = 20
	var names []string
	for _, key := range e.NotDurable[:min(shown, len(e.NotDurable))] {
		names = append(names, key.String())
	}
	text := "not durable: " + strings.Join(names, ", ")
	if rest := len(e.NotDurable) - shown; rest > 0 {
		text += fmt.Sprintf(" and %d more", rest)
	}
	if e.Cause != nil {
		text += ": " + strings.ReplaceAll(e.Cause.Error(), "\n", "; ")
	}
	return text
}

// Unwrap returns the cause.
func (e *StopError) Unwrap() error { return e.Cause }

// about puts a world's name before an error, unless that begins with it.
func about(world string, err error) error {
	if err == nil {
		return nil
	}
	name := driver.WorldKey(world).String()
	if strings.HasPrefix(err.Error(), name) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
