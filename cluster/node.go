package cluster

import (
	"context"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/greenroom/greenroom/internal/cluster/mesh"
	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	shards = 16
	// lastEventsWait is how long a node that has stopped its worlds waits for their last events to be fetched.
	lastEventsWait = 500 * time.Millisecond
)

// node joins a runtime to a mesh. A request goes from a handle through its relay to a guest on the same node, from there
// to the host on the world's node, and on to the world. It is encoded even if that is the same node, so that nothing works
// in one placement and fails in another.
//
// A world's owner is the node that it belongs on, and its heir is the node that would own it if the owner went.
//
// The worlds are shared out by name between several guests and hosts, which are actors.
type node struct {
	local     settings.Node
	codec     wire.Codec
	mesh      *mesh.Mesh
	onEvicted func(error)

	seed          maphash.Seed
	guests, hosts [shards]*engine.Ref
	ends          []*engine.Promise[struct{}]
}

// What guests and hosts hear from the mesh.
type (
	received struct {
		from string
		*wire.Message
	}
	nodeLost         struct{ node string }
	placementChanged struct{}
	evicted          struct{ cause error }
)

func startNode(ctx context.Context, local settings.Node, cfg mesh.Config, onEvicted func(error)) (*node, error) {
	n := &node{local: local, codec: wire.Codec{Game: local.Game}, onEvicted: onEvicted, seed: maphash.MakeSeed()}
	cfg.Node, cfg.Log = local.Node, local.Engine.Log()
	n.mesh = mesh.New(cfg, n)
	for i := range shards {
		n.hosts[i] = n.spawn(fmt.Sprint("Host ", i), newHost(n))
		n.guests[i] = n.spawn(fmt.Sprint("Guest ", i), newGuest(n))
	}
	if err := n.mesh.Start(ctx); err != nil {
		n.stopActors()
		return nil, err
	}
	return n, nil
}

func (n *node) spawn(name string, a engine.Actor) *engine.Ref {
	ref, end := n.local.Engine.Spawn(name, a)
	n.ends = append(n.ends, end)
	return ref
}

func (n *node) shard(world string) uint64 { return maphash.String(n.seed, world) % shards }

func (n *node) tellAll(message any) {
	for i := range shards {
		n.hosts[i].Tell(message)
		n.guests[i].Tell(message)
	}
}

// send fails with wire.ErrUnreachable or saveload.ErrTooLarge, and has then sent nothing.
func (n *node) send(to string, m *wire.Message) error {
	body, err := wire.Encode(m)
	switch {
	case err != nil:
		return err
	case len(body) > mesh.MaxBodyBytes:
		return request.TooLarge(saveload.ErrTooLarge, "the message", int64(len(body)), "the limit between nodes", mesh.MaxBodyBytes)
	case !n.mesh.Send(to, body):
		return wire.ErrUnreachable
	}
	return nil
}

// post sends a small message to a node that needs it only for as long as it is not lost.
func (n *node) post(to string, m *wire.Message) { _ = n.send(to, m) }

// Received implements mesh.Handler.
func (n *node) Received(from string, body []byte) {
	m, err := wire.Decode(body)
	switch {
	case err != nil:
		n.local.Engine.Log().Error("a message from another node cannot be read", "node", from, "error", err)
	case m.Kind < wire.Attach:
		n.hosts[n.shard(m.World)].Tell(received{from, m})
	default:
		n.guests[n.shard(m.World)].Tell(received{from, m})
	}
}

// Lost implements mesh.Handler.
func (n *node) Lost(node string) { n.tellAll(nodeLost{node}) }

// Changed implements mesh.Handler.
func (n *node) Changed() { n.tellAll(placementChanged{}) }

// Evicted implements mesh.Handler.
func (n *node) Evicted(reason string) {
	cause := fmt.Errorf("%w: %s", ErrEvicted, reason)
	n.local.Engine.Log().Error("this node closes its worlds", "error", cause)
	n.tellAll(evicted{cause})
	if n.onEvicted != nil {
		n.local.Engine.Go("OnEvicted", func() { n.onEvicted(cause) })
	}
}

// Open implements settings.Peers.
func (n *node) Open(m *messages.Open) { n.guests[n.shard(m.Name)].Tell(m) }

// Drain implements settings.Peers.
func (n *node) Drain() { n.mesh.Leave() }

// Close implements settings.Peers.
func (n *node) Close() error {
	e := n.local.Engine
	ctx, cancel := e.WithTimeout(context.Background(), lastEventsWait)
	defer cancel()
	for _, actors := range [][shards]*engine.Ref{n.hosts, n.guests} {
		for _, ref := range actors {
			quiet := engine.NewPromise[struct{}](e, "the last answers")
			ref.Tell(&awaitQuiet{messages.Ask[struct{}]{Reply: quiet}})
			_, _ = quiet.Wait(ctx) // stopping answers the rest
		}
	}
	n.stopActors()
	n.mesh.Close()
	return nil
}

// awaitQuiet is answered by a host once it has no world left, and by a guest once it has read what came before.
type awaitQuiet struct{ messages.Ask[struct{}] }

func (n *node) stopActors() {
	for i := range shards {
		n.hosts[i].Stop()
		n.guests[i].Stop()
	}
	for _, end := range n.ends {
		_, _ = end.Wait(context.Background()) // the engine has logged any panic
	}
}
