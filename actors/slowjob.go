package actors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/driver"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/settings"
)

// slowJob is game code that runs in the background and may never return. Its actor gets one result all the same: pass
// each slowJobOverdue to giveUp, and call end on the result.
type slowJob struct {
	what   string
	cancel context.CancelFunc
	timer  *engine.Timer
	fail   func(error)
	// over resolves when the game's code has returned. That is later than the result if the job was abandoned.
	over      *engine.Promise[struct{}]
	abandoned bool
}

type slowJobOverdue struct{ *slowJob }

// startSlowJob runs work. If that succeeds after the actor has given up, discard undoes it.
func startSlowJob[T any](c *engine.Context, what string, limit time.Duration, reply *engine.Promise[T],
	work func(context.Context) (T, error), discard func(T) error,
) *slowJob {
	ctx, cancel := context.WithCancel(context.Background())
	job := &slowJob{what: what, cancel: cancel, fail: reply.Fail, over: engine.NewPromise[struct{}](c.Engine, what)}
	job.timer = c.After(limit, slowJobOverdue{job})
	e := c.Engine
	e.Go(what, func() {
		defer job.over.Resolve(struct{}{}, nil)
		var result T
		err := catchLogged(e, what, func() (err error) {
			result, err = work(ctx)
			return err
		})
		if !reply.TryResolve(result, err) && err == nil && discard != nil {
			if err := catchLogged(e, what, func() error { return discard(result) }); err != nil {
				e.Log().Warn("teardown went on past a failure", "of", what, "error", err)
			}
		}
	})
	return job
}

func catchLogged(e *engine.Engine, what string, fn func() error) error {
	err := engine.Catch(fn)
	if panicked, ok := err.(*engine.PanicError); ok { //nolint:errorlint // a wrapped one was logged where it was caught
		e.LogPanic("game code panicked", panicked, "in", what)
		return fmt.Errorf("%w", err)
	}
	return err
}

// interrupt cancels the job, and waits for it no longer than grace.
func (j *slowJob) interrupt(grace time.Duration) {
	j.cancel()
	j.timer.Reset(grace)
}

func (j *slowJob) giveUp() {
	j.abandoned = true
	j.fail(driver.ErrTimeout)
	j.cancel()
}

func (j *slowJob) end() {
	j.timer.Stop()
	j.cancel()
}

// backstage is what the jobs that run the game's actions and loaders need.
type backstage struct {
	engine *engine.Engine
	game   *driver.Game
	grace  time.Duration
}

func newBackstage(c *engine.Context, cfg *settings.Runtime) backstage {
	return backstage{engine: c.Engine, game: cfg.Game, grace: cfg.TeardownTimeout}
}

// cleanUp gives undo a context of its own, since that of the job has failed or ended.
func (b backstage) cleanUp(undo func(context.Context) error) error {
	ctx, cancel := b.engine.WithTimeout(context.Background(), b.grace)
	defer cancel()
	return undo(ctx)
}

// phasePair is a phase of an action with its reverse.
type phasePair struct {
	name     string
	up, down func(driver.Phases, context.Context) error
}

func registering() phasePair {
	return phasePair{"registering", driver.Phases.Register, driver.Phases.Unregister}
}

func loadingWith(assets driver.Assets) phasePair {
	return phasePair{"loading", func(p driver.Phases, ctx context.Context) error { return p.Load(ctx, assets) }, driver.Phases.Unload}
}

// raise runs the phase on each action. If one fails, or ctx ends, it undoes the earlier ones.
func (p phasePair) raise(ctx context.Context, b backstage, actions []*driver.Action) error {
	for i, action := range actions {
		if action.Phases == nil {
			continue
		}
		err := ctx.Err()
		if err == nil {
			err = catchLogged(b.engine, action.Label(), func() error { return p.up(action.Phases, ctx) })
		}
		if err != nil {
			undoErr := b.cleanUp(func(ctx context.Context) error { return p.lower(ctx, b, actions[:i]) })
			return errors.Join(fmt.Errorf("%s %s: %w", p.name, action.Label(), err), undoErr)
		}
	}
	return nil
}

// lower undoes the phase on each action, last first, whatever fails.
func (p phasePair) lower(ctx context.Context, b backstage, actions []*driver.Action) (errs error) {
	for i := len(actions) - 1; i >= 0; i-- {
		action := actions[i]
		if action.Phases == nil {
			continue
		}
		if err := catchLogged(b.engine, action.Label(), func() error { return p.down(action.Phases, ctx) }); err != nil {
			errs = errors.Join(errs, fmt.Errorf("undoing the %s of %s: %w", p.name, action.Label(), err))
		}
	}
	return errs
}
