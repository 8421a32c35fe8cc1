package runtime

import (
	"context"
	"slices"
	"sync"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// seat is one of a handle's stays in a world. It never changes.
type seat struct {
	player   *Player
	world    *World
	sender   messages.Sender
	pawnData string
}

// escortState is where a handle stands.
type escortState uint8

const (
	seated    escortState = iota // requests go straight to the world
	traveling                    // they wait until the journey has ended
	stale                        // they go to the world, which says why it refuses them
)

// escort keeps a handle's requests in order across a journey, and knows the subscriptions that must follow it.
type escort struct {
	mu    sync.Mutex //nolint:forbidigo // a handle is no actor: the host's goroutines share it
	state escortState
	// takenBack were sent before the handle knew of the journey, so they go before those that it has kept back.
	takenBack, keptBack []messages.Request
	ended               *engine.Promise[struct{}] // while traveling
	followers           []*follower
}

// ownSender is for the requests that belong to this seat, and must neither wait for a journey nor follow it.
func (s *seat) ownSender() messages.Sender {
	return messages.Sender{User: s.sender.User, Session: s.sender.Session}
}

// Send implements messages.Escort.
func (s *seat) Send(route *messages.Route, request messages.Request) {
	e := s.player.escort
	e.mu.Lock()
	defer e.mu.Unlock()
	switch now := s.player.seat.Get(); {
	case e.state == traveling:
		e.keptBack = append(e.keptBack, request)
	case now != s:
		now.forward(request)
	default:
		e.noteSubscription(request, following)
		route.Tell(s.world.link, request)
	}
}

// TakeBack implements messages.Escort.
func (s *seat) TakeBack(request messages.Request) {
	e := s.player.escort
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.state == stale || s.player.seat.Get() != s {
		request.Refuse(worlderr.NotRun(ErrStale))
		return
	}
	e.begin(s.world.rt.engine)
	e.noteSubscription(request, requested)
	e.takenBack = append(e.takenBack, request)
}

// forward sends a request that was made for an earlier seat. The escort is locked.
func (s *seat) forward(request messages.Request) {
	s.player.escort.noteSubscription(request, following)
	*request.(interface{ SenderPart() *messages.Sender }).SenderPart() = s.sender
	messages.RouteOf(request).Tell(s.world.link, request)
}

func (e *escort) begin(on *engine.Engine) {
	if e.state != traveling {
		e.state, e.ended = traveling, engine.NewPromise[struct{}](on, "a journey to end")
	}
}

// keepBack makes requests wait from now on.
func (s *seat) keepBack() {
	e := s.player.escort
	e.mu.Lock()
	defer e.mu.Unlock()
	e.begin(s.world.rt.engine)
}

// release makes this the handle's seat, and sends the requests that have waited to its world.
func (s *seat) release(state escortState) {
	e := s.player.escort
	e.mu.Lock()
	defer e.mu.Unlock()
	s.player.seat.Set(s)
	for _, request := range slices.Concat(e.takenBack, e.keptBack) {
		s.forward(request)
	}
	e.ended.Resolve(struct{}{}, nil)
	e.state, e.takenBack, e.keptBack, e.ended = state, nil, nil, nil
}

// awaitArrival returns once no journey is under way.
func (p *Player) awaitArrival(ctx context.Context) (err error) {
	p.escort.mu.Lock()
	ended := p.escort.ended
	p.escort.mu.Unlock()
	if ended != nil {
		_, err = ended.Wait(ctx)
	}
	return err
}
