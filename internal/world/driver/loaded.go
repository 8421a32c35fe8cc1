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

// OnLoaded runs fn when the load or the switch that is under way has succeeded, or at once if there is none.
func (w *World) OnLoaded(priority Priority, fn func()) {
	if w.loaded && !w.setup.pending {
		fn()
		return
	}
	w.callbacks[priority] = append(w.callbacks[priority], fn)
}

func (w *World) finishLoading(waiting []Entrant) {
	x := w.setup.Experience
	w.loaded, w.choice = true, x.Choice
	w.stored.MaxPlayers = cmp.Or(x.MaxPlayers, w.stored.MaxPlayers)
	w.wakeTimers()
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
		for _, fn := range callbacks {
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
