package actors

import (
	"context"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/life"
	"github.com/greenroom/greenroom/messages"
)

const firstInboxRetry, maxInboxRetry = 100 * time.Millisecond, 10 * time.Second

// inboxReader reads a player's inbox when PostOffice says that it has grown, and has the new commands run.
type inboxReader struct{ state *gameState }

type (
	// inboxDue is a reading that has yet to start.
	inboxDue struct {
		*messages.CheckInbox
		failures int
	}
	// inboxRead is a reading that has ended. It is a request, since it may have to wait for the world to serve.
	inboxRead struct {
		inboxDue
		inbox driver.Inbox
		err   error
	}
)

func (r inboxReader) start(m inboxDue) {
	s := r.state
	if !s.players.roster.Holds(m.User) || s.refusal != nil {
		m.Reply.Resolve(false, nil)
		return
	}
	k := claimant{env: s.env, engine: s.c.Engine, world: s.link.Name}
	reply := engine.Answer(s.c, func(inbox driver.Inbox, err error) any { return &inboxRead{m, inbox, err} })
	engine.Job("inbox of "+m.User, reply, func() (driver.Inbox, error) { return k.readInbox(context.Background(), m.User) })
}

func (r inboxReader) serve(m *inboxRead) {
	s := r.state
	switch {
	case !s.players.roster.Holds(m.User):
		m.Reply.Resolve(false, nil)
	case m.err != nil:
		m.Refuse(m.err)
		again := inboxDue{&messages.CheckInbox{User: m.User}, m.failures + 1}
		s.c.After(life.BackOff(again.failures, firstInboxRetry, maxInboxRetry), again)
	default:
		input := driver.ReadInbox{User: m.User, Inbox: s.players.roster.NoteInbox(m.User, m.inbox)}
		if err := s.apply(input).Err; err != nil {
			m.Refuse(err)
			return
		}
		answerWhenDurable(&s.saver, m.Reply, true, nil)
	}
}
