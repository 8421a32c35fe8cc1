package world

import (
	"cmp"
	"iter"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// World is a world as its own game code sees it. It is valid only inside that code's calls.
type World driver.World

func (w *World) core() *driver.World { return (*driver.World)(w) }

// Name returns the name under which the world was opened.
func (w *World) Name() string { return w.core().Name() }

// Experience returns the name of the world's experience.
func (w *World) Experience() string { return w.core().Experience() }

// URL returns the world's travel URL, whose options game code may read. It is saved with the world.
func (w *World) URL() experience.URL { return w.core().Choice().URL }

// Tick returns the number of the tick that is running, or else of the last one. The first is 1.
func (w *World) Tick() uint64 { return w.core().Ticks() }

// Time returns the world time: the sum of the steps of all ticks so far.
func (w *World) Time() time.Duration { return w.core().Time() }

// Now returns the wall-clock time, in UTC. It is the same throughout one tick or one command, and never goes back within a world,
// even if the machine's clock does. In a simulation it is virtual.
func (w *World) Now() time.Time { return w.core().Now().Time() }

// TickLength returns the world time that one tick stands for, rounded down to a nanosecond.
func (w *World) TickLength() time.Duration { return w.core().Step() }

// Rand returns the world's random source, which is saved with it.
func (w *World) Rand() *rand.Rand { return w.core().Rand() }

// Restoring reports whether the world is being set up from a checkpoint. An action's Activate and a callback of
// [World.OnLoaded] run then too, and can use it to avoid doing twice what the checkpoint already holds.
func (w *World) Restoring() bool { return w.core().Restoring() }

// Log returns the host's logger, with the world's name as an attribute.
func (w *World) Log() *slog.Logger { return w.core().Log() }

// Saves returns the runtime's save slots. Wait for an operation inside [Go] or [Later], never in the world.
func (w *World) Saves() saveload.Saves { return w.core().Saves() }

// Assets returns the assets of the world's experience and features.
func (w *World) Assets() Assets { return Assets{w.core().Assets()} }

// Priority orders the callbacks of [World.OnLoaded].
type Priority uint8

// The priorities, in the order in which they run. Waiting players spawn at the start of Normal.
const (
	High   = Priority(driver.High)
	Normal = Priority(driver.Normal)
	Low    = Priority(driver.Low)
)

// OnLoaded runs fn once, when the load or the switch that is under way has ended, or at once if there is none. If a switch
// fails, fn runs in the old experience, unless the new one registered it. Callbacks of one priority run in the order of
// their registration.
func (w *World) OnLoaded(priority Priority, fn func()) {
	w.core().OnLoaded(driver.Priority(priority), fn)
}

// Timer names a timer or an alarm. A component may save it.
type Timer uint64

// After gives the world a host's command after a span of world time, at the start of the tick that reaches it. Timers
// are saved with the world; one whose component is not there waits until it is. It panics on any other kind of command.
func After[C any](w *World, delay time.Duration, command C) Timer {
	return Timer(w.core().After(delay, 0, command))
}

// Every is [After], repeated until it is cancelled, and at most once a tick.
func Every[C any](w *World, period time.Duration, command C) Timer {
	return Timer(w.core().After(period, max(period, 1), command))
}

// At sets an alarm, which gives the world a host's command at a wall-clock time, or just after the present call if that has
// passed. The alarm is saved with the world, and its effect happens exactly once. It rings in a paused world, wakes a sleeping one,
// and opens a closed one, also after downtime. If its handler returns an error, it rings again after a second, and then after
// pauses that double up to an hour. At panics on any other kind of command.
func At[C any](w *World, when time.Time, command C) Timer { return Timer(w.core().At(when, command)) }

// Cancel removes a timer or an alarm, and reports whether it was still set.
func (w *World) Cancel(t Timer) bool { return w.core().Cancel(uint64(t)) }

// Emit sends a copy of an event to every subscriber, when the present call into game code ends. It panics if E is not
// registered with [Event], or if the event is nested too deep to be saved.
func Emit[E any](w *World, event E) { emit(w.core(), "", event) }

// EmitTo is [Emit] for one player's subscriptions.
func EmitTo[E any](p *Player, event E) { emit(p.core().World(), p.User(), event) }

func emit(w *driver.World, user string, event any) {
	kind, err := w.Game().Event(event)
	if err != nil {
		panic(err)
	}
	w.Emit(user, kind, event)
}

// Sorted walks a map in the order of its keys. Go's own order differs from run to run. Entries that are deleted on the
// way are passed over, and those that are added are not visited.
func Sorted[M ~map[K]V, K cmp.Ordered, V any](m M) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if value, ok := m[key]; ok && !yield(key, value) {
				return
			}
		}
	}
}
