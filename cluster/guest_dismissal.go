package cluster

import (
	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// dismissal says that a handle somewhere has closed a proxy's world, so the proxy must not follow it any further.
type dismissal struct {
	opening uint64 // the one that was closed
	unsaved error
	// unconfirmed holds the Dismiss messages that wait for the proxy's search, which may be opening the world elsewhere.
	unconfirmed []received
}

func (g *guest) dismiss(c *engine.Context, m received) {
	p := g.proxies[m.World]
	if p == nil {
		g.confirm(m)
		return
	}
	if p.dismissal == nil {
		p.dismissal = &dismissal{opening: m.Opening, unsaved: g.codec.Revive(m.Unsaved)}
	}
	p.dismissal.unconfirmed = append(p.dismissal.unconfirmed, m)
	switch {
	case p.search == nil:
		g.dismissBound(c, p)
	case p.search.asked == "":
		g.endIfDismissed(p.search)
	}
}

// dismissBound leaves a proxy to end with its opening. If that is not the one that was closed, it is closed too.
func (g *guest) dismissBound(c *engine.Context, p *proxy) {
	if p.opening != p.dismissal.opening {
		g.submit(c, &relayed{Outgoing: wire.Closing(), proxy: p})
	}
	g.confirmAll(p.dismissal)
}

// endIfDismissed ends a search that waits for no answer, with its proxy, if that has been dismissed.
func (g *guest) endIfDismissed(s *search) (ended bool) {
	if s.proxy == nil || s.proxy.dismissal == nil {
		return false
	}
	if s.proxy.search == s {
		g.end(s.proxy, worlderr.ErrClosed, s.proxy.dismissal.unsaved)
	}
	return true
}

func (g *guest) confirmAll(d *dismissal) {
	for _, m := range d.unconfirmed {
		g.confirm(m)
	}
	d.unconfirmed = nil
}

func (g *guest) confirm(m received) {
	g.post(m.from, &wire.Message{Kind: wire.Done, World: m.World, ID: m.ID})
}
