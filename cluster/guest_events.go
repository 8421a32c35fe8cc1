package cluster

import (
	"cmp"
	"fmt"

	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// publish gives a batch of events to their subscription, and asks for the next.
func (g *guest) publish(p *proxy, m received) {
	r := p.subscriptions[m.ID]
	if r == nil {
		return
	}
	for _, packed := range m.Events {
		event, err := g.codec.UnpackEvent(packed)
		if err != nil {
			r.Subscriber.End(fmt.Errorf("an event cannot cross nodes: %w", err))
			break
		}
		r.Subscriber.Skip(packed.Missed)
		r.Subscriber.Push(event)
	}
	switch {
	case m.Moved:
		r.Subscriber.End(r.moved())
		delete(p.subscriptions, m.ID)
	case m.Failure != nil:
		r.Subscriber.End(g.codec.Revive(m.Failure))
		delete(p.subscriptions, m.ID)
	case r.Subscriber.Ended():
		g.unsubscribe(p, m.ID)
	default:
		g.post(p.node, p.message(wire.More, m.ID))
	}
}

func (g *guest) unsubscribe(p *proxy, id uint64) {
	delete(p.subscriptions, id)
	g.post(p.node, p.message(wire.Unsubscribe, id))
}

// sweepSubscriptions frees the places of those that were closed while their world had nothing to say.
func (g *guest) sweepSubscriptions(p *proxy) {
	for id, r := range inOrder(p.subscriptions) {
		if r.Subscriber.Ended() {
			g.unsubscribe(p, id)
		}
	}
}

// endSubscriptions takes no cause to mean that the world has moved.
func (p *proxy) endSubscriptions(cause error) {
	for _, r := range inOrder(p.subscriptions) {
		r.Subscriber.End(cmp.Or(cause, r.moved()))
	}
	clear(p.subscriptions)
}

func (r *relayed) moved() error {
	if r.User != "" {
		return fmt.Errorf("%w: %w", worlderr.ErrStale, ErrMoved)
	}
	return ErrMoved
}
