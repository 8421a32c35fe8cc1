package actors

import (
	"errors"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	firstMailRetry    = 100 * time.Millisecond
	maxMailRetry      = 10 * time.Second
	maxLettersAtATime = 256
)

// postOffice sends a world's letters once they are durable, one batch at a time to each receiver.
type postOffice struct {
	durableLetter uint64
	sending       map[string]bool // false while the receiver waits for a retry
	mailTimer     *engine.Timer
	mailFailures  int
}

type (
	mailDue         struct{}
	lettersAnswered struct {
		world *driver.World
		to    string
		upTo  uint64
		err   error
	}
)

// sendMail sends to each receiver that has nothing on its way and is not waiting for a retry.
func (s *gameState) sendMail(c *engine.Context) {
	if !s.live {
		return
	}
	var batches []*messages.Deliver
	byReceiver := map[string]*messages.Deliver{}
	for _, letter := range s.world.Outbox() {
		inFlight, known := s.sending[letter.To]
		if letter.Number > s.durableLetter || inFlight || known && s.mailTimer.Armed() {
			continue
		}
		batch := byReceiver[letter.To]
		if batch == nil {
			batch = &messages.Deliver{From: s.link.Name, To: letter.To}
			batches, byReceiver[letter.To] = append(batches, batch), batch
		}
		if len(batch.Letters) < maxLettersAtATime {
			batch.Letters = append(batch.Letters, letter)
		}
	}
	for _, batch := range batches {
		if s.sending == nil {
			s.sending = map[string]bool{}
		}
		s.sending[batch.To] = true
		answered := lettersAnswered{world: s.world, to: batch.To, upTo: batch.Letters[len(batch.Letters)-1].Number}
		batch.Ask = askThen(c, func(_ struct{}, err error) any {
			answered.err = err
			return answered
		})
		if peers := s.Peers.Get(); peers != nil {
			peers.Deliver(batch)
		} else {
			s.GameInstance.Tell(batch)
		}
	}
}

func (s *gameState) lettersAnswered(c *engine.Context, m lettersAnswered) {
	switch {
	case m.world != s.world || s.ended:
	case m.err != nil || !s.live:
		if s.sending[m.to] = false; s.live && errors.Is(m.err, saveload.ErrNotFound) {
			s.world.Vanished(m.to)
		}
		if s.live && !s.mailTimer.Armed() {
			c.Log().Warn("commands to another world wait in the outbox", "world", s.link.Name, "to", m.to, "error", m.err)
			s.mailTimer = c.After(backOff(s.mailFailures, firstMailRetry, maxMailRetry), mailDue{})
			s.mailFailures++
		}
	default:
		if delete(s.sending, m.to); len(s.sending) == 0 {
			s.mailFailures = 0
		}
		s.world.Delivered(m.to, m.upTo)
		s.sendMail(c)
	}
}

func (s *gameState) receiveLetters(c *engine.Context, m *messages.Deliver) {
	var err error
	switch {
	case !s.play(c, m, func() { err = s.world.Receive(m.From, m.Letters) }):
	case err != nil:
		m.Refuse(err)
	default:
		s.whenDurable(func(_ uint64, err error) { m.Reply.Resolve(struct{}{}, err) })
	}
}
