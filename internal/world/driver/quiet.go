package driver

import (
	"math"
	"slices"
	"time"
)

// QuietTicks returns how many of the coming ticks will surely do nothing but move the clock, unless another input comes
// first. It may say a few too few.
func (w *World) QuietTicks() uint64 {
	if w.components.ticks() {
		return 0
	}
	for _, p := range w.players {
		if p.profile.ticks() || p.pawn.ticks() || !p.fullyAdvanced() {
			return 0
		}
	}
	next := w.timers.nextDue()
	for _, p := range w.seats {
		if p.seat.Expires != 0 {
			next = min(next, p.seat.Expires)
		}
	}
	if next <= w.stored.Time {
		return 0
	}
	return uint64((next - w.stored.Time - 1) / (w.Step() + 1)) // a step is rounded down, by less than a nanosecond
}

func (s *set) ticks() bool {
	return slices.ContainsFunc(s.live, func(c *instance) bool { return c.kind.Hooks.Tick != nil })
}

// fullyAdvanced reports whether advance has nothing left to do.
func (p *Player) fullyAdvanced() bool {
	return p.state == GameplayReady && !slices.ContainsFunc(p.pawn.live, func(c *instance) bool { return c.state != GameplayReady })
}

func (t *timers) nextDue() time.Duration {
	if first, found := earliest(t.queue); found {
		return first.Due
	}
	return math.MaxInt64
}

// pass moves the clock as so many ticks would.
func (w *World) pass(ticks uint64) {
	rate := uint64(w.stored.TickRate)
	timeOf := func(tick uint64) time.Duration {
		return time.Duration(tick/rate)*time.Second + time.Duration(tick%rate)*time.Second/time.Duration(rate)
	}
	w.clockMoved = true
	w.stored.Time += timeOf(w.stored.Tick+ticks) - timeOf(w.stored.Tick)
	w.stored.Tick += ticks
}
