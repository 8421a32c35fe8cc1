package driver

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

func byDue(a, b Timer) int { return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.ID, b.ID)) }

// After sets a timer, which repeats unless every is 0. It panics on a command that no timer can carry.
func (w *World) After(delay, every time.Duration, command any) uint64 {
	w.mutate("set a timer")
	packed, err := w.game.pack(command)
	if err != nil {
		panic(err)
	}
	w.stored.LastTimer++
	// Never in this tick, or a handler that sets itself again would hold the world for ever.
	due := w.stored.Time + min(max(delay, 1), time.Duration(1<<63-1)-w.stored.Time)
	w.schedule(Timer{ID: w.stored.LastTimer, Due: due, Every: every, Command: packed})
	return w.stored.LastTimer
}

func (w *World) schedule(t Timer) {
	at, _ := slices.BinarySearchFunc(w.stored.Timers, t, byDue)
	w.stored.Timers = slices.Insert(w.stored.Timers, at, t)
}

// Cancel removes a timer, and reports whether it was still there.
func (w *World) Cancel(id uint64) bool {
	w.mutate("cancel a timer")
	for _, timers := range []*[]Timer{&w.stored.Timers, &w.parked} {
		if i := slices.IndexFunc(*timers, func(t Timer) bool { return t.ID == id }); i >= 0 {
			*timers = slices.Delete(*timers, i, i+1)
			return true
		}
	}
	return false
}

func (w *World) fireTimers() {
	for len(w.stored.Timers) > 0 && w.stored.Timers[0].Due <= w.stored.Time {
		timer := w.stored.Timers[0]
		w.stored.Timers = w.stored.Timers[1:]
		t, command, err := w.game.unpack(timer.Command)
		if err == nil {
			_, err = w.receiver(t, w.owner())
		}
		if err != nil {
			w.parked = append(w.parked, timer)
			continue
		}
		if timer.Every > 0 {
			// Periods that are already over, as after parking, are not made up for.
			timer.Due += timer.Every * (1 + (w.stored.Time-timer.Due)/timer.Every)
			w.schedule(timer)
		}
		if _, err := w.owner().Do(t, command); err != nil && !errors.Is(err, ErrNotRun) {
			w.Log().Warn("a timer's command failed", "command", t.Name, "error", err)
		}
	}
}

// wakeTimers gives parked timers another chance, since their component may be back.
func (w *World) wakeTimers() {
	for _, timer := range w.parked {
		w.schedule(timer)
	}
	w.parked = nil
}
