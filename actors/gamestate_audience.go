package actors

import (
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
)

type eventStream = engine.Stream[messages.Event]

// audience holds a world's subscriptions. One that its reader has closed is dropped when that is noticed.
type audience struct {
	all      []*eventStream
	byUser   map[string][]*eventStream
	backlogs backlogs
	views    *viewDesk   // nil until a player opens a view
	held     *heldEvents // nil unless the world shows only what is durable
}

// holdIf makes the world show only what is durable, from now on.
func (a *audience) holdIf(onlyDurable bool) {
	if onlyDurable && a.held == nil {
		a.held = new(heldEvents)
	}
}

// endTurn comes before the turn's checkpoint starts, since it may ask for one.
func (a *audience) endTurn(s *gameState, turn any) {
	if a.held != nil {
		a.held.endTurn(s)
	}
	if a.views != nil {
		a.views.endTurn(turn)
	}
}

// add takes a subscription if there is room. An empty user is the host.
func (a *audience) add(user string, stream *eventStream, limit int) error {
	if len(a.all) >= limit || len(a.all) == cap(a.all) {
		a.all = slices.DeleteFunc(a.all, (*eventStream).Ended)
	}
	if len(a.all) >= limit {
		return fmt.Errorf("%w: the world has %d subscribers, which is Limits.Subscribers", engine.ErrOverloaded, limit)
	}
	a.all = append(a.all, stream)
	if user == "" {
		return nil
	}
	if a.byUser == nil {
		a.byUser = map[string][]*eventStream{}
	}
	a.byUser[user] = append(slices.DeleteFunc(a.byUser[user], (*eventStream).Ended), stream)
	return nil
}

// tell gives an event to one user's subscriptions, or with no user to all.
func (a *audience) tell(user string, event messages.Event) {
	a.backlogs.note(user, event)
	if a.held != nil {
		to := a.all
		if user != "" {
			to = a.byUser[user]
		}
		a.held.add(delivery{to: to, event: event})
		return
	}
	if user == "" {
		a.all = slices.DeleteFunc(a.all, func(stream *eventStream) bool { return !stream.Push(event) })
	}
	for _, stream := range a.byUser[user] {
		stream.Push(event)
	}
}

// catchUp gives a new subscription the events since its player joined or arrived.
func (a *audience) catchUp(user string, stream *eventStream) {
	b := a.backlogs[user]
	if b == nil {
		return
	}
	stream.Skip(b.missed)
	for _, event := range b.events {
		if a.held != nil {
			a.held.add(delivery{to: []*eventStream{stream}, event: event})
		} else {
			stream.Push(event)
		}
	}
}

func (a *audience) dismiss(user string, cause error) {
	if a.views != nil {
		a.views.dismiss(user, cause)
	}
	ending := delivery{to: a.byUser[user], end: cause}
	if a.held != nil {
		a.held.add(ending)
		a.all = slices.DeleteFunc(a.all, func(stream *eventStream) bool { return slices.Contains(ending.to, stream) })
	} else {
		ending.carryOut()
	}
	delete(a.backlogs, user)
	delete(a.byUser, user)
}

func (a *audience) dismissAll(cause error) {
	if a.views != nil {
		a.views.dismissAll(cause)
	}
	if a.held != nil {
		a.held.abandon()
	}
	for _, stream := range a.all {
		stream.End(cause)
	}
	a.all, a.byUser = nil, nil
}
