package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/feed"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// commandDesk runs a world's commands and their background work, and answers them.
type commandDesk struct {
	state    *gameState
	retries  []*messages.Command // wait for an unfinished command that has their idempotency key, or is before them in their feed
	feeds    feed.Turns
	lateWork []workDone      // ended while the world was not serving
	work     context.Context //nolint:containedctx // it ends the life's background work
	endWork  context.CancelFunc
}

type workDone struct {
	world *driver.World
	input driver.WorkDone
}

func (d *commandDesk) run(m *messages.Command) {
	s := d.state
	if err := cmp.Or(s.players.roster.Check(m.Sender), s.players.barred(m.User, m.Request.Type.Name)); err != nil {
		m.Refuse(err)
		return
	}
	m.Request.User, m.Request.Origin = m.User, m
	turn := d.feeds.Of(m.Feed)
	if turn == feed.Missed {
		m.Refuse(worlderr.NotRun(fmt.Errorf("%w: an earlier command of its feed has not run", engine.ErrOverloaded)))
		return
	}
	if turn == feed.Later || s.world.Pending(&m.Request) {
		d.retries = append(d.retries, m)
		return
	}
	d.feeds.Started(m.Feed)
	if outcome := s.applyFor(m, &m.Request); !outcome.Deferred {
		d.answer(m, outcome)
	}
}

func (d *commandDesk) answer(m *messages.Command, outcome driver.Outcome) {
	reply, err := outcome.Reply, outcome.Err
	if err == nil && m.Subscriber != nil {
		err = d.state.subscribe(m.Sender, m.Subscriber)
	}
	d.feeds.Ended(m.Feed, err == nil)
	ran := err == nil || errors.Is(err, worlderr.ErrReplyLost)
	m.Durable = m.Durable || m.User != "" && d.state.audience.held != nil // a reply is something that a player sees
	if !ran || !m.Durable && !m.Request.Type.AlwaysDurable && !outcome.Durable {
		m.Reply.Resolve(reply, err)
		return
	}
	answerWhenDurable(&d.state.saver, m.Reply, reply, err)
}

func answerWhenDurable[T any](saver *checkpointer, promise *engine.Promise[T], reply T, err error) {
	saver.await(func(_ uint64, unsaved error) {
		if unsaved != nil {
			promise.Fail(fmt.Errorf("%w: the command ran, but is not durable: %w", engine.ErrOutcomeUnknown, unsaved))
			return
		}
		promise.Resolve(reply, err)
	})
}

func (d *commandDesk) press(m *messages.Press) {
	players := &d.state.players
	err := players.roster.Check(m.Sender)
	if err == nil && !players.bars.Empty() {
		err = players.barred(m.User, d.state.world.Player(m.User).Commands(m.Key)...)
	}
	if err != nil {
		m.Refuse(err)
		return
	}
	outcome := d.state.applyFor(m, driver.Press{User: m.User, Key: m.Key})
	ran, _ := outcome.Reply.([]string)
	if outcome.Durable || len(ran) > 0 && d.state.audience.held != nil {
		answerWhenDurable(&d.state.saver, m.Reply, ran, outcome.Err)
		return
	}
	m.Reply.Resolve(ran, outcome.Err)
}

func (d *commandDesk) startWork(work *driver.Work) {
	if d.work == nil {
		d.work, d.endWork = context.WithCancel(context.Background())
	}
	world, ctx := d.state.world, d.work
	reply := engine.Answer(d.state.c, func(result any, err error) any {
		return workDone{world, driver.WorkDone{Work: work, Result: result, Err: err}}
	})
	engine.Job("work of "+d.state.link.Name, reply, func() (any, error) { return work.Run(ctx) })
}

func (d *commandDesk) finishWork(m workDone) {
	switch s := d.state; {
	case m.world != s.world || !s.phase.Alive():
	case !s.phase.Serves():
		d.lateWork = append(d.lateWork, m)
	default:
		s.apply(m.input)
		for _, retry := range take(&d.retries) {
			s.request(retry)
		}
	}
}

func (d *commandDesk) finishLateWork() {
	for _, done := range take(&d.lateWork) {
		d.finishWork(done)
	}
}

func (d *commandDesk) endLife(unknown error) {
	if d.work != nil {
		d.endWork()
	}
	for _, request := range d.state.world.End() {
		if command, ok := request.Origin.(*messages.Command); ok {
			command.Refuse(unknown)
		}
	}
	for _, retry := range d.retries {
		retry.Refuse(unknown)
	}
	*d = commandDesk{state: d.state}
}
