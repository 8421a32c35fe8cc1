package runtime

import (
	"context"
	"errors"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	// journeyPause comes before a step of a journey is tried again.
	journeyPause = 50 * time.Millisecond
	// ephemeralLinger is how long an ephemeral world that a traveler has created stays open with no player.
	ephemeralLinger = 5 * time.Second
	// openingTries is how often a traveler opens a destination that closes under them.
	openingTries = 3
)

// awaitJourney has the seat's world say when the player is to travel, which then happens in the background.
func (s *seat) awaitJourney() {
	e := s.world.rt.engine
	m := &messages.AwaitJourney{Sender: s.ownSender()}
	route := messages.RouteOf(m)
	m.Reply = engine.NewPromise[struct{}](e, route.WaitsFor)
	m.Reply.OnResolve(func(_ struct{}, err error) {
		switch {
		case err == nil:
			s.keepBack()
			e.Go("journey of "+m.User, journey{from: s, ticket: e.Random() | 1}.run)
		case errors.Is(err, ErrOverloaded):
			e.Go("journey of "+m.User, func() {
				_ = e.Sleep(context.Background(), journeyPause) // it has no deadline
				s.awaitJourney()
			})
		default:
			s.release(stale)
		}
	})
	route.Tell(s.world.link, m)
}

// journey is one try at taking a player to the world that game code has named. The journey itself is in the player's profile, and
// the ticket ties it to this handle, so a try that is cut short loses nothing and revives nobody.
type journey struct {
	from   *seat
	ticket uint64
}

func (j journey) run() {
	to := j.from
	defer func() {
		// The world must hear of the subscriptions first, and the next journey may begin only once this one has ended.
		to.release(seated)
		to.awaitJourney()
	}()
	ctx := context.Background() // the runtime's own timeouts bound each step
	if arrived := j.travel(ctx); arrived != nil {
		to = arrived
		to.carrySubscriptions(ctx)
	}
}

// travel returns the player's new seat, or nil if they have none but the old.
func (j journey) travel(ctx context.Context) *seat {
	from, rt := j.from, j.from.world.rt
	destination, err := askWorld(ctx, from.world, &messages.Depart{Sender: from.ownSender(), Ticket: j.ticket})
	if err == nil && destination.To == "" || errors.Is(err, ErrNotRun) {
		j.pause(ctx)
		return nil
	}
	if err == nil {
		var arrived *seat
		if arrived, err = j.arrive(ctx, destination); err == nil {
			return arrived
		}
	}
	var refusal *driver.Failure
	if errors.Is(err, ErrStale) || errors.Is(err, ErrStopped) {
		j.pause(ctx) // nobody has refused the player, so the journey stays as it is
	} else {
		refusal = new(rt.cfg.Game.Describe(err))
	}
	if err := tellWorld(ctx, from.world, &messages.TurnBack{Sender: from.ownSender(), Ticket: j.ticket, Refusal: refusal}); !errors.Is(err, ErrStale) {
		return nil
	}
	back, err := from.player.takeSeat(ctx, from.world, &messages.Join{User: from.sender.User, PawnData: from.pawnData, Ticket: j.ticket, Refusal: refusal})
	if err != nil && !errors.Is(err, ErrStale) {
		rt.engine.Log().Warn("a traveler is in no world; the journey goes on at their next join", "user", from.sender.User, "error", err)
	}
	return back
}

func (j journey) pause(ctx context.Context) {
	_ = j.from.world.rt.engine.Sleep(ctx, journeyPause) // ctx never ends
}

func (j journey) arrive(ctx context.Context, destination driver.Destination) (arrived *seat, err error) {
	for range openingTries {
		var w *World
		if w, err = j.open(ctx, destination); err == nil {
			arrived, err = j.from.player.takeSeat(ctx, w, &messages.Join{User: j.from.sender.User, PawnData: j.from.pawnData, Ticket: j.ticket})
		}
		// ErrExists means that a world of that name has been stored since open looked.
		if !errors.Is(err, ErrClosed) && !errors.Is(err, ErrExists) {
			break
		}
	}
	return arrived, err
}

// open opens the destination. It is ephemeral only if the journey asks for that and no stored world has its name.
func (j journey) open(ctx context.Context, destination driver.Destination) (*World, error) {
	rt := j.from.world.rt
	if destination.IfAbsent == driver.CreateEphemeral {
		_, err := rt.Revisions(ctx, destination.To)
		if errors.Is(err, saveload.ErrNotFound) {
			return rt.Open(ctx, destination.To, destination.URL, Ephemeral(), CloseWhenEmpty(ephemeralLinger))
		}
		if err != nil {
			return nil, err
		}
	}
	// As for a letter, a clock that the host had stopped stays so, and the host's next Open sets the options.
	return rt.Open(ctx, destination.To, destination.URL, setting(func(o *messages.WorldOptions) {
		o.ForMail, o.ResumeOnly, o.Ephemeral = true, destination.IfAbsent != driver.CreateLasting, false
	}, nil))
}
