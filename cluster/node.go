package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"iter"
	"maps"
	"slices"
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
	// realShards is how many hosts and guests a node has, to use its cores. In a simulation more would only add steps.
	realShards, simulatedShards = 16, 2
	// lastEventsWait is how long a node that has stopped its worlds waits for their last events to be fetched.
	lastEventsWait = 500 * time.Millisecond
	// smallBytes is the size up to which an answer is never refused, since the refusal would be no smaller.
	smallBytes = 4 << 10
)

// node joins a runtime to a mesh. A request goes from a handle through its relay to a guest on the same node, from there
// to the host on the world's node, and on to the world. It is encoded even if that is the same node, so that nothing works
// in one placement and fails in another.
//
// A world's owner is the node that it belongs on, and its heir is the node that would own it if the owner went.
//
// The worlds are shared out by name between several guests and hosts, which are actors under a supervisor.
type node struct {
	local     settings.Node
	codec     wire.Codec
	mesh      *mesh.Mesh
	onEvicted func(error)
	eviction  engine.Cell[error]

	shards         []shard
	supervisor     *engine.Ref
	supervisorDone *engine.Promise[struct{}]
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

// start joins the cluster. After an error nothing is left running.
func (n *node) start(ctx context.Context) error {
	started := engine.NewPromise[struct{}](n.local.Engine, "the hosts and guests to start")
	n.supervisor, n.supervisorDone = n.local.Engine.Spawn("Node", &supervisor{node: n, started: started})
	_, err := started.Wait(context.WithoutCancel(ctx))
	if err == nil {
		err = n.mesh.Start(ctx)
	}
	if err != nil {
		n.stopActors()
	}
	return err
}

func (n *node) shardOf(world string) *shard {
	hash := fnv.New32a()
	hash.Write([]byte(world))
	return &n.shards[hash.Sum32()%uint32(len(n.shards))]
}

func (n *node) hostOf(world string) *engine.Ref  { return n.shardOf(world).host.Get() }
func (n *node) guestOf(world string) *engine.Ref { return n.shardOf(world).guest.Get() }

func (n *node) tellAll(message any) {
	for i := range n.shards {
		n.shards[i].host.Get().Tell(message)
		n.shards[i].guest.Get().Tell(message)
	}
}

// inOrder walks a map by its keys, for whatever sends messages. The map may change meanwhile: the walk passes over what
// has been deleted, and what has been added.
func inOrder[K cmp.Ordered, V any](m map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if value, present := m[key]; present && !yield(key, value) {
				return
			}
		}
	}
}

// send fails with ErrUnreachable, saveload.ErrTooLarge or engine.ErrOverloaded, and has then sent nothing.
func (n *node) send(to string, m *wire.Message) error {
	body, err := wire.Encode(m)
	switch {
	case err != nil:
		return err
	case len(body) > mesh.MaxBodyBytes:
		return request.TooLarge(saveload.ErrTooLarge, "the message", int64(len(body)), "the limit between nodes", mesh.MaxBodyBytes)
	case m.BringsWork() || len(body) > smallBytes:
		err = n.mesh.Offer(to, m.World, body)
	default:
		err = n.mesh.Send(to, m.World, body)
	}
	switch {
	case errors.Is(err, mesh.ErrNoNode):
		return ErrUnreachable
	case err != nil:
		return fmt.Errorf("%w: %w at %s", engine.ErrOverloaded, err, n.mesh.AddressOf(to))
	}
	return nil
}

// post sends a small message to a node that needs it only for as long as it is not lost. It is never refused.
func (n *node) post(to string, m *wire.Message) {
	if body, err := wire.Encode(m); err == nil && len(body) <= mesh.MaxBodyBytes {
		_ = n.mesh.Send(to, m.World, body)
	}
}

// Received implements mesh.Handler.
func (n *node) Received(from string, body []byte) {
	m, err := wire.Decode(body)
	switch {
	case err != nil:
		n.local.Engine.Log().Error("a message from another node cannot be read", "node", from, "error", err)
	case m.Kind < wire.Attach:
		n.hostOf(m.World).Tell(received{from, m})
	default:
		n.guestOf(m.World).Tell(received{from, m})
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
	n.eviction.Set(cause)
	n.tellAll(evicted{cause})
	if n.onEvicted != nil {
		n.local.Engine.Go("OnEvicted", func() { n.onEvicted(cause) })
	}
}

// Open implements settings.Peers.
func (n *node) Open(m *messages.Open) { n.guestOf(m.Name).Tell(m) }

// Owns implements settings.Peers.
func (n *node) Owns(world string) bool {
	return n.mesh.Owner(world) == n.local.Node && n.mesh.Confirmed()
}

// Drain implements settings.Peers.
func (n *node) Drain() { n.mesh.Leave() }

// Close implements settings.Peers.
func (n *node) Close() error {
	e := n.local.Engine
	ctx, cancel := e.WithTimeout(context.Background(), lastEventsWait)
	defer cancel()
	await := func(actor *engine.Ref) {
		quiet := engine.NewPromise[struct{}](e, "the last answers")
		actor.Tell(&awaitQuiet{messages.Ask[struct{}]{Reply: quiet}})
		_, _ = quiet.Wait(ctx) // stopping answers the rest
	}
	for i := range n.shards {
		await(n.shards[i].host.Get())
	}
	for i := range n.shards {
		await(n.shards[i].guest.Get())
	}
	n.stopActors()
	n.mesh.Close()
	return nil
}

// awaitQuiet is answered by a host once it has no world left, and by a guest once it has read what came before.
type awaitQuiet struct{ messages.Ask[struct{}] }

func (n *node) stopActors() {
	n.supervisor.Stop()
	_, _ = n.supervisorDone.Wait(context.Background()) // the engine has logged any panic
}
