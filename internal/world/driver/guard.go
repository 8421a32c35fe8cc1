package driver

import (
	"cmp"
	"fmt"

	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// fatalTries is how many lives a stored command may end before it is refused. It would otherwise come again until the world gave up.
const fatalTries = 2

var errFatalCommand = fmt.Errorf("%w over this command %d times", worlderr.ErrFailed, fatalTries)

// commandSource is where a stored command waits. Keyframes store its values.
type commandSource uint8

const (
	fromLetter commandSource = iota + 1
	fromTimer
	fromAlarm
	fromInbox
	fromJourney
)

// commandID names a stored command in the same way in every life of its world. The names of its fields are the stored format.
type commandID struct {
	Source commandSource
	// Series is the origin of a letter or an inbox, or the time at which a timer is due.
	Series uint64
	Number uint64
}

func (id commandID) compare(other commandID) int {
	return cmp.Or(cmp.Compare(id.Source, other.Source), cmp.Compare(id.Series, other.Series), cmp.Compare(id.Number, other.Number))
}

// guarded runs a stored command, which would come again in the next life if it ended this one. It tells run to refuse one that
// has done so too often.
func (w *World) guarded(id commandID, run func(refused bool) error) error {
	setIn(&w.host.fatal, id, w.host.fatal[id]+1)
	refused := w.host.fatal[id] > fatalTries
	w.inStoredCommand = !refused
	err := run(refused)
	w.inStoredCommand = false
	if !refused {
		delete(w.host.fatal, id)
	}
	return err
}

// FailedInStoredCommand reports whether the world failed over a letter, a stored timer, an alarm or a command of an inbox,
// which it will soon refuse.
func (w *World) FailedInStoredCommand() bool { return w.inStoredCommand }
