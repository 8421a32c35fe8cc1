package simtest

import (
	"slices"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// ownMail sees to it that a letter which an incident's world has sent to one of its own players arrives once. The simulated world
// sends it again, so the playback must not give it too.
type ownMail struct {
	game     *driver.Game
	world    string
	underWay []driver.Letter // sent by the recorded world, and not yet run
}

// sendsByItself reports whether an entry is the arrival of a letter that the simulated world sends. It must see every entry.
func (m *ownMail) sendsByItself(e *tape.Entry) bool {
	switch {
	case e.Kind == tape.Sent:
		m.underWay = append(m.underWay, driver.LetterOf(e))
	case e.Kind == tape.Letter:
		return e.Key == m.world
	case e.Kind == tape.Inbox && e.Key == m.world:
		return m.take(driver.LetterOf(e)) // if not, it had left the outbox before the incident began
	}
	return false
}

func (m *ownMail) take(letter driver.Letter) (found bool) {
	i := slices.IndexFunc(m.underWay, func(l driver.Letter) bool {
		return l.Address() == letter.Address() && m.game.SameCommand(letter.Command, l.Command)
	})
	if i >= 0 {
		m.underWay = slices.Delete(m.underWay, i, i+1)
	}
	return i >= 0
}

// stillToArrive returns the first outbox without the letters that had run already, and only waited to be confirmed. Those are the
// ones that do not arrive although their player comes. In production the player's inbox knew them, but the simulation's does not.
func (m *ownMail) stillToArrive(outbox []driver.Letter, entries []tape.Entry, entrants []driver.Entrant) []driver.Letter {
	trial, fromBefore := *m, *m
	for i := range entries {
		if e := &entries[i]; !trial.sendsByItself(e) && e.Kind == tape.Inbox && e.Key == m.world {
			fromBefore.underWay = append(fromBefore.underWay, driver.LetterOf(e))
		}
	}
	outbox = slices.DeleteFunc(outbox, func(letter driver.Letter) bool {
		comes := slices.ContainsFunc(entrants, func(e driver.Entrant) bool { return letter.ToPlayer && e.User == letter.To })
		return comes && !fromBefore.take(letter)
	})
	m.underWay = slices.Clone(outbox)
	return outbox
}
