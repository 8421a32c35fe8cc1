package replay

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// WriteBaseline writes the recording as an incident's file, with the checksums of this build after every tick and input.
// Production takes checksums only as often as it can afford. So write a baseline with the build that is running, and
// [Replay.Verify] of that file with the next build names the very tick. It leaves the replay at the end.
func (r *Replay) WriteBaseline(ctx context.Context, to io.Writer) error {
	p := &r.head
	excerpt, segment := recording.NewExcerpt(p.recording.World), -1
	var last driver.Sums
	for p.jumpTo(r.starts[0].Segment); ; {
		m, err := p.step(ctx, anyTick)
		if errors.Is(err, io.EOF) {
			return excerpt.Write(to)
		}
		if err = cmp.Or(err, ctx.Err()); err == nil && m.item != nil && m.item.Segment != segment {
			segment = m.item.Segment
			err = excerpt.Begin(ctx, p.recording, segment)
		}
		if err != nil {
			return err
		}
		if m.item != nil {
			entry := m.item.Entry
			if entry.Kind == tape.Mark {
				entry.Data = nil // it still says how far the world has ticked
			}
			if entry.Kind == tape.Open || entry.Kind == tape.Keyframe {
				last = nil
			}
			excerpt.Add(&entry)
		}
		if m.kind == passed || p.adrift || p.isLoading() {
			continue
		}
		sums, err := p.stage.world.Sums(true)
		if err != nil {
			return err
		}
		excerpt.Add(&tape.Entry{Kind: tape.Mark, Flags: tape.AllRows, Moment: p.at, Data: sums.MarkAfter(last)})
		last = sums
	}
}
