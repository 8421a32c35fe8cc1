package driver

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// commonErrors are those that background work is likely to return, apart from the game's own. The names are stored.
var commonErrors = append([]NamedError{
	{"context.canceled", context.Canceled}, {"context.deadlineExceeded", context.DeadlineExceeded},
	{"io.eof", io.EOF}, {"fs.notExist", fs.ErrNotExist}, {"greenroom.notRun", worlderr.ErrNotRun},
	{"greenroom.empty", saveload.ErrEmpty}, {"greenroom.corrupt", saveload.ErrCorrupt}, {"greenroom.tooNew", saveload.ErrTooNew},
	{"greenroom.wrongSchema", saveload.ErrWrongSchema}, {"greenroom.unavailable", saveload.ErrUnavailable},
	{"greenroom.saveInFlight", saveload.ErrSaveInFlight}, {"greenroom.loadInFlight", saveload.ErrLoadInFlight},
	{"greenroom.conflict", saveload.ErrConflict}, {"greenroom.claimed", saveload.ErrClaimed}, {"greenroom.fenced", saveload.ErrFenced},
	{"greenroom.full", saveload.ErrFull}, {"greenroom.tooLarge", saveload.ErrTooLarge}, {"greenroom.invalid", saveload.ErrInvalid},
	{"greenroom.stopped", saveload.ErrStopped}, {"greenroom.outcomeUnknown", saveload.ErrOutcomeUnknown},
}, ownErrors...)

// recordedError is an error that game code was given. Unlike a Failure, it keeps every name that the error matched.
type recordedError struct {
	Text    string
	Matches []string
}

func (g *Game) recordError(err error) recordedError {
	recorded := recordedError{Text: err.Error()}
	for _, named := range slices.Concat(g.errors, commonErrors) {
		if errors.Is(err, named.Err) {
			recorded.Matches = append(recorded.Matches, named.Name)
		}
	}
	return recorded
}

func (g *Game) replayError(recorded recordedError) error {
	var causes []error
	for _, named := range slices.Concat(g.errors, commonErrors) {
		if slices.ContainsFunc(recorded.Matches, func(name string) bool { return names.Same(name, named.Name) }) {
			causes = append(causes, named.Err)
		}
	}
	return &revivedError{text: recorded.Text, cause: errors.Join(causes...)}
}
