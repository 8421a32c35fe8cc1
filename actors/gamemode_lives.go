package actors

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	firstRestartDelay = 50 * time.Millisecond
	maxRestartDelay   = 10 * time.Second
	// healthyAfter is how long a life must last for its failure not to count as one in a row with those before.
	healthyAfter = time.Minute
)

// lives is what GameMode needs in order to decide what follows the present life.
type lives struct {
	runningSince time.Time
	failures     int // in a row, of those that count toward the limit
	retries      int // in a row, of all kinds
	sleeping     bool
	woken        bool
	final        error // set once there will be no other life
	closing      bool  // it stops then, rather than stay Failed
	released     bool  // GameState has been told to release the claims
}

type (
	halted     struct{ err error }
	tornDown   struct{}
	restartDue struct{}
)

func (g *gameMode) receiveLife(c *engine.Context, message any) {
	switch m := message.(type) {
	case messages.Broken:
		g.broken(c, m.Cause)
	case messages.Idle:
		if g.stage == running && g.change == nil {
			g.woken = false
			g.windDown(c, true)
		}
	case messages.Wake:
		g.wake(c)
	case messages.Shutdown:
		g.shutDown(c, m.Cause)
	case halted:
		g.halted(c, m.err)
	case tornDown:
		g.world.State.Tell(messages.Discard{})
		g.afterLife(c)
	case restartDue:
		g.restart(c)
	case engine.Terminated:
		g.end(fmt.Errorf("%w: %s: %w", worlderr.ErrFailed, m.Child.Name(), cmp.Or(m.Cause, engine.ErrStopped)))
		c.Self().Stop()
	case engine.Stopping:
		g.end(cmp.Or(m.Cause, engine.ErrStopped))
		if g.change != nil {
			g.change.reply.Fail(fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, g.phase.Ended))
		}
	}
}

func (g *gameMode) broken(c *engine.Context, cause error) {
	switch {
	case g.stage == starting || g.stage == running:
		g.fail(c, cause)
	case g.stage == windingDown && g.sleeping:
		g.noteFailure(c, cause)
	}
}

func (g *gameMode) fail(c *engine.Context, cause error) {
	g.noteFailure(c, cause)
	g.windDown(c, false)
}

// noteFailure decides whether the world gets another life.
func (g *gameMode) noteFailure(c *engine.Context, cause error) {
	if g.stage == running && c.Now().Sub(g.runningSince) >= healthyAfter {
		g.failures, g.retries = 0, 0
	}
	// Neither a player who was taken away nor a store that is down is the world's fault.
	if !errors.Is(cause, saveload.ErrFenced) && !errors.Is(cause, saveload.ErrUnavailable) {
		g.failures++
	}
	g.sleeping, g.phase.Err = false, cause
	opened := g.world.Opened.Done()
	switch {
	case errors.Is(cause, worlderr.ErrLost):
		g.closing = true
		g.end(cause)
	case !opened:
		g.closing = true
		g.end(cause)
	case g.failures > g.MaxRestarts:
		g.end(fmt.Errorf("%w %d times in a row: %w", worlderr.ErrFailed, g.failures, cause))
	}
	if g.closing {
		g.GameInstance.Tell(messages.Ending{World: g.world})
	}
	if opened || !errors.Is(cause, saveload.ErrNotFound) {
		c.Log().Error("a world failed", "world", g.world.Name, "error", cause, "restarting", g.final == nil)
		g.announce(messages.NoticeFailed, cause)
	}
}

// end makes the world refuse all that comes from now on.
func (g *gameMode) end(cause error) {
	if g.final == nil {
		g.final, g.phase.Ended = cause, cause
		g.publish()
	}
	g.endJobs()
	for _, waiting := range g.changes {
		waiting.Refuse(g.final)
	}
	g.changes = nil
}

func (g *gameMode) shutDown(c *engine.Context, cause error) {
	g.closing = true
	g.end(cause)
	switch g.stage {
	case reading, windingDown: // what is under way comes back here
	case failed:
		c.Self().Stop()
	default:
		g.windDown(c, false)
	}
}

// windDown ends the present life. The final checkpoint comes first, while the components are still there.
func (g *gameMode) windDown(c *engine.Context, sleep bool) {
	g.timer.Stop()
	g.stage, g.sleeping, g.released = windingDown, sleep, g.final != nil
	g.world.State.Tell(&messages.Halt{
		Ask:   askThen(c, func(_ struct{}, err error) any { return halted{err} }),
		Sleep: sleep, Final: g.final, Epoch: g.stored.epoch,
	})
}

func (g *gameMode) halted(c *engine.Context, err error) {
	switch {
	case err == nil || !g.sleeping:
		g.manager.Tell(&messages.Teardown{Ask: askThen(c, func(struct{}, error) any { return tornDown{} })})
	case g.final != nil:
		g.windDown(c, false)
	default:
		g.stage, g.sleeping = running, false
		g.nextChange(c)
	}
}

func (g *gameMode) afterLife(c *engine.Context) {
	g.phase.Waiting = ""
	switch {
	case g.final != nil && !g.released:
		g.windDown(c, false)
	case g.closing:
		c.Self().Stop()
	case g.final != nil:
		g.stage, g.phase.State = failed, loading.Failed
		g.announce(messages.NoticeState, g.final)
	case g.sleeping:
		g.stage, g.phase.Asleep, g.failures, g.retries = asleep, true, 0, 0
		g.announce(messages.NoticeAsleep, nil)
		if g.woken {
			g.restart(c)
		}
	default:
		g.stage, g.phase.Waiting = backingOff, "its restart"
		g.phase.Restarts++
		g.Metrics.Restarted()
		g.publish()
		g.timer = c.After(backOff(g.retries, firstRestartDelay, maxRestartDelay), restartDue{})
		g.retries++
	}
}

func (g *gameMode) wake(c *engine.Context) {
	if g.woken = true; g.stage == asleep {
		g.restart(c)
	}
}

func (g *gameMode) restart(c *engine.Context) {
	k, ctx, epoch := g.claimant(c), g.jobs, g.stored.epoch
	g.startReading(c, func() (storedWorld, error) { return k.reread(ctx, epoch) })
}
