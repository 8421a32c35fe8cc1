package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"time"

	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

// panicLeadUp is how much of the time before a panic its incident holds, at least, if the world ran that long.
const panicLeadUp = time.Minute

// Export writes a span of one world's recording as a file, which [ReadFile] and package replay read. It begins at the last kept
// checkpoint that is not after from. A zero time stands for the recording's beginning or its end.
//
// The file holds the world's state and its players' profiles, and erasing a user does not reach it.
func (a *Archive) Export(ctx context.Context, to io.Writer, world string, from, until time.Time) error {
	r, err := a.core().Recording(ctx, world)
	if err != nil {
		return err
	}
	end := tape.Time(math.MaxInt64)
	if !until.IsZero() {
		end = tape.TimeOf(until)
	}
	starts, last := r.Starts(), 0
	for i, start := range starts {
		if !from.IsZero() && start.At.Time <= tape.TimeOf(from) {
			last = i
		}
	}
	if len(starts) == 0 || starts[last].At.Time > end || !from.IsZero() && tape.TimeOf(from) > end {
		return errNoStart(r)
	}
	return export(ctx, to, r, r.StartFor(starts, last), func(item *recording.Item) bool { return item.Time <= end })
}

func errNoStart(r *recording.Recording) error {
	err := fmt.Errorf("%w: the recording of world %q keeps no checkpoint from which that can be replayed", saveload.ErrNotFound, r.World)
	if starts := r.Starts(); len(starts) > 0 {
		err = fmt.Errorf("%w; its first is of %s", err, starts[0].At.Time.UTC().Format(recording.TimeLayout))
	}
	return err
}

func export(ctx context.Context, to io.Writer, r *recording.Recording, start recording.Start, includes func(*recording.Item) bool) error {
	excerpt, segment := recording.NewExcerpt(r.World), -1
	for cursor := r.From(start.Segment); ; {
		item, err := cursor.Next(ctx)
		if errors.Is(err, io.EOF) || err == nil && !includes(item) {
			return excerpt.Write(to)
		}
		if err == nil && item.Segment != segment {
			segment = item.Segment
			err = excerpt.Begin(ctx, r, segment)
		}
		if err != nil {
			return err
		}
		excerpt.Add(&item.Entry)
	}
}

// PanicEntry is a panic, with what led up to it.
type PanicEntry struct {
	Entry
	recording      *recording.Recording
	segment, place int
}

// Panics lists the panics that a query selects, world by world. It ends at the first error.
func (a *Archive) Panics(ctx context.Context, q Query) iter.Seq2[PanicEntry, error] {
	return func(yield func(PanicEntry, error) bool) {
		worlds, err := a.narrators(ctx, q)
		for _, n := range worlds {
			n.cursor.Skip = func(index int) bool { return n.skips(index) || q.User == "" && !n.recording.Segments[index].Panics }
			for err == nil {
				if next := n.ready[0]; next.Kind == Panic && !yield(PanicEntry{next.Entry, n.recording, next.segment, next.place}, nil) {
					return
				}
				n.ready = n.ready[1:]
				err = n.fill(ctx)
			}
			if !errors.Is(err, io.EOF) {
				break
			}
			err = nil
		}
		if err != nil {
			yield(PanicEntry{}, err)
		}
	}
}

// Export is [Archive.Export] for the panic, and for at least the minute before it in the same life of its world.
func (p PanicEntry) Export(ctx context.Context, to io.Writer) error {
	r := p.recording
	life := p.segment
	for life > 0 && !r.Segments[life].Content.Opens() {
		life--
	}
	starts, last := r.Starts(), -1
	for n, start := range starts {
		if start.Segment >= life && start.Segment <= p.segment && (last < 0 || start.At.Time <= tape.TimeOf(p.Time.Add(-panicLeadUp))) {
			last = n
		}
	}
	if last < 0 {
		return errNoStart(r)
	}
	return export(ctx, to, r, r.StartFor(starts, last), func(item *recording.Item) bool {
		return item.Segment < p.segment || item.Segment == p.segment && item.Place <= p.place
	})
}
