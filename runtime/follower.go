package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
)

// maxLegs bounds the journeys by which a subscription's reader may fall behind.
const maxLegs = 16

// follower takes a player's subscription from world to world. The player's escort guards it.
type follower struct {
	player *Player
	state  followerState
	legs   []leg // the first is being read
}

type followerState uint8

const (
	requested followerState = iota // its request has not gone to a world, or has come back
	following
	finished // it is closed, or has fallen too far behind
)

// leg is the events of one stay in a world.
type leg struct {
	world  string
	stream *engine.Stream[messages.Event]
}

func (p *Player) newFollower(first *engine.Stream[messages.Event]) *follower {
	f := &follower{player: p, legs: []leg{{stream: first}}}
	p.escort.mu.Lock()
	defer p.escort.mu.Unlock()
	p.escort.followers = append(p.escort.followers, f)
	return f
}

func (f *follower) current() *engine.Stream[messages.Event] {
	f.player.escort.mu.Lock()
	defer f.player.escort.mu.Unlock()
	return f.legs[0].stream
}

// advance is for the reader, once the present leg has ended. It returns the next world, or else why that leg has ended.
func (f *follower) advance(ctx context.Context, ended error) (world string, err error) {
	if world, found := f.nextLeg(); found {
		return world, nil
	}
	if errors.Is(ended, ErrUnsubscribed) {
		return "", ended
	}
	if err := f.player.awaitArrival(ctx); err != nil {
		return "", err
	}
	if world, found := f.nextLeg(); found {
		return world, nil
	}
	return "", ended
}

func (f *follower) nextLeg() (world string, found bool) {
	f.player.escort.mu.Lock()
	defer f.player.escort.mu.Unlock()
	if len(f.legs) < 2 {
		return "", false
	}
	f.legs = slices.Delete(f.legs, 0, 1)
	return f.legs[0].world, true
}

func (f *follower) close() {
	e := f.player.escort
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, leg := range f.legs {
		leg.stream.End(ErrUnsubscribed)
	}
	f.state = finished
	e.followers = slices.DeleteFunc(e.followers, func(other *follower) bool { return other == f })
}

// noteSubscription sets the state of the follower that a request begins, if it begins one. The escort is locked.
func (e *escort) noteSubscription(request messages.Request, state followerState) {
	m, subscribes := request.(interface{ SubscriptionPart() *messages.Subscription })
	if !subscribes || m.SubscriptionPart().Subscriber == nil {
		return
	}
	for _, f := range e.followers {
		if f.legs[0].stream == m.SubscriptionPart().Subscriber && f.state != finished {
			f.state = state
		}
	}
}

// addLegs gives each subscription that follows the player a stream for this seat's world, and returns those.
func (s *seat) addLegs() (streams []*engine.Stream[messages.Event]) {
	e := s.player.escort
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, f := range e.followers {
		if f.state != following {
			continue
		}
		stream := s.world.rt.newEventStream()
		f.legs = append(f.legs, leg{s.world.Name(), stream})
		if len(f.legs) > maxLegs {
			f.state = finished
			stream.End(fmt.Errorf("%w: the reader was %d journeys behind its player", ErrOverloaded, maxLegs))
		} else {
			streams = append(streams, stream)
		}
	}
	return streams
}

// carrySubscriptions subscribes again in the world that the player has arrived in.
func (s *seat) carrySubscriptions(ctx context.Context) {
	for _, stream := range s.addLegs() {
		if err := tellWorld(ctx, s.world, &messages.CatchUp{Sender: s.ownSender(), Subscription: messages.Subscription{Subscriber: stream}}); err != nil {
			stream.End(err)
		}
	}
}
