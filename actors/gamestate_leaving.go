package actors

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// disconnect makes a member's handle stale.
func (s *gameState) disconnect(m *member, cause error) {
	if m.session != 0 {
		m.session = 0
		s.audience.dismiss(m.User, fmt.Errorf("%w: %w", worlderr.ErrStale, cause))
	}
}

func (s *gameState) drop(d *messages.Drop) {
	if s.checkSender(d.Sender) == nil {
		m := s.members[d.User]
		m.Dropped = true
		s.disconnect(m, errors.New("the player dropped"))
		s.world.SetConnected(m.User, false)
	}
	d.Reply.Resolve(struct{}{}, nil)
}

func (s *gameState) leave(c *engine.Context, l *messages.Leave) {
	if s.checkSender(l.Sender) != nil {
		l.Reply.Resolve(struct{}{}, nil)
		return
	}
	s.showOut(c, s.members[l.User], nil, func(err error) { l.Reply.Resolve(struct{}{}, err) })
}

// showOut makes a present member leave, and calls done when the profile is free, or could not be saved.
func (s *gameState) showOut(c *engine.Context, m *member, cause error, done func(error)) {
	m.whenOut = append(m.whenOut, done)
	if !s.play(c, nil, func() { s.world.Leave(m.User, cause) }) && m.phase == entering {
		s.release(c, m, s.unknown())
	}
}

// evictAtOnce answers an eviction that needs no game code, and reports whether it did.
func (s *gameState) evictAtOnce(c *engine.Context, e *messages.Evict) bool {
	m := s.members[e.User]
	switch {
	case m == nil || m.Bot:
		e.Reply.Resolve(true, nil)
	case m.phase == fetching:
		e.Reply.Resolve(false, nil)
	case m.phase >= leaving || s.refusal != nil:
		m.whenOut = append(m.whenOut, func(err error) { e.Reply.Resolve(false, err) })
	case m.phase == entering && m.session == 0 && len(m.joins) > 0:
		if s.world != nil {
			s.world.CancelEnter(m.User, false)
		}
		s.refuseJoins(m, worlderr.NotRun(fmt.Errorf("%w: %w", worlderr.ErrStale, errMovedOn)))
		m.whenOut = append(m.whenOut, func(err error) { e.Reply.Resolve(false, err) })
		s.release(c, m, nil)
	default:
		return false
	}
	return true
}

var errMovedOn = errors.New("the player joined another world")

func (s *gameState) evict(c *engine.Context, e *messages.Evict) {
	s.showOut(c, s.members[e.User], errMovedOn, func(err error) { e.Reply.Resolve(false, err) })
}

func (s *gameState) forget(c *engine.Context, f *messages.Forget) {
	if s.play(c, f, func() { s.world.Forget(f.User) }) {
		s.whenDurable(func(_ uint64, err error) { f.Reply.Resolve(struct{}{}, err) })
	}
}

func (s *gameState) departed(d driver.Departure) {
	m := s.members[d.User]
	if m == nil || m.Bot != d.Bot || m.phase != present && m.phase != entering {
		return
	}
	m.phase, m.final, m.outcome, s.wanted = leaving, d.Profile, d.Cause, true
	s.disconnect(m, cmp.Or(d.Cause, errors.New("the player left")))
}

// release lets a member go without saving the profile. Those who wait for that are told outcome.
func (s *gameState) release(c *engine.Context, m *member, outcome error) {
	s.disconnect(m, cmp.Or(outcome, errMovedOn))
	m.phase, m.outcome = releasing, outcome
	if m.epoch == 0 {
		s.forgetMember(c, m, outcome)
		return
	}
	s.releaseKey(c, driver.ProfileKey(m.User), m.epoch, m)
}

// releaseKey tries once. A claim that stays behind only makes the next claimant ask, or wait.
func (s *gameState) releaseKey(c *engine.Context, key saveload.Key, epoch uint64, m *member) {
	s.releases++
	s.SaveWorker.Tell(&messages.Commit{
		Changes: []messages.Change{{Key: key, Kind: saveload.WriteTouch, Epoch: epoch, Release: true}},
		Reply:   engine.Answer(c, func(messages.Committed, error) any { return claimReleased{m} }),
	})
}

func (s *gameState) releasing() bool { return s.releases > 0 }

func (s *gameState) released(c *engine.Context, m *member) {
	if s.releases--; m != nil {
		s.forgetMember(c, m, m.outcome)
	}
}

// forgetMember ends a membership, and lets the joins that waited for that start afresh.
func (s *gameState) forgetMember(c *engine.Context, m *member, outcome error) {
	delete(s.members, m.User)
	m.tellOut(outcome)
	joins := m.joins
	m.joins = nil
	for _, join := range joins {
		s.request(c, join)
	}
}

func (m *member) tellOut(outcome error) {
	for _, done := range m.whenOut {
		done(outcome)
	}
	m.whenOut = nil
}
