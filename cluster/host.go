package cluster

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

var errElsewhere = fmt.Errorf("%w: the node does not take the world now", ErrUnreachable)

// host opens the worlds that belong on this node, passes requests on to them, and closes those that no longer do.
//
// Invariant: every request that a world may have run is answered before that opening's Ended. So Ended itself tells a
// guest that the rest can go to the next owner, in their order.
type host struct {
	*node
	c        *engine.Context
	openings map[uint64]*opening
	byName   map[string]*opening // the newest
	lastCall uint64
	eviction error
	quiet    *engine.Promise[struct{}]
}

// opening is one stay of a world on this node.
type opening struct {
	id       uint64
	world    *messages.World
	spec     wire.Spec
	visitors map[string]*visitor
	calls    map[uint64]*call

	loaded, closed bool
	saved          bool // the store has a checkpoint, and spec resumes from it
	unsaved        error
	closing        *closing // set once a handle has asked to close it, so that it does not go on elsewhere
	assignments    []*call  // have succeeded, and are answered with the first checkpoint
}

// step is the rest of a host's work on something, to be done in its own turn.
type step func()

func newHost(n *node) *host {
	return &host{node: n, openings: map[uint64]*opening{}, byName: map[string]*opening{}}
}

// then returns a promise whose answer is handled in the host's turn.
func then[T any](c *engine.Context, next func(T, error)) *engine.Promise[T] {
	return engine.Answer(c, func(value T, err error) any { return step(func() { next(value, err) }) })
}

func (h *host) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		h.c = c
	case *directClose:
		h.closeDirectly(c, m)
	case received:
		h.serve(c, m)
	case step:
		m()
	case nodeLost:
		for _, o := range inOrder(h.openings) {
			h.cutOffVisitor(o, m.node)
			h.place(o)
		}
	case evicted:
		h.eviction = m.cause
		h.placeAll()
	case placementChanged:
		h.placeAll()
	case *awaitQuiet:
		h.quiet = m.Reply
	case engine.Stopping:
		h.abandon()
		h.quiet.Fail(engine.ErrStopped)
	}
	if len(h.openings) == 0 {
		h.quiet.Resolve(struct{}{}, nil)
	}
}

func (h *host) serve(c *engine.Context, m received) {
	switch m.Kind {
	case wire.Open:
		h.open(c, m.World, *m.Spec, m.Follow, func(o *opening, err error) { h.answerOpen(m, o, err) })
	case wire.Request, wire.More, wire.Unsubscribe:
		// Any other sender has been told that the opening has ended, or that it is cut off.
		if o := h.openings[m.Opening]; o != nil && o.visitors[m.from] != nil {
			h.serveVisitor(c, o, o.visitors[m.from], m)
		}
	default:
		h.servePeer(c, m)
	}
}

func (h *host) open(c *engine.Context, name string, spec wire.Spec, follow bool, opened func(*opening, error)) {
	url, err := experience.ParseURL(spec.URL)
	switch err = errors.Join(err, driver.CheckName("world", name)); {
	case err != nil:
		opened(nil, err)
		return
	case h.local.Edition.Get() == nil:
		opened(nil, errors.New("the world's node has no content; set Config.Content on every node"))
		return
	case h.beingClosed(name) != nil:
		h.openWhileClosing(name, follow, opened)
		return
	case h.mesh.Owner(name) != h.local.Node, h.byName[name] == nil && !h.mesh.Confirmed(), h.local.Peers.Get() == nil:
		// A node that may have been evicted takes no claim, and nor does one whose runtime is still starting.
		opened(nil, errElsewhere)
		return
	}
	reply := then(c, func(world *messages.World, err error) {
		switch {
		case err != nil:
			opened(nil, err)
		case h.beingClosed(name) != nil && h.byName[name].world != world:
			world.Instance.Tell(messages.Close{World: world, Cause: worlderr.ErrClosed})
			h.openWhileClosing(name, follow, opened)
		default:
			o := h.track(c, world, spec)
			opened(o, nil)
			h.place(o)
		}
	})
	h.local.GameInstance.Tell(&messages.Open{Ask: messages.Ask[*messages.World]{Reply: reply}, Name: name, URL: url, Options: spec.Options})
}

// openWhileClosing gives a follower the opening that is being closed, to end with it. Anyone else must try again.
func (h *host) openWhileClosing(name string, follow bool, opened func(*opening, error)) {
	if follow {
		opened(h.byName[name], nil)
	} else {
		opened(nil, errElsewhere)
	}
}

func (h *host) answerOpen(m received, o *opening, err error) {
	switch {
	case err == nil:
		h.attach(o, m.from, m.ID)
	case errors.Is(err, errElsewhere) || errors.Is(err, engine.ErrStopped):
		h.post(m.from, &wire.Message{Kind: wire.Elsewhere, World: m.World, ID: m.ID})
	default:
		h.post(m.from, &wire.Message{Kind: wire.Refused, World: m.World, ID: m.ID, Failure: h.codec.Describe(err)})
	}
}

func (h *host) track(c *engine.Context, world *messages.World, spec wire.Spec) *opening {
	if o := h.byName[world.Name]; o != nil && o.world == world {
		if o.spec.Options.ForMail && !spec.Options.ForMail {
			o.spec = spec.Resuming()
			h.announce(o)
		}
		return o
	}
	o := &opening{id: c.Random() | 1, world: world, spec: spec, visitors: map[string]*visitor{}, calls: map[uint64]*call{}}
	h.openings[o.id], h.byName[world.Name] = o, o
	world.Opened.OnResolve(then(c, func(_ struct{}, err error) {
		if err == nil {
			h.awaitCheckpoint(c, o)
		}
	}).Resolve)
	world.Closed.OnResolve(then(c, func(_ struct{}, unsaved error) {
		o.closed, o.unsaved = true, unsaved
		h.resumeIfSaved(o)
		h.finishIfQuiet(o)
	}).Resolve)
	return o
}

func (o *opening) message(kind wire.Kind, id uint64) *wire.Message {
	return &wire.Message{Kind: kind, World: o.world.Name, Opening: o.id, ID: id}
}

func (h *host) postSpec(o *opening, node string, kind wire.Kind, id uint64) {
	m := o.message(kind, id)
	m.Spec = &o.spec
	h.post(node, m)
}

func (h *host) attach(o *opening, node string, id uint64) {
	if o.visitors[node] == nil {
		o.visitors[node] = &visitor{node: node}
	}
	h.postSpec(o, node, wire.Attach, id)
	if o.loaded {
		h.postSpec(o, node, wire.Loaded, 0)
	}
}

// announce tells the visitors how to open the world again.
func (h *host) announce(o *opening) {
	kind := wire.Attach
	if o.loaded {
		kind = wire.Loaded
	}
	for node := range inOrder(o.visitors) {
		h.postSpec(o, node, kind, 0)
	}
}

func (h *host) placeAll() {
	for _, o := range inOrder(h.openings) {
		h.place(o)
	}
}

// place closes a world that belongs elsewhere. It also gives the world's heir a handle, which reopens the world should
// this node go, even if nobody else has one.
func (h *host) place(o *opening) {
	if o.closed {
		return
	}
	name := o.world.Name
	if heir := h.mesh.Heir(name); heir != "" && o.loaded && o.visitors[heir] == nil {
		h.attach(o, heir, 0)
	}
	switch {
	case h.eviction != nil:
		o.world.Instance.Tell(messages.Close{World: o.world, Cause: h.eviction})
	case h.mesh.Owner(name) != h.local.Node && !h.mesh.Leaving() && !h.mesh.Evicted():
		o.world.Instance.Tell(messages.Close{World: o.world, Cause: ErrMoved})
	}
}

// moving reports whether a world that ended for this cause should go on elsewhere.
func moving(cause error) bool {
	return errors.Is(cause, ErrMoved) || errors.Is(cause, engine.ErrStopped) || errors.Is(cause, worlderr.ErrLost) || errors.Is(cause, ErrEvicted)
}

func (h *host) finishIfQuiet(o *opening) {
	if !o.closed || len(o.calls) > 0 || h.openings[o.id] != o {
		return
	}
	for _, v := range o.visitors {
		if len(v.feeds) > 0 {
			return
		}
	}
	switch {
	case o.closing == nil || o.closing.phase == dismissed:
		h.finish(o)
	case o.closing.phase == stoppingWorld:
		h.dismissAll(o)
	}
}

func (h *host) finish(o *opening) {
	cause := cmp.Or(o.world.Phase.Get().Ended, engine.ErrStopped)
	unsaved := o.unsaved
	if o.closing != nil {
		if moving(cause) || temporary(cause) {
			cause = worlderr.ErrClosed
			o.world.Phase.Set(messages.Phase{Ended: cause}) // for Lookup's handles; the world's own actors have ended
		}
		unsaved = errors.Join(unsaved, o.closing.failure)
		o.answerDirectCloses(unsaved)
	}
	if !moving(cause) || o.world.Activity.Get().Revision != 0 {
		h.answerAssignments(o, nil)
	}
	m := o.message(wire.Ended, 0)
	m.Moved, m.Failure, m.Unsaved = moving(cause), h.codec.Describe(cause), h.codec.Describe(unsaved)
	for node := range inOrder(o.visitors) {
		h.post(node, m)
	}
	o.visitors = nil
	delete(h.openings, o.id)
	if h.byName[o.world.Name] == o {
		delete(h.byName, o.world.Name)
	}
}

// abandon is for the worlds that the runtime has given up on, such as one that is stuck in game code, and for a host
// that has panicked.
func (h *host) abandon() {
	for _, o := range inOrder(h.openings) {
		for _, call := range inOrder(o.calls) {
			h.reply(o, call, nil, unknown(ErrUnreachable))
		}
		for _, v := range inOrder(o.visitors) {
			v.disconnect(o.world)
		}
		h.answerAssignments(o, unknown(ErrUnreachable))
		if o.closing != nil && o.closing.phase != dismissed {
			o.closing.failure = unknown(ErrUnreachable)
		}
		if o.closed {
			h.finish(o)
		} else if o.closing != nil {
			o.answerDirectCloses(o.closing.failure)
		}
	}
}
