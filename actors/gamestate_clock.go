package actors

import (
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/measure/metrics"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	// A world that runs flat out looks at its mailbox after each burst of ticks.
	maxBurstTicks = 1024
	maxBurstTime  = time.Millisecond
	// Reading the clock costs as much as an empty tick. So while a burst's ticks take under cheapTick, only one in
	// cheapTicksPerReading does it.
	cheapTick            = time.Microsecond
	cheapTicksPerReading = 4
	// idleRounds is how many checks in a row must find a world unused. More checks put it to sleep closer to its time.
	idleRounds = 4
	// A world coasts only if that saves it shortestCoast ticks, and looks at the clock again after longestCoast.
	shortestCoast = 4
	longestCoast  = time.Hour
)

// worldClock decides when a world ticks, and when it has been idle for long enough to sleep.
type worldClock struct {
	state      *gameState
	plain      plainTicks
	ticker     engine.Ticker
	coast      *metrics.Coast // while the world has nothing to tick, in place of the ticker
	coastTimer *engine.Timer
	steps      []*messages.Step
	stepped    int // of the ticks that steps[0] asks for

	idleTimer *engine.Timer
	idleRound int
	used      bool   // since the last idleCheck
	visits    uint64 // as of the last idleCheck
}

type (
	tickDue   struct{}
	coastOver struct{} // like any message, it ends the coast
	idleCheck struct{}
)

// begin keeps a letter from starting a clock that the host had stopped.
func (k *worldClock) begin(stored driver.Clock) {
	if activity := &k.state.activity; activity.ForMail {
		activity.Paused = activity.Paused || stored&driver.ClockPaused != 0
		if stored&driver.ClockStepped != 0 {
			activity.Pace = messages.Stepped
		}
		k.state.publish()
	}
}

// note puts in the world's state how the host wants its clock.
func (k *worldClock) note() {
	s := k.state
	var clock driver.Clock
	if s.activity.Pace == messages.Stepped {
		clock |= driver.ClockStepped
	}
	if s.activity.Paused {
		clock |= driver.ClockPaused
	}
	if !s.activity.ForMail {
		s.world.Apply(clock) // it runs no game code
	}
}

func (k *worldClock) start() {
	k.note()
	k.markUsed()
	k.setTicker()
	if s := k.state; s.options.SleepAfter > 0 {
		k.idleTimer = s.c.After(s.options.SleepAfter/idleRounds, idleCheck{})
	}
}

func (k *worldClock) stop() {
	if k.coast != nil { // it has begun in this very turn, and would start the ticker again when it ends
		k.endCoast()
	}
	k.ticker.Stop()
	k.idleTimer.Stop()
}

func (k *worldClock) endLife(unknown error) {
	for _, step := range take(&k.steps) {
		step.Refuse(unknown)
	}
}

func (k *worldClock) setTicker() {
	switch s := k.state; {
	case len(k.steps) > 0 || s.activity.Pace == messages.Fast && !s.activity.Paused:
		k.ticker.Soon()
	case s.activity.Pace == messages.RealTime && !s.activity.Paused:
		k.noteFootprint()
		k.ticker.Start(s.world.Step())
	default:
		k.ticker.Stop()
	}
}

// noteFootprint tells the engine what memory a tick touches, unless the world is about to coast.
func (k *worldClock) noteFootprint() {
	s := k.state
	if s.world.QuietTicks() >= shortestCoast {
		return
	}
	footprint := k.ticker.NewFootprint()
	footprint.Add(&s.phase, &k.coast, &s.activity.Outbox, &s.host.Observe)
	footprint.AddStarts(&s.mail, &s.link.Clock)
	s.world.AddTo(footprint)
}

func (k *worldClock) set(pace messages.Pace, paused bool, ask messages.Ask[struct{}]) {
	if activity := &k.state.activity; activity.Pace != pace || activity.Paused != paused {
		activity.Pace, activity.Paused, activity.ForMail = pace, paused, false
		k.state.publish()
		k.note()
		k.setTicker()
	}
	ask.Reply.Resolve(struct{}{}, nil)
}

func (k *worldClock) step(m *messages.Step) {
	if activity := &k.state.activity; activity.Pace != messages.Stepped && !activity.Paused {
		m.Refuse(worlderr.NotRun(fmt.Errorf("%w: only a paused or a stepped world can be stepped", saveload.ErrInvalid)))
		return
	}
	if len(k.steps) == 0 {
		k.stepped = 0
	}
	k.steps = append(k.steps, m)
	k.ticker.Soon()
}

// tick runs the ticks that are due, and reports whether their turn can do without endTurn.
func (k *worldClock) tick() (turnIsOver bool) {
	s := k.state
	if k.ticker.Period() == 0 { // the world is being stepped, or runs flat out
		k.burst()
		return false
	}
	step := k.ticker.Period()
	owed, late := k.ticker.Take()
	if owed > 1 {
		owed = k.skipBeyondCatchUp(owed)
	}
	before, plain := dutiesOf(s.world), true
	for i := range owed {
		plain = k.tickOnce(late-time.Duration(i)*step) && plain
		if !s.phase.Serves() {
			return false
		}
	}
	if quiet := s.world.QuietTicks(); quiet >= shortestCoast {
		k.beginCoast(quiet)
	}
	return plain && k.plain.note(s, before)
}

// skipBeyondCatchUp returns how many of the owed ticks run. In an overloaded runtime, catching up would only take ticks
// from other worlds.
func (k *worldClock) skipBeyondCatchUp(owed int) int {
	s := k.state
	run := min(owed, s.MaxCatchUp)
	if s.c.Overloaded() {
		run = 1
	}
	s.link.Clock.Skipped.Add(uint64(owed - run))
	return run
}

// beginCoast stops visiting a world whose next ticks do nothing but move its clock. Its status counts them all the same.
func (k *worldClock) beginCoast(ticks uint64) {
	s, step := k.state, k.ticker.Period()
	k.coast = &metrics.Coast{Now: s.c.Uptime, First: k.ticker.Next(), Period: step, Ticks: min(ticks, uint64(longestCoast/step))}
	k.ticker.Stop()
	s.link.Clock.BeginCoast(k.coast)
	if k.coastTimer == nil {
		k.coastTimer = s.c.NewTimer(coastOver{})
	}
	k.coastTimer.Reset(k.coast.Due(k.coast.Ticks-1) - s.c.Uptime())
}

// endCoast comes before any message. It leaves the world as if it had ticked all along.
func (k *worldClock) endCoast() {
	s, coast := k.state, take(&k.coast)
	k.coastTimer.Stop()
	passed := s.link.Clock.EndCoast()
	if passed > 0 {
		s.world.Apply(driver.Pass{Ticks: passed}) // it runs no game code, and has no effects
	}
	k.ticker.StartAt(coast.Due(passed), coast.Period)
}

func (k *worldClock) burst() {
	s := k.state
	began := s.c.Uptime()
	stepDone := func() bool { return len(k.steps) > 0 && k.stepped == k.steps[0].Ticks }
	for ticks, nextReading := 1, 1; ticks <= maxBurstTicks && !stepDone(); ticks++ {
		k.tickOnce(0)
		if !s.phase.Serves() {
			return
		}
		k.stepped++
		if ticks < nextReading {
			continue
		}
		took := s.c.Uptime() - began
		if took >= maxBurstTime {
			break
		}
		if took < time.Duration(ticks)*cheapTick {
			nextReading = ticks + cheapTicksPerReading
		}
	}
	if stepDone() {
		k.steps[0].Reply.Resolve(s.world.Ticks(), nil)
		k.steps, k.stepped = k.steps[1:], 0
	}
	k.setTicker()
}

// tickOnce reports whether the outcome of the tick was empty.
func (k *worldClock) tickOnce(late time.Duration) bool {
	s := k.state
	var began time.Duration
	if s.Metrics.TimesTicks() {
		began = s.c.Uptime()
	}
	outcome := s.applyFor(tickDue{}, driver.Tick{})
	if !s.phase.Serves() {
		return false
	}
	s.link.Clock.SetTick(s.world.Ticks(), late)
	if late > k.ticker.Period() {
		s.link.Clock.Late.Add(1)
	}
	if s.Metrics.TimesTicks() {
		s.Metrics.TickTimed(s.c.Uptime()-began, late)
	}
	return outcome.Effects == nil && !outcome.Durable
}

func (k *worldClock) markUsed() { k.used = true }

// inUse reports whether the world has had a request since the last idleCheck, or has something under way. Its IdleRule may
// count players too, and may leave requests and mail out.
func (k *worldClock) inUse() bool {
	s := k.state
	if len(k.steps) > 0 || !s.players.roster.Settled() {
		return true
	}
	if s.options.IdleRule != messages.SleepWhenUnused && (s.world.Occupied() || s.world.Visits() != k.visits) {
		return true
	}
	if s.options.IdleRule == messages.CloseWhenEmpty {
		return s.world.Working()
	}
	return k.used || s.world.Busy()
}

func (k *worldClock) checkIdle() {
	k.idleRound++
	if k.inUse() {
		k.used, k.visits, k.idleRound = false, k.state.world.Visits(), 0
	}
	switch s := k.state; {
	case k.idleRound < idleRounds:
	case s.options.IdleRule == messages.CloseWhenEmpty:
		s.GameInstance.Tell(messages.Close{World: s.link, Cause: worlderr.ErrClosed})
	case !s.options.Ephemeral: // it could not wake
		k.idleRound = 0
		s.link.Mode.Tell(messages.Idle{})
	}
	k.idleTimer.Reset(k.state.options.SleepAfter / idleRounds)
}
