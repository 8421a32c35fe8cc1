package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/ledger"
	"github.com/greenroom/greenroom/internal/record"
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

// commitEach commits each write as a transaction of its own, all in one call. One whose outcome is unknown is sent
// again, which a store answers without writing twice.
func commitEach(ctx context.Context, store saveload.Store, writes ...saveload.Write) []saveload.Outcome {
	const attempts = 4
	txns := make([]saveload.Txn, len(writes))
	for i := range txns {
		txns[i].Writes = writes[i : i+1]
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

// checkKey refuses a key that a backend could not load.
func checkKey(key saveload.Key) error {
	for _, name := range []string{key.User, key.Name} {
		if !utf8.ValidString(name) {
			return fmt.Errorf("%w: a name is not UTF-8", saveload.ErrInvalid)
		}
		if len(name) > defaultLimits.MaxNameBytes {
			return fmt.Errorf("%w: a name has %d bytes, and the limit is %d", saveload.ErrTooLarge, len(name), defaultLimits.MaxNameBytes)
		}
	}
	if key.Space == saveload.SpaceWorlds && key.User != "" || key.Space == saveload.SpaceProfiles && key.Name != "" {
		return fmt.Errorf("%w: a world has no user, and a profile no name", saveload.ErrInvalid)
	}
	return nil
}

// checkAlone refuses to change a world or a profile without the other side of its checkpoints.
func checkAlone(key saveload.Key, force bool) error {
	if key.Space == saveload.SpaceSaves || force {
		return nil
	}
	return errors.New("worlds and profiles are saved together, so changing one alone can duplicate or lose items; --force does it anyway")
}

// defaultLimits are those of a backend that sets none.
var defaultLimits = ledger.WithDefaults(saveload.Options{})

func addMaxSizeFlag(cmd *cobra.Command, maxBytes *uint32) {
	cmd.Flags().Uint32Var(maxBytes, "max-size", uint32(defaultLimits.MaxPayloadBytes), "refuse a file of more than this many `bytes`")
}

// readPayload reads no more than one byte past the limit.
func readPayload(from io.Reader, maxBytes uint32) ([]byte, error) {
	payload, err := io.ReadAll(io.LimitReader(from, int64(maxBytes)+1))
	if err == nil && int64(len(payload)) > int64(maxBytes) {
		return nil, fmt.Errorf("%w: the limit is %d bytes; raise --max-size if the backend allows more", saveload.ErrTooLarge, maxBytes)
	}
	return payload, err
}
