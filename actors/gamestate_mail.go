package actors

import (
	"errors"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/outbox"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// mailer takes the letters that the outbox lets go to their receivers.
type mailer struct {
	state  *gameState
	outbox outbox.Outbox
	timer  *engine.Timer
}

type (
	mailDue         struct{}
	lettersAnswered struct {
		world *driver.World
		driver.Delivered
		err error
	}
)

func (m *mailer) send() {
	s := m.state
	if !s.phase.Serves() {
		return
	}
	for _, letters := range m.outbox.Send(s.world.Outbox()) {
		world, last := s.world, letters[len(letters)-1]
		deliver := &messages.Deliver{From: s.link.Name, To: last.To, Letters: letters}
		deliver.Ask = askThen(s.c, func(_ struct{}, err error) any {
			return lettersAnswered{world, driver.Delivered{To: last.To, UpTo: last.Number}, err}
		})
		if peers := s.Peers.Get(); peers != nil {
			peers.Deliver(deliver)
		} else {
			s.GameInstance.Tell(deliver)
		}
	}
}

func (m *mailer) retry() {
	m.outbox.Retry()
	m.send()
}

func (m *mailer) answered(answer lettersAnswered) {
	switch s := m.state; {
	case answer.world != s.world || !s.phase.Alive():
	case !s.phase.Serves():
		m.outbox.Failed(answer.To) // the state is being saved for the last time, and must not change
	case answer.err != nil:
		if errors.Is(answer.err, saveload.ErrNotFound) {
			s.apply(driver.Vanished{To: answer.To})
		}
		if delay := m.outbox.Failed(answer.To); delay > 0 {
			s.c.Log().Warn("commands to another world wait in the outbox", "world", s.link.Name, "to", answer.To, "error", answer.err)
			m.timer = s.c.After(delay, mailDue{})
		}
	default:
		m.outbox.Confirmed(answer.To)
		s.apply(answer.Delivered)
		m.send()
	}
}

// waitsForCheckpoint reports whether the world has posted a letter that is not durable yet, and that no autosave will take along.
func (m *mailer) waitsForCheckpoint() bool {
	s := m.state
	return s.world.UrgentLetter() > m.outbox.Durable || s.options.Autosave == 0 && s.world.LastLetter() > m.outbox.Durable
}

func (m *mailer) endLife() { m.outbox = outbox.Outbox{} }
