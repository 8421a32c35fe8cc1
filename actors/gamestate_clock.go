package actors

import (
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// A world that runs flat out looks at its mailbox after each burst.
const (
	maxBurstTicks = 1024
	maxBurstTime  = time.Millisecond
)

// worldClock decides when a world ticks, and when it has been idle for long enough to sleep.
type worldClock struct {
	ticker *engine.Timer
	due    time.Time // of the next tick in real time
	steps  []*messages.Step
	run    int // of the ticks that steps[0] asks for

	idleTimer *engine.Timer
	idleRound int
	used      bool // since the last idleCheck
}

type (
	tickDue   struct{}
	idleCheck struct{}
)

// idleRounds is how many checks in a row must find a world unused. More checks put it to sleep closer to its time.
const idleRounds = 4

func (s *gameState) startClock(c *engine.Context) {
	s.setTicker(c)
	if s.options.SleepAfter > 0 {
		s.idleTimer = c.After(s.options.SleepAfter/idleRounds, idleCheck{})
	}
}

func (s *gameState) setTicker(c *engine.Context) {
	switch {
	case len(s.steps) > 0 || s.activity.Pace == messages.Fast && !s.activity.Paused:
		s.ticker.Soon()
	case s.activity.Pace == messages.RealTime && !s.activity.Paused:
		// On a common grid, so that many worlds share one wake-up of the process.
		now := c.Now()
		s.due = now.Add(s.world.Step() - time.Duration(now.Nanosecond())%min(s.world.Step(), time.Millisecond))
		s.ticker.At(s.due)
	default:
		s.ticker.Stop()
	}
}

func (s *gameState) controlClock(c *engine.Context, request engine.Request) {
	before := s.activity
	var reply *engine.Promise[struct{}]
	switch m := request.(type) {
	case *messages.SetPace:
		s.activity.Pace, reply = m.Pace, m.Reply
	case *messages.SetPaused:
		s.activity.Paused, reply = m.Paused, m.Reply
	case *messages.Step:
		if s.activity.Pace != messages.Stepped && !s.activity.Paused {
			m.Refuse(worlderr.NotRun(fmt.Errorf("%w: only a paused or a stepped world can be stepped", saveload.ErrInvalid)))
			return
		}
		if len(s.steps) == 0 {
			s.run = 0
		}
		s.steps = append(s.steps, m)
		s.ticker.Soon()
	}
	if s.activity.Pace != before.Pace || s.activity.Paused != before.Paused {
		s.changed = true
		s.publish()
		s.setTicker(c)
	}
	reply.Resolve(struct{}{}, nil)
}

func (s *gameState) tick(c *engine.Context) {
	if len(s.steps) > 0 || s.activity.Pace == messages.Fast {
		s.burst(c)
		return
	}
	step, late := s.world.Step(), c.Now().Sub(s.due)
	owed := int(late/step) + 1
	if skipped := owed - s.MaxCatchUp; skipped > 0 {
		s.link.Clock.Skipped.Add(uint64(skipped))
	}
	for i := range min(owed, s.MaxCatchUp) {
		if !s.tickOnce(c, late-time.Duration(i)*step) {
			return
		}
	}
	s.due = s.due.Add(time.Duration(owed) * step)
	s.ticker.At(s.due)
}

func (s *gameState) burst(c *engine.Context) {
	began := c.Now()
	for range maxBurstTicks {
		if len(s.steps) > 0 && s.run == s.steps[0].Ticks {
			break
		}
		if !s.tickOnce(c, 0) {
			return
		}
		if s.run++; c.Now().Sub(began) >= maxBurstTime {
			break
		}
	}
	if len(s.steps) > 0 && s.run == s.steps[0].Ticks {
		s.steps[0].Reply.Resolve(s.world.Ticks(), nil)
		s.steps, s.run = s.steps[1:], 0
	}
	s.setTicker(c)
}

func (s *gameState) tickOnce(c *engine.Context, late time.Duration) bool {
	var began time.Time
	if s.Metrics.TimesTicks() {
		began = c.Now()
	}
	if !s.play(c, nil, s.world.Tick) {
		return false
	}
	s.link.Clock.Tick.Store(s.world.Ticks())
	s.link.Clock.Lateness.Store(int64(late))
	if late > s.world.Step() {
		s.link.Clock.Late.Add(1)
	}
	if s.Metrics.TimesTicks() {
		s.Metrics.TickTimed(c.Now().Sub(began), late)
	}
	return true
}

func (s *gameState) checkIdle() {
	s.idleRound++
	if s.used || !s.quiet() {
		s.used, s.idleRound = false, 0
	}
	if s.idleRound >= idleRounds {
		s.idleRound = 0
		s.link.Mode.Tell(messages.Idle{})
	}
	s.idleTimer.Reset(s.options.SleepAfter / idleRounds)
}

func (s *gameState) quiet() bool { return !s.world.Busy() && len(s.steps) == 0 && !s.inTransit() }
