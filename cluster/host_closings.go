package cluster

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// closing is a handle's Close of an opening.
//
// Any node may have a handle that is still following the world from an earlier opening, and would open it again. So once
// the world has closed, the host dismisses the handles of every member, and the Close is answered only when all have
// confirmed that or left the cluster. Until then the host lets nobody open the world.
type closing struct {
	phase       closingPhase
	unconfirmed int
	deadline    *engine.Timer
	failure     error                       // why some member may still have a handle
	direct      []*engine.Promise[struct{}] // the Closes that came from Lookup's handles
}

type closingPhase uint8

const (
	stoppingWorld closingPhase = iota // the world takes its final checkpoint
	dismissing                        // some members have yet to confirm
	dismissed                         // all have, or the host has given up on them
)

// CloseWorld implements settings.Peers.
func (n *node) CloseWorld(world *messages.World) *engine.Promise[struct{}] {
	if isProxy := world.Instance != n.local.GameInstance; isProxy || world.IsCopy {
		world.Instance.Tell(messages.Close{World: world, Cause: worlderr.ErrClosed})
		return world.Closed
	}
	m := &directClose{world: world, Reply: engine.NewPromise[struct{}](n.local.Engine, "a world to close")}
	n.hostOf(world.Name).Tell(m)
	return m.Reply
}

// directClose is the Close of a handle from Lookup, which points straight at this node's copy of a world.
type directClose struct {
	world *messages.World
	Reply *engine.Promise[struct{}]
}

// Refuse is for a copy that no host looks after any more. If the world has gone on elsewhere, the caller is told so.
func (m *directClose) Refuse(error) {
	m.world.Instance.Tell(messages.Close{World: m.world, Cause: worlderr.ErrClosed})
	m.world.Closed.OnResolve(func(_ struct{}, unsaved error) {
		if cause := m.world.Phase.Get().Ended; moving(cause) {
			unsaved = errors.Join(unsaved, worlderr.NotRun(fmt.Errorf("the handle had ended, and the world may go on elsewhere: %w", cause)))
		}
		m.Reply.Resolve(struct{}{}, unsaved)
	})
}

func (h *host) closeDirectly(c *engine.Context, m *directClose) {
	if o := h.byName[m.world.Name]; (o == nil || o.world != m.world) && m.world.Closed.Done() {
		m.Refuse(nil)
		return
	}
	o := h.track(c, m.world, wire.Spec{Options: h.local.Worlds}.Resuming())
	o.close()
	o.closing.direct = append(o.closing.direct, m.Reply)
}

func (o *opening) close() {
	if o.closing == nil {
		o.closing = new(closing)
		o.world.Instance.Tell(messages.Close{World: o.world, Cause: worlderr.ErrClosed})
	}
}

// beingClosed returns a world's newest opening, if a handle has asked to close that.
func (h *host) beingClosed(name string) *opening {
	if o := h.byName[name]; o != nil && o.closing != nil {
		return o
	}
	return nil
}

func (h *host) dismissAll(o *opening) {
	members := append(h.mesh.Peers(), h.local.Node)
	o.closing.phase, o.closing.unconfirmed = dismissing, len(members)
	o.closing.deadline = h.c.After(h.local.StopTimeout, step(func() {
		h.endDismissal(o, fmt.Errorf("%w after %v, which is Timeouts.Stop", ErrUnreachable, h.local.StopTimeout))
	}))
	for _, node := range members {
		h.dismiss(o, node)
	}
}

func (h *host) dismiss(o *opening, node string) {
	m := o.message(wire.Dismiss, 0)
	m.Unsaved = h.codec.Describe(o.unsaved)
	h.askPeer(node, m).OnResolve(then(h.c, func(_ bool, err error) {
		switch {
		case o.closing.phase != dismissing:
		case err != nil && h.mesh.Evicted():
			h.endDismissal(o, ErrEvicted)
		case err == nil || h.mesh.AddressOf(node) == "":
			o.closing.unconfirmed--
			if o.closing.unconfirmed == 0 {
				h.endDismissal(o, nil)
			}
		case errors.Is(err, ErrUnreachable):
			h.dismiss(o, node)
		default:
			h.endDismissal(o, err)
		}
	}).Resolve)
}

func (h *host) endDismissal(o *opening, failure error) {
	o.closing.deadline.Stop()
	o.closing.phase = dismissed
	if failure != nil {
		o.closing.failure = unknown(fmt.Errorf("the world has closed, but a node that was not told may open it again: %w", failure))
	}
	h.finishIfQuiet(o)
}

// answerDirectCloses gives Lookup's handles the outcome of a Close.
func (o *opening) answerDirectCloses(outcome error) {
	for _, reply := range o.closing.direct {
		reply.Resolve(struct{}{}, outcome)
	}
}
