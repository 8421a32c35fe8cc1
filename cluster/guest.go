package cluster

import (
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

const (
	firstSearchDelay = 20 * time.Millisecond
	maxSearchDelay   = time.Second
	// deadlineCheck is how often the deadlines of searches that wait for an answer are looked at.
	deadlineCheck = 200 * time.Millisecond
)

// guest stands between this node's handles and their worlds' hosts. It keeps one proxy for each world.
type guest struct {
	*node
	proxies      map[string]*proxy
	searches     map[uint64]*search
	peerRequests map[uint64]*peerRequest
	lastID       uint64
	timer        *engine.Timer
	reviewAt     time.Time // when the timer fires
	eviction     error
}

// search is an Open that looks for its world's node: for a caller, or for a proxy whose world has moved.
type search struct {
	name   string
	spec   wire.Spec
	caller *messages.Open
	proxy  *proxy

	asked         string // the node whose answer it waits for
	attempts      int
	due, deadline time.Time
}

type searchesDue struct{}

func newGuest(n *node, lastID uint64) *guest {
	return &guest{node: n, lastID: lastID, proxies: map[string]*proxy{}, searches: map[uint64]*search{}, peerRequests: map[uint64]*peerRequest{}}
}

func (g *guest) nextID() uint64 {
	g.lastID++
	return g.lastID
}

func (g *guest) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		g.timer = c.NewTimer(searchesDue{})
	case *relayed:
		g.submit(c, m)
	case received:
		g.hear(c, m)
	case *messages.Open:
		spec := wire.Spec{URL: m.URL.String(), Options: m.Options}
		g.ask(c, &search{name: m.Name, spec: spec, caller: m, deadline: c.Now().Add(g.local.LoadTimeout)})
	case *peerRequest:
		g.dispatch(m)
	case searchesDue:
		g.reviewSearches(c)
	case nodeLost:
		g.lose(c, m.node)
	case evicted:
		g.eviction = m.cause
		g.abandon(m.cause)
	case *awaitQuiet:
		m.Reply.Resolve(struct{}{}, nil)
	case engine.Stopping:
		if m.Cause != nil {
			g.abandon(fmt.Errorf("%w: this node has lost track of the world, so open it again: %w", ErrUnreachable, m.Cause))
		} else {
			g.abandon(engine.ErrStopped)
		}
	}
}

// refusal says why this node takes no new work, if it takes none.
func (g *guest) refusal() error {
	if g.eviction == nil && g.mesh.Leaving() {
		return engine.ErrStopped
	}
	return g.eviction
}

func (g *guest) hear(c *engine.Context, m received) {
	switch m.Kind {
	case wire.Attach, wire.Elsewhere, wire.Refused:
		g.found(c, m)
	case wire.Dismiss:
		g.dismiss(c, m)
	case wire.Done:
		if r := g.peerRequests[m.ID]; r != nil {
			delete(g.peerRequests, m.ID)
			r.value = m.Value
			r.Reply.Resolve(m.Abandoned, g.codec.Revive(m.Failure))
		}
	default:
		if p := g.proxies[m.World]; p != nil && p.opening == m.Opening {
			g.hearAbout(c, p, m)
		}
	}
}

func (g *guest) dispatch(r *peerRequest) {
	r.message.ID = g.nextID()
	if err := g.send(r.to, r.message); err != nil {
		r.Refuse(err)
		return
	}
	g.peerRequests[r.message.ID] = r
}

// ask puts a search to the node on which its world belongs now.
func (g *guest) ask(c *engine.Context, s *search) {
	if g.endIfDismissed(s) {
		return
	}
	if err := g.refusal(); err != nil {
		g.giveUp(s, err)
		return
	}
	id, owner := g.nextID(), g.mesh.Owner(s.name)
	if g.send(owner, &wire.Message{Kind: wire.Open, World: s.name, ID: id, Spec: &s.spec, Follow: s.proxy != nil}) != nil {
		g.postpone(c, s)
		return
	}
	s.asked = owner
	g.searches[id] = s
	g.reviewBy(c.Now().Add(deadlineCheck))
}

func (g *guest) postpone(c *engine.Context, s *search) {
	if g.endIfDismissed(s) {
		return
	}
	s.asked, s.due = "", c.Now().Add(min(firstSearchDelay<<min(s.attempts, 8), maxSearchDelay))
	s.attempts++
	g.searches[g.nextID()] = s
	g.reviewBy(s.due)
}

// reviewBy sees to it that the searches are looked at no later than a time.
func (g *guest) reviewBy(at time.Time) {
	if !g.timer.Armed() || at.Before(g.reviewAt) {
		g.reviewAt = at
		g.timer.At(at)
	}
}

func (g *guest) giveUp(s *search, err error) {
	if s.caller != nil {
		s.caller.Refuse(err)
	} else if s.proxy.search == s {
		g.end(s.proxy, err, worlderr.NotRun(err))
	}
}

func (g *guest) reviewSearches(c *engine.Context) {
	now := c.Now()
	var due []*search
	for id, s := range inOrder(g.searches) {
		switch {
		case s.proxy != nil && s.proxy.search != s:
			delete(g.searches, id)
		case s.caller != nil && now.After(s.deadline):
			delete(g.searches, id)
			s.caller.Refuse(g.overdue())
		case s.asked == "" && !now.Before(s.due):
			delete(g.searches, id)
			due = append(due, s)
		case s.proxy != nil:
			g.expire(s.proxy, now)
		}
	}
	for _, s := range due {
		g.ask(c, s)
	}
	if len(g.searches) == 0 {
		return
	}
	wait := deadlineCheck
	for _, s := range g.searches {
		if s.asked == "" {
			wait = min(wait, s.due.Sub(now))
		}
	}
	g.reviewBy(now.Add(max(wait, firstSearchDelay))) // no sooner, so that many searches share one review
}

func (g *guest) overdue() error {
	return fmt.Errorf("%w: %w after %v, which is Timeouts.Load", ErrUnreachable, worlderr.ErrTimeout, g.local.LoadTimeout)
}

// found handles the answer to a search, or an Attach that makes this node a world's heir or brings a new Spec.
func (g *guest) found(c *engine.Context, m received) {
	s := g.searches[m.ID]
	delete(g.searches, m.ID)
	if m.Kind == wire.Attach {
		g.attach(c, s, m)
		return
	}
	switch err := g.codec.Revive(m.Failure); {
	case s == nil:
	case m.Kind == wire.Elsewhere || s.proxy != nil && temporary(err):
		g.postpone(c, s)
	default:
		g.giveUp(s, err)
	}
}

// attach makes a proxy even if nobody waits for one any more, since the host counts on this node from now on.
func (g *guest) attach(c *engine.Context, s *search, m received) {
	p := g.proxies[m.World]
	if p == nil && g.eviction != nil {
		return
	} else if p == nil {
		p = g.newProxy(c, m.World)
	}
	if p.opening == 0 {
		g.bind(c, p, m)
	}
	if p.opening == m.Opening && !p.world.Opened.Done() {
		p.spec = *m.Spec
	}
	switch {
	case s == nil || s.caller == nil:
	case p.opening == m.Opening:
		s.caller.Reply.Resolve(p.world, nil)
	default:
		g.postpone(c, s) // until the Ended of the opening before has come
	}
}

func (g *guest) lose(c *engine.Context, node string) {
	for id, r := range inOrder(g.peerRequests) {
		if r.to == node {
			delete(g.peerRequests, id)
			r.Refuse(ErrUnreachable)
		}
	}
	for _, s := range g.searches {
		if s.asked == node {
			s.asked = ""
			g.reviewBy(c.Now().Add(firstSearchDelay))
		}
	}
	for _, p := range inOrder(g.proxies) {
		if p.node == node {
			g.cutOff(c, p)
		}
	}
}

func (g *guest) abandon(cause error) {
	for _, p := range inOrder(g.proxies) {
		notClosed := worlderr.NotRun(cause)
		if closing := p.failSent(cause); closing {
			notClosed = unknown(cause)
		}
		g.end(p, cause, notClosed)
	}
	for _, s := range inOrder(g.searches) {
		g.giveUp(s, cause)
	}
	for _, r := range inOrder(g.peerRequests) {
		r.Refuse(cause)
	}
	clear(g.searches)
	clear(g.peerRequests)
}
