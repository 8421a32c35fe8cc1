package actors

import (
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
)

type eventStream = engine.Stream[messages.Event]

// audience holds a world's subscriptions. One that its reader has closed is dropped when that is noticed.
type audience struct {
	all    []*eventStream
	byUser map[string][]*eventStream
}

// add reports whether there was room. An empty user is the host.
func (a *audience) add(user string, stream *eventStream, limit int) bool {
	if len(a.all) >= limit || len(a.all) == cap(a.all) {
		a.all = slices.DeleteFunc(a.all, (*eventStream).Ended)
	}
	if len(a.all) >= limit {
		return false
	}
	if a.all = append(a.all, stream); user == "" {
		return true
	}
	if a.byUser == nil {
		a.byUser = map[string][]*eventStream{}
	}
	a.byUser[user] = append(slices.DeleteFunc(a.byUser[user], (*eventStream).Ended), stream)
	return true
}

// tell gives an event to one user's subscriptions, or with no user to all.
func (a *audience) tell(user string, event messages.Event) {
	if user == "" {
		a.all = slices.DeleteFunc(a.all, func(stream *eventStream) bool { return !stream.Push(event) })
	}
	for _, stream := range a.byUser[user] {
		stream.Push(event)
	}
}

func (a *audience) dismiss(user string, cause error) {
	for _, stream := range a.byUser[user] {
		stream.End(cause)
	}
	delete(a.byUser, user)
}

func (a *audience) dismissAll(cause error) {
	for _, stream := range a.all {
		stream.End(cause)
	}
	*a = audience{}
}
