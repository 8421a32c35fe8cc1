package recording

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

// Archive is where recordings are read from: a store, or else one file.
type Archive struct {
	store saveload.Store
	file  *Recording
}

// InStore returns the recordings in a store.
func InStore(store saveload.Store) *Archive { return &Archive{store: store} }

// InFile returns an archive of one recording.
func InFile(file *Recording) *Archive { return &Archive{file: file} }

// Recordings lists one world's recording, or with no name all of them.
func (a *Archive) Recordings(ctx context.Context, world string) iter.Seq2[*Recording, error] {
	switch {
	case a.file != nil:
		return func(yield func(*Recording, error) bool) {
			if world == "" || world == a.file.World {
				yield(a.file, nil)
			}
		}
	case world == "":
		return All(ctx, chain.Direct{Store: a.store})
	}
	return list(ctx, chain.Direct{Store: a.store}, keyPrefix+world+nameEnd)
}

// Recording returns a world's recording, or an error that matches saveload.ErrNotFound.
func (a *Archive) Recording(ctx context.Context, world string) (*Recording, error) {
	if err := driver.CheckName("world", world); err != nil {
		return nil, err
	}
	for r, err := range a.Recordings(ctx, world) {
		return r, err
	}
	return nil, fmt.Errorf("%w: nothing is recorded of world %q; see runtime.Record", saveload.ErrNotFound, world)
}

// Aftermath is what the store says of a world that its recording cannot know yet.
type Aftermath struct {
	// Crashed says that the process which last held the world has gone without releasing it.
	Crashed bool
	// Saved is where the world's checkpoint stands. It is nil if there is none that can be read.
	Saved *driver.Checkpoint
}

// Aftermath looks at a world's checkpoint. A file has none.
func (a *Archive) Aftermath(ctx context.Context, world string) (after Aftermath, err error) {
	if a.file != nil {
		return after, nil
	}
	heads, err := a.store.Heads(ctx, []saveload.Key{driver.WorldKey(world)})
	if err == nil {
		after.Crashed = heads[0].Voided
		var s *chain.Snapshot
		if s, err = chain.Open(ctx, chain.Direct{Store: a.store}, world, 0); err == nil {
			after.Saved, err = driver.ReadHeader(s)
		}
	}
	for _, unreadable := range []error{saveload.ErrNotFound, saveload.ErrCorrupt, saveload.ErrWrongSchema, saveload.ErrTooNew} {
		if errors.Is(err, unreadable) {
			return after, nil
		}
	}
	return after, err
}

// Start is a segment from which a replay can begin.
type Start struct {
	Segment int
	At      tape.Moment
	Loose   bool // see LooseKeyframe
}

// Starts returns them all, oldest first.
func (r *Recording) Starts() (starts []Start) {
	for i := range r.Segments {
		if content := r.Segments[i].Content; content.IsKeyframe() || content == Entries {
			continue
		}
		if keyframe := r.KeyframeOf(i); keyframe != nil && (len(starts) == 0 || r.KeyframeOf(starts[len(starts)-1].Segment) != keyframe) {
			starts = append(starts, Start{i, keyframe.From, keyframe.Content == LooseKeyframe})
		}
	}
	return starts
}

// StartFor returns the start from which an instant is best reached, given the last that is not after it. It goes back from a
// loose keyframe to a sound one of the same life.
func (r *Recording) StartFor(starts []Start, last int) Start {
	for i := last; i >= 0; i-- {
		if !starts[i].Loose {
			return starts[i]
		}
		if i > 0 && r.Segments[starts[i-1].Segment].Epoch != r.Segments[starts[i].Segment].Epoch {
			break
		}
	}
	return starts[last]
}
