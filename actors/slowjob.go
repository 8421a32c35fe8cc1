package actors

import (
	"context"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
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
	err := engine.Isolate(fn)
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
	j.fail(worlderr.ErrTimeout)
	j.cancel()
}

func (j *slowJob) end() {
	j.timer.Stop()
	j.cancel()
}

// askingJob is engine.Job for work that asks a world. Its error may hold that world's panic, which has been logged already.
func askingJob[T any](name string, reply *engine.Promise[T], work func() (T, error)) {
	engine.Job(name, reply, func() (none T, _ error) {
		reply.Resolve(work())
		return none, nil
	})
}
