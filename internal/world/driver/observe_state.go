package driver

import (
	"cmp"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
)

// LiveComponent shows a test one component of a running world.
type LiveComponent struct {
	Place
	Value any
	// InProfile says that it is stored in its player's profile, and not in the world's checkpoint.
	InProfile bool
	Hooks     *Hooks

	tables []*trackedTable
}

// LiveComponents returns the world's components, and then each present player's.
func (w *World) LiveComponents() []LiveComponent {
	count := len(w.components.live)
	for _, p := range w.players {
		count += len(p.profile.live) + len(p.pawn.live)
	}
	all := make([]LiveComponent, 0, count)
	w.EachLiveComponent(func(c LiveComponent) { all = append(all, c) })
	return all
}

// EachLiveComponent visits what LiveComponents returns, and allocates nothing.
func (w *World) EachLiveComponent(visit func(LiveComponent)) {
	visitSet := func(holder Holder, s *set) {
		for _, c := range s.live {
			visit(LiveComponent{Place{Holder: holder, Component: c.kind.Name}, c.value, c.inProfile, &c.kind.Hooks, c.tables})
		}
	}
	visitSet(Holder{}, &w.components)
	for _, p := range w.players {
		visitSet(Holder{ScopePlayer, p.User()}, &p.profile)
		visitSet(Holder{ScopePawn, p.User()}, &p.pawn)
	}
}

// EachTable visits the component's tables, with the number of rows that each has marked as changed since the last capture.
// A table that game code has replaced since then is saved whole, and has the number -1.
func (c LiveComponent) EachTable(visit func(table codec.TableField, marked int)) {
	for _, table := range c.tables {
		if table.replaced() {
			visit(table.TableField, -1)
		} else {
			visit(table.TableField, table.cursor.Count())
		}
	}
}

// ComponentsOf returns the components that the checkpoint has of one holder.
func (c *Checkpoint) ComponentsOf(holder Holder) map[string]Saved {
	switch holder.Scope {
	case ScopePlayer:
		return c.Private[holder.User].Components
	case ScopePawn:
		if i := slices.IndexFunc(c.Seats, func(seat Seat) bool { return seat.User == holder.User }); i >= 0 {
			return c.Seats[i].Pawn
		}
		return nil
	}
	return c.Components
}

// WithoutComponents returns what a checkpoint of this instant must hold of the runtime's own state, in the order in which it is
// read back. It does not go through a capture, so that a test can hold captures to it.
func (w *World) WithoutComponents() *Checkpoint {
	c := &Checkpoint{Tick: w.stored.Tick, Time: w.stored.Time, LastTimer: w.stored.LastTimer, Mail: w.stored.Mail}
	c.Random, _ = w.source.MarshalBinary() // it cannot fail
	c.Mail.Outbox, c.Mail.Received = slices.Clone(c.Mail.Outbox), maps.Clone(c.Mail.Received)
	c.Replies, c.Seats, c.Timers = slices.Clone(w.replies.list), w.seatRows(), w.TimersAfter(0)
	return c
}

// LastTimer returns the ID of the newest timer that the world has set.
func (w *World) LastTimer() uint64 { return w.stored.LastTimer }

// TimersAfter returns the timers whose IDs are above id, in the order of their IDs.
func (w *World) TimersAfter(id uint64) (timers []Timer) {
	if id == w.stored.LastTimer {
		return nil
	}
	for queued := range w.timers.due {
		if queued > id {
			timer, _ := w.timers.find(queued)
			timers = append(timers, timer)
		}
	}
	for _, timer := range w.timers.parked {
		if timer.ID > id {
			timers = append(timers, timer)
		}
	}
	slices.SortFunc(timers, func(a, b Timer) int { return cmp.Compare(a.ID, b.ID) })
	return timers
}

// EmittedEvents returns the events that the running input has emitted so far.
func (w *World) EmittedEvents() []Event { return w.effects.Events }
