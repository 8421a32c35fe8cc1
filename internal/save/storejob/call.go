package storejob

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/saveload"
)

// Call runs a call to the store, and turns a panic into an error.
func Call(e *engine.Engine, call func() error) error {
	err := engine.Catch(call)
	if panicked, ok := errors.AsType[*engine.PanicError](err); ok {
		e.LogPanic("the store panicked", panicked)
	}
	return err
}

// Heads returns exactly one head for each key, or an error.
func Heads(ctx context.Context, store saveload.Store, keys []saveload.Key) ([]saveload.Head, error) {
	heads, err := store.Heads(ctx, keys)
	if err == nil && len(heads) != len(keys) {
		return nil, fmt.Errorf("it gave %d heads for %d keys", len(heads), len(keys))
	}
	return heads, err
}

// OpenRecord trusts the record, which has a checksum, over the store's description of it.
func OpenRecord(key saveload.Key, r saveload.Record, o *saveload.Options) (info saveload.Info, payload []byte, err error) {
	info = r.Info
	info.Schema, info.Version, payload, err = record.Open(key, r.Data, o.MaxPayloadBytes)
	if err != nil {
		return r.Info, nil, fmt.Errorf("revision %d: %w", r.Info.Revision, err)
	}
	info.Size = int64(len(payload))
	return info, payload, nil
}

// Error makes a store's error match ErrUnavailable, unless it already says more.
func Error(err error) error {
	for _, known := range [...]error{
		saveload.ErrNotFound, saveload.ErrCorrupt, saveload.ErrTooNew, saveload.ErrUnavailable,
		saveload.ErrFull, saveload.ErrTooLarge, saveload.ErrInvalid,
	} {
		if errors.Is(err, known) {
			return err
		}
	}
	switch {
	case err == nil:
		return fmt.Errorf("%w: it gave no reason", saveload.ErrUnavailable)
	case errors.Is(err, context.Canceled), errors.Is(err, saveload.ErrOutcomeUnknown):
		return fmt.Errorf("%w: %s", saveload.ErrUnavailable, err.Error()) // a caller would take these for its own
	}
	return fmt.Errorf("%w: %w", saveload.ErrUnavailable, err)
}

// Timeout is the error of a call that has outlasted StoreTimeout.
func Timeout(o *saveload.Options) error {
	return fmt.Errorf("%w: it did not answer within %v", saveload.ErrUnavailable, o.StoreTimeout)
}
