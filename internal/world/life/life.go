// Package life decides how a world lives: when it loads, runs, sleeps, restarts and closes. It does no I/O and reads no
// clock.
//
// A [Life] belongs to GameMode, and makes the decisions. A [Phase] belongs to GameState, and takes the world's data
// through what GameMode has asked for. They are two, because GameMode must go on answering while game code is stuck.
package life

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

const (
	firstRestartDelay = 50 * time.Millisecond
	maxRestartDelay   = 10 * time.Second
	// healthyAfter is how long a world must run for its next failure to count as the first in a row.
	healthyAfter = time.Minute
)

// State is where a world stands. Every life ends in the same two steps: GameState halts, and the experience is torn down.
type State uint8

// The states.
const (
	Reading       State = iota // a job claims the world, or reads its checkpoint again
	Matchmaking                // it waits for an assignment
	Loading                    // GameState takes the checkpoint, and then the experience loads
	Running                    // it ticks
	Switching                  // it ticks, while another experience or feature loads
	FallingAsleep              // the life is ending, and the next request will begin another
	Waking                     // as FallingAsleep, but that request has already come
	Asleep
	Failing       // the life is ending, and another will follow
	BackingOff    // it waits to restart
	AboutToGiveUp // it has failed too often, but the halt that is under way keeps the claims
	GivingUp      // the last life is ending, and its claims are released
	Failed        // it refuses everything until it is closed
	AboutToClose  // it must close, but a read is under way, or a halt that keeps the claims
	Closing       // as GivingUp, and then the actors stop
)

// Kind is something that GameMode must do.
type Kind uint8

// The kinds of effect.
const (
	Reread Kind = iota
	AwaitAssignment
	Begin          // choose the experience, and hand the checkpoint to GameState
	TakeSwitches   // start the next switch that waits
	HaltToSleep    // GameState saves, and may refuse
	HaltToRestart  // GameState keeps the claims
	HaltForGood    // GameState releases the claims
	TearDown       // undo the experience
	RefuseAll      // with Err, from now on
	AnnounceEnding // so that GameInstance holds back the next Open of the name
	ReportFailure  // Err
	ReportAsleep
	ReportGivenUp
	RestartAfter // Delay
	Stop
)

// Effect is one thing to do.
type Effect struct {
	Kind  Kind
	Err   error
	Delay time.Duration
}

// PlayersFault is a panic that one player has caused. That player is barred from repeating it, so it does not count toward
// MaxRestarts, unless the world is never to restart.
type PlayersFault struct{ Cause error }

func (f PlayersFault) Error() string { return f.Cause.Error() }
func (f PlayersFault) Unwrap() error { return f.Cause }

// LettersFault is a panic over a letter. The letter is sent back if it does that again, so it counts no more than a
// [PlayersFault].
type LettersFault struct{ Cause error }

func (f LettersFault) Error() string { return f.Cause.Error() }
func (f LettersFault) Unwrap() error { return f.Cause }

// Life is one opening of a world, through all its restarts and sleeps.
type Life struct {
	// MaxRestarts is how many failures in a row the world survives.
	MaxRestarts int

	state        State
	runningSince time.Time // zero until the world has first loaded
	failures     int       // in a row, of those that count toward MaxRestarts
	restarts     int       // in a row, for failures of any kind
}

// State returns where the world stands.
func (l *Life) State() State { return l.state }

func (l *Life) enter(state State, kinds ...Kind) []Effect {
	l.state = state
	effects := make([]Effect, len(kinds))
	for i, kind := range kinds {
		effects[i].Kind = kind
	}
	return effects
}

// Read says that the checkpoint is there, and whether the world has yet to be assigned an experience.
func (l *Life) Read(unassigned bool) []Effect {
	switch {
	case l.state == AboutToClose:
		return l.enter(Closing, HaltForGood)
	case unassigned:
		return l.enter(Matchmaking, AwaitAssignment)
	}
	return l.enter(Loading, Begin)
}

// Loaded says that the experience has loaded, or that a switch has ended either way.
func (l *Life) Loaded(now time.Time) []Effect {
	if l.state == Loading {
		l.runningSince = now
	} else if l.state != Switching {
		return nil
	}
	return l.enter(Running, TakeSwitches)
}

// Switch says that a running world has begun a switch.
func (l *Life) Switch() { l.state = Switching }

// Idle says that the world could sleep.
func (l *Life) Idle() []Effect {
	if l.state != Running {
		return nil
	}
	return l.enter(FallingAsleep, HaltToSleep)
}

// Wake says that a request waits for the world.
func (l *Life) Wake() []Effect {
	switch l.state {
	case FallingAsleep:
		return l.enter(Waking)
	case Asleep:
		return l.Restart()
	}
	return nil
}

// Restart begins the next life.
func (l *Life) Restart() []Effect { return l.enter(Reading, Reread) }

// Fail ends the present life, and decides whether the world gets another.
func (l *Life) Fail(cause error, now time.Time) []Effect {
	report := Effect{Kind: ReportFailure, Err: cause}
	if l.state == AboutToClose {
		return []Effect{report}
	}
	halting := l.state == FallingAsleep || l.state == Waking
	if !halting && l.state > Switching {
		return nil
	}
	if (l.state == Running || l.state == Switching) && now.Sub(l.runningSince) >= healthyAfter {
		l.failures, l.restarts = 0, 0
	}
	_, byLetter := errors.AsType[LettersFault](cause)
	// Neither a player who was taken away nor a store that is down is the world's fault.
	if _, byPlayer := errors.AsType[PlayersFault](cause); (byPlayer || byLetter) && l.MaxRestarts > 0 {
		l.restarts = min(l.restarts, l.failures) // so that players cannot draw the pause out either
	} else if !errors.Is(cause, saveload.ErrFenced) && !errors.Is(cause, saveload.ErrUnavailable) {
		l.failures++
	}
	effects, ifHalting, otherwise, halt := []Effect{report}, Failing, Failing, HaltToRestart
	switch {
	case errors.Is(cause, worlderr.ErrLost) || l.runningSince.IsZero():
		effects = []Effect{{Kind: RefuseAll, Err: cause}, {Kind: AnnounceEnding}, report}
		ifHalting, otherwise, halt = AboutToClose, Closing, HaltForGood
	case l.failures > l.MaxRestarts:
		effects = []Effect{{Kind: RefuseAll, Err: fmt.Errorf("%w %d times in a row: %w", worlderr.ErrFailed, l.failures, cause)}, report}
		ifHalting, otherwise, halt = AboutToGiveUp, GivingUp, HaltForGood
	}
	if halting {
		l.state = ifHalting
		return effects
	}
	return append(effects, l.enter(otherwise, halt)...)
}

// Close says that the host, or the runtime, wants the world closed.
func (l *Life) Close(cause error) []Effect {
	effects := []Effect{{Kind: RefuseAll, Err: cause}}
	switch l.state {
	case Reading, FallingAsleep, Waking, Failing, AboutToGiveUp, AboutToClose:
		l.state = AboutToClose
	case GivingUp, Closing:
		l.state = Closing
	case Failed:
		effects = append(effects, l.enter(Closing, Stop)...)
	default:
		effects = append(effects, l.enter(Closing, HaltForGood)...)
	}
	return effects
}

// Halted is GameState's answer to a halt. It refuses a sleep if the world is in use again, or cannot be saved.
func (l *Life) Halted(refused bool) []Effect {
	switch {
	case refused && (l.state == FallingAsleep || l.state == Waking):
		return l.enter(Running, TakeSwitches)
	case refused && l.state == AboutToClose:
		return l.enter(Closing, HaltForGood)
	}
	return l.enter(l.state, TearDown)
}

// TornDown says that nothing is left of the life.
func (l *Life) TornDown() []Effect {
	switch l.state {
	case AboutToClose:
		return l.enter(Closing, HaltForGood)
	case AboutToGiveUp:
		return l.enter(GivingUp, HaltForGood)
	case Closing:
		return l.enter(Closing, Stop)
	case GivingUp:
		return l.enter(Failed, ReportGivenUp)
	case FallingAsleep:
		l.failures, l.restarts = 0, 0
		return l.enter(Asleep, ReportAsleep)
	case Waking:
		l.failures, l.restarts = 0, 0
		return l.enter(Reading, ReportAsleep, Reread)
	}
	l.state = BackingOff
	l.restarts++
	return []Effect{{Kind: RestartAfter, Delay: BackOff(l.restarts, firstRestartDelay, maxRestartDelay)}}
}

// BackOff returns the pause after a number of failures in a row. It doubles from first, up to a limit.
func BackOff(failures int, first, limit time.Duration) time.Duration {
	return min(first<<min(failures-1, 16), limit)
}
