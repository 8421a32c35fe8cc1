package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/saveload"
)

// revisionChoice is the flags --revision and --at. With neither, it means the newest revision.
type revisionChoice struct {
	revision uint64
	at       timeFlag
}

func (c *revisionChoice) addFlags(cmd *cobra.Command, revisionUsage string) {
	cmd.Flags().Uint64Var(&c.revision, "revision", 0, revisionUsage)
	cmd.Flags().Var(&c.at, "at", "the revision that was the newest at this `TIME`: "+timeForms)
	cmd.MarkFlagsMutuallyExclusive("revision", "at")
}

// load reads the chosen revision. For one that is chosen by time, it says which that is.
func (c *revisionChoice) load(ctx context.Context, cmd *cobra.Command, store saveload.Store, key saveload.Key) (contents, error) {
	if c.at.IsZero() {
		return loadOrExplain(ctx, store, key, c.revision)
	}
	found, err := retention.Find(ctx, storeReader{store}, key, c.at.Time)
	if err != nil {
		return contents{}, fmt.Errorf("at %s: %w", retention.Stamp(c.at.Time), err)
	}
	notice(cmd, "%v at %s: revision %d, saved at %s", key, retention.Stamp(c.at.Time), found.Info.Revision, retention.Stamp(found.Info.SavedAt))
	if !found.ReplacedAt.IsZero() {
		notice(cmd, "this is the nearest sample before that time: the revisions from %s on are not kept", retention.Stamp(found.ReplacedAt))
	}
	return contents{found.Info, found.Value}, nil
}

// storeReader is a retention.Reader.
type storeReader struct{ store saveload.Store }

func (r storeReader) Stat(ctx context.Context, key saveload.Key) (saveload.Head, error) {
	return headOf(ctx, r.store, key)
}

func (r storeReader) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Loaded[[]byte], error) {
	saved, err := load(ctx, r.store, key, revision)
	return saveload.Loaded[[]byte]{Value: saved.payload, Info: saved.info}, err
}

// noticeSamples says how far back a profile's samples go, if it has any.
func noticeSamples(ctx context.Context, cmd *cobra.Command, store saveload.Store, key saveload.Key) error {
	if !retention.IsProfile(key) {
		return nil
	}
	head, err := headOf(ctx, store, retention.SamplesKey(key.User))
	if count := len(head.Kept); count > 0 {
		notice(cmd, "of older revisions it has %s, back to %s; `greenroom saves get --at` reads them",
			countOf(count, "sample"), retention.Stamp(head.Kept[count-1].SavedAt))
	}
	return err
}

// deletionOf returns the writes that delete a key and, for a profile, its samples.
func deletionOf(ctx context.Context, store saveload.Store, key saveload.Key, head saveload.Head, force bool) ([]saveload.Write, error) {
	writes := []saveload.Write{{Key: key, Kind: saveload.WriteDelete, Expect: head.Serial, Force: force}}
	if !retention.IsProfile(key) {
		return writes, nil
	}
	samples, err := headOf(ctx, store, retention.SamplesKey(key.User))
	if len(samples.Kept) > 0 {
		writes = append(writes, saveload.Write{Key: retention.SamplesKey(key.User), Kind: saveload.WriteDelete, Expect: samples.Serial})
	}
	return writes, err
}

const timeForms = `2026-05-17T14:03:00Z, "2026-05-17 14:03" or 14:03 in local time, or 90m for so long ago`

// timeFlag is a time on the command line. It is zero if the flag is not given.
type timeFlag struct{ time.Time }

func (f *timeFlag) Type() string { return "time" }

func (f *timeFlag) String() string {
	if f.IsZero() {
		return ""
	}
	return retention.Stamp(f.Time)
}

func (f *timeFlag) Set(text string) (err error) {
	f.Time, err = parseTimeAt(text, time.Now())
	return err
}

// parseTimeAt takes a time with no zone in the zone of now. A time of day alone is the last such time that has passed.
func parseTimeAt(text string, now time.Time) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly,
	} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if t, err := time.Parse(layout, text); err == nil {
			t = time.Date(now.Year(), now.Month(), now.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), now.Location())
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, nil
		}
	}
	return time.Time{}, errors.New("give a time such as " + timeForms)
}
