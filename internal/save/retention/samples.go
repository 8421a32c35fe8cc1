package retention

import (
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// The schema of a sample, and its version.
const (
	SampleSchema  = "greenroom.sample"
	SampleVersion = 1
)

// periods is how many parts a retention's time is cut into. A profile has one sample for each part in which it was saved.
const periods = 144

// SamplesKey returns where the samples of a user's profile are stored, one in each revision. It is one of the user's keys,
// so erasing the user removes it.
func SamplesKey(user string) saveload.Key {
	return saveload.Key{Space: saveload.SpaceProfiles, Slot: saveload.Slot{User: user, Name: "samples"}}
}

// IsSamples reports whether a key holds samples.
func IsSamples(key saveload.Key) bool { return key == SamplesKey(key.User) }

// Sample is a revision that a profile has dropped at its limit. It is the last one of its period, so it is also what the
// profile held all the while that its user was away.
type Sample struct {
	Revision uint64
	Schema   string
	Version  int
	Data     []byte
	// ReplacedAt is when the next revision was saved, in nanoseconds since 1970. The next sample is due within Period of
	// that. If it is missing, this one must not pass for the profile's value at a later time.
	ReplacedAt int64
	Period     time.Duration
}

// Encode returns the sample as it is stored.
func (s *Sample) Encode() ([]byte, error) { return codec.Marshal(s) }

func decodeSample(stored saveload.Loaded[[]byte]) (s Sample, err error) {
	if stored.Info.Schema != SampleSchema || stored.Info.Version > SampleVersion {
		return s, fmt.Errorf("%w: a sample has the schema %q at version %d", saveload.ErrTooNew, stored.Info.Schema, stored.Info.Version)
	}
	if err := codec.Unmarshal(stored.Value, &s); err != nil {
		return s, fmt.Errorf("%w: a sample is malformed: %w", saveload.ErrCorrupt, err)
	}
	return s, nil
}

// Step is what a put to a profile does to its samples.
type Step uint8

const (
	// Leave means that the samples stay as they are.
	Leave Step = iota
	// Add means that the revision which the put drops becomes a sample.
	Add
	// Clear means that the profile's own revisions reach back far enough, so that all the samples are too old.
	Clear
)

// Sampling is a Step, with what Add needs.
type Sampling struct {
	Step    Step
	Dropped saveload.Info
	Sample  Sample // it lacks what is in the dropped revision's record
	Count   int    // how many samples to keep, the new one included
}

// PlanSampling takes the revisions of a profile that is about to be put, and those of its samples' key.
func PlanSampling(r saveload.Retention, user string, kept, samples []saveload.Info, now time.Time) Sampling {
	count, limited := Count(r, kept, now)
	switch {
	case len(kept) < count:
		return Sampling{}
	case !limited && len(samples) > 0:
		return Sampling{Step: Clear}
	case !limited:
		return Sampling{}
	}
	dropped, next, period := kept[count-1], kept[count-2], max(r.For/periods, 1)
	// Each user's periods begin at times of their own, so that the players of a world are not all sampled in one checkpoint.
	shift := int64(period) / 1024 * int64(headrules.Bucket(user)%1024)
	periodOf := func(info saveload.Info) int64 { return (info.SavedAt.UnixNano() + shift) / int64(period) }
	if len(samples) > 0 && (periodOf(dropped) == periodOf(next) || !samples[0].SavedAt.Before(dropped.SavedAt)) {
		return Sampling{}
	}
	return Sampling{
		Step: Add, Dropped: dropped, Count: min(neededSince(now.Add(-r.For), samples), periods+2),
		Sample: Sample{Revision: dropped.Revision, ReplacedAt: next.SavedAt.UnixNano(), Period: period},
	}
}
