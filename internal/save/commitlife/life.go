// Package commitlife decides what becomes of a commit after each attempt to write it. It does no I/O and reads no clock:
// an event goes in, and an effect comes out.
//
// The hard case is an attempt whose outcome is unknown. From then on the commit is in doubt: its keys stay busy, and the
// very same transaction is sent again until the store says that it was written, or proves that it never can be.
package commitlife

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

const (
	maxConflicts = 32
	firstPause   = 10 * time.Millisecond
	maxPause     = 2 * time.Second
)

// State is how far a commit has got.
type State uint8

// The states.
const (
	// Received is a commit that has not been accepted. If it is refused, it goes straight to Answered.
	Received State = iota
	// Waiting is behind earlier writes to its keys, or waits for a job. Nothing of it has been written.
	Waiting
	// Sending is in a job. No earlier attempt has written it.
	Sending
	// Resting is in doubt, and pauses until ResendAt.
	Resting
	// Resending is in doubt, and waits for a job or is in one.
	Resending
	// Answered is a commit whose sender has been told.
	Answered
	// Overrunning is an erase that was answered at its timeout and still runs. An erase expects no head, so the user's
	// keys stay busy until it returns: it must not take a later save with it.
	Overrunning
)

// Kind says what an effect asks for.
type Kind uint8

// The kinds of effect.
const (
	Nothing Kind = iota // the commit already has its answer
	Retry               // send it as a new transaction, if the present heads allow it
	Rest                // call Wake at ResendAt, and then send the same transaction
	Fail                // end it with Err: nothing was written
	GiveUp              // end it as unknown, because of Err: it may have been written, or may yet be
)

// Effect is what the commit's owner must do next. After Fail and GiveUp, it calls Answer.
type Effect struct {
	Kind Kind
	Err  error
	Warn bool // with Rest: the pause has just reached its longest, which is worth one line in the log
}

// Life is the state of one commit.
//
// Invariant: a commit in doubt never gets the effect Fail, which promises that nothing was written.
type Life struct {
	state          State
	checkpoint     bool
	resolveTimeout time.Duration
	conflicts      int

	// These apply while it is in doubt.
	giveUpAt, resendAt time.Time
	pause              time.Duration
}

// New returns the life of a commit that may stay in doubt for resolveTimeout, or for ever if it is a checkpoint.
func New(checkpoint bool, resolveTimeout time.Duration) Life {
	return Life{checkpoint: checkpoint, resolveTimeout: resolveTimeout}
}

// State returns the present state.
func (l *Life) State() State { return l.state }

// Unanswered reports whether the commit has been accepted, and its sender still waits.
func (l *Life) Unanswered() bool { return l.state == Waiting || l.state == Sending || l.InDoubt() }

// InDoubt reports whether an earlier attempt may have written the commit.
func (l *Life) InDoubt() bool { return l.state == Resting || l.state == Resending }

// ResendAt returns the end of the last pause.
func (l *Life) ResendAt() time.Time { return l.resendAt }

// Accept says that the commit has its place in the ledger.
func (l *Life) Accept() { l.move(Received, Waiting) }

// Send says that a job has the commit.
func (l *Life) Send() { l.move(Waiting, Sending) }

// Withdraw says that the job was stopped before it sent the commit to the store.
func (l *Life) Withdraw() { l.move(Sending, Waiting) }

// Wake says that the pause is over.
func (l *Life) Wake() { l.move(Resting, Resending) }

// Answer says that the sender has been told.
func (l *Life) Answer() { l.state = Answered }

// Overrun says that an erase which has been answered is still running.
func (l *Life) Overrun() { l.move(Answered, Overrunning) }

func (l *Life) move(from, to State) {
	if l.state == from {
		l.state = to
	}
}

// Refused says that the last attempt wrote nothing. That ends the commit, unless an earlier one may have.
func (l *Life) Refused(now time.Time, err error) Effect {
	switch {
	case !l.Unanswered():
		return Effect{}
	case l.InDoubt():
		return l.Unknown(now, err)
	}
	return Effect{Kind: Fail, Err: err}
}

// Conflicted says that another writer came first. neverWritten is whether the store's heads prove that no earlier
// attempt was written.
func (l *Life) Conflicted(neverWritten bool) Effect {
	switch {
	case !l.Unanswered():
		return Effect{}
	case l.InDoubt() && !neverWritten:
		return Effect{Kind: GiveUp, Err: errors.New("the slot has been written to since, too often to tell")}
	}
	l.state = Waiting
	l.conflicts++
	if l.conflicts > maxConflicts {
		return Effect{Kind: Fail, Err: fmt.Errorf("%w: other writers came first %d times", saveload.ErrOverloaded, l.conflicts)}
	}
	return Effect{Kind: Retry}
}

// Unknown says that the last attempt may have been written. Each pause is twice as long as the one before it.
func (l *Life) Unknown(now time.Time, cause error) Effect {
	if !l.Unanswered() {
		return Effect{}
	}
	if !l.InDoubt() {
		l.giveUpAt, l.pause = now.Add(l.resolveTimeout), 0
	}
	l.state = Resting
	if !l.checkpoint && !now.Before(l.giveUpAt) {
		return Effect{Kind: GiveUp, Err: cause}
	}
	earlier := l.pause
	l.pause = min(max(firstPause, 2*l.pause), maxPause)
	l.resendAt = now.Add(l.pause)
	if !l.checkpoint && l.resendAt.After(l.giveUpAt) {
		l.resendAt = l.giveUpAt
	}
	return Effect{Kind: Rest, Err: cause, Warn: l.pause == maxPause && earlier < maxPause}
}

// StopError returns the answer that the commit gets if the runtime stops now.
func (l *Life) StopError() error {
	if l.state == Sending || l.InDoubt() {
		return fmt.Errorf("%w: the runtime stopped before the store answered", saveload.ErrOutcomeUnknown)
	}
	return saveload.ErrStopped
}
