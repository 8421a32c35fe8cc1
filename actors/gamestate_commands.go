package actors

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
)

type workDone struct {
	world  *driver.World
	work   *driver.Work
	result any
	err    error
}

func (s *gameState) command(c *engine.Context, m *messages.Command) {
	if err := s.checkSender(m.Sender); err != nil {
		m.Refuse(err)
		return
	}
	m.Request.User, m.Request.Origin = m.User, m
	if s.world.Pending(&m.Request) {
		s.twins = append(s.twins, m)
		return
	}
	var answer driver.Answer
	var done bool
	if s.play(c, m, func() { answer, done = s.world.Run(&m.Request) }) && done {
		s.answer(answer)
	}
}

func (s *gameState) answer(a driver.Answer) {
	m := a.Request.Origin.(*messages.Command)
	if a.Err == nil && m.Subscriber != nil {
		a.Err = s.subscribe(m.Sender, m.Subscriber)
	}
	if a.Err != nil || !m.Durable {
		m.Reply.Resolve(a.Reply, a.Err)
		return
	}
	s.whenDurable(func(_ uint64, err error) {
		if err != nil {
			m.Refuse(fmt.Errorf("%w: the command ran, but is not durable: %w", engine.ErrOutcomeUnknown, err))
			return
		}
		m.Reply.Resolve(a.Reply, nil)
	})
}

func (s *gameState) startWork(c *engine.Context, work *driver.Work) {
	world, ctx := s.world, s.life
	reply := engine.Answer(c, func(result any, err error) any { return workDone{world, work, result, err} })
	engine.Job("work of "+s.link.Name, reply, func() (any, error) { return work.Run(ctx) })
}

func (s *gameState) finishWork(c *engine.Context, m workDone) {
	switch {
	case m.world != s.world || s.ended:
	case !s.live:
		s.lateWork = append(s.lateWork, m)
	case s.play(c, nil, func() { s.world.Finish(m.work, m.result, m.err) }):
		twins := s.twins
		s.twins = nil
		for _, twin := range twins {
			s.request(c, twin)
		}
	}
}

func (s *gameState) press(c *engine.Context, m *messages.Press) {
	var ran []string
	err := s.checkSender(m.Sender)
	if err == nil {
		s.play(c, m, func() { ran, err = s.world.Press(m.User, m.Key) })
	}
	m.Reply.Resolve(ran, err)
}

func (s *gameState) remap(m *messages.Remap) {
	err := s.checkSender(m.Sender)
	if err == nil && m.Mapping != "" {
		err = s.world.Player(m.User).Remap(m.Mapping, m.Key)
	}
	if err != nil {
		m.Refuse(err)
		return
	}
	m.Reply.Resolve(s.world.Player(m.User).Keys(), nil)
}

func (s *gameState) subscribe(sender messages.Sender, stream *engine.Stream[messages.Event]) error {
	if err := s.checkSender(sender); err != nil {
		return err
	}
	if !s.audience.add(sender.User, stream, s.MaxSubscribers) {
		return fmt.Errorf("%w: the world has %d subscribers, which is Limits.Subscribers", engine.ErrOverloaded, s.MaxSubscribers)
	}
	return nil
}
