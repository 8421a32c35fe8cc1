package actors

import (
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
)

const (
	// mailLease is how soon a world is looked at again that has an entry in the index, and letters in its checkpoint.
	mailLease = 10 * time.Second
	// mailPatience is how long a ring waits for such letters, to save the world another opening.
	mailPatience = time.Second
	// leavePoll is how often a world that was opened for its alarms looks whether its work and its mail are done.
	leavePoll = 100 * time.Millisecond
)

// alarmKeeper runs a world's alarms when they are due, and keeps the world's entry in the index of alarms early enough.
type alarmKeeper struct {
	state *gameState
	timer *engine.Timer
	armed driver.Instant // what the timer is set for
	// durable is the first alarm of the last checkpoint. The entry is known to be due no later than promised.
	durable, promised driver.Instant
	durableMail       bool          // the last checkpoint has letters, or is the remains of an ephemeral world
	rings             []pendingRing // wait for the alarms that were due when they came
}

type pendingRing struct {
	*messages.Ring
	at driver.Instant
}

type (
	alarmDue struct{}
	leaveDue struct{}
	// patienceOver only gives the world a turn.
	patienceOver struct{}
)

func (k *alarmKeeper) begin(c *driver.Checkpoint) {
	k.armed, k.durable, k.promised = driver.Never, c.NextAlarm(), driver.Never
	k.durableMail = len(c.Mail.Outbox) > 0
	k.timer.Stop()
}

// endTurn sets the timer for the first alarm, if that has changed. It stays set while the world sleeps.
func (k *alarmKeeper) endTurn() {
	s := k.state
	if next := s.world.NextAlarm(); next != k.armed {
		k.arm(next)
	}
	if s.activity.AlarmErr != nil && s.world.FailingAlarm() == nil {
		s.activity.AlarmErr = nil
		s.publish()
	}
	for len(k.rings) > 0 && k.rings[0].at < k.armed && !k.waitsForMail(k.rings[0]) {
		k.answerWhenDurable(k.rings[0].Ring)
		k.rings = k.rings[1:]
	}
}

func (k *alarmKeeper) waitsForMail(ring pendingRing) bool {
	s := k.state
	return s.options.ForAlarm && len(s.world.Outbox()) > 0 && s.c.Now().Sub(ring.at.Time()) < mailPatience
}

func (k *alarmKeeper) arm(at driver.Instant) {
	if k.timer == nil {
		k.timer = k.state.c.NewTimer(alarmDue{})
	}
	k.armed = at
	setWallTimer(k.state.c, k.timer, at)
}

func (k *alarmKeeper) due() {
	s := k.state
	switch {
	case s.refusal != nil:
	case s.c.Now().Before(k.armed.Time()):
		k.arm(k.armed)
	case !s.phase.Serves():
		k.armed = driver.Never // so that the timer is set again once the world serves
		s.link.Mode.Tell(messages.Wake{})
	default:
		k.armed = driver.Never
		if outcome := s.apply(driver.Ring{}); outcome.Panic == nil && outcome.Err != nil {
			k.report(outcome.Err)
		}
	}
}

func (k *alarmKeeper) report(err error) {
	s := k.state
	s.activity.AlarmErr = err
	s.publish()
	s.c.Log().Error("an alarm keeps failing", "world", s.link.Name, "error", err)
	s.Notices.Publish(noticeOf(s.link, messages.NoticeAlarmFailed, err))
}

func (k *alarmKeeper) ring(m *messages.Ring) {
	k.rings = append(k.rings, pendingRing{m, driver.InstantOf(k.state.c.Now())})
	if k.state.options.ForAlarm {
		k.state.c.After(mailPatience, patienceOver{})
	}
}

func (k *alarmKeeper) answerWhenDurable(m *messages.Ring) {
	k.state.saver.await(func(_ uint64, err error) {
		if err != nil {
			m.Refuse(err)
			return
		}
		k.postpone(m.Ask)
		k.leaveIfDone()
	})
}

// postpone moves the entry to the first alarm that a checkpoint holds, or is about to hold.
func (k *alarmKeeper) postpone(ask messages.Ask[struct{}]) {
	s, due := k.state, k.durable
	if k.durableMail {
		due = min(due, k.lease())
	}
	if job := s.saver.job; job != nil {
		due = min(due, job.wakeBy)
	}
	k.promised = max(k.promised, due)
	s.AlarmClock.Tell(&messages.IndexAlarm{Ask: ask, Change: k.change(alarmindex.Postpone, due)})
}

func (k *alarmKeeper) change(verb alarmindex.Verb, due driver.Instant) alarmindex.Change {
	return alarmindex.Change{Verb: verb, Entry: alarmindex.Entry{World: k.state.link.Name, Due: due, Epoch: k.state.saver.epoch}}
}

// cover makes a checkpoint wait until the index has its world looked at in time: for its first alarm, and soon if it has letters to
// players or is the remains of an ephemeral world. Nobody else would come for those after a crash.
func (k *alarmKeeper) cover(job *checkpointJob) {
	s := k.state
	job.wakeBy, job.hasMail = job.capture.NextAlarm, len(s.world.Outbox()) > 0
	urgent := slices.ContainsFunc(s.world.Outbox(), func(l driver.Letter) bool { return l.ToPlayer })
	if s.options.Ephemeral {
		job.hasMail = needsRemains(&job.capture.Checkpoint.Mail, job.last)
		urgent = job.hasMail
	}
	if urgent {
		job.wakeBy = min(job.wakeBy, k.lease())
	}
	if job.wakeBy < k.promised {
		job.indexed = engine.NewPromise[struct{}](s.c.Engine, "the index of alarms")
		s.AlarmClock.Tell(&messages.IndexAlarm{Ask: messages.Ask[struct{}]{Reply: job.indexed}, Change: k.change(alarmindex.Advance, job.wakeBy)})
	}
}

func (k *alarmKeeper) lease() driver.Instant { return driver.InstantOf(k.state.c.Now().Add(mailLease)) }

func (k *alarmKeeper) saved(job *checkpointJob) {
	k.durable, k.promised, k.durableMail = job.capture.NextAlarm, min(k.promised, job.wakeBy), job.hasMail
}

// noteUse keeps the world open for a host that has found it with Lookup and does more than look at it.
func (k *alarmKeeper) noteUse(message any) {
	s := k.state
	if !s.options.ForAlarm || s.link.Wanted.Get() {
		return
	}
	switch message.(type) {
	case *messages.Command, *messages.Join, *messages.Subscribe, *messages.OpenView,
		*messages.Step, *messages.SetPace, *messages.SetPaused, messages.Switching:
		s.link.Wanted.Set(true)
	}
}

// leaveIfDone closes a world that only its alarms have opened, once the work and the letters that those began are done.
func (k *alarmKeeper) leaveIfDone() {
	switch s := k.state; {
	case !s.options.ForAlarm || s.refusal != nil:
	case s.phase.Serves() && s.world.Busy():
		s.c.After(leavePoll, leaveDue{})
	default:
		s.GameInstance.Tell(messages.AlarmsOver{World: s.link})
	}
}

// endLife leaves the rings to the next life.
func (k *alarmKeeper) endLife() {
	s := k.state
	for _, ring := range take(&k.rings) {
		s.held = append(s.held, ring.Ring)
	}
}
