package driver

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// growthGuard keeps a world within Limits.WorldBytes and Limits.Timers.
//
// A handler cannot be undone, and what it has done is always saved. So the guard learns: once the world is past a limit, a
// command that makes it grow is the last of its type, until the world is within the limit again. Commands that shrink the
// world, or leave its size alone, go on.
type growthGuard struct {
	captured int64 // the size, at the last capture, of all that only a capture can measure
	refused  map[*CommandType]error
}

// extent is how large a world is.
type extent struct {
	bytes  int64
	timers int
}

// size returns about how many bytes the world's checkpoint holds.
func (w *World) size() int64 {
	return w.guard.captured + w.components.tableBytes() + w.timers.changes.bytes + w.replies.changes.bytes + w.receivedChanges.bytes + w.outboxBytes
}

func (w *World) extent() extent { return extent{w.size(), w.timers.count()} }

// pastLimit returns why the world must not have grown from one extent to another, or nil.
func (w *World) pastLimit(before, now extent) error {
	switch limits := &w.host.Limits; {
	case now.bytes > limits.WorldBytes && now.bytes > before.bytes:
		return fmt.Errorf("%w: the world holds about %d bytes, and Limits.WorldBytes is %d", saveload.ErrTooLarge, now.bytes, limits.WorldBytes)
	case now.timers > limits.Timers && now.timers > before.timers:
		return fmt.Errorf("%w: the world has %d timers, and Limits.Timers is %d", saveload.ErrTooLarge, now.timers, limits.Timers)
	}
	return nil
}

// Oversize returns the limit that the world is past, or nil.
func (w *World) Oversize() error { return w.pastLimit(extent{}, w.extent()) }

// mayGrow refuses a command that has made the world grow past a limit.
func (w *World) mayGrow(t *CommandType) error {
	if len(w.guard.refused) == 0 {
		return w.checked(nil)
	}
	if w.Oversize() == nil {
		w.guard.refused = nil
	}
	return w.checked(w.guard.refused[t])
}

// noteGrowth follows a command that began at an extent.
func (w *World) noteGrowth(t *CommandType, before extent) {
	if err := w.pastLimit(before, w.extent()); err != nil {
		setIn(&w.guard.refused, t, worlderr.NotRun(fmt.Errorf("%s makes the world grow: %w", t.Name, err)))
	}
}

// sizeChecks is what the guard has said during one input. Its estimates follow from when checkpoints were taken, which a replay
// does not repeat. So its refusals are recorded, and a replay is given them.
type sizeChecks struct {
	count    int
	refusals []sizeRefusal
}

type sizeRefusal struct {
	Check int // which of the input's checks, from 1
	Cause recordedError
}

// checked is given each verdict of the guard, and returns the one that holds.
func (w *World) checked(refusal error) error {
	checks := &w.sizeChecks
	checks.count++
	if refusal != nil && w.recorder != nil {
		checks.refusals = append(checks.refusals, sizeRefusal{checks.count, w.game.recordError(refusal)})
	}
	for _, recorded := range checks.refusals {
		if refusal == nil && recorded.Check == checks.count {
			return w.game.replayError(recorded.Cause)
		}
	}
	return refusal
}
