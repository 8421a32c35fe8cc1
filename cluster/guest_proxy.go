package cluster

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Every opening counts its sessions from 1, so a handle's session also holds the binding in which it was made.
const (
	sessionBits  = 40
	sessionMask  = 1<<sessionBits - 1
	staleSession = math.MaxUint64
)

// proxy is what this node's handles to a world point to. It is bound to one opening after another.
type proxy struct {
	world *messages.World
	spec  wire.Spec

	node      string
	opening   uint64 // 0 while it searches
	stamp     uint64 // of this binding's sessions
	search    *search
	failures  int // openings in a row that did not load
	ended     error
	dismissal *dismissal

	calls         map[uint64]*relayed // unanswered; their IDs give their order
	subscriptions map[uint64]*relayed
}

// relayed is a request from a handle.
type relayed struct {
	*wire.Outgoing
	proxy *proxy
	sent  bool
	since time.Time // when it began to wait for a node
}

// relay is the actor behind a proxy's addresses. It encodes each request, and says which world that is for.
type relay struct {
	codec wire.Codec
	guest *engine.Ref
	proxy *proxy
}

func (r relay) Receive(_ *engine.Context, message any) {
	switch m := message.(type) {
	case messages.Close:
		r.guest.Tell(&relayed{Outgoing: wire.Closing(), proxy: r.proxy})
	case engine.Request:
		if out, err := r.codec.Pack(m); err != nil {
			m.Refuse(worlderr.NotRun(err))
		} else {
			r.guest.Tell(&relayed{Outgoing: out, proxy: r.proxy})
		}
	}
}

func (g *guest) newProxy(c *engine.Context, name string) *proxy {
	p := &proxy{calls: map[uint64]*relayed{}, subscriptions: map[uint64]*relayed{}}
	ref := c.Spawn("Relay "+name, relay{g.codec, c.Self(), p})
	p.world = messages.NewWorld(c.Engine, name, g.local.MaxCommands)
	p.world.Instance, p.world.Mode, p.world.State = ref, ref, ref
	g.proxies[name] = p
	return p
}

func (g *guest) submit(c *engine.Context, r *relayed) {
	p, refusal := r.proxy, g.refusal()
	switch {
	case p.ended != nil:
		r.Refuse(worlderr.NotRun(p.ended))
	case refusal != nil && !r.Closes():
		r.Refuse(worlderr.NotRun(refusal))
	default:
		if r.Subscriber != nil {
			g.sweepSubscriptions(p)
		}
		id := g.nextID()
		p.calls[id] = r
		g.forward(c, id, r)
	}
}

func (p *proxy) message(kind wire.Kind, id uint64) *wire.Message {
	return &wire.Message{Kind: kind, World: p.world.Name, Opening: p.opening, ID: id}
}

// forward sends a request, or leaves it for the next binding.
func (g *guest) forward(c *engine.Context, id uint64, r *relayed) {
	p, call := r.proxy, r.Call
	if call.Session&^sessionMask == p.stamp {
		call.Session &= sessionMask
	} else if call.Session != 0 {
		call.Session = staleSession
	}
	m := p.message(wire.Request, id)
	m.Call = &call
	switch err := g.send(p.node, m); {
	case err == nil:
		r.sent = true
	case errors.Is(err, ErrUnreachable):
		r.since = c.Now()
	default:
		delete(p.calls, id)
		r.Refuse(worlderr.NotRun(err))
	}
}

func (g *guest) bind(c *engine.Context, p *proxy, m received) {
	p.node, p.opening, p.search = m.from, m.Opening, nil
	p.stamp += 1 << sessionBits
	for id, r := range inOrder(p.calls) {
		g.forward(c, id, r)
	}
	if p.dismissal != nil {
		g.dismissBound(c, p)
	}
}

func (g *guest) hearAbout(c *engine.Context, p *proxy, m received) {
	switch m.Kind {
	case wire.Reply:
		g.settle(p, m)
	case wire.Events:
		g.publish(p, m)
	case wire.Loaded:
		p.spec, p.failures = *m.Spec, 0
		p.world.Opened.Resolve(struct{}{}, nil)
	case wire.CutOff:
		g.cutOff(c, p)
	case wire.Ended:
		cause := g.codec.Revive(m.Failure)
		if m.Moved || p.world.Opened.Done() && temporary(cause) {
			g.follow(c, p)
		} else {
			g.end(p, cause, g.codec.Revive(m.Unsaved))
		}
	}
}

// temporary reports whether a world that could not be opened again for this cause is worth another try.
func temporary(cause error) bool {
	return !errors.Is(cause, worlderr.ErrFailed) && slices.ContainsFunc(
		[]error{saveload.ErrUnavailable, saveload.ErrFull, engine.ErrOutcomeUnknown, engine.ErrOverloaded, worlderr.ErrTimeout},
		func(err error) bool { return errors.Is(cause, err) })
}

func (g *guest) settle(p *proxy, m received) {
	r := p.calls[m.ID]
	if r == nil {
		return
	}
	delete(p.calls, m.ID)
	err := g.codec.Revive(m.Failure)
	if errors.Is(err, worlderr.ErrNotRun) && errors.Is(err, worlderr.ErrTraveling) {
		messages.TurnAway(r.Request)
		return
	}
	if err == nil && r.Subscriber != nil {
		p.subscriptions[m.ID] = r
		g.post(p.node, p.message(wire.More, m.ID))
	}
	if errors.Is(err, worlderr.ErrNotRun) && errors.Is(err, worlderr.ErrFailed) {
		p.world.Phase.Set(messages.Phase{Ended: err}) // for World.Wait
	}
	value, err := g.codec.UnpackReply(r.Request, m.Value, err)
	if _, joined := r.Request.(*messages.Join); joined && err == nil {
		value = value.(uint64) | p.stamp
	}
	r.Answer(value, err)
}

// follow looks for the world's next opening. What is still unanswered was not run, and waits for that.
func (g *guest) follow(c *engine.Context, p *proxy) {
	p.endSubscriptions(nil)
	p.world.Phase.Set(messages.Phase{})
	now := c.Now()
	for _, r := range p.calls {
		r.sent, r.since = false, now
	}
	p.node, p.opening = "", 0
	p.search = &search{name: p.world.Name, spec: p.spec, proxy: p, attempts: p.failures}
	p.failures++
	if p.failures == 1 {
		g.ask(c, p.search)
	} else {
		g.postpone(c, p.search)
	}
}

// cutOff is for a world whose node was lost, with no word on what it had run.
func (g *guest) cutOff(c *engine.Context, p *proxy) {
	if closing := p.failSent(ErrUnreachable); closing {
		g.end(p, worlderr.ErrClosed, unknown(ErrUnreachable))
		return
	}
	g.follow(c, p)
}

func unknown(cause error) error { return fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, cause) }

// failSent answers the requests that the world may have run, and reports whether one was to close it.
func (p *proxy) failSent(cause error) (closing bool) {
	for id, r := range inOrder(p.calls) {
		if r.sent {
			delete(p.calls, id)
			r.Refuse(unknown(cause))
			closing = closing || r.Closes()
		}
	}
	return closing
}

// expire refuses the requests that have waited too long for a node. A Close goes on waiting, as it does for the store.
func (g *guest) expire(p *proxy, now time.Time) {
	for id, r := range inOrder(p.calls) {
		if !r.Closes() && now.Sub(r.since) > g.local.LoadTimeout {
			delete(p.calls, id)
			r.Refuse(worlderr.NotRun(g.overdue()))
		}
	}
}

// end makes the handles fail with cause, and their Close return unsaved.
func (g *guest) end(p *proxy, cause, unsaved error) {
	delete(g.proxies, p.world.Name)
	p.ended, p.search = cause, nil
	p.world.Phase.Set(messages.Phase{Ended: cause})
	p.endSubscriptions(cause)
	for _, r := range inOrder(p.calls) {
		r.Refuse(worlderr.NotRun(cause))
	}
	clear(p.calls)
	if p.dismissal != nil {
		g.confirmAll(p.dismissal)
	}
	p.world.State.Stop()
	p.world.Opened.Fail(cause)
	p.world.Closed.Resolve(struct{}{}, unsaved)
}
