package actors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/checkpointing"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/life"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// checkpointer takes a world's checkpoints when its schedule says so, and holds the world's claim.
type checkpointer struct {
	state    *gameState
	schedule checkpointing.Schedule[durableWaiter]
	writer   *chain.Writer // of the present life, or of the last
	chores   choreRunner
	job      *checkpointJob // in flight
	epoch    uint64         // of the world's claim, or 0 once that is given up
	oversize bool           // at the last checkpoint
	remains  remains        // of an ephemeral world

	autosaveTimer, retryTimer, overdueTimer *engine.Timer
}

// durableWaiter is told the revision that holds what it waited for, or why that checkpoint failed.
type durableWaiter func(revision uint64, err error)

type (
	checkpointDue   struct{ retry bool }
	checkpointEnded struct {
		head chain.Head
		err  error
	}
	checkpointOverdue struct{}
)

// startAutosave begins at a random point of the interval, so that worlds that opened together do not save together.
func (k *checkpointer) startAutosave() {
	if s := k.state; s.options.Autosave > 0 {
		k.autosaveTimer = s.c.After(k.onAutosaveGrid(1+time.Duration(s.c.Random()%uint64(s.options.Autosave))), checkpointDue{})
	}
}

// onAutosaveGrid shortens a delay by up to a fiftieth of the interval, and at most 100 ms, so that the autosaves of many
// worlds fall on one instant and share a sync of the disk.
func (k *checkpointer) onAutosaveGrid(delay time.Duration) time.Duration {
	grain := min(1+(k.state.options.Autosave-1)/50, 100*time.Millisecond)
	return max(1, delay-(k.state.c.Uptime()+delay)%grain)
}

func (k *checkpointer) due(m checkpointDue) {
	if !m.retry {
		k.autosaveTimer.Reset(k.onAutosaveGrid(k.state.options.Autosave))
	}
	k.wantIf(k.behind())
}

// behind reports whether the world holds something that no checkpoint has saved or is saving.
func (k *checkpointer) behind() bool { return k.schedule.Behind(k.state.world.Dirty()) }

// capturedTick returns the tick that a restart would go back to, provided that the checkpoint in flight is saved.
func (k *checkpointer) capturedTick() uint64 {
	if k.job != nil && k.job.capture != nil {
		return k.job.capture.Checkpoint.Tick
	}
	return k.state.activity.SavedTick
}

func (k *checkpointer) wantIf(wanted bool) {
	if wanted {
		k.schedule.Want()
	}
}

// await calls done once the world's present state is durable, or its checkpoint has failed.
func (k *checkpointer) await(done durableWaiter) {
	if s := k.state; !s.phase.Alive() {
		done(0, s.unknown())
	} else if !k.schedule.Await(done, s.world.Dirty()) {
		done(s.activity.Revision, nil)
	} else {
		k.refuseOverdue()
	}
}

func (k *checkpointer) save(m *messages.Save) {
	if k.state.options.CopyOf != "" {
		m.Refuse(worlderr.NotRun(fmt.Errorf("%w: a copy is never stored; use Fork for one that is", saveload.ErrInvalid)))
		return
	}
	k.await(m.Reply.Resolve)
}

// startIfDue ends each turn. A new letter makes a checkpoint due, since it cannot go before it is durable.
func (k *checkpointer) startIfDue() {
	s, state := k.state, k.schedule.State()
	if s.phase.Serves() {
		k.startChore()
	} else if k.chores.running() {
		return // the last checkpoint deletes what the chore leaves behind
	}
	if state == checkpointing.Due || state == checkpointing.Idle && s.phase.Serves() && (s.mail.waitsForCheckpoint() || s.options.CopyOf == "" && !s.options.Ephemeral && k.writer.WantsCheckpoint()) {
		k.start()
		s.players.carryOut()
	}
}

func (k *checkpointer) startChore() {
	if k.writer.ChoreIsUseless() {
		k.chores.cutShort()
	}
	if chore := k.writer.NextChore(); chore != nil {
		k.chores.start(k.state, chore)
	}
}

func (k *checkpointer) choreEnded(m choreEnded) {
	k.chores.ended()
	k.writer.EndChore()
	if s := k.state; m.err != nil && !errors.Is(m.err, context.Canceled) {
		s.c.Log().Warn("the upkeep of a world's checkpoints failed, and will be tried again", "world", s.link.Name, "error", m.err)
	}
}

// start captures the world, and leaves all else to a job.
func (k *checkpointer) start() {
	s := k.state
	if s.options.CopyOf != "" {
		k.skip()
		return
	}
	began := s.c.Now()
	capture, write, outcome := k.capture()
	if outcome.Panic != nil {
		s.lives.panicked(outcome.Panic)
		return
	}
	s.Metrics.Captured(s.c.Now().Sub(began))
	k.retryTimer.Stop()
	k.schedule.Start()
	s.activity.SavingSince = began
	s.publish()
	k.overdueTimer = s.c.After(s.Runtime.Saves.ResolveTimeout, checkpointOverdue{})
	k.job = &checkpointJob{world: s.link.Name, epoch: k.epoch, last: s.refusal != nil, capture: capture, write: write}
	if outcome.Err != nil {
		k.ended(checkpointEnded{err: outcome.Err})
		return
	}
	k.job.profiles = s.players.roster.Checkpoint(capture.Profiles)
	if s.options.Ephemeral {
		k.job.remains = new(k.remains)
	}
	s.alarms.cover(k.job)
	k.job.start(s.c, s.SaveWorker)
}

// capture needs no isolate: the turn is ending, and Interrupted ends it after a runtime.Goexit.
func (k *checkpointer) capture() (capture *driver.Capture, write *chain.Write, outcome driver.Outcome) {
	s := k.state
	if s.options.Ephemeral {
		capture, outcome = s.world.CaptureEphemeral()
		return capture, nil, outcome
	}
	capture, outcome = s.world.Capture(func(estimate chain.Estimate) chain.Want {
		estimate.Last = s.refusal != nil
		write = k.writer.Begin(estimate)
		return write.Want
	})
	return capture, write, outcome
}

// skip takes the place of a checkpoint in a copy, which is never stored.
func (k *checkpointer) skip() {
	members := &k.state.players.roster
	k.schedule.Start()
	members.Saved(members.Checkpoint(nil), k.state.refusal != nil)
	for _, waiter := range k.schedule.Saved() {
		waiter(0, nil)
	}
}

func (k *checkpointer) ended(m checkpointEnded) {
	s, job := k.state, take(&k.job)
	take(&k.overdueTimer).Stop()
	s.activity.SaveErr, s.activity.SavingSince = m.err, time.Time{}
	var waiters []durableWaiter
	if m.err == nil {
		waiters = k.schedule.Saved()
		if job.remains != nil {
			k.remains, m.head = *job.remains, chain.Head{}
		} else {
			k.writer.Saved(job.write, m.head)
		}
		s.alarms.saved(job)
		k.saved(job, m.head.Revision)
	} else {
		var delay time.Duration
		waiters, delay = k.schedule.Failed()
		if job.write != nil { // a capture that has failed has taken nothing
			k.writer.Failed(job.write)
		}
		k.failed(job, m.err, delay)
	}
	s.players.carryOut()
	for _, waiter := range waiters {
		waiter(m.head.Revision, m.err)
	}
	s.lives.on(life.CheckpointEnded)
}

func (k *checkpointer) saved(job *checkpointJob, revision uint64) {
	s, stored := k.state, &job.capture.Checkpoint
	s.activity.StoredBytes = k.writer.Bytes()
	s.activity.Revision, s.activity.SavedTick, s.activity.SavedAt = revision, stored.Tick, s.c.Now()
	s.publish()
	notice := noticeOf(s.link, messages.NoticeSaved, nil)
	notice.Tick, notice.Revision = stored.Tick, revision
	s.Notices.Publish(notice)
	if s.phase.Alive() {
		s.conclude(s.world.Apply(driver.Checkpointed{Exchanged: job.exchanged, Bytes: k.writer.Bytes()})) // it runs no game code
		k.reportSize()
	}
	if job.last {
		k.epoch = 0
	}
	s.players.roster.Saved(job.profiles, job.last)
	s.mail.outbox.Durable = stored.Mail.Last
	s.mail.send()
}

// reportSize says so once when a world has passed a limit. Ticks cannot be refused, so that may be all that tells the host.
func (k *checkpointer) reportSize() {
	s := k.state
	oversize := s.world.Oversize()
	if oversize != nil && !k.oversize {
		s.c.Log().Error("a world is past a limit, and refuses the commands that make it grow", "world", s.link.Name, "error", oversize)
	}
	k.oversize = oversize != nil
}

func (k *checkpointer) failed(job *checkpointJob, err error, retryIn time.Duration) {
	s := k.state
	s.publish()
	s.c.Log().Error("a checkpoint failed", "world", s.link.Name, "error", err)
	s.Notices.Publish(noticeOf(s.link, messages.NoticeSaveFailed, err))
	refusal, _ := errors.AsType[*saveload.Error](err)
	fenced := refusal != nil && errors.Is(err, saveload.ErrFenced)
	switch {
	case errors.Is(err, engine.ErrStopped):
		s.lives.breakLife(err)
	case job.last && unsavable(err):
		s.lives.breakLife(err) // the state itself cannot be saved, and it will not change again
	case fenced && refusal.Key.Space == saveload.SpaceWorlds:
		s.lives.breakLife(fmt.Errorf("%w: %w", worlderr.ErrLost, err))
	case fenced:
		s.lives.breakLife(err)
		s.players.roster.Fenced(refusal.Key.User, err)
	}
	s.players.roster.SaveFailed(err, s.phase.Alive())
	if !s.phase.Alive() {
		k.schedule.Cancel() // the life has ended, so nobody waits for another try
		return
	}
	s.world.CheckpointFailed(err)
	k.retryTimer = s.c.After(retryIn, checkpointDue{retry: true})
	s.lives.on(life.SaveFailed)
}

// unsavable reports whether a checkpoint failed because of the world's state, and not because of the store.
func unsavable(err error) bool {
	_, fromStore := errors.AsType[*saveload.Error](err)
	return err != nil && (!fromStore || errors.Is(err, saveload.ErrTooLarge))
}

// overdue answers all who wait for a checkpoint that has had no outcome for ResolveTimeout. SaveWorker goes on resolving it.
func (k *checkpointer) overdue() {
	s := k.state
	k.overdueTimer.Reset(s.Runtime.Saves.ResolveTimeout)
	err := k.errOverdue()
	if k.schedule.Overdue() {
		s.activity.SaveErr = err
		s.publish()
		s.c.Log().Error("the outcome of a checkpoint is still unknown", "world", s.link.Name, "error", err)
		s.Notices.Publish(noticeOf(s.link, messages.NoticeSaveFailed, err))
	}
	k.refuseOverdue()
	s.players.roster.SaveOverdue(err)
	s.lives.on(life.SaveFailed)
}

func (k *checkpointer) refuseOverdue() {
	for _, waiter := range k.schedule.TakeOverdue() {
		waiter(0, k.errOverdue())
	}
}

func (k *checkpointer) errOverdue() error {
	return &saveload.Error{Key: driver.WorldKey(k.state.link.Name), Err: fmt.Errorf(
		"%w: the store has not confirmed a checkpoint for %v", saveload.ErrOutcomeUnknown, k.state.Runtime.Saves.ResolveTimeout)}
}

func (k *checkpointer) endLife(unknown error) {
	k.retryTimer.Stop()
	for _, waiter := range k.schedule.Cancel() {
		waiter(0, unknown)
	}
}

// abandon answers those who wait for the checkpoint in flight.
func (k *checkpointer) abandon(unknown error) {
	waiters, _ := k.schedule.Failed()
	for _, waiter := range waiters {
		waiter(0, unknown)
	}
}

// releaseWorld gives up the world's claim, unless its last checkpoint has done that, or another runtime has taken it.
func (k *checkpointer) releaseWorld() {
	if epoch := take(&k.epoch); epoch != 0 && !errors.Is(k.state.refusal, worlderr.ErrLost) {
		k.state.releases.start(driver.WorldKey(k.state.link.Name), epoch)
	}
}
