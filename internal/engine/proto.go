package engine

import (
	"log/slog"
	"slices"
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
