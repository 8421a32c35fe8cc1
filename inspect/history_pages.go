package inspect

import (
	"context"
	"fmt"
	"iter"
	"net/url"
	"time"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/saveload"
)

// lookBacks are the spans that are read in turn, until one has a page of entries. History can be read only forward, and most pages
// are near the end of a long recording. The last is all of it.
var lookBacks = []time.Duration{10 * time.Second, 5 * time.Minute, 2 * time.Hour, 0}

// place is a point between two entries: after all that are earlier than a time, and after so many of those at that very time.
type place struct {
	time time.Time
	ties int
}

const placeFormat = "%d.%d"

func (p place) String() string { return fmt.Sprintf(placeFormat, p.time.UnixNano(), p.ties) }

func (p place) before(other place) bool {
	return p.time.Before(other.time) || p.time.Equal(other.time) && p.ties < other.ties
}

// placeIn reads a parameter that is nil when it is missing.
func placeIn(query url.Values, name string) (*place, error) {
	if query.Get(name) == "" {
		return nil, nil
	}
	var nanoseconds int64
	var ties int
	if _, err := fmt.Sscanf(query.Get(name), placeFormat, &nanoseconds, &ties); err != nil {
		return nil, fmt.Errorf("%w: %.64q is not the place of a page", saveload.ErrInvalid, query.Get(name))
	}
	return &place{time.Unix(0, nanoseconds), ties}, nil
}

// placedEntry is an entry and the place just before it.
type placedEntry struct {
	history.Entry
	place place
}

// entryPage is a page of entries, the oldest first. The page before it ends at earlier, and the next begins at later. Each is nil if
// there is no such page.
type entryPage struct {
	entries        []placedEntry
	earlier, later *place
}

// historyReader cuts pages out of what a query selects.
type historyReader struct {
	archive *history.Archive
	query   history.Query
}

// between walks the query's entries within two times, of which a zero one is no limit.
func (r historyReader) between(ctx context.Context, from, to time.Time) iter.Seq2[placedEntry, error] {
	q := r.query
	if from.After(q.From) {
		q.From = from
	}
	if !to.IsZero() && (q.To.IsZero() || to.Before(q.To)) {
		q.To = to
	}
	return func(yield func(placedEntry, error) bool) {
		var next place
		for entry, err := range r.archive.Entries(ctx, q) {
			if !entry.Time.Equal(next.time) {
				next = place{time: entry.Time}
			}
			if !yield(placedEntry{entry, next}, err) {
				return
			}
			next.ties++
		}
	}
}

// pageFrom returns the page that begins at a place, or the first for nil.
func (r historyReader) pageFrom(ctx context.Context, start *place) (entryPage, error) {
	p := entryPage{earlier: start}
	var from place
	if start != nil {
		from = *start
	}
	for entry, err := range r.between(ctx, from.time, time.Time{}) {
		switch {
		case err != nil:
			return p, err
		case entry.place.before(from):
		case len(p.entries) == pageRows:
			p.later = &entry.place
			return p, nil
		default:
			p.entries = append(p.entries, entry)
		}
	}
	return p, nil
}

// pageUntil returns the page that ends at a place, or the last for nil, which it looks for back from newest. If it runs out of time,
// it returns the shorter page that it has.
func (r historyReader) pageUntil(ctx context.Context, end *place, newest time.Time) (p entryPage, _ error) {
	if end != nil {
		newest = end.time
	}
	for _, lookBack := range lookBacks {
		var from time.Time
		if lookBack > 0 {
			from = newest.Add(-lookBack)
		}
		last, err := r.lastEntries(ctx, from, end)
		if err != nil && ctx.Err() != nil && len(p.entries) > 0 {
			p.earlier = &p.entries[0].place
			return p, nil
		}
		if err != nil {
			return p, err
		}
		p = entryPage{entries: last[max(0, len(last)-pageRows):], later: end}
		if len(last) > pageRows {
			p.earlier = &p.entries[0].place
			break
		}
		if !from.After(r.query.From) {
			break
		}
	}
	return p, nil
}

// lastEntries returns up to a page of entries and one more.
func (r historyReader) lastEntries(ctx context.Context, from time.Time, end *place) (last []placedEntry, _ error) {
	var to time.Time
	if end != nil {
		to = end.time
	}
	for entry, err := range r.between(ctx, from, to) {
		if err != nil {
			return nil, err
		}
		if end == nil || entry.place.before(*end) {
			last = append(last[max(0, len(last)-pageRows):], entry)
		}
	}
	return last, nil
}
