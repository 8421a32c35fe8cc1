package actors

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// experienceManager carries out the effects of one world's load state machine.
type experienceManager struct {
	*env
	world  *messages.World
	holder uint64 // names this world in the ids of its leases

	machine  loading.Machine
	progress messages.Progress
	running  loading.Effect
	steps    uint64 // tells the running step's result from that of one that was interrupted
	job      *slowJob
	delay    *engine.Timer
	leases   []uint64

	load     *loadUnderWay
	teardown *messages.Teardown
}

type loadUnderWay struct {
	*messages.LoadExperience
	began    time.Time
	deadline *engine.Timer
}

type (
	stepDone struct {
		step   uint64
		result loading.Result
	}
	loadOverdue struct{}
)

func (x *experienceManager) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case *messages.LoadExperience:
		x.load = &loadUnderWay{LoadExperience: m, began: c.Now(), deadline: c.After(x.LoadTimeout+m.Goal.Chaos, loadOverdue{})}
		x.carryOut(c, x.machine.Load(m.Goal))
	case *messages.Teardown:
		x.teardown = m
		x.carryOut(c, x.machine.Teardown())
	case stepDone:
		if m.step == x.steps {
			x.done(c, m.result)
		}
	case messages.LeaseProgress:
		if acquire, ok := x.running.(loading.Acquire); ok && acquire.Lease == m.Lease.Number {
			x.report(m.For, m.Done, m.Total)
		}
	case loadOverdue:
		x.carryOut(c, x.machine.Abort(fmt.Errorf("%w after %v in %v, waiting for %s", worlderr.ErrTimeout, x.LoadTimeout, x.progress.State, x.waitingFor())))
	case slowJobOverdue:
		m.giveUp()
	case engine.Stopping:
		x.abandon()
	}
}

func (x *experienceManager) waitingFor() string {
	if _, applying := x.running.(loading.Apply); applying || x.progress.Waiting == "" {
		return "the world's own code"
	}
	return x.progress.Waiting
}

func (x *experienceManager) done(c *engine.Context, result loading.Result) {
	if x.job != nil {
		if result.Err == worlderr.ErrTimeout { //nolint:errorlint // giveUp returns it bare, without saying what timed out
			result.Err = fmt.Errorf("%s: %w", x.job.what, result.Err)
		}
		x.job.end()
	}
	if _, disposing := x.running.(loading.Dispose); disposing && result.Err != nil {
		c.Log().Warn("teardown went on past a failure", "world", x.world.Name, "error", result.Err)
	}
	x.steps++
	x.job, x.running = nil, nil
	x.carryOut(c, x.machine.Done(result))
}

func (x *experienceManager) carryOut(c *engine.Context, effects []loading.Effect) {
	for _, effect := range effects {
		switch e := effect.(type) {
		case loading.Enter:
			x.progress = messages.Progress{State: e.State, Switching: e.Switching}
			x.world.Mode.Tell(x.progress)
			if e.State == loading.Unloaded {
				x.teardown.Reply.Resolve(struct{}{}, nil)
				x.teardown = nil
			}
		case loading.Ended:
			x.load.deadline.Stop()
			x.Metrics.ExperienceLoaded(c.Now().Sub(x.load.began), e.Err)
			x.load.Reply.Resolve(struct{}{}, e.Err)
			x.load = nil
		case loading.Interrupt:
			x.interrupt(c)
		default:
			x.running = effect
			x.start(c)
		}
	}
}

func (x *experienceManager) start(c *engine.Context) {
	step := x.steps
	plain := func(_ struct{}, err error) any { return stepDone{step, loading.Result{Err: err}} }
	switch e := x.running.(type) {
	case loading.Acquire:
		x.leases = append(x.leases, e.Lease)
		x.FeatureManager.Tell(&messages.Acquire{
			Ask:   askThen(c, func(g loading.Grant, err error) any { return stepDone{step, loading.Result{Grant: g, Err: err}} }),
			Lease: x.lease(e.Lease), Items: e.Items, Holder: c.Self(),
		})
	case loading.Release:
		x.leases = slices.DeleteFunc(x.leases, func(lease uint64) bool { return lease == e.Lease })
		x.FeatureManager.Tell(&messages.Release{Ask: askThen(c, plain), Lease: x.lease(e.Lease)})
	case loading.Apply:
		x.world.State.Tell(&messages.Apply{Ask: askThen(c, plain), Setup: e.Setup, Undo: e.Undo})
	case loading.Delay:
		x.report("the chaos delay of "+e.For.String(), 0, 0)
		x.delay = c.After(e.For, stepDone{step: step})
	case loading.Prepare:
		x.prepare(c, e)
	case loading.Dispose:
		runner := newRunner(c, x.Runtime)
		x.job = startSlowJob(c, "undoing "+e.Action.Label(), x.TeardownTimeout, engine.Answer(c, plain),
			func(ctx context.Context) (struct{}, error) { return struct{}{}, runner.Dispose(ctx, e.Action) }, nil)
	}
}

func (x *experienceManager) prepare(c *engine.Context, p loading.Prepare) {
	runner, step := newRunner(c, x.Runtime), x.steps
	what := (&driver.Action{Def: p.Def}).Label()
	x.report(what, 0, 0)
	reply := engine.Answer(c, func(a *driver.Action, err error) any { return stepDone{step, loading.Result{Action: a, Err: err}} })
	x.job = startSlowJob(c, what, x.LoadTimeout, reply,
		func(ctx context.Context) (*driver.Action, error) { return runner.Prepare(ctx, p) },
		func(late *driver.Action) error {
			return runner.CleanUp(func(ctx context.Context) error { return runner.Dispose(ctx, late) })
		})
}

// interrupt ends a wait at once, and gives game code a bounded time. An Apply is left to finish.
func (x *experienceManager) interrupt(c *engine.Context) {
	switch x.running.(type) {
	case loading.Acquire, loading.Delay:
		x.delay.Stop()
		x.done(c, loading.Result{Err: loading.ErrInterrupted})
	case loading.Prepare:
		x.job.interrupt(x.TeardownTimeout)
	}
}

func (x *experienceManager) report(waiting string, done, total int) {
	x.progress.Waiting, x.progress.Done, x.progress.Total = waiting, done, total
	x.world.Mode.Tell(x.progress)
}

func (x *experienceManager) lease(number uint64) loading.LeaseID {
	return loading.LeaseID{Holder: x.holder, Number: number}
}

// abandon is for a stop that skips the teardown. What other worlds share is still given back.
func (x *experienceManager) abandon() {
	if x.job != nil {
		x.job.giveUp()
	}
	for _, lease := range slices.Backward(x.leases) {
		x.FeatureManager.Tell(&messages.Release{Lease: x.lease(lease)})
	}
	if x.load != nil {
		x.load.Refuse(engine.ErrStopped)
	}
	if x.teardown != nil {
		x.teardown.Refuse(engine.ErrStopped)
	}
}
