package driver

import (
	"cmp"
	"slices"
)

// Priority orders the callbacks that wait for an experience to load.
type Priority uint8

// The priorities, in the order in which they run.
const (
	High Priority = iota
	Normal
	Low
)

// OnLoaded runs fn when the load or the switch that is under way has ended, or at once if there is none. What the actions
// and components of a setup register on their way up is dropped if that setup fails.
func (w *World) OnLoaded(priority Priority, fn func()) {
	switch {
	case !w.loaded || w.setup.pending:
		w.callbacks[priority] = append(w.callbacks[priority], fn)
	case w.switching != nil && !w.readOnly: // a query must leave nothing behind
		w.switching[priority] = append(w.switching[priority], fn)
	default:
		fn()
	}
}

func (w *World) awaitSwitch(underWay bool) {
	if underWay {
		w.switching = new([Low + 1][]func())
		return
	}
	// These are left only if the switch failed before it reached the world. The old experience is the one that goes on.
	for _, callbacks := range w.endSwitch() {
		for _, fn := range callbacks {
			w.dirty = true
			fn()
		}
	}
}

// endSwitch returns the callbacks that have waited for a switch.
func (w *World) endSwitch() (waited [Low + 1][]func()) {
	if w.switching != nil {
		waited, w.switching = *w.switching, nil
	}
	return waited
}

func (w *World) finishLoading(waiting []Entrant) {
	x := w.setup.Experience
	w.loaded, w.choice = true, x.Choice
	w.stored.MaxPlayers = cmp.Or(x.MaxPlayers, w.stored.MaxPlayers)
	w.wakeTimers()
	waited := w.endSwitch()
	for priority, callbacks := range w.callbacks {
		w.callbacks[priority] = nil
		if Priority(priority) == Normal {
			for _, p := range w.players {
				p.advance()
			}
			w.rewind()
			w.seatWaiting(waiting)
			w.savedSource = w.source
		}
		for _, fn := range slices.Concat(waited[priority], callbacks) {
			fn()
		}
	}
	w.rewind()
	w.restoring = false
}

// rewind takes back what a restore has drawn, which must not shift the numbers of a world that never stopped.
func (w *World) rewind() {
	if w.restoring {
		w.source = w.savedSource
	}
}

// unload takes the players' components down first, since they came up last.
func (w *World) unload() {
	w.loaded = false
	for _, p := range slices.Backward(w.players) {
		p.despawn()
	}
	w.players = nil
}
