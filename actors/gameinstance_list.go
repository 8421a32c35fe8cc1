package actors

import (
	"slices"

	"github.com/greenroom/greenroom/messages"
)

// worldList keeps the worlds in the order of their opening, so that a reader gets them in constant time and does the
// rest of the work itself.
//
// Invariant: no element is overwritten, since readers hold the slice.
type worldList struct {
	worlds []*messages.World
	closed int // how many of them
}

func (l *worldList) add(w *messages.World) { l.worlds = append(l.worlds, w) }

// noteClosed drops the closed worlds once they are a quarter of all.
func (l *worldList) noteClosed() {
	l.closed++
	if 4*l.closed >= len(l.worlds) {
		l.worlds, l.closed = l.notClosed(), 0
	}
}

func (l *worldList) notClosed() []*messages.World {
	return slices.DeleteFunc(slices.Clone(l.worlds), func(w *messages.World) bool { return w.Closed.Done() })
}
