package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// peerRequest is a request that one runtime makes of another for its own needs, and not for a handle. Each is safe to
// repeat, so whoever needs it asks again after a failure. The answer says whether a claim is abandoned, or for a probe
// whether it is held.
type peerRequest struct {
	messages.Ask[bool]
	to      string
	message *wire.Message
	value   []byte // of the answer, once that has come
}

func (n *node) askPeer(to string, m *wire.Message) *engine.Promise[bool] {
	return n.request(to, m).Reply
}

func (n *node) request(to string, m *wire.Message) *peerRequest {
	r := &peerRequest{to: to, message: m}
	r.Reply = engine.NewPromise[bool](n.local.Engine, "another node")
	n.guestOf(m.World).Tell(r)
	return r
}

// Peek implements settings.Peers.
func (n *node) Peek(ctx context.Context, node, world, user string) ([]byte, error) {
	if n.mesh.Departed(ctx, node) {
		return nil, nil
	}
	r := n.request(node, &wire.Message{Kind: wire.Evict, Peek: true, World: world, Name: user})
	if _, err := r.Reply.Wait(ctx); err != nil {
		return nil, err
	}
	return r.value, nil
}

func (n *node) servePeek(m received) {
	shown := engine.NewPromise[[]byte](n.local.Engine, "a world to show a profile")
	shown.OnResolve(func(profile []byte, err error) {
		n.post(m.from, &wire.Message{Kind: wire.Done, World: m.World, ID: m.ID, Value: profile, Failure: n.codec.Describe(err)})
	})
	n.local.GameInstance.Tell(&messages.Peek{Ask: messages.Ask[[]byte]{Reply: shown}, World: m.World, User: m.Name})
}

// Deliver implements settings.Peers.
func (n *node) Deliver(m *messages.Deliver) {
	n.deliver(m, m.Letters, func(err error) { m.Reply.Resolve(struct{}{}, err) })
}

// deliver sends letters that do not fit in one message in halves, one after the other.
func (n *node) deliver(m *messages.Deliver, letters []driver.Letter, done func(error)) {
	message := &wire.Message{Kind: wire.Deliver, World: m.To, Name: m.From, Letters: letters}
	n.askPeer(n.mesh.Owner(m.To), message).OnResolve(func(_ bool, err error) {
		if len(letters) < 2 || !errors.Is(err, saveload.ErrTooLarge) {
			done(err)
			return
		}
		half := len(letters) / 2
		n.deliver(m, letters[:half], func(err error) {
			if err != nil {
				done(err)
				return
			}
			n.deliver(m, letters[half:], func(err error) {
				if err != nil {
					err = fmt.Errorf("%w: only some were delivered: %w", engine.ErrOutcomeUnknown, err)
				}
				done(err)
			})
		})
	})
}

// AskToLeave implements settings.Peers.
func (n *node) AskToLeave(ctx context.Context, node, world, user string) bool {
	return n.askHolder(ctx, node, &wire.Message{Kind: wire.Evict, World: world, Name: user})
}

// AskToClose implements settings.Peers.
func (n *node) AskToClose(ctx context.Context, node, world string) bool {
	return n.askHolder(ctx, node, &wire.Message{Kind: wire.Release, World: world})
}

// Probe implements settings.Peers.
func (n *node) Probe(node, world, user string) *engine.Promise[bool] {
	return n.askPeer(node, &wire.Message{Kind: wire.Probe, World: world, Name: user})
}

// CheckInbox implements settings.Peers.
func (n *node) CheckInbox(node, world, user string) *engine.Promise[bool] {
	return n.askPeer(node, &wire.Message{Kind: wire.CheckInbox, World: world, Name: user})
}

// askHolder waits past the claimant's deadline, up to Timeouts.Stop, for a holder that is handing over. To take over would
// lose what that has acknowledged. A holder that falls silent ends the wait.
func (n *node) askHolder(ctx context.Context, node string, m *wire.Message) (abandoned bool) {
	if n.mesh.Departed(ctx, node) {
		return true
	}
	reply := n.askPeer(node, m)
	abandoned, err := reply.Wait(ctx)
	handingOver := m.Kind == wire.Release || n.mesh.Draining(node)
	if handingOver && !reply.Done() && errors.Is(err, context.DeadlineExceeded) {
		longer, cancel := n.local.Engine.WithTimeout(context.WithoutCancel(ctx), n.local.StopTimeout)
		defer cancel()
		abandoned, _ = reply.Wait(longer) // on any error, the store says what became of the claim
	}
	return abandoned
}

// Forget implements settings.Peers.
func (n *node) Forget(ctx context.Context, user string) (errs error) {
	peers := n.mesh.Peers()
	replies := make([]*engine.Promise[bool], len(peers))
	for i, peer := range peers {
		replies[i] = n.askPeer(peer, &wire.Message{Kind: wire.Forget, Name: user})
	}
	for i, reply := range replies {
		if _, err := reply.Wait(ctx); err != nil {
			errs = errors.Join(errs, fmt.Errorf("the worlds of node %s: %w", peers[i], err))
		}
	}
	return errs
}

// servePeer serves a peerRequest from another node.
func (h *host) servePeer(c *engine.Context, m received) {
	n, e := h.node, c.Engine
	if m.Peek {
		n.servePeek(m)
		return
	}
	done := engine.NewPromise[bool](e, "another node's request")
	done.OnResolve(func(abandoned bool, err error) {
		n.post(m.from, &wire.Message{Kind: wire.Done, World: m.World, ID: m.ID, Abandoned: abandoned, Failure: n.codec.Describe(err)})
	})
	switch m.Kind {
	case wire.Evict:
		n.local.GameInstance.Tell(&messages.Evict{Ask: messages.Ask[bool]{Reply: done}, World: m.World, User: m.Name})
	case wire.Probe:
		n.local.GameInstance.Tell(&messages.Probe{Ask: messages.Ask[bool]{Reply: done}, World: m.World, User: m.Name})
	case wire.CheckInbox:
		n.local.GameInstance.Tell(&messages.CheckInbox{Ask: messages.Ask[bool]{Reply: done}, World: m.World, User: m.Name})
	case wire.Forget:
		engine.Job("forget", done, func() (bool, error) { return false, n.local.Forget(m.Name) })
	case wire.Release:
		n.release(m.World, done)
	case wire.Deliver:
		h.deliver(c, m, done)
	}
}

func (n *node) release(name string, done *engine.Promise[bool]) {
	found := engine.NewPromise[*messages.World](n.local.Engine, "a world")
	found.OnResolve(func(world *messages.World, err error) {
		if world == nil {
			done.Resolve(err == nil, err)
			return
		}
		world.Instance.Tell(messages.Close{World: world, Cause: ErrMoved})
		world.Closed.OnResolve(func(struct{}, error) { done.Resolve(false, nil) })
	})
	n.local.GameInstance.Tell(&messages.Lookup{Ask: messages.Ask[*messages.World]{Reply: found}, Name: name})
}

// deliver opens the receiver if it has to, but never creates it.
func (h *host) deliver(c *engine.Context, m received, done *engine.Promise[bool]) {
	spec := wire.Spec{Options: h.local.Worlds}.Resuming()
	spec.Options.ForMail = true
	h.open(c, m.World, spec, false, func(o *opening, err error) {
		if err != nil {
			done.Fail(worlderr.NotRun(err))
			return
		}
		durable := engine.NewPromise[struct{}](c.Engine, "letters to be durable")
		durable.OnResolve(func(_ struct{}, err error) { done.Resolve(false, err) })
		o.world.State.Tell(&messages.Deliver{Ask: messages.Ask[struct{}]{Reply: durable}, From: m.Name, To: m.World, Letters: m.Letters})
	})
}
