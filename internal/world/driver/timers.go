package driver

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/greenroom/greenroom/internal/world/worlderr"
)

func byDue(a, b Timer) int { return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.ID, b.ID)) }

// timers holds a world's timers and alarms. It takes no memory until there is one.
type timers struct {
	queue, alarms *btree.BTreeG[Timer]
	due           map[uint64]time.Duration // of those in either queue
	parked        []Timer                  // due, but for a command that nothing handles now, or that keeps panicking
	changes       changeSet

	lastStored uint64          // the newest ID in the checkpoint that this life began with
	setBy      map[uint64]Deed // for the timers that players have caused in this life, until they first fire
}

func (t Timer) bytes() int64 { return rowOverhead + t.Command.bytes() }

func (t *timers) count() int { return len(t.due) + len(t.parked) }

func (t *timers) restore(c *Checkpoint) {
	for _, timer := range c.Timers {
		t.add(timer)
	}
	c.Timers, t.lastStored = nil, c.LastTimer
	t.changes.clear()
}

func (t *timers) add(timer Timer) {
	t.enqueue(timer)
	t.changes.added(timer.ID, timer.bytes())
}

func (t *timers) park(timer Timer) {
	t.parked = append(t.parked, timer)
	t.changes.added(timer.ID, timer.bytes())
}

func (t *timers) enqueue(timer Timer) {
	queue := t.queueOf(timer)
	if *queue == nil {
		*queue = btree.NewG(16, func(a, b Timer) bool { return byDue(a, b) < 0 })
	}
	(*queue).ReplaceOrInsert(timer)
	setIn(&t.due, timer.ID, timer.Due)
}

func (t *timers) queueOf(timer Timer) **btree.BTreeG[Timer] {
	if timer.IsAlarm {
		return &t.alarms
	}
	return &t.queue
}

// earliest returns the first timer of a queue, which may be nil.
func earliest(queue *btree.BTreeG[Timer]) (Timer, bool) {
	if queue == nil {
		return Timer{}, false
	}
	return queue.Min()
}

func (t *timers) find(id uint64) (Timer, bool) {
	if due, queued := t.due[id]; queued {
		if t.alarms != nil {
			if alarm, found := t.alarms.Get(Timer{ID: id, Due: due}); found {
				return alarm, true
			}
		}
		return t.queue.Get(Timer{ID: id, Due: due})
	}
	if i := slices.IndexFunc(t.parked, func(timer Timer) bool { return timer.ID == id }); i >= 0 {
		return t.parked[i], true
	}
	return Timer{}, false
}

func (t *timers) remove(id uint64) bool {
	timer, found := t.find(id)
	if !found {
		return false
	}
	if _, queued := t.due[id]; queued {
		(*t.queueOf(timer)).Delete(timer)
		delete(t.due, id)
	} else {
		t.parked = slices.DeleteFunc(t.parked, func(timer Timer) bool { return timer.ID == id })
	}
	t.changes.removed(id, timer.bytes())
	return true
}

func (t *timers) takeDue(now time.Duration) (Timer, bool) {
	if len(t.due) == 0 {
		return Timer{}, false
	}
	first, found := earliest(t.queue)
	return first, found && first.Due <= now && t.remove(first.ID)
}

func (t *timers) list() []Timer {
	all := slices.Clone(t.parked)
	for _, queue := range []*btree.BTreeG[Timer]{t.queue, t.alarms} {
		if queue != nil {
			queue.Ascend(func(timer Timer) bool {
				all = append(all, timer)
				return true
			})
		}
	}
	return all
}

// After sets a timer, which repeats unless every is 0. It panics on a command that no timer can carry.
func (w *World) After(delay, every time.Duration, command any) uint64 {
	w.mutate("set a timer")
	packed, err := w.pack(command)
	if err != nil {
		panic(err)
	}
	w.stored.LastTimer++
	// Never in this tick, or a handler that sets itself again would hold the world for ever.
	due := w.stored.Time + min(max(delay, 1), math.MaxInt64-w.stored.Time)
	w.timers.add(Timer{ID: w.stored.LastTimer, Due: due, Every: every, Command: packed})
	if w.deed.User != "" {
		setIn(&w.timers.setBy, w.stored.LastTimer, w.deed)
	}
	return w.stored.LastTimer
}

// Cancel removes a timer, and reports whether it was still there.
func (w *World) Cancel(id uint64) bool {
	w.mutate("cancel a timer")
	delete(w.failingAlarms, id)
	delete(w.timers.setBy, id)
	return w.timers.remove(id)
}

func (w *World) fireTimers() {
	for timer, due := w.timers.takeDue(w.stored.Time); due; timer, due = w.timers.takeDue(w.stored.Time) {
		if timer.ID <= w.timers.lastStored {
			w.fireStored(timer)
			continue
		}
		// A restart may undo this timer and give its ID to another, so a panic is held against whoever set it.
		outer := w.deed
		w.deed = w.timers.setBy[timer.ID]
		delete(w.timers.setBy, timer.ID)
		w.fire(timer)
		w.deed = outer
	}
}

// fireStored fires a timer that a restart would bring back. It parks one that keeps panicking, until the world is next opened.
func (w *World) fireStored(timer Timer) {
	// Each period counts by itself, or those that pass would clear the count of the one that panics.
	id := commandID{Source: fromTimer, Series: uint64(timer.Due), Number: timer.ID}
	_ = w.guarded(id, func(refused bool) error { // it returns only what this returns
		if refused {
			w.Log().Error("a timer keeps panicking, and waits until the world is opened again", "command", timer.Command.Name)
			w.timers.park(timer)
		} else {
			w.fire(timer)
		}
		return nil
	})
}

func (w *World) fire(timer Timer) {
	t, command, err := w.game.unpack(timer.Command)
	if err == nil {
		_, err = w.receiver(t, w.owner())
	}
	if t == nil {
		w.Log().Warn("a timer waits for a command that is not registered; if it was renamed, use world.Formerly", "command", timer.Command.Name)
	}
	if err != nil {
		w.timers.park(timer)
		return
	}
	if timer.Every > 0 {
		// Periods that are already over, as after parking, are not made up for.
		timer.Due += timer.Every * (1 + (w.stored.Time-timer.Due)/timer.Every)
		w.timers.add(timer)
	}
	if _, err := w.owner().Do(t, command); err != nil && !errors.Is(err, worlderr.ErrNotRun) {
		w.Log().Warn("a timer's command failed", "command", t.Name, "error", err)
	}
}

// wakeTimers gives parked timers another chance, since their component may be back.
func (w *World) wakeTimers() {
	for _, timer := range w.timers.parked {
		w.timers.enqueue(timer)
	}
	w.timers.parked = nil
}
