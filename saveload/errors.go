package saveload

import (
	"errors"
	"strings"

	"github.com/greenroom/greenroom/internal/engine"
)

// The six ways in which a load finds no value. None of them turns into a default value.
var (
	// ErrNotFound means that the slot holds no value, or not that revision.
	ErrNotFound = errors.New("not found")
	// ErrEmpty means that the slot holds zero bytes where a typed value was expected.
	ErrEmpty = errors.New("the save is empty")
	// ErrCorrupt means that the stored bytes are damaged.
	ErrCorrupt = errors.New("the stored data is corrupt")
	// ErrTooNew means that a newer program wrote the value, the record or the store.
	ErrTooNew = errors.New("written by a newer version")
	// ErrWrongSchema means that the slot holds a value of another schema, or one that does not fit this one.
	ErrWrongSchema = errors.New("of another schema")
	// ErrUnavailable means that the store could not be reached. Trying again may work.
	ErrUnavailable = errors.New("the store is unavailable")
)

// The ways in which a save is refused. After any of these, nothing was written.
var (
	// ErrSaveInFlight means that another save was running and the policy was to reject.
	ErrSaveInFlight = errors.New("a save is in flight")
	// ErrConflict means that the slot was not at the revision that the save required.
	ErrConflict = errors.New("the slot has changed")
	// ErrClaimed means that someone holds the slot and the save carried no claim.
	ErrClaimed = errors.New("the slot is claimed")
	// ErrFenced means that the save's claim was released, taken over or voided.
	ErrFenced = errors.New("the claim is lost")
	// ErrFull means that the store has no room. Saving works again once it has.
	ErrFull = errors.New("the store is full")
	// ErrTooLarge means that a payload or a name is past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrInvalid means that the request itself is wrong, such as a name that is not UTF-8.
	ErrInvalid = errors.New("invalid request")
	// ErrOverloaded means that a queue is at its limit. Trying again later may work.
	ErrOverloaded = engine.ErrOverloaded
	// ErrStopped means that the runtime has stopped, or is stopping.
	ErrStopped = engine.ErrStopped
	// ErrStoreClosed means that the store was closed.
	ErrStoreClosed = errors.New("the store is closed")
)

// ErrOutcomeUnknown means that a request may or may not have taken effect. A save that ends so can never overwrite a
// later one.
var ErrOutcomeUnknown = engine.ErrOutcomeUnknown

// ErrLoadInFlight means that another load was running, in [ScopeGlobal] with the default policy [Reject].
var ErrLoadInFlight = errors.New("a load is in flight")

// Error says which slot, world or profile an error is about. For a transaction, that is the one whose condition or
// claim failed, and otherwise the first.
type Error struct {
	Key Key
	Err error
}

// Error returns the key and then the cause.
func (e *Error) Error() string {
	key := e.Key
	key.User, key.Name = shortened(key.User), shortened(key.Name)
	return key.String() + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// shortened keeps a name that is far past its limit from flooding a log.
func shortened(name string) string {
	const shownBytes = 256
	if len(name) <= shownBytes {
		return name
	}
	return strings.ToValidUTF8(name[:shownBytes], "") + "..."
}

// named returns err as an *Error, unless it is nil or already one.
func named(key Key, err error) error {
	if _, isNamed := err.(*Error); isNamed || err == nil { //nolint:errorlint // a cause further in may name another key
		return err
	}
	return &Error{Key: key, Err: err}
}
