package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// gameState owns a world's data, and is the only place where game code touches it.
//
// The actor outlasts the world's lives: a panic or a sleep drops the driver, and keeps the mailbox, the players' sessions
// and the subscribers. That is why handles stay valid and commands stay in order.
type gameState struct {
	*env
	link    *messages.World
	options messages.WorldOptions
	host    driver.Host

	world    *driver.World   // nil between lives
	life     context.Context //nolint:containedctx // it ends the life's background work
	endLife  context.CancelFunc
	ended    bool // the world may only be torn down
	live     bool // it takes requests and ticks
	held     []engine.Request
	refusal  error // of every request, once the world is ending for good
	failure  error // what ended the last life, until the next has loaded
	activity messages.Activity
	changed  bool // activity has yet to be published

	worldClock
	roster
	checkpoints
	postOffice
	audience audience
	twins    []*messages.Command // wait for the command that has their idempotency key
	lateWork []workDone          // ended while the world was not live
}

func newGameState(env *env, link *messages.World, options messages.WorldOptions) *gameState {
	s := &gameState{env: env, link: link, options: options}
	s.activity.Pace, s.activity.Paused, s.changed = options.Pace, options.Paused, true
	return s
}

func (s *gameState) Receive(c *engine.Context, message any) {
	s.receive(c, message)
	s.proceed(c)
	s.publish()
}

func (s *gameState) publish() {
	if s.changed {
		s.changed = false
		s.link.Activity.Set(s.activity)
	}
}

func (s *gameState) receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case tickDue:
		s.tick(c)
	case engine.Started:
		s.start(c)
	case *messages.Begin:
		s.begin(c, m)
	case *messages.Apply:
		s.apply(c, m)
	case *messages.Halt:
		s.beginHalt(c, m)
	case messages.Discard:
		s.world = nil
	case profileFetched:
		s.fetched(c, m)
	case claimReleased:
		s.released(c, m.member)
	case checkpointEnded:
		s.checkpointEnded(c, m)
	case checkpointDue:
		s.autosave(m)
	case workDone:
		s.finishWork(c, m)
	case lettersAnswered:
		s.lettersAnswered(c, m)
	case mailDue:
		s.sendMail(c)
	case idleCheck:
		s.checkIdle()
	case engine.Stopping:
		s.abandon(c, m.Cause)
	case engine.Request:
		s.request(c, m)
	}
}

func (s *gameState) start(c *engine.Context) {
	s.host = driver.Host{Name: s.link.Name, Game: s.Game, Limits: s.Limits, Log: c.Log(), Saves: s.Tree.Saves}
	if c.Observed() {
		s.host.Observe = c.Observe
	}
	s.ticker = c.NewTimer(tickDue{})
}

// request serves what needs no running world, and holds the rest until there is one.
func (s *gameState) request(c *engine.Context, request engine.Request) {
	switch m := request.(type) {
	case *messages.Describe:
		m.Reply.Resolve(s.describe(), nil)
		return
	case *messages.Evict:
		if s.evictAtOnce(c, m) {
			return
		}
	case *messages.Join:
		if s.world != nil && !s.ended && s.halt == nil {
			s.join(c, m)
			return
		}
	}
	switch {
	case s.refusal != nil:
		request.Refuse(worlderr.NotRun(s.refusal))
	case s.live:
		s.used = true
		s.serve(c, request)
	default:
		if s.held = append(s.held, request); len(s.held) == 1 {
			s.link.Mode.Tell(messages.Wake{})
		}
	}
}

func (s *gameState) serve(c *engine.Context, request engine.Request) {
	switch m := request.(type) {
	case *messages.Command:
		s.command(c, m)
	case *messages.Subscribe:
		m.Reply.Resolve(struct{}{}, s.subscribe(m.Sender, m.Subscriber))
	case *messages.Press:
		s.press(c, m)
	case *messages.Remap:
		s.remap(m)
	case *messages.Leave:
		s.leave(c, m)
	case *messages.Drop:
		s.drop(m)
	case *messages.Evict:
		s.evict(c, m)
	case *messages.Forget:
		s.forget(c, m)
	case *messages.Deliver:
		s.receiveLetters(c, m)
	case *messages.Save:
		s.whenDurable(m.Reply.Resolve)
	default:
		s.controlClock(c, request)
	}
}

// replay gives the held requests another turn, in order.
func (s *gameState) replay(c *engine.Context) {
	held := s.held
	s.held = nil
	for _, request := range held {
		s.request(c, request)
	}
}

// play runs game code and carries out its effects. If it panics, the life ends, request is told, and play returns false.
func (s *gameState) play(c *engine.Context, request engine.Request, code func()) bool {
	if panicked := s.runGameCode(code); panicked != nil {
		c.LogPanic("game code panicked", panicked, "world", s.link.Name)
		s.breakLife(c, panicked)
		if request != nil {
			request.Refuse(s.unknown())
		}
		return false
	}
	if effects := s.world.Effects(); effects != nil {
		s.carryOut(c, effects)
	}
	return true
}

func (s *gameState) runGameCode(code func()) (panicked *engine.PanicError) {
	defer func() {
		if value := recover(); value != nil {
			panicked = engine.Recovered(value)
		}
	}()
	code()
	if s.host.Observe != nil {
		s.host.Observe(driver.Played{World: s.world})
	}
	return nil
}

func (s *gameState) carryOut(c *engine.Context, effects *driver.Effects) {
	for _, panicked := range effects.Panics {
		c.LogPanic("game code panicked in a teardown", panicked, "world", s.link.Name)
	}
	if s.ended {
		return
	}
	for _, event := range effects.Events {
		s.audience.tell(event.User, messages.Event{Type: event.Type, Value: event.Value, Tick: event.Tick})
	}
	for _, departure := range effects.Departures {
		s.departed(departure)
	}
	if players := len(s.world.Players()); players != s.activity.Players {
		s.activity.Players, s.changed = players, true
		s.publish()
	}
	for _, arrival := range effects.Arrivals {
		s.arrived(c, arrival)
	}
	for _, answer := range effects.Answers {
		s.answer(answer)
	}
	for _, work := range effects.Work {
		s.startWork(c, work)
	}
}

// unknown is the answer to a request whose life ended under it.
func (s *gameState) unknown() error {
	if s.failure != nil && !errors.Is(s.failure, worlderr.ErrLost) {
		return fmt.Errorf("%w: %w: %w", engine.ErrOutcomeUnknown, worlderr.ErrFailed, s.failure)
	}
	return fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, cmp.Or(s.failure, s.refusal, worlderr.ErrClosed))
}

func (s *gameState) describe() (d messages.Description) {
	if s.live {
		d.Components = s.world.Describe()
		for _, p := range s.world.Players() {
			d.Players = append(d.Players, p.User())
		}
	}
	return d
}
