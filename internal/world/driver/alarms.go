package driver

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/world/tape"
)

const (
	// alarmsAtOnce bounds one Ring, so that ticks and commands get their turn between many alarms.
	alarmsAtOnce = 256
	// An alarm that fails is tried again after a pause, which doubles up to a limit.
	firstAlarmRetry, maxAlarmRetry = time.Second, time.Hour
	// alarmFailuresToReport is how often in a row an alarm must fail to count as failing.
	alarmFailuresToReport = 3
)

// Instant is a wall-clock time in Unix nanoseconds.
type Instant int64

// Never is later than any alarm.
const Never Instant = math.MaxInt64

// InstantOf returns the nearest Instant before Never.
func InstantOf(t time.Time) Instant { return min(Instant(t.Sub(time.Unix(0, 0))), Never-1) }

// Time returns the instant in UTC.
func (i Instant) Time() time.Time { return time.Unix(0, int64(i)).UTC() }

// Now returns the wall-clock time of the present turn. The clock is read only if game code asks for it.
func (w *World) Now() Instant {
	if !w.clockRead {
		w.clockRead, w.stored.Now = true, max(w.stored.Now, int64(InstantOf(w.host.Now())))
	}
	if w.recorder != nil {
		w.recorder.entry.Now = w.stored.Now
	}
	return Instant(w.stored.Now)
}

// At sets an alarm. It panics on a command that no timer can carry.
func (w *World) At(when time.Time, command any) uint64 {
	w.mutate("set an alarm")
	packed, err := w.pack(command)
	if err != nil {
		panic(err)
	}
	w.stored.LastTimer++
	// Never in this turn, or a handler that sets itself again would hold the world for ever.
	due := max(InstantOf(when), w.Now()+1)
	w.timers.add(Timer{ID: w.stored.LastTimer, Due: time.Duration(due), Command: packed, IsAlarm: true})
	return w.stored.LastTimer
}

// NextAlarm returns when the first alarm is due.
func (w *World) NextAlarm() Instant {
	if first, found := earliest(w.timers.alarms); found {
		return Instant(first.Due)
	}
	return Never
}

// NextAlarm returns when the first of a stored world's alarms is due.
func (c *Checkpoint) NextAlarm() Instant {
	next := Never
	for _, timer := range c.Timers {
		if timer.IsAlarm {
			next = min(next, Instant(timer.Due))
		}
	}
	return next
}

// FailingAlarm returns the error of the oldest alarm that keeps failing, or nil.
func (w *World) FailingAlarm() error {
	if len(w.failingAlarms) == 0 {
		return nil
	}
	return w.failingAlarms[slices.Min(slices.Collect(maps.Keys(w.failingAlarms)))]
}

// Ring is the [Input] that runs the alarms that are due. Its error is that of one which keeps failing.
type Ring struct{}

func (Ring) applyTo(w *World) (outcome Outcome) {
	for range alarmsAtOnce {
		alarm, found := earliest(w.timers.alarms)
		if !found || Instant(alarm.Due) > w.Now() {
			break
		}
		w.dirty, w.mustSave = true, true
		w.timers.remove(alarm.ID)
		delete(w.failingAlarms, alarm.ID)
		note := w.noteCommand(tape.Alarm, "", "", alarm.Command)
		if err := note.ended(w.runAlarm(alarm)); err != nil {
			outcome.Err = cmp.Or(w.retryAlarm(alarm, err), outcome.Err)
		}
	}
	return outcome
}

func (w *World) runAlarm(alarm Timer) error {
	id := commandID{Source: fromAlarm, Number: alarm.ID}
	return w.guarded(id, func(refused bool) error {
		if refused {
			w.host.fatal[id] = fatalTries - 1 // each later try may end one life
			return errFatalCommand
		}
		t, command, err := w.game.unpack(alarm.Command)
		if err == nil {
			_, err = w.owner().Do(t, command)
		}
		return err
	})
}

// retryAlarm sets an alarm again that has failed, and returns an error if it keeps doing that.
func (w *World) retryAlarm(alarm Timer, cause error) error {
	pause := min(firstAlarmRetry<<min(alarm.Failures, 16), maxAlarmRetry)
	alarm.Failures++
	alarm.Due = time.Duration(w.Now()) + pause
	w.timers.add(alarm)
	if alarm.Failures < alarmFailuresToReport {
		w.Log().Warn("an alarm failed, and will be tried again", "command", alarm.Command.Name, "in", pause, "error", cause)
		return nil
	}
	err := fmt.Errorf("the alarm %s has failed %d times, and is tried again in %v: %w", alarm.Command.Name, alarm.Failures, pause, cause)
	setIn(&w.failingAlarms, alarm.ID, err)
	return err
}
