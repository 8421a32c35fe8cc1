package engine

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// NewProto returns a silent Proto.Actor system: its logs carry payloads, and the engine reports panics itself.
func NewProto() *actor.ActorSystem {
	system := actor.NewActorSystem(
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }),
		// A dead letter keeps a goroutine for this long.
		actor.WithDeadLetterThrottleInterval(time.Millisecond),
	)
	shrinkRegistry(system.ProcessRegistry)
	return system
}

// sharedProps is Props that serve one spawn after another. Proto.Actor keeps an actor's Props for its life, so Props of its
// own would cost each actor 300 bytes. It asks them for the actor and the mailbox only during the spawn, since no actor of
// the engine is ever restarted.
type sharedProps struct {
	props    *actor.Props
	spawning *Context
}

var idleProps = sync.Pool{New: func() any {
	p := new(sharedProps)
	p.props = actor.PropsFromProducer(
		func() actor.Actor { return (*adapter)(p.spawning) },
		actor.WithMailbox(func() actor.Mailbox { return &p.spawning.self.box }),
	)
	return p
}}

// spawn makes c a Proto.Actor actor.
func spawn(parent actor.SpawnerContext, c *Context) {
	p := idleProps.Get().(*sharedProps)
	p.spawning = c
	c.self.pid.Store(parent.Spawn(p.props))
	p.spawning = nil
	idleProps.Put(p)
}

// shrinkRegistry leaves 256 of 32,768 maps. Empty as they are, every garbage collection would visit each.
func shrinkRegistry(registry *actor.ProcessRegistryValue) {
	const buckets = 8
	whole := *registry.LocalPIDs
	registry.LocalPIDs.LocalPIDs = slices.Clone(whole.LocalPIDs[:buckets])
	for _, id := range []string{"deadletter", "eventstream"} {
		process, _ := whole.GetBucket(id).Pop(id)
		registry.LocalPIDs.GetBucket(id).Set(id, process)
	}
}
