package main

import (
	"context"

	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/saveload"
)

// recordingStore lets package recording erase and delete in a store, with no runtime.
type recordingStore struct {
	chain.Direct
	ctx context.Context //nolint:containedctx // it lasts for one verb, and Commit takes none
}

func recordingsIn(ctx context.Context, store saveload.Store) recording.Store {
	return recordingStore{chain.Direct{Store: store}, ctx}
}

// Commit replaces or deletes records, unless one has changed since it was listed. It returns no states, which only a recording's
// writer needs.
func (s recordingStore) Commit(changes []recording.Change) ([]request.SlotState[saveload.Info], error) {
	writes := make([]saveload.Write, len(changes))
	for i, change := range changes {
		head, err := headOf(s.ctx, s.Store, change.Key)
		if err != nil {
			return nil, err
		}
		if len(head.Kept) == 0 || head.Revision != change.IfRevision {
			return nil, saveload.ErrConflict
		}
		writes[i] = saveload.Write{Key: change.Key, Kind: saveload.WriteDelete, Expect: head.Serial}
		if change.Kind != saveload.WriteDelete {
			writes[i] = putWrite(change.Key, head, contents{saveload.Info{Schema: change.Schema, Version: change.Version}, change.Payload}, false)
			writes[i].History = 1
		}
	}
	return nil, outcomeError(commitAll(s.ctx, s.Store, []saveload.Txn{{Writes: writes}})[0])
}
