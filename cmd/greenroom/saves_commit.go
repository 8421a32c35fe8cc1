package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/saveload"
)

// The verbs write to the store itself, since only it reaches all three key spaces. Each write expects the head that
// its verb examined, so none can overwrite what a backend saved meanwhile.

func putWrite(key saveload.Key, head saveload.Head, c contents, force bool) saveload.Write {
	info := saveload.Info{Schema: c.info.Schema, Version: c.info.Version, Size: int64(len(c.payload)), SavedAt: time.Now()}
	info.Revision = head.Revision + 1 // what the store will choose, if the head is still this one
	sealed := saveload.Record{Info: info, Data: record.Seal(key, info.Schema, info.Version, c.payload)}
	return saveload.Write{Key: key, Kind: saveload.WritePut, Expect: head.Serial, Force: force, Record: sealed}
}

// commitEach commits each write as a transaction of its own, all in one call.
func commitEach(ctx context.Context, store saveload.Store, writes ...saveload.Write) []saveload.Outcome {
	txns := make([]saveload.Txn, len(writes))
	for i := range txns {
		txns[i].Writes = writes[i : i+1]
	}
	return commitAll(ctx, store, txns)
}

// commitAll gives transactions their ids, and commits them. One whose outcome is unknown is sent again, which a store
// answers without writing twice.
func commitAll(ctx context.Context, store saveload.Store, txns []saveload.Txn) []saveload.Outcome {
	const attempts = 4
	for i := range txns {
		_, _ = rand.Read(txns[i].ID[:]) // it never fails
	}
	outcomes := store.Commit(ctx, txns)
	for attempt := 1; attempt < attempts; attempt++ {
		var at []int
		var again []saveload.Txn
		for i, outcome := range outcomes {
			if outcome.Verdict == saveload.Unknown {
				at, again = append(at, i), append(again, txns[i])
			}
		}
		if len(again) == 0 {
			break
		}
		select {
		case <-ctx.Done():
			return outcomes
		case <-time.After(time.Duration(attempt) * 50 * time.Millisecond):
		}
		for i, outcome := range store.Commit(ctx, again) {
			if outcome.Verdict != saveload.Refused { // a refusal says nothing of the earlier attempt
				outcomes[at[i]] = outcome
			}
		}
	}
	return outcomes
}

func outcomeError(outcome saveload.Outcome) error {
	switch {
	case outcome.Verdict == saveload.Committed:
		return nil
	case outcome.Verdict == saveload.Unknown:
		return fmt.Errorf("the write may or may not have been made; look at the slot's history: %w", outcome.Err)
	case errors.Is(outcome.Err, saveload.ErrClaimed):
		return fmt.Errorf("%w by %q; --force writes anyway, and ends that claim", outcome.Err, outcome.Heads[0].Holder)
	}
	return outcome.Err
}
