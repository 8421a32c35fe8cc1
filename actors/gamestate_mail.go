package actors

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/outbox"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// mailer takes the letters that the outbox lets go to their receivers.
type mailer struct {
	state   *gameState
	outbox  outbox.Outbox
	greeter greeter
	timer   *engine.Timer
	deleted map[string]time.Time // since when each receiver with doubted letters has been gone
	flushes []*messages.Flush
}

type (
	mailDue      struct{}
	flushOverdue struct{}
	// claimChecked comes before each retry, so that a world which has been taken over does not go on trying.
	claimChecked struct {
		world *driver.World
		head  saveload.Head
		err   error
	}
	lettersAnswered struct {
		world *driver.World
		driver.Delivered
		err error
		// receiver is the head of a receiver that was not found, once the store has been asked for it.
		receiver *saveload.Head
		// postedBefore is the newest letter that was posted before that head was read.
		postedBefore uint64
	}
)

func (m *mailer) begin(c *driver.Checkpoint) {
	m.outbox.Durable, m.outbox.Inherited = c.Mail.Last, c.Mail.Last
	m.greeter = greeter{mail: m}
}

func (m *mailer) send() {
	s := m.state
	if !s.phase.Serves() {
		return
	}
	for _, batch := range m.outbox.Send(s.world.Outbox()) {
		if m.greeter.mustGreet(batch) {
			m.greeter.greet(batch.To)
		} else {
			m.deliver(batch)
		}
	}
}

func (m *mailer) deliver(batch outbox.Batch) {
	s := m.state
	world, delivered := s.world, driver.Delivered{To: batch.To, UpTo: batch.UpTo()}
	s.deliver(s.link.Name, batch, engine.Answer(s.c, func(refused []uint64, err error) any {
		delivered.Refused = refused
		return lettersAnswered{world: world, Delivered: delivered, err: err}
	}))
}

// goesOn reports whether the mail to a receiver may take its next step. If the world has only stopped serving, it waits for a retry.
func (m *mailer) goesOn(world *driver.World, to string) bool {
	s := m.state
	if world == s.world && s.phase.Alive() && !s.phase.Serves() {
		m.outbox.Failed(to)
	}
	return world == s.world && s.phase.Serves()
}

func (m *mailer) retry() {
	m.outbox.Retry()
	m.send()
}

func (m *mailer) stat(world string, then func(saveload.Head, error) any) {
	m.state.SaveWorker.Tell(&messages.Stat{Key: driver.WorldKey(world), Reply: engine.Answer(m.state.c, then)})
}

func (m *mailer) due() {
	world := m.state.world
	m.stat(m.state.link.Name, func(head saveload.Head, err error) any { return claimChecked{world, head, err} })
}

func (m *mailer) checked(claim claimChecked) {
	switch s := m.state; {
	case claim.world != s.world || !s.phase.Serves():
	case claim.err != nil:
		m.timer = s.c.After(m.outbox.Postpone(), mailDue{})
	case m.holdsClaim(claim.head):
		m.retry()
	}
}

// holdsClaim ends the life if the world's head shows that it has been taken over.
func (m *mailer) holdsClaim(head saveload.Head) bool {
	holds := head.Epoch == m.state.saver.epoch && head.Holder != ""
	if !holds {
		m.state.lives.breakLife(fmt.Errorf("%w: %w", worlderr.ErrLost, saveload.ErrFenced))
	}
	return holds
}

func (m *mailer) answered(answer lettersAnswered) {
	s := m.state
	if answer.world != s.world || !s.phase.Alive() {
		return
	}
	missing := errors.Is(answer.err, saveload.ErrNotFound)
	untouched := (missing || errors.Is(answer.err, worlderr.ErrNotRun)) && !errors.Is(answer.err, engine.ErrOutcomeUnknown)
	if !untouched {
		m.outbox.Doubt(answer.To, answer.UpTo)
	}
	switch {
	case !s.phase.Serves():
		m.outbox.Failed(answer.To) // the state is being saved for the last time, and must not change
	case answer.err == nil && answer.UpTo == 0 && !m.greeter.knows(answer.To):
		m.greeter.checkClaim(answer.To)
	case answer.err == nil:
		m.confirmed(answer.Delivered)
	case untouched && missing && answer.receiver == nil:
		answer.postedBefore = s.world.LastLetter()
		m.stat(answer.To, func(head saveload.Head, err error) any {
			if err != nil {
				answer.err = worlderr.NotRun(errors.New(err.Error()))
			}
			answer.receiver = &head
			return answer
		})
	default:
		if untouched && missing {
			m.missing(answer.To, answer.receiver, answer.postedBefore)
		} else if untouched && errors.Is(answer.err, worlderr.ErrFailed) {
			m.park(answer.To, m.outbox.Doubted(answer.To), "has failed")
		}
		m.failed(answer.To, answer.err)
	}
}

func (m *mailer) confirmed(delivered driver.Delivered) {
	s := m.state
	m.outbox.Confirmed(delivered.To)
	delete(m.deleted, delivered.To)
	if s.activity.OutboxErr != nil && !m.outbox.Failing() {
		s.activity.OutboxErr = nil
		s.publish()
	}
	if delivered.UpTo == 0 {
		s.apply(driver.Unpark{To: delivered.To})
	} else {
		s.apply(delivered)
	}
	if len(delivered.Refused) > 0 {
		m.outbox.TakenBack(delivered.To, s.world.LastLetter())
	}
	m.send()
}

func (m *mailer) failed(to string, err error) {
	s := m.state
	if len(s.world.Outbox()) > 0 {
		s.activity.OutboxErr = fmt.Errorf("commands to %s wait: %w", driver.ShowAddress(to), err)
		s.publish()
	}
	if delay := m.outbox.Failed(to); delay > 0 {
		s.c.Log().Warn("commands to another world wait in the outbox", "world", s.link.Name, "to", driver.ShowAddress(to), "error", err)
		m.timer = s.c.After(delay, mailDue{})
	}
}

// missing is for a receiver that was not found.
func (m *mailer) missing(to string, head *saveload.Head, postedBefore uint64) {
	absence := outbox.AbsenceOf(head)
	if absence != outbox.JustCreated {
		m.state.apply(driver.Vanished{To: to, UpTo: postedBefore})
	}
	switch absence {
	case outbox.JustCreated:
	case outbox.NeverExisted:
		m.park(to, 0, "does not exist")
	case outbox.BeingCreated:
		m.park(to, m.outbox.Doubted(to), "has not been saved yet")
	case outbox.Deleted:
		m.park(to, m.outbox.Doubted(to), "has been deleted")
		m.dropDoubted(to)
	}
}

func (m *mailer) park(to string, after uint64, reason string) {
	s, now := m.state, m.state.c.Now()
	before := s.world.LastLetter()
	s.apply(driver.Park{To: to, After: after, Now: now, Overdue: now.Add(-s.MailTimeout), Reason: reason})
	if last := s.world.LastLetter(); last != before {
		m.outbox.TakenBack(to, last)
	}
}

// dropDoubted ends the wait of the letters that a receiver may have applied before it was deleted. To return them could
// duplicate what they carry.
func (m *mailer) dropDoubted(to string) {
	s := m.state
	dropped := driver.Delivered{To: to}
	var commands []string
	for _, letter := range s.world.Outbox() {
		if letter.Address() == to && letter.Parked == 0 {
			dropped.UpTo, commands = letter.Number, append(commands, letter.Command.Name)
		}
	}
	since, known := m.deleted[to]
	switch {
	case len(commands) == 0:
	case !known && m.deleted == nil:
		m.deleted = map[string]time.Time{to: s.c.Now()}
	case !known:
		m.deleted[to] = s.c.Now()
	case s.c.Now().Sub(since) >= s.MailTimeout:
		s.c.Log().Error("commands are dropped, since their receiver has been deleted and may have run them", "world", s.link.Name, "to", to, "commands", commands)
		delete(m.deleted, to)
		s.apply(dropped)
	}
}

// show publishes the size of the outbox, if it has changed.
func (m *mailer) show() {
	s := m.state
	if waiting := len(s.world.Outbox()); waiting != s.activity.Outbox {
		s.activity.Outbox = waiting
		if waiting == 0 {
			s.activity.OutboxErr = nil
		}
		s.publish()
	}
}

func (m *mailer) flush(request *messages.Flush) {
	m.flushes = append(m.flushes, request)
	m.state.c.After(m.state.FlushTimeout, flushOverdue{})
}

// endFlushIfDone ends each turn. A flush is done when every letter has been delivered, or turned away.
func (m *mailer) endFlushIfDone() {
	if s := m.state; len(m.flushes) > 0 && (s.refusal != nil || s.phase.Serves() && !m.outbox.Sending() && !m.waitsForCheckpoint()) {
		m.endFlush()
	}
}

func (m *mailer) endFlush() {
	for _, request := range take(&m.flushes) {
		request.Reply.Resolve(struct{}{}, nil)
	}
}

// waitsForCheckpoint reports whether the world has posted a letter that is not durable yet, and that no autosave will take along.
func (m *mailer) waitsForCheckpoint() bool {
	s := m.state
	return s.world.UrgentLetter() > m.outbox.Durable || (s.options.Autosave == 0 || len(m.flushes) > 0) && s.world.LastLetter() > m.outbox.Durable
}

func (m *mailer) endLife() { m.outbox, m.deleted = outbox.Outbox{}, nil }
