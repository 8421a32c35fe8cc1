package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// Error is why a request failed or a connection ended, as a client is told it. It holds no text of the host's or the game's.
type Error struct {
	// Code is one of those in docs/protocol.md, such as "NotGranted" or "Replaced". It is "Game" for a handler's own error.
	Code string `json:"code"`
	// Registered is the name under which the game registered the error, if it did.
	Registered string `json:"registered,omitempty"`
	// Outcome says what became of a request: "notRun", "failed" or "unknown".
	Outcome string `json:"outcome,omitempty"`
	// Detail says what was wrong with the client's own input.
	Detail string `json:"detail,omitempty"`

	cause error
}

// Unwrap returns the game's own error of the registered name, if [DialOptions.Registry] has one.
func (e *Error) Unwrap() error { return e.cause }

// Error returns the registered name or else the code, with the detail.
func (e *Error) Error() string {
	if e.Detail != "" {
		return cmp.Or(e.Registered, e.Code) + ": " + e.Detail
	}
	return cmp.Or(e.Registered, e.Code)
}

// Is matches runtime.ErrNotRun and runtime.ErrOutcomeUnknown by the outcome, and the runtime's other errors by the code.
func (e *Error) Is(target error) bool {
	switch target {
	case runtime.ErrNotRun:
		return e.Outcome == outcomeNotRun
	case runtime.ErrOutcomeUnknown:
		return e.Outcome == outcomeUnknown
	}
	return slices.Contains(reasons, reason{target, e.Code})
}

const (
	outcomeNotRun  = "notRun"
	outcomeFailed  = "failed"
	outcomeUnknown = "unknown"
)

// The codes that the gateway and its client use by name. The rest are in reasons.
const (
	codeGame               = "Game"
	codeInternal           = "Internal"
	codeProtocol           = "Protocol"
	codeVersion            = "Version"
	codeUnauthorized       = "Unauthorized"
	codeReplaced           = "Replaced"
	codeRemoved            = "Removed"
	codeLeft               = "Left"
	codeSilent             = "Silent"
	codeTooSlow            = "TooSlow"
	codeTooLarge           = "TooLarge"
	codeTooDeep            = "TooDeep"
	codeTooFast            = "TooFast"
	codeTooManyRequests    = "TooManyRequests"
	codeTooManyConnections = "TooManyConnections"
	codeUnknownCommand     = "UnknownCommand"
	codeInvalid            = "Invalid"
	codeStopped            = "Stopped"
	codeMoved              = "Moved"
	codeClosed             = "Closed"
	codeOverloaded         = "Overloaded"
	codeUnavailable        = "Unavailable"
	codeTimeout            = "Timeout"
	codeDisconnected       = "Disconnected"
	codeReplyLost          = "ReplyLost"
)

type reason struct {
	err  error
	code string
}

// reasons gives the runtime's errors their codes. The first that matches counts.
var reasons = []reason{
	{runtime.ErrReplyLost, codeReplyLost},
	{runtime.ErrRefused, "Refused"},
	{runtime.ErrWorldFull, "WorldFull"},
	{runtime.ErrBarred, "Barred"},
	{runtime.ErrUnknownCommand, codeUnknownCommand},
	{runtime.ErrNotGranted, "NotGranted"},
	{runtime.ErrNotReady, "NotReady"},
	{wire.ErrMoved, codeMoved},
	{wire.ErrUnreachable, codeMoved},
	{wire.ErrEvicted, codeMoved},
	{runtime.ErrStale, codeRemoved},
	{runtime.ErrStopped, codeStopped},
	{runtime.ErrLost, codeMoved},
	{runtime.ErrClosed, codeClosed},
	{runtime.ErrFailed, "Failed"},
	{runtime.ErrOverloaded, codeOverloaded},
	{runtime.ErrTimeout, codeTimeout},
	{context.DeadlineExceeded, codeTimeout},
	{saveload.ErrUnavailable, codeUnavailable},
	{saveload.ErrFull, codeUnavailable},
	{saveload.ErrClaimed, codeUnavailable},
	{saveload.ErrNotFound, "NotFound"},
	{saveload.ErrTooLarge, codeTooLarge},
	{saveload.ErrInvalid, codeInvalid},
	{runtime.ErrOutcomeUnknown, codeUnavailable},
}

// temporary reports whether a client whose connection ends with the error should connect again.
func (e *Error) temporary() bool {
	switch e.Code {
	case codeStopped, codeMoved, codeOverloaded, codeTimeout, codeUnavailable, codeDisconnected,
		codeSilent, codeTooSlow, codeTooFast, codeTooManyConnections:
		return true
	}
	return false
}

// endsSeat reports whether the error is one that the player's subscription is about to end with too.
func (e *Error) endsSeat() bool {
	switch e.Code {
	case codeStopped, codeMoved, codeClosed, codeRemoved, codeReplaced:
		return true
	}
	return false
}

// with returns a copy that has an outcome.
func (e *Error) with(outcome string) *Error {
	copied := *e
	copied.Outcome = outcome
	return &copied
}

func refusal(code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// describe reduces an error to what a client may know of it.
func describe(game *driver.Game, err error) *Error {
	e := &Error{Code: codeInternal, Registered: game.Describe(err).Name}
	if i := slices.IndexFunc(reasons, func(r reason) bool { return errors.Is(err, r.err) }); i >= 0 {
		e.Code = reasons[i].code
	}
	if e.Code == codeRemoved && joinedElsewhere(err) {
		e.Code = codeReplaced
	}
	return e
}

// joinedElsewhere tells a second login from a kick.
func joinedElsewhere(stale error) bool {
	return errors.Is(stale, worlderr.ErrJoinedAgain) || errors.Is(stale, worlderr.ErrMovedOn)
}

// describeAnswer is describe for the error of a request.
func describeAnswer(game *driver.Game, err error) *Error {
	e := describe(game, err)
	switch {
	case errors.Is(err, runtime.ErrOutcomeUnknown):
		e.Outcome = outcomeUnknown
	case errors.Is(err, runtime.ErrNotRun):
		e.Outcome = outcomeNotRun
	case e.Registered != "" || e.Code == codeInternal:
		e.Code, e.Outcome = codeGame, outcomeFailed
	default:
		e.Outcome = outcomeFailed
	}
	return e
}
