package actors

import (
	"cmp"
	"context"
	"errors"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

var errNotIdle = errors.New("the world is in use again")

func (s *gameState) begin(c *engine.Context, m *messages.Begin) {
	s.activity.TickRate, s.activity.Revision, s.activity.SavedTick = m.Checkpoint.TickRate, m.Revision, m.Checkpoint.Tick
	s.epoch, s.durableLetter, s.activity.SavedAt, s.changed = m.Epoch, m.Checkpoint.Mail.Last, m.SavedAt, true
	s.link.Clock.Tick.Store(m.Checkpoint.Tick)
	var world *driver.World
	// Waiting commands are decoded here, perhaps by the game's own unmarshalers.
	err := catchLogged(c.Engine, "world "+s.link.Name, func() (err error) {
		world, err = driver.New(&s.host, m.Checkpoint, m.Choice)
		return err
	})
	if err == nil {
		s.world, s.ended = world, false
		s.life, s.endLife = context.WithCancel(context.Background())
		s.reseat(c)
		s.replay(c)
	}
	m.Reply.Resolve(struct{}{}, err)
}

func (s *gameState) apply(c *engine.Context, m *messages.Apply) {
	switch {
	case s.world == nil || !m.Undo && (s.ended || s.halt != nil):
		m.Refuse(cmp.Or(s.failure, s.refusal, worlderr.ErrClosed))
		return
	case m.Undo && !s.ended:
		s.finishLife(c) // a first load has failed
	case s.live && s.flight != nil:
		s.swap = m
		return
	case s.live && s.world.Dirty():
		// Should the swap panic, the world goes back to this instant.
		if s.checkpoint(c); s.ended {
			m.Refuse(s.failure)
			return
		}
	}
	var err error
	if !s.play(c, nil, func() { err = s.world.Apply(m.Setup) }) {
		err = s.failure
	}
	if err == nil && m.Setup.Experience != nil {
		s.loaded(c, m.Setup.Experience)
	}
	m.Reply.Resolve(struct{}{}, err)
}

func (s *gameState) loaded(c *engine.Context, x *driver.Experience) {
	// The store must learn of a new experience. A world that only resumed has nothing new to say.
	s.wanted = s.wanted || s.live || x.Choice.Source != experience.SourceCheckpoint
	if s.live {
		return
	}
	s.Notices.Publish(noticeOf(s.link, messages.NoticeLoaded, nil))
	if s.failure != nil {
		s.audience.tell("", messages.Event{Tick: s.world.Ticks(), Reset: s.failure})
		s.failure = nil
	}
	s.goLive(c)
}

func (s *gameState) goLive(c *engine.Context) {
	s.live, s.used, s.activity.Unsaved, s.changed = true, true, true, true
	s.publish()
	s.startClock(c)
	s.startAutosave(c)
	s.sendMail(c)
	late := s.lateWork
	s.lateWork = nil
	for _, done := range late {
		s.finishWork(c, done)
	}
	s.replay(c)
}

func (s *gameState) stopServing() {
	s.live = false
	for _, timer := range []*engine.Timer{s.ticker, s.idleTimer, s.autosaveTimer, s.mailTimer} {
		timer.Stop()
	}
}

// breakLife drops a state that must never be saved.
func (s *gameState) breakLife(c *engine.Context, cause error) {
	if s.ended {
		return
	}
	s.failure = cause
	if s.halt != nil && s.halt.Final != nil || errors.Is(cause, engine.ErrStopped) || errors.Is(cause, worlderr.ErrLost) {
		s.activity.SaveErr, s.changed = cause, true // the world stays marked as unsaved, so that Stop and Close name it
	} else {
		s.activity.Unsaved, s.changed = false, true
	}
	if entering := s.members[s.world.Entering()]; entering != nil {
		// Seating this player again would only fail the next life too.
		s.refuseJoins(entering, s.unknown())
		s.release(c, entering, s.unknown())
	}
	s.finishLife(c)
	s.link.Mode.Tell(messages.Broken{Cause: cause})
}

// finishLife answers all that the life still owed.
func (s *gameState) finishLife(c *engine.Context) {
	s.stopServing()
	s.ended, s.wanted, s.sending = true, false, nil
	s.retryTimer.Stop()
	s.endLife()
	unknown := s.unknown()
	for _, request := range s.world.End() {
		if command, ok := request.Origin.(*messages.Command); ok {
			command.Refuse(unknown)
		}
	}
	for _, twin := range s.twins {
		twin.Refuse(unknown)
	}
	for _, step := range s.steps {
		step.Refuse(unknown)
	}
	for _, waiter := range s.waiters {
		waiter(0, unknown)
	}
	if s.swap != nil {
		s.swap.Refuse(unknown)
	}
	s.twins, s.steps, s.waiters, s.swap, s.lateWork = nil, nil, nil, nil, nil
	s.activity.Players, s.changed = 0, true
	s.unseat(c)
}

func (s *gameState) beginHalt(c *engine.Context, m *messages.Halt) {
	if m.Sleep && s.live && (s.used || !s.quiet()) {
		m.Refuse(errNotIdle)
		return
	}
	s.halt, s.savingLast = m, s.live
	s.stopServing()
	if s.swap != nil {
		s.swap.Refuse(cmp.Or(m.Final, worlderr.ErrClosed))
		s.swap = nil
	}
	if m.Final != nil {
		s.refusal, s.epoch = m.Final, m.Epoch
		s.replay(c)
	}
	if s.savingLast {
		s.wanted = s.world.Dirty() || m.Final != nil || s.wanted
	} else if s.world != nil && !s.ended {
		s.finishLife(c)
	}
}

// proceed ends each turn: it starts the checkpoint that is wanted, and takes a halt as far as it can go.
func (s *gameState) proceed(c *engine.Context) {
	if s.swap != nil && s.flight == nil {
		swap := s.swap
		s.swap = nil
		s.apply(c, swap)
	}
	// A letter waits for a checkpoint, which must not be left to the next autosave.
	if s.live && s.flight == nil && s.world.LastLetter() > s.durableLetter && !s.retryTimer.Armed() {
		s.wanted = true
	}
	if s.wanted && s.flight == nil && s.world != nil && !s.ended && s.world.Loaded() {
		s.checkpoint(c)
	}
	if s.halt == nil || s.flight != nil || s.savingLast && !s.ended && s.retryTimer.Armed() {
		return
	}
	if s.savingLast && !s.ended {
		s.activity.Unsaved, s.changed = false, true
		s.finishLife(c)
	}
	if s.halt.Final != nil && !s.releaseAll(c) || s.releasing() {
		return
	}
	s.publish()
	s.halt.Reply.Resolve(struct{}{}, nil)
	s.halt, s.savingLast = nil, false
}

// releaseAll gives up every claim of a world that is ending for good, and reports whether that is done.
func (s *gameState) releaseAll(c *engine.Context) bool {
	s.audience.dismissAll(s.refusal)
	if s.epoch != 0 && !errors.Is(s.refusal, worlderr.ErrLost) {
		s.releaseKey(c, driver.WorldKey(s.link.Name), s.epoch, nil)
	}
	s.epoch = 0
	for _, m := range s.inOrder() {
		if m.phase != fetching && m.phase != releasing {
			s.refuseJoins(m, worlderr.NotRun(s.refusal))
			s.release(c, m, s.refusal)
		}
	}
	return len(s.members) == 0
}

// abandon is for a stop that skips the halt.
func (s *gameState) abandon(c *engine.Context, panicked error) {
	s.refusal = cmp.Or(s.refusal, panicked, engine.ErrStopped)
	if s.world != nil && !s.ended {
		s.finishLife(c)
	}
	if s.flight != nil {
		s.flight.answer(0, s.unknown())
	}
	s.replay(c)
	s.audience.dismissAll(s.refusal)
	for _, m := range s.inOrder() {
		s.refuseJoins(m, s.unknown())
		s.forgetMember(c, m, s.unknown())
	}
	if s.halt != nil {
		s.halt.Refuse(s.refusal)
		s.halt = nil
	}
}
