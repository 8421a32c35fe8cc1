package wire

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// Package cluster exports and documents these.
var (
	ErrMoved       = errors.New("the world has moved")
	ErrUnreachable = errors.New("the world's node is unreachable")
	ErrEvicted     = errors.New("this node was evicted from the cluster")
)

const (
	maxTextBytes = 16 << 10
	maxProblems  = 100
)

// sentinels cross by their places in this list, so new ones go at the end.
var sentinels = []error{
	ErrMoved, ErrUnreachable, ErrEvicted, context.Canceled, context.DeadlineExceeded, fs.ErrNotExist,
	engine.ErrStopped, engine.ErrOverloaded, engine.ErrOutcomeUnknown,
	worlderr.ErrNotRun, worlderr.ErrUnknownCommand, worlderr.ErrNotGranted, worlderr.ErrNotReady, worlderr.ErrWorldFull,
	worlderr.ErrRefused, worlderr.ErrStale, worlderr.ErrClosed, worlderr.ErrFailed, worlderr.ErrLost, worlderr.ErrTimeout,
	worlderr.ErrOpen, worlderr.ErrExists, worlderr.ErrEntangled, worlderr.ErrOrphaned,
	saveload.ErrNotFound, saveload.ErrEmpty, saveload.ErrCorrupt, saveload.ErrTooNew, saveload.ErrWrongSchema,
	saveload.ErrUnavailable, saveload.ErrSaveInFlight, saveload.ErrConflict, saveload.ErrClaimed, saveload.ErrFenced,
	saveload.ErrFull, saveload.ErrTooLarge, saveload.ErrInvalid, saveload.ErrStoreClosed, saveload.ErrLoadInFlight,
	experience.ErrUnknown, experience.ErrNoChoice,
	worlderr.ErrBarred, worlderr.ErrReplyLost, worlderr.ErrUndelivered, worlderr.ErrTraveling, worlderr.ErrJoinedAgain, worlderr.ErrMovedOn,
}

// Codec converts what holds a game's types. It calls the game's own marshalers, and turns their panics into errors.
type Codec struct{ Game *driver.Game }

// Failure is an error on its way: its text, and all that errors.Is and errors.As should still find.
type Failure struct {
	driver.Failure
	Matches  []uint8              `cbor:",omitempty"`
	Key      *saveload.Key        `cbor:",omitempty"`
	KeyCause string               `cbor:",omitempty"`
	Problems []experience.Problem `cbor:",omitempty"`
}

// Describe returns nil for nil.
func (c Codec) Describe(err error) (f *Failure) {
	if err == nil {
		return nil
	}
	if panicked := engine.Catch(func() error { f = c.describe(err); return nil }); panicked != nil {
		return c.describe(panicked)
	}
	return f
}

func (c Codec) describe(err error) *Failure {
	f := &Failure{Failure: c.Game.Describe(err)}
	f.Text = shortened(f.Text)
	for i, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			f.Matches = append(f.Matches, uint8(i))
		}
	}
	if about, ok := errors.AsType[*saveload.Error](err); ok {
		key := about.Key
		key.User, key.Name = shortened(key.User), shortened(key.Name)
		f.Key, f.KeyCause = &key, shortened(about.Err.Error())
	}
	if content, ok := errors.AsType[*experience.Error](err); ok {
		f.Problems = content.Problems[:min(len(content.Problems), maxProblems)]
	}
	return f
}

func shortened(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextBytes], "") + "..."
}

// Revive returns nil for nil.
func (c Codec) Revive(f *Failure) error {
	if f == nil {
		return nil
	}
	causes := []error{c.Game.Revive(f.Failure)}
	for _, i := range f.Matches {
		if int(i) < len(sentinels) {
			causes = append(causes, sentinels[i])
		}
	}
	if f.Problems != nil {
		causes = append(causes, &experience.Error{Problems: f.Problems})
	}
	if f.Key != nil {
		causes = []error{&saveload.Error{Key: *f.Key, Err: &revived{f.KeyCause, causes}}}
	}
	return &revived{f.Text, causes}
}

type revived struct {
	text   string
	causes []error
}

func (r *revived) Error() string   { return r.text }
func (r *revived) Unwrap() []error { return r.causes }
