package recording

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/greenroom/greenroom/internal/world/tape"
)

// Item is an entry, and where it stands.
type Item struct {
	tape.Entry
	// Segment is an index into the recording's. Place counts the items that come from that segment, from 0.
	Segment, Place int
	// Missing marks a gap that the cursor has made, for a segment that cannot be read or for what is lost before it.
	Missing bool
}

// Cursor reads the entries of a recording in order. Where some are missing, it makes an entry of kind tape.Gap.
type Cursor struct {
	// Skip, if set, says which segments of entries need not be read. They leave no gap.
	Skip func(index int) bool

	recording *Recording
	next      int
	items     []Item
	// These are of the last batch, and zero before the first.
	epoch, batch uint64
	at           tape.Moment
}

// From returns a cursor that begins with a segment.
func (r *Recording) From(segment int) *Cursor { return &Cursor{recording: r, next: segment} }

// Peek returns the next item without moving on, or io.EOF.
func (c *Cursor) Peek(ctx context.Context) (*Item, error) {
	for len(c.items) == 0 {
		if c.next >= len(c.recording.Segments) {
			return nil, io.EOF
		}
		if err := c.read(ctx); err != nil {
			return nil, err
		}
		c.next++
	}
	return &c.items[0], nil
}

// Advance moves past the item that Peek has returned.
func (c *Cursor) Advance() { c.items = c.items[1:] }

// Notes returns the notes that follow the item that Peek has returned. An input and its notes are always in one batch.
func (c *Cursor) Notes() (notes []tape.Entry) {
	for i := 1; i < len(c.items) && c.items[i].Kind.IsNote(); i++ {
		notes = append(notes, c.items[i].Entry)
	}
	return notes
}

// Seats reports whether the rest of the present segment says that a user has a seat as it begins.
func (c *Cursor) Seats(user string) bool {
	return slices.ContainsFunc(c.items, func(item Item) bool { return item.Kind == tape.Present && item.User == user })
}

// Next is Peek and Advance.
func (c *Cursor) Next(ctx context.Context) (*Item, error) {
	item, err := c.Peek(ctx)
	if err == nil {
		c.Advance()
	}
	return item, err
}

func (c *Cursor) read(ctx context.Context) error {
	s := &c.recording.Segments[c.next]
	if s.Content.IsKeyframe() || s.Epoch == c.epoch && s.Last <= c.batch {
		return nil
	}
	var batches []tape.Batch
	var missing error
	if c.Skip == nil || !c.Skip(c.next) {
		data, err := c.recording.Load(ctx, s)
		if err != nil && !errors.Is(err, ErrMissing) {
			return err
		}
		if missing = err; missing == nil {
			batches, missing = tape.Read(data)
		}
	}
	c.items = nil
	if expected := c.expectedAt(s); c.epoch != 0 && s.First > expected {
		c.addGap(fmt.Sprintf("the recording has lost what happened from here until %s, because the store was failing or too slow", s.From.Time.UTC().Format(TimeLayout)), c.at)
	}
	if missing != nil {
		c.addGap(missing.Error(), s.From)
	}
	for _, batch := range batches {
		if batch.Number <= s.Last && (s.Epoch != c.epoch || batch.Number > c.batch) {
			for _, e := range batch.Entries {
				c.items = append(c.items, Item{Entry: e, Segment: c.next, Place: len(c.items)})
			}
		}
	}
	c.epoch, c.batch, c.at = s.Epoch, s.Last, s.To
	return nil
}

func (c *Cursor) expectedAt(s *Segment) uint64 {
	if s.Epoch == c.epoch {
		return c.batch + 1
	}
	return 1
}

func (c *Cursor) addGap(why string, at tape.Moment) {
	gap := tape.Entry{Kind: tape.Gap, Moment: at, Error: why}
	c.items = append(c.items, Item{Entry: gap, Segment: c.next, Place: len(c.items), Missing: true})
}

// TimeLayout is how a time stands in a sentence.
const TimeLayout = "2006-01-02 15:04:05.000Z07:00"
