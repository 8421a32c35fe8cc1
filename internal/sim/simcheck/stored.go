package simcheck

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// instant is a world as it was when a checkpoint was taken of it, which is what the store must hold once that has landed.
type instant struct {
	world      string
	components []liveComponent
	rest       *driver.Checkpoint
}

type liveComponent struct {
	driver.LiveComponent
	// Changed and Snapshot may clear a flag in a saved field, so the state from before them is as right as that from after.
	data, beforeHooks []byte
}

// encodedValue is a component as the last capture has shown it.
type encodedValue struct {
	value any
	data  []byte
}

// takeInstant is called just after a capture.
func (w *world) takeInstant() {
	live := w.life.LiveComponents()
	at := &instant{world: w.name, components: make([]liveComponent, len(live)), rest: w.life.WithoutComponents()}
	for i, c := range live {
		var shown []byte
		if j := slices.IndexFunc(w.encoded, func(e encodedValue) bool { return e.value == c.Value }); j >= 0 && w.capturedAt == w.step {
			shown = w.encoded[j].data
		}
		at.components[i] = liveComponent{c, shown, shown}
		if shown == nil || c.Hooks.Changed != nil || c.Hooks.Snapshot != nil {
			at.components[i].data, _ = codec.Marshal(c.Value) // the checkpoint fails if this does
		}
	}
	w.instant, w.encoded = at, w.encoded[:0]
}

// Committed sees a transaction that the store has applied, after Landed has seen its writes.
func (c *Checker) Committed(txn saveload.Txn) {
	at := c.landed
	if at == nil {
		return
	}
	c.landed = nil
	var stored *driver.Checkpoint // nil for a world of which only the profiles are stored
	if root := &txn.Writes[0]; root.Kind == saveload.WritePut && root.Record.Info.Schema == driver.CheckpointSchema {
		stored = c.Checkpoint(at.world)
		if part := differingPart(at.rest, stored); part != "" {
			c.failf(StoredIsLive, "a checkpoint of world %s differs from the world in %s", at.world, part)
		}
	}
	for i := range at.components {
		live := &at.components[i]
		switch key := driver.ProfileKey(live.User); {
		case !live.InProfile && stored != nil:
			c.compare(at.world, live, stored.ComponentsOf(live.Holder))
		case live.InProfile && slices.ContainsFunc(txn.Writes, func(w saveload.Write) bool { return w.Key == key }):
			h := c.history(key)
			profile, err := c.Memo.profile(h.versions[h.newest()].payload)
			if err != nil {
				c.failf(StoredIsLive, "%v cannot be read: %v", key, err)
			}
			c.compare(at.world, live, profile.Components)
		}
	}
}

func (m *Memo) profile(payload []byte) (driver.Profile, error) {
	if profile, known := m.profiles[string(payload)]; known {
		return profile, nil
	}
	profile, err := driver.ProfileFrom(payload)
	if err == nil && len(payload) <= maxMemoBytes && len(m.profiles) < maxMemoValues {
		m.profiles[string(payload)] = profile
	}
	return profile, err
}

func (c *Checker) compare(world string, live *liveComponent, stored map[string]driver.Saved) {
	saved, err := stored[live.Component].Flatten()
	if err != nil {
		c.failf(StoredIsLive, "a checkpoint of world %s has a %s that cannot be read: %v", world, simstate.Name(live.Place), err)
		return
	}
	if saved.Data != nil && (loadAlike(live.Value, live.data, saved.Data) || loadAlike(live.Value, live.beforeHooks, saved.Data)) {
		return
	}
	changes := simstate.Diff(simstate.Name(live.Place), live.data, saved.Data)
	c.failf(StoredIsLive, "a checkpoint of world %s does not hold the state that it was taken from:\n%s%s%s", world,
		simstate.Contrast(changes, "in the world", "in the store"), c.writerOf(world, changes), advice(live))
}

// loadAlike does not go by the bytes alone, since a type's own marshaler may write a map in any order.
func loadAlike(like any, a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	t := reflect.TypeOf(like).Elem()
	first, second := reflect.New(t).Interface(), reflect.New(t).Interface()
	return codec.Unmarshal(a, first) == nil && codec.Unmarshal(b, second) == nil && codec.Diff(first, second) == ""
}

// writerOf returns a line that says what last changed the first of the fields, if that is known.
func (c *Checker) writerOf(world string, changes []simstate.Change) string {
	if c.LastWriter == nil || len(changes) == 0 {
		return ""
	}
	if writer := c.LastWriter(world, changes[0].Path); writer != "" {
		return fmt.Sprintf("\n%s was last changed by %s.", changes[0].Path, writer)
	}
	return ""
}

func advice(live *liveComponent) (text string) {
	if live.Hooks.Changed != nil {
		text += fmt.Sprintf("\n%s.Changed must return true after every change to a saved field.", live.Component)
	}
	if live.Hooks.Snapshot != nil {
		text += fmt.Sprintf("\n%s.Snapshot must copy every saved field, and share no map, slice or pointer that the world changes.", live.Component)
	}
	if codec.HasTables(reflect.TypeOf(live.Value)) {
		text += "\n" + keptPointerAdvice
	}
	return text
}

// differingPart names the first part of the runtime's own state that the store has wrong, or returns "".
func differingPart(live, stored *driver.Checkpoint) string {
	switch {
	case live.Tick != stored.Tick || live.Time != stored.Time:
		return fmt.Sprintf("its clock: it was at tick %d, and the store has tick %d", live.Tick, stored.Tick)
	case !bytes.Equal(live.Random, stored.Random):
		return "its random source"
	case live.LastTimer != stored.LastTimer || !slices.EqualFunc(live.Timers, stored.Timers, func(a, b driver.Timer) bool { return a.ID == b.ID && a.Due == b.Due }):
		return fmt.Sprintf("its timers: it had %v, and the store has %v", timerNames(live.Timers), timerNames(stored.Timers))
	case live.Mail.Last != stored.Mail.Last || !slices.EqualFunc(live.Mail.Outbox, stored.Mail.Outbox, func(a, b driver.Letter) bool { return a.Number == b.Number }):
		return fmt.Sprintf("its outbox: it had %d letters, and the store has %d", len(live.Mail.Outbox), len(stored.Mail.Outbox))
	case !maps.Equal(live.Mail.Received, stored.Mail.Received):
		return fmt.Sprintf("the letters that it has taken: it had %v, and the store has %v", live.Mail.Received, stored.Mail.Received)
	case !slices.EqualFunc(live.Replies, stored.Replies, func(a, b driver.Remembered) bool { return a.Number == b.Number && a.Key == b.Key }):
		return fmt.Sprintf("its idempotency keys: it had %d, and the store has %d", len(live.Replies), len(stored.Replies))
	case !slices.EqualFunc(live.Seats, stored.Seats, func(a, b driver.Seat) bool { return a.User == b.User }):
		return fmt.Sprintf("its seats: it had %d, and the store has %d", len(live.Seats), len(stored.Seats))
	}
	return ""
}

func timerNames(timers []driver.Timer) (names []string) {
	for _, timer := range timers {
		names = append(names, fmt.Sprintf("%s at %v", timer.Command.Name, timer.Due))
	}
	return names
}
