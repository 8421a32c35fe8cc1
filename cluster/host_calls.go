package cluster

import (
	"errors"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// spareSessions is how many sessions a visitor may gain before those of players who have gone are looked for.
const spareSessions = 1024

// visitor is a node that has a handle to an opening.
type visitor struct {
	node     string
	feeds    map[uint64]*feed
	sessions map[string]uint64 // of the players who joined through it
	kept     int               // sessions after the last pruning
}

// call is a request that a world has yet to answer.
type call struct {
	*wire.Call
	from       *visitor
	id         uint64 // the visitor's
	number     uint64 // the host's
	request    messages.Request
	subscriber *engine.Stream[messages.Event]
}

func (h *host) serveVisitor(c *engine.Context, o *opening, v *visitor, m received) {
	switch {
	case m.Kind == wire.More:
		h.fetch(c, o, v, m.ID)
	case m.Kind == wire.Unsubscribe:
		v.endFeed(m.ID)
		h.finishIfQuiet(o)
	case m.Call.Closes():
		o.close()
	case !o.closed:
		h.pass(c, o, &call{Call: m.Call, from: v, id: m.ID})
	}
}

func (h *host) pass(c *engine.Context, o *opening, call *call) {
	if call.Subscribe {
		call.subscriber = engine.NewStream[messages.Event](c.Engine, "an event", feedEvents)
	}
	route := messages.RouteNamed(call.Name)
	request, err := h.codec.Unpack(call.Call, call.subscriber)
	if err == nil {
		err = request.Forward(c.Engine, o.world, route, then(c, func(value any, err error) { h.answered(c, o, call, value, err) }).Resolve)
	}
	if err != nil {
		h.reply(o, call, nil, worlderr.NotRun(err))
		return
	}
	h.lastCall++
	call.request, call.number = request, h.lastCall
	o.calls[call.number] = call
	route.Tell(o.world, request)
}

func (h *host) answered(c *engine.Context, o *opening, call *call, value any, err error) {
	delete(o.calls, call.number)
	if err == nil {
		h.recordSuccess(c, o, call, value)
	}
	if _, assigns := call.request.(*messages.Assign); assigns && err == nil && !o.loaded {
		o.assignments = append(o.assignments, call)
	} else if !o.answeredByEnded(err) {
		h.reply(o, call, value, err)
	}
	if v := call.from; o.visitors[v.node] != v {
		v.disconnect(o.world)
	}
	h.finishIfQuiet(o)
}

// answeredByEnded reports whether err only says that the world ended before it got to a request. Such a request gets no
// Reply, since the opening's Ended tells its guest to send it to the next owner.
func (o *opening) answeredByEnded(err error) bool {
	ended := o.world.Phase.Get().Ended
	switch {
	case err == nil || ended == nil:
		return false
	case err == engine.ErrStopped: //nolint:errorlint // only the engine's own refusal is bare
		return true
	}
	return moving(ended) && (err == ended || errors.Is(err, worlderr.ErrNotRun) && errors.Is(err, ended)) //nolint:errorlint // as GameMode refuses a switch
}

func (h *host) reply(o *opening, call *call, value any, err error) {
	if o.visitors[call.from.node] != call.from {
		return
	}
	m := o.message(wire.Reply, call.id)
	m.Failure = h.codec.Describe(err)
	var unsent error
	m.Value, unsent = h.codec.PackReply(call.request, value)
	if unsent == nil {
		unsent = h.send(call.from.node, m)
	}
	if unsent != nil {
		call.from.endFeed(call.id)
		m.Value, m.Failure = nil, h.codec.Describe(wire.ReplyLost(unsent))
		h.post(call.from.node, m)
	}
}

// recordSuccess keeps track of what a request that succeeded has left behind.
func (h *host) recordSuccess(c *engine.Context, o *opening, call *call, value any) {
	v := call.from
	switch m := call.request.(type) {
	case *messages.Join:
		session, _ := value.(uint64)
		v.addSession(c, o.world, m.User, session)
	case *messages.Leave, *messages.Drop:
		if v.sessions[call.User] == call.Session {
			delete(v.sessions, call.User)
		}
	case *messages.SetPace:
		o.spec.Options.Pace = m.Pace
		h.announce(o)
	case *messages.SetPaused:
		o.spec.Options.Paused = m.Paused
		h.announce(o)
	}
	if call.subscriber != nil {
		v.addFeed(call.id, call.subscriber)
	}
}

func (v *visitor) addSession(c *engine.Context, world *messages.World, user string, session uint64) {
	if v.sessions == nil {
		v.sessions = map[string]uint64{}
	}
	v.sessions[user] = session
	if len(v.sessions) < 2*v.kept+spareSessions {
		return
	}
	// Players who were kicked, or have moved on, left without a word to the host.
	v.kept = len(v.sessions)
	world.State.Tell(&messages.Describe{Ask: messages.Ask[messages.Description]{Reply: then(c, func(d messages.Description, _ error) {
		if len(d.Players) == 0 {
			return // the world is between two lives
		}
		slices.Sort(d.Players)
		maps.DeleteFunc(v.sessions, func(user string, _ uint64) bool {
			_, present := slices.BinarySearch(d.Players, user)
			return !present
		})
		v.kept = len(v.sessions)
	})}})
}

func (h *host) cutOffVisitor(o *opening, node string) {
	if v := o.visitors[node]; v != nil {
		delete(o.visitors, node)
		// An Attach that was posted after the link broke, and before this host heard of that, has bound the node again.
		h.post(node, o.message(wire.CutOff, 0))
		v.disconnect(o.world)
		h.finishIfQuiet(o)
	}
}

// disconnect ends what a lost node had in a world. Its players' connections have gone with it, so they drop.
func (v *visitor) disconnect(world *messages.World) {
	v.endFeeds()
	for user, session := range inOrder(v.sessions) {
		world.State.Tell(&messages.Drop{Sender: messages.Sender{User: user, Session: session}})
	}
	v.sessions = nil
}
