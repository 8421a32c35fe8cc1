package settings

import (
	"context"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
)

// Node is one runtime as a cluster sees it. What is told to GameInstance stays on this node.
type Node struct {
	*Runtime
	Engine       *engine.Engine
	GameInstance *engine.Ref
	// Forget makes this node's open worlds forget a user.
	Forget func(user string) error
}

// Peers is a cluster as one runtime sees it. Where a world runs is its decision; who may write is the store's.
type Peers interface {
	// Open is answered with a world of this node, or with one whose actors forward to another. It does not block.
	Open(m *messages.Open)
	// CloseWorld closes a handle's world, so that no other handle opens it again. It does not block.
	CloseWorld(world *messages.World) *engine.Promise[struct{}]
	// Deliver takes letters to the node of their receiver. It does not block.
	Deliver(m *messages.Deliver)
	// AskToLeave asks a world on another node to let go of a profile, and reports whether nothing is gained by waiting.
	AskToLeave(ctx context.Context, node, world, user string) (abandoned bool)
	// Peek gets the answer of a world on another node to a messages.Peek.
	Peek(ctx context.Context, node, world, user string) ([]byte, error)
	// AskToClose asks another node to close a world, and reports whether nothing is gained by waiting.
	AskToClose(ctx context.Context, node, world string) (abandoned bool)
	// Probe sends a messages.Probe to a world on another node. It does not block.
	Probe(node, world, user string) *engine.Promise[bool]
	// CheckInbox sends a messages.CheckInbox to a world on another node. It does not block.
	CheckInbox(node, world, user string) *engine.Promise[bool]
	// Owns reports whether a world belongs on this node, and this node may claim it now.
	Owns(world string) bool
	// Forget makes the open worlds of the other nodes forget a user.
	Forget(ctx context.Context, user string) error
	// Drain is called before the runtime stops its worlds. It does not block, and may be called more than once.
	Drain()
	// Close is called once, when the runtime's actors have stopped.
	Close() error
}
