package runtime

import (
	"context"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/viewstream"
	"github.com/greenroom/greenroom/messages"
)

// ErrUnsubscribed is what Next returns after Close.
var ErrUnsubscribed = viewstream.ErrClosed

// Event is something that a world's game code emitted, or else a reset, or the news of a journey.
type Event struct {
	// Name is as registered, and Value is the reader's own copy, of the registered type.
	Name  string
	Value any
	Tick  uint64
	// Missed counts the events that were dropped just before this one, because the reader was too slow. A reset may have
	// been among them.
	Missed int
	// Reset, if set, says why the world has gone back to its checkpoint of Tick. Whatever the reader built from earlier
	// events is out of date. Such an event has no name and no value.
	Reset error
	// Traveled, if set, names the world that the subscription's player has traveled to. Later events are that world's. Such an
	// event has no name, no value and no tick.
	Traveled string
}

// Subscription is a stream of a world's events, in order. It never slows the world. A player's follows them when they travel.
type Subscription struct {
	stream   *engine.Stream[messages.Event] // from the world in which it began
	follower *follower                      // nil for the host's
}

func newSubscription(from Sender) *Subscription {
	w, _ := from.from()
	s := &Subscription{stream: w.rt.newEventStream()}
	if p, isPlayer := from.(*Player); isPlayer {
		s.follower = p.newFollower(s.stream)
	}
	return s
}

func (rt *Runtime) newEventStream() *engine.Stream[messages.Event] {
	return engine.NewStream[messages.Event](rt.engine, "an event", rt.maxEvents)
}

// Subscribe returns the events from now on: those for everyone, and for a player also those for that player.
func Subscribe(ctx context.Context, from Sender) (*Subscription, error) {
	w, sender := from.from()
	s := newSubscription(from)
	m := &messages.Subscribe{Sender: sender, Subscription: messages.Subscription{Subscriber: s.stream}}
	if err := tellWorld(ctx, w, m); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// JoinAndSubscribe is [World.Join] and [Subscribe] in one step. The subscription begins with the events that game code emitted
// while the player joined, such as a greeting in Joined.
func (w *World) JoinAndSubscribe(ctx context.Context, user string, options ...JoinOption) (*Player, *Subscription, error) {
	seat, err := w.firstSeat(ctx, user, options)
	if err != nil {
		return nil, nil, err
	}
	s := newSubscription(seat.player)
	s.follower.state = following
	// The world keeps a new player's events until their handle awaits a journey.
	err = tellWorld(ctx, w, &messages.CatchUp{Sender: seat.ownSender(), Subscription: messages.Subscription{Subscriber: s.stream}})
	if err != nil {
		s.Close()
		w.link.State.Tell(&messages.Drop{Sender: seat.ownSender()}) // nobody gets the handle, so nobody else could
		return nil, nil, err
	}
	seat.awaitJourney()
	return seat.player, s, nil
}

// SubscribeFrom runs a query and subscribes in the same step, so that the events are exactly those after the snapshot.
func SubscribeFrom[R, Q any](ctx context.Context, from Sender, query Q) (R, *Subscription, error) {
	s := newSubscription(from)
	snapshot, err := send[R](ctx, from, query, s.stream, nil).Wait(ctx)
	if err != nil {
		s.Close()
		return snapshot, nil, err
	}
	return snapshot, s, nil
}

// Next waits for an event. Once the world has ended or the player's handle is stale, it returns the events that are left,
// and then the reason.
func (s *Subscription) Next(ctx context.Context) (Event, error) {
	stream := s.stream
	if s.follower != nil {
		stream = s.follower.current()
	}
	e, missed, err := stream.Next(ctx)
	if err != nil && s.follower != nil && err != ctx.Err() { //nolint:errorlint // Next returns it bare
		world, err := s.follower.advance(ctx, err)
		return Event{Traveled: world}, err
	}
	if err != nil {
		return Event{}, err
	}
	event := Event{Tick: e.Tick, Missed: missed, Reset: e.Reset}
	if e.Type != nil {
		event.Name = e.Type.Name
		event.Value, err = e.Type.Clone(e.Value)
	}
	return event, err
}

// Close ends the subscription. It may be called more than once.
func (s *Subscription) Close() {
	s.stream.End(ErrUnsubscribed)
	if s.follower != nil {
		s.follower.close()
	}
}
