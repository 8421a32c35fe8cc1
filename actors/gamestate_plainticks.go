package actors

import "github.com/greenroom/greenroom/internal/world/driver"

// plainTicks finds the turns that need no endTurn. Among thousands of worlds, a turn costs what it reads from memory, and
// endTurn reads as much as an empty tick.
//
// A tick is plain if it has changed nothing that endTurn looks at, in a world that nobody watches. endTurn still follows the
// first of a row of plain ticks, and then has nothing left to do until a turn of another kind.
type plainTicks struct {
	lastTurn uint64 // the last turn that was a plain tick, or 0
}

// duties is what a tick can give GameState to do without a word in its outcome.
type duties struct {
	lastLetter uint64
	outbox     int
	nextAlarm  driver.Instant
}

func dutiesOf(w *driver.World) duties { return duties{w.LastLetter(), len(w.Outbox()), w.NextAlarm()} }

// note takes the end of a tick with an empty outcome, and reports whether its turn can do without endTurn.
func (p *plainTicks) note(s *gameState, before duties) (repeats bool) {
	if before.nextAlarm != driver.Never || dutiesOf(s.world) != before { // any alarm may be a failing one that the tick cancels
		return false
	}
	self := s.c.Self()
	repeats = self.FollowsTurn(p.lastTurn)
	if repeats || s.audience.views == nil && s.audience.held == nil {
		p.lastTurn = self.Turn()
	}
	return repeats
}
