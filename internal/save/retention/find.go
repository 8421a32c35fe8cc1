package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

// Reader is what Find needs of a store.
type Reader interface {
	Stat(ctx context.Context, key saveload.Key) (saveload.Head, error)
	Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Loaded[[]byte], error)
}

// Found is a key's value as of some time.
type Found struct {
	saveload.Loaded[[]byte]
	// ReplacedAt is zero if this is what the key held at that time. Otherwise it is a sample, and the key had been saved again
	// by then, first at ReplacedAt.
	ReplacedAt time.Time
}

// errDropped means that a put came between reading a head and loading one of its revisions.
var errDropped = fmt.Errorf("%w: the revision was dropped while it was being read", saveload.ErrNotFound)

// Find returns the newest kept revision that was saved at a time or before it. If there is none, its error matches
// ErrNotFound and says how far back the revisions go.
func Find(ctx context.Context, from Reader, key saveload.Key, at time.Time) (found Found, err error) {
	const attempts = 5
	for range attempts {
		found, err = find(ctx, from, key, at)
		if !errors.Is(err, errDropped) {
			break
		}
	}
	return found, err
}

func find(ctx context.Context, from Reader, key saveload.Key, at time.Time) (Found, error) {
	head, err := from.Stat(ctx, key)
	if err != nil {
		return Found{}, err
	}
	if len(head.Kept) == 0 {
		return Found{}, saveload.ErrNotFound
	}
	if i := indexAt(head.Kept, at); i >= 0 {
		loaded, err := loadListed(ctx, from, key, head.Kept[i])
		return Found{Loaded: loaded}, err
	}
	oldest := head.Kept[len(head.Kept)-1]
	if IsProfile(key) {
		return findSample(ctx, from, key.User, at, oldest)
	}
	return Found{}, errTooOld(oldest)
}

func findSample(ctx context.Context, from Reader, user string, at time.Time, oldest saveload.Info) (Found, error) {
	head, err := from.Stat(ctx, SamplesKey(user))
	if err != nil {
		return Found{}, err
	}
	i := indexAt(head.Kept, at)
	if i < 0 {
		if len(head.Kept) > 0 {
			oldest = head.Kept[len(head.Kept)-1]
		}
		return Found{}, errTooOld(oldest)
	}
	stored, err := loadListed(ctx, from, SamplesKey(user), head.Kept[i])
	if err != nil {
		return Found{}, err
	}
	sample, err := decodeSample(stored)
	if err != nil {
		return Found{}, err
	}
	found := Found{Loaded: saveload.Loaded[[]byte]{Value: sample.Data, Info: saveload.Info{
		Revision: sample.Revision, Schema: sample.Schema, Version: sample.Version, Size: int64(len(sample.Data)), SavedAt: stored.Info.SavedAt,
	}}}
	replacedAt := time.Unix(0, sample.ReplacedAt).UTC()
	if at.Sub(replacedAt) >= sample.Period {
		if i > 0 {
			oldest = head.Kept[i-1]
		}
		return Found{}, fmt.Errorf("%w: no revision is kept from between %s and %s", saveload.ErrNotFound, Stamp(replacedAt), Stamp(oldest.SavedAt))
	}
	if !at.Before(replacedAt) {
		found.ReplacedAt = replacedAt
	}
	return found, nil
}

func loadListed(ctx context.Context, from Reader, key saveload.Key, listed saveload.Info) (saveload.Loaded[[]byte], error) {
	loaded, err := from.Load(ctx, key, listed.Revision)
	if errors.Is(err, saveload.ErrNotFound) {
		err = errDropped
	}
	return loaded, err
}

func errTooOld(oldest saveload.Info) error {
	return fmt.Errorf("%w: nothing that old is kept; the oldest revision was saved at %s", saveload.ErrNotFound, Stamp(oldest.SavedAt))
}

// Stamp shows a time so exactly that asking for it gives the revision which was saved then.
func Stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
