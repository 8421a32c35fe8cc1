// Package checkpointing decides when a world takes a checkpoint, and whom each one answers. It does no I/O and reads no
// clock.
package checkpointing

import (
	"time"

	"github.com/greenroom/greenroom/internal/world/life"
)

const (
	firstRetry = 100 * time.Millisecond
	maxRetry   = 5 * time.Second
)

// State is where a world's checkpoints stand.
type State uint8

// The states.
const (
	Idle         State = iota // the last capture is durable
	Due                       // a checkpoint starts at the end of this turn
	Saving                    // one is in flight
	SavingAndDue              // one is in flight, and the next starts as soon as it ends
	BackingOff                // the last one failed; the next waits for its delay, or for someone who needs it
)

// Schedule keeps one checkpoint in flight. All who ask meanwhile share the next one. A W waits for a checkpoint.
type Schedule[W any] struct {
	state            State
	failures         int  // in a row
	overdue          bool // the one in flight has taken so long that nobody waits for it
	forThis, forNext []W
}

// State returns where the checkpoints stand.
func (s *Schedule[W]) State() State { return s.state }

// InFlight reports whether a checkpoint has started and not ended.
func (s *Schedule[W]) InFlight() bool { return s.state == Saving || s.state == SavingAndDue }

// Behind reports whether the world needs a checkpoint that has not started. changed says whether it has changed since its
// last capture.
func (s *Schedule[W]) Behind(changed bool) bool {
	return changed || s.state != Idle && s.state != Saving
}

// Want asks for a checkpoint of the present state.
func (s *Schedule[W]) Want() {
	if s.InFlight() {
		s.state = SavingAndDue
	} else {
		s.state = Due
	}
}

// Await has a waiter answered by the first checkpoint that holds the present state. It reports false, and keeps nothing,
// if that state is durable already.
func (s *Schedule[W]) Await(waiter W, changed bool) (waits bool) {
	switch {
	case s.Behind(changed):
		s.Want()
		s.forNext = append(s.forNext, waiter)
	case s.state == Saving:
		s.forThis = append(s.forThis, waiter)
	default:
		return false
	}
	return true
}

// Start says that the world has been captured.
func (s *Schedule[W]) Start() { s.state, s.forThis, s.forNext = Saving, s.forNext, nil }

// Overdue says that the checkpoint in flight has had no outcome for too long, and reports whether that is news.
func (s *Schedule[W]) Overdue() (first bool) {
	first, s.overdue = !s.overdue, true
	return first
}

// TakeOverdue returns all who wait, if the checkpoint in flight is overdue. What they wanted saved still will be.
func (s *Schedule[W]) TakeOverdue() (waiters []W) {
	if s.overdue {
		waiters, s.forThis, s.forNext = append(s.forThis, s.forNext...), nil, nil
	}
	return waiters
}

// Saved ends the checkpoint in flight, and returns its waiters.
func (s *Schedule[W]) Saved() []W {
	s.failures = 0
	return s.end(Idle)
}

// Failed ends the checkpoint in flight. It returns its waiters, and how long to wait before the next try.
func (s *Schedule[W]) Failed() ([]W, time.Duration) {
	s.failures++
	return s.end(BackingOff), life.BackOff(s.failures, firstRetry, maxRetry)
}

func (s *Schedule[W]) end(next State) []W {
	if s.state == SavingAndDue {
		next = Due
	}
	waiters := s.forThis
	s.state, s.forThis, s.overdue = next, nil, false
	return waiters
}

// Cancel drops the checkpoint that has not started, since the world's life has ended, and returns its waiters.
func (s *Schedule[W]) Cancel() []W {
	waiters := s.forNext
	s.forNext = nil
	if s.InFlight() {
		s.state = Saving
	} else {
		s.state = Idle
	}
	return waiters
}
