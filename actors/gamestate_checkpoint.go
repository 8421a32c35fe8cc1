package actors

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	firstSaveRetry = 100 * time.Millisecond
	maxSaveRetry   = 5 * time.Second
)

// checkpoints keeps one checkpoint in flight. The requests that come meanwhile are all served by the next.
type checkpoints struct {
	epoch   uint64 // of the world's claim
	wanted  bool
	waiters []func(revision uint64, err error) // for the next checkpoint
	flight  *flight
	swap    *messages.Apply // waits for the flight to end

	autosaveTimer, retryTimer *engine.Timer
	failures                  int

	halt       *messages.Halt
	savingLast bool // the halt found the world running
}

// flight is a checkpoint on its way. Its job owns capture and each profile's bytes until it ends.
type flight struct {
	world    *driver.World
	capture  *driver.Capture
	profiles []profileWrite
	leavers  []*member
	last     bool // it releases the world and all its profiles
	waiters  []func(revision uint64, err error)

	tick, lastLetter uint64
	exchanged        bool
}

type profileWrite struct {
	member  *member // for GameState only
	user    string
	epoch   uint64
	leaving bool
	profile driver.Profile
	stored  []byte // the durable bytes going in, and the new ones coming out
}

type (
	checkpointDue   struct{ retry bool }
	checkpointEnded struct {
		committed messages.Committed
		err       error
	}
)

// startAutosave begins at a random point of the interval, so that worlds that opened together do not save together.
func (s *gameState) startAutosave(c *engine.Context) {
	if interval := s.options.Autosave; interval > 0 {
		s.autosaveTimer = c.After(1+time.Duration(c.Random()%uint64(interval)), checkpointDue{})
	}
}

func (s *gameState) autosave(due checkpointDue) {
	if !due.retry {
		s.autosaveTimer.Reset(s.options.Autosave)
	}
	s.wanted = s.wanted || due.retry || s.world.Dirty()
}

// whenDurable calls done once the world's present state is durable, or its checkpoint has failed.
func (s *gameState) whenDurable(done func(revision uint64, err error)) {
	switch {
	case s.world.Dirty() || s.wanted:
		s.wanted, s.waiters = true, append(s.waiters, done)
	case s.flight != nil:
		s.flight.waiters = append(s.flight.waiters, done)
	default:
		done(s.activity.Revision, nil)
	}
}

// checkpoint captures the world, and leaves all else to a job.
func (s *gameState) checkpoint(c *engine.Context) {
	f := &flight{world: s.world, last: s.halt != nil && s.halt.Final != nil, tick: s.world.Ticks(), lastLetter: s.world.LastLetter()}
	began := c.Now()
	var err error
	if !s.play(c, nil, func() { f.capture, err = s.world.Capture() }) {
		return
	}
	s.Metrics.Captured(c.Now().Sub(began))
	s.retryTimer.Stop()
	s.flight, f.waiters, s.waiters, s.wanted = f, s.waiters, nil, false
	if err != nil {
		s.checkpointEnded(c, checkpointEnded{err: err})
		return
	}
	for _, m := range s.inOrder() {
		write := profileWrite{member: m, user: m.User, epoch: m.epoch, leaving: m.phase == leaving, stored: m.stored}
		switch {
		case m.phase == present:
			write.profile = f.capture.Profiles[m.User]
		case m.phase != leaving:
			continue
		case m.final != nil:
			write.profile = *m.final
		}
		if write.leaving {
			f.leavers = append(f.leavers, m)
		}
		f.profiles = append(f.profiles, write)
	}
	s.commit(c, f)
}

func (s *gameState) commit(c *engine.Context, f *flight) {
	reply := engine.Answer(c, func(committed messages.Committed, err error) any { return checkpointEnded{committed, err} })
	e, worker, name, epoch := c.Engine, s.SaveWorker, s.link.Name, s.epoch
	e.Go("checkpoint of "+name, func() {
		var changes []messages.Change
		if err := catchLogged(e, "a checkpoint of "+name, func() (err error) {
			changes, err = f.encode(name, epoch)
			return err
		}); err != nil {
			reply.Fail(err)
			return
		}
		worker.Tell(&messages.Commit{Changes: changes, Checkpoint: true, Reply: reply})
	})
}

// encode returns the world and its profiles as one transaction. An unchanged profile still proves its claim.
func (f *flight) encode(name string, epoch uint64) ([]messages.Change, error) {
	if err := f.capture.Finish(); err != nil {
		return nil, err
	}
	changes := make([]messages.Change, 1, 1+len(f.profiles))
	for i := range f.profiles {
		p := &f.profiles[i]
		if p.epoch == 0 {
			continue
		}
		change := messages.Change{Key: driver.ProfileKey(p.user), Kind: saveload.WriteTouch, Epoch: p.epoch, Release: p.leaving || f.last}
		encoded, err := p.profile.Encode()
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(encoded, p.stored) {
			change.Kind, change.Schema, change.Version, change.Payload = saveload.WritePut, driver.ProfileSchema, driver.FormatVersion, encoded
			p.stored, f.exchanged = encoded, true
		}
		changes = append(changes, change)
	}
	if f.exchanged {
		f.capture.Checkpoint.Exchanges++
	}
	payload, err := f.capture.Checkpoint.Encode()
	changes[0] = messages.Change{
		Key: driver.WorldKey(name), Kind: saveload.WritePut, Schema: driver.CheckpointSchema, Version: driver.FormatVersion,
		Payload: payload, Epoch: epoch, Release: f.last,
	}
	return changes, err
}

// releases reports whether the flight, which may be nil, takes a member's claim with it.
func (f *flight) releases(m *member) bool {
	return f != nil && slices.Contains(f.leavers, m)
}

func (f *flight) answer(revision uint64, err error) {
	for _, waiter := range f.waiters {
		waiter(revision, err)
	}
}

func (s *gameState) checkpointEnded(c *engine.Context, m checkpointEnded) {
	f := s.flight
	s.flight, s.activity.SaveErr, s.changed = nil, m.err, true
	if m.err != nil {
		s.publish()
		s.checkpointFailed(c, f, m.err)
		return
	}
	revision := m.committed.Slots[0].Revision
	s.failures, s.activity.Revision, s.activity.SavedTick, s.activity.SavedAt = 0, revision, f.tick, c.Now()
	s.publish()
	notice := noticeOf(s.link, messages.NoticeSaved, nil)
	notice.Tick, notice.Revision = f.tick, revision
	s.Notices.Publish(notice)
	if f.exchanged {
		f.world.Exchanged()
	}
	if f.last {
		s.epoch, s.wanted = 0, false
	}
	for _, p := range f.profiles {
		if p.member.stored = p.stored; p.leaving || f.last {
			s.forgetMember(c, p.member, nil)
		}
	}
	f.answer(revision, nil)
	s.durableLetter = f.lastLetter
	s.sendMail(c)
}

func (s *gameState) checkpointFailed(c *engine.Context, f *flight, err error) {
	c.Log().Error("a checkpoint failed", "world", s.link.Name, "error", err)
	s.Notices.Publish(noticeOf(s.link, messages.NoticeSaveFailed, err))
	refusal, _ := errors.AsType[*saveload.Error](err)
	switch {
	case errors.Is(err, engine.ErrStopped):
		s.breakLife(c, err)
	case f.last && (refusal == nil || errors.Is(err, saveload.ErrTooLarge)):
		// The state itself cannot be saved, and it will not change again.
		s.breakLife(c, err)
	case !errors.Is(err, saveload.ErrFenced) || refusal == nil:
		s.retry(c, err)
	case refusal.Key.Space == saveload.SpaceWorlds:
		s.breakLife(c, fmt.Errorf("%w: %w", worlderr.ErrLost, err))
	default:
		s.breakLife(c, err)
		if m := s.members[refusal.Key.User]; m != nil && m.phase != releasing && m.phase != fetching {
			m.epoch = 0
			s.release(c, m, err)
		}
	}
	for _, m := range f.leavers {
		if s.ended && m.phase == leaving {
			s.release(c, m, err)
		}
		m.tellOut(err)
	}
	f.answer(0, err)
}

func (s *gameState) retry(c *engine.Context, err error) {
	if s.ended {
		return
	}
	s.world.MarkDirty()
	s.retryTimer = c.After(backOff(s.failures, firstSaveRetry, maxSaveRetry), checkpointDue{retry: true})
	s.failures++
	if s.halt != nil && s.halt.Sleep {
		s.halt.Refuse(err)
		s.halt, s.savingLast = nil, false
		s.goLive(c)
	}
}
