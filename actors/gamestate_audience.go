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
	all    []*eventStream
	byUser map[string][]*eventStream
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
