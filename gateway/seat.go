package gateway

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

// dropWait bounds the wait for a world to note that a player has dropped. The request goes on after that.
const dropWait = time.Second

// seat is a connection's player. It sends the client what the player may see.
type seat struct {
	conn    *connection
	player  *runtime.Player
	session session // after the welcome, only the sender of events uses it
	leaving atomic.Bool
}

// start welcomes the client, and then sends it events and patches until the connection ends.
func (s *seat) start(events *runtime.Subscription) error {
	c, limits := s.conn, s.conn.gateway.cfg.Limits
	view, err := runtime.OpenView(c.ctx, s.player)
	if err != nil {
		return err
	}
	c.onGone(view.Close)
	c.seat.Store(s)
	world := s.player.World().Name()
	s.session.arriveIn(world)
	welcomed := make(chan struct{})
	c.outbox.add(unsent{written: func() { close(welcomed) }, message: outgoing{
		Type: typeWelcome, Session: s.session.fullToken(), User: s.player.User(), World: world,
		Limits: &statedLimits{
			MessageBytes: limits.MessageBytes, Depth: limits.Depth, Rate: limits.Rate, Pending: limits.Pending, SilenceMS: limits.Silence.Milliseconds(),
		},
	}})
	select {
	case <-welcomed:
		c.spawn(func() { s.sendEvents(events) })
		newPatchFeed(s, view).request()
	case <-c.ctx.Done():
	}
	return nil
}

// sendEvents waits for the client, so a slow one loses the oldest events and is told so. The end of the subscription is what
// says that the seat has gone, since it comes after the last event.
func (s *seat) sendEvents(events *runtime.Subscription) {
	c := s.conn
	for c.ctx.Err() == nil {
		event, err := events.Next(c.ctx)
		if err != nil {
			if !s.leaving.Load() {
				c.fail(err)
			}
			return
		}
		s.sendEvent(&event)
	}
}

func (s *seat) sendEvent(event *runtime.Event) {
	c := s.conn
	if event.Missed > 0 {
		c.write(outgoing{Type: typeGap, Cause: gapSlow})
	}
	switch {
	case event.Reset != nil:
		c.write(outgoing{Type: typeGap, Cause: gapRestart, Tick: event.Tick})
	case event.Traveled != "":
		travel := outgoing{Type: typeTravel, World: event.Traveled}
		if s.session.arriveIn(event.Traveled) {
			travel.Session = s.session.fullToken()
		}
		c.write(travel)
		c.gateway.experiences.follow(c, s.player.World())
	case event.Name != "":
		c.write(outgoing{Type: typeEvent, Name: event.Name, Value: event.Value, Tick: event.Tick})
	}
}

// viewEnded gives the events time to end too, so that the client has the last of them.
func (s *seat) viewEnded(err error) {
	select {
	case <-s.conn.ctx.Done():
	case <-time.After(endWait):
		if !s.leaving.Load() {
			s.conn.fail(err)
		}
	}
}

// leave goes on if the socket breaks, since the client has said what it wants.
func (s *seat) leave() {
	c := s.conn
	ctx, cancel := context.WithTimeout(context.Background(), c.gateway.cfg.Limits.Silence)
	defer cancel()
	if err := s.player.Leave(ctx); err != nil {
		c.fail(err)
		return
	}
	c.end(&Error{Code: codeLeft})
}

// drop starts the grace period, unless the player has left or another connection has them.
func (s *seat) drop() {
	ctx, cancel := context.WithTimeout(context.Background(), dropWait)
	defer cancel()
	if err := s.player.Drop(ctx); err != nil {
		s.conn.gateway.log.Debug("a world is slow to drop a player", "user", s.player.User(), "error", err)
	}
}
