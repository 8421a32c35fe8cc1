package driver

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// growthGuard keeps a world within Limits.WorldBytes and Limits.Timers, and stops the growth of a record that is too large
// for Saves.MaxPayloadBytes.
//
// A handler cannot be undone, so the guard learns: once the world is past a limit, a command that makes it grow is the last
// of its type, until the world is within the limit again. Commands that shrink the world, or leave its size alone, go on.
type growthGuard struct {
	sizing      sizing
	captured    int64                  // the size, at the last capture or measurement, of all that only those can know
	excess      int64                  // while unsavable, what single records take beyond the room that they have
	leastStored int64                  // the world's least size in the store since that size last had it measured
	grown       map[*CommandType]int64 // the bytes that each type has added since the world passed a limit
	refused     map[*CommandType]error
}

// growthAllowance is how many bytes the commands of one type may add to a measured world that is past a limit. A number takes
// more bytes as it counts up, and that must not get a command refused, least of all the one that would shrink the world.
const growthAllowance = 256

// extent is how large a world is.
type extent struct {
	bytes, excess int64
	timers        int
}

// size returns about how many bytes the world's checkpoint holds.
func (w *World) size() int64 {
	return w.guard.captured + w.components.tableBytes() + w.timers.changes.bytes + w.replies.changes.bytes + w.receivedChanges.bytes + w.outboxBytes
}

func (w *World) extent() extent { return extent{w.size(), w.guard.excess, w.timers.count()} }

// pastLimit returns why the world must not have grown from one extent to another, or nil.
func (w *World) pastLimit(before, now extent) error {
	switch limits := &w.host.Limits; {
	case now.excess > before.excess:
		return fmt.Errorf("%w: the world cannot be saved until a component, a row or a profile has shrunk to fit in Saves.MaxPayloadBytes, which is %d",
			saveload.ErrTooLarge, limits.PayloadBytes)
	case now.bytes > limits.WorldBytes && now.bytes > before.bytes:
		return fmt.Errorf("%w: the world holds about %d bytes, and Limits.WorldBytes is %d", saveload.ErrTooLarge, now.bytes, limits.WorldBytes)
	case now.timers > limits.Timers && now.timers > before.timers:
		return fmt.Errorf("%w: the world has %d timers, and Limits.Timers is %d", saveload.ErrTooLarge, now.timers, limits.Timers)
	}
	return nil
}

// Oversize returns the limit that the world is past, or nil.
func (w *World) Oversize() error { return w.pastLimit(extent{}, w.extent()) }

// mayGrow refuses a command that has made the world grow past a limit. It must not run inside game code.
func (w *World) mayGrow(t *CommandType) error {
	g := &w.guard
	if t.ReadOnly || g.sizing == estimating && len(g.refused) == 0 {
		return w.checked(nil)
	}
	w.measureBeforeCommand()
	if w.Oversize() == nil {
		g.refused, g.grown = nil, nil
	}
	return w.checked(g.refused[t])
}

// noteGrowth follows a command that began at an extent.
func (w *World) noteGrowth(t *CommandType, before extent) {
	g := &w.guard
	if t.ReadOnly {
		return
	}
	if g.sizing != estimating {
		w.measure()
	}
	now := w.extent()
	err := w.pastLimit(before, now)
	if g.sizing != estimating && w.tolerates(t, before, now) {
		return
	}
	if err != nil {
		setIn(&g.refused, t, worlderr.NotRun(fmt.Errorf("%s makes the world grow: %w", t.Name, err)))
	}
	w.doubtEstimate(now.bytes)
}

// tolerates adds a measured command's growth to that of its type, and reports whether the type is within its allowance.
func (w *World) tolerates(t *CommandType, before, now extent) bool {
	growth := now.excess - before.excess
	if growth <= 0 && now.bytes > w.host.Limits.WorldBytes {
		growth = now.bytes - before.bytes
	}
	setIn(&w.guard.grown, t, max(0, w.guard.grown[t]+growth))
	return w.guard.grown[t] <= growthAllowance && w.pastLimit(before, extent{timers: now.timers}) == nil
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
