package savecall

import (
	"context"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Worlds reads stored worlds through a SaveWorker. It is a chain.Store.
type Worlds struct{ Worker }

// StartLoad sends a load, and returns the wait for it.
func (w Worlds) StartLoad(ctx context.Context, key saveload.Key, revision uint64) chain.Pending {
	m := &messages.Load{Key: key, Revision: revision, Reply: engine.NewPromise[messages.Loaded](w.Engine, "a load")}
	w.Ref.Tell(m)
	return func() (messages.Loaded, error) { return m.Reply.Wait(ctx) }
}

// List returns a page of the worlds' key space.
func (w Worlds) List(ctx context.Context, query saveload.Query) ([]saveload.Listing, error) {
	m := &messages.List{Space: saveload.SpaceWorlds, Query: query, Reply: engine.NewPromise[[]saveload.Listing](w.Engine, "a list")}
	w.Ref.Tell(m)
	return m.Reply.Wait(ctx)
}

// WorldChanges returns a world's transaction as changes, with the root first. root gives its key and its conditions.
func WorldChanges(root messages.Change, txn chain.Txn) []messages.Change {
	root.Kind = saveload.WriteTouch
	if txn.Root != nil {
		root.Kind, root.Schema, root.Version, root.Payload = saveload.WritePut, chain.RootSchema, chain.Version, txn.Root
	}
	changes := append(make([]messages.Change, 0, 1+len(txn.Put)+len(txn.Delete)), root)
	for _, piece := range txn.Put {
		changes = append(changes, messages.Change{
			Key: piece.Key, Kind: saveload.WritePut, Schema: chain.PieceSchema, Version: chain.Version, Payload: piece.Payload, Replace: true,
		})
	}
	for _, key := range txn.Delete {
		changes = append(changes, messages.Change{Key: key, Kind: saveload.WriteDelete})
	}
	return changes
}

// RootHead returns the head that a change has left a world's root with.
func RootHead(root messages.SlotState) chain.Head {
	return chain.Head{Serial: root.Serial, Revision: root.Revision, Oldest: root.Oldest}
}

// CommitAsOwner returns the way to commit a world's transactions under its claim. Once ctx has ended it starts no more, but it
// always waits for the outcome of the one under way: no write may be left that could land later.
func (w Worlds) CommitAsOwner(ctx context.Context, world string, epoch uint64) chain.Commit {
	return func(txn chain.Txn) (chain.Head, error) {
		if err := ctx.Err(); err != nil {
			return chain.Head{}, err
		}
		m := &messages.Commit{
			Changes: WorldChanges(messages.Change{Key: chain.RootKey(world), Epoch: epoch}, txn), Checkpoint: true,
			Reply: engine.NewPromise[messages.Committed](w.Engine, "pieces of a world to be written"),
		}
		w.Ref.Tell(m)
		committed, err := m.Reply.Wait(context.WithoutCancel(ctx))
		if err != nil {
			return chain.Head{}, err
		}
		return RootHead(committed.Slots[0]), nil
	}
}

// Recordings changes recordings through a SaveWorker. It is a recording.Store.
type Recordings struct{ Worlds }

// Commit waits for a transaction's outcome, which SaveWorker gives within its own time.
func (r Recordings) Commit(changes []messages.Change) ([]messages.SlotState, error) {
	m := &messages.Commit{Changes: changes, Reply: engine.NewPromise[messages.Committed](r.Engine, "a recording to be written")}
	r.Ref.Tell(m)
	committed, err := m.Reply.Wait(context.Background())
	return committed.Slots, err
}
