// Package savecall holds the blocking calls to SaveWorker that both the runtime and GameMode's jobs make: reading a key, and
// claiming one from its holder. The limits on waiting requests do not apply to them.
package savecall

import (
	"context"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Worker is the way to one SaveWorker.
type Worker struct {
	Engine *engine.Engine
	Ref    *engine.Ref
}

// Load returns a revision of a key, or the newest for revision 0.
func (w Worker) Load(ctx context.Context, key saveload.Key, revision uint64) (messages.Loaded, error) {
	m := &messages.Load{Key: key, Revision: revision, Reply: engine.NewPromise[messages.Loaded](w.Engine, "a load")}
	w.Ref.Tell(m)
	return m.Reply.Wait(ctx)
}

// Stat returns a key's head.
func (w Worker) Stat(ctx context.Context, key saveload.Key) (saveload.Head, error) {
	m := &messages.Stat{Key: key, Reply: engine.NewPromise[saveload.Head](w.Engine, "a slot's head")}
	w.Ref.Tell(m)
	return m.Reply.Wait(ctx)
}
