package recording

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/saveload"
)

// Segment is a stored segment.
type Segment struct {
	Label
	records []storedRecord // in the order of their parts; fewer than Parts if some are missing
	data    []byte         // if it comes from a file
}

type storedRecord struct {
	slot, part int
	revision   uint64
	size       int64
}

func (s *Segment) whole() bool { return s.data != nil || len(s.records) == s.Parts }

func (s *Segment) size() (bytes int64) {
	for _, record := range s.records {
		bytes += record.size
	}
	return bytes
}

// Recording is what was stored of one world's recording when it was listed.
type Recording struct {
	World    string
	Segments []Segment // oldest first
	// unlabelled holds the records whose heads are damaged. A reader sees a gap in their place.
	unlabelled []storedRecord
	store      chain.Store
}

const listPage = 1000

// Open lists one world's recording, which is empty if there is none.
func Open(ctx context.Context, store chain.Store, world string) (*Recording, error) {
	for r, err := range list(ctx, store, keyPrefix+world+nameEnd) {
		return r, err
	}
	return &Recording{World: world, store: store}, nil
}

// All lists every recording. It ends at the first error.
func All(ctx context.Context, store chain.Store) iter.Seq2[*Recording, error] {
	return list(ctx, store, keyPrefix)
}

func list(ctx context.Context, store chain.Store, prefix string) iter.Seq2[*Recording, error] {
	return func(yield func(*Recording, error) bool) {
		var r *Recording
		for query := (saveload.Query{Prefix: prefix, Limit: listPage}); ; {
			page, err := store.List(ctx, query)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, listing := range page {
				world, slot, _ := strings.Cut(strings.TrimPrefix(listing.Slot.Name, keyPrefix), nameEnd)
				if r == nil || r.World != world {
					if r != nil && !yield(r.sorted(), nil) {
						return
					}
					r = &Recording{World: world, store: store}
				}
				if err := r.add(slot, listing); err != nil {
					yield(nil, err)
					return
				}
			}
			if len(page) < listPage {
				break
			}
			query.After = &page[len(page)-1].Slot
		}
		if r != nil {
			yield(r.sorted(), nil)
		}
	}
}

func (r *Recording) add(slotText string, listing saveload.Listing) error {
	if listing.Info.Version > version {
		return fmt.Errorf("%w: the recording of world %q has format %d, and this program knows %d", saveload.ErrTooNew, r.World, listing.Info.Version, version)
	}
	slot, err := strconv.Atoi(slotText)
	label, part, ok := parseSchema(listing.Info.Schema)
	record := storedRecord{slot: slot, part: part, revision: listing.Info.Revision, size: listing.Info.Size}
	if ok && err == nil {
		r.Segments = append(r.Segments, Segment{Label: label, records: []storedRecord{record}})
	} else if err == nil {
		r.unlabelled = append(r.unlabelled, record)
	}
	return nil
}

// sorted puts the records in order, and joins the parts of each segment. A write that was in doubt may have left a part twice,
// and the second then stays a segment of its own.
func (r *Recording) sorted() *Recording {
	slices.SortStableFunc(r.Segments, func(a, b Segment) int {
		if order := a.compare(&b.Label); order != 0 {
			return order
		}
		return a.records[0].part - b.records[0].part
	})
	var joined []Segment
	first := 0 // of the joined segments that have the present label
	for _, s := range r.Segments {
		if len(joined) > 0 && joined[first].Label == s.Label {
			if whole := &joined[first]; whole.records[len(whole.records)-1].part < s.records[0].part {
				whole.records = append(whole.records, s.records[0])
				continue
			}
		} else {
			first = len(joined)
		}
		joined = append(joined, s)
	}
	r.Segments = joined
	return r
}

// ErrMissing means that a segment is not there, or cannot be read. The rest of its recording may well be.
var ErrMissing = errors.New("a part of the recording is missing")

var errTrimmed = fmt.Errorf("%w: it is not kept any more", ErrMissing)

// Load returns the bytes of a segment. Entries may have grown since they were listed.
func (r *Recording) Load(ctx context.Context, s *Segment) (data []byte, err error) {
	if s.data != nil {
		return s.data, nil
	}
	if !s.whole() {
		return nil, fmt.Errorf("%w: it was not stored whole", ErrMissing)
	}
	for _, record := range s.records {
		loaded, err := r.store.StartLoad(ctx, keyOf(r.World, record.slot), 0)()
		if errors.Is(err, saveload.ErrCorrupt) {
			return nil, fmt.Errorf("%w: it is damaged", ErrMissing)
		}
		if err != nil && !errors.Is(err, saveload.ErrNotFound) {
			return nil, err
		}
		now, part, ok := parseSchema(loaded.Info.Schema)
		if !ok || now.Epoch != s.Epoch || now.First != s.First || now.Content != s.Content || part != record.part {
			return nil, errTrimmed
		}
		data = append(data, loaded.Value...)
	}
	return data, nil
}

// KeyframeOf returns the keyframe that belongs to a segment of entries, or nil.
func (r *Recording) KeyframeOf(index int) *Segment {
	entries := &r.Segments[index]
	for i := index - 1; i >= 0 && r.Segments[i].Epoch == entries.Epoch && r.Segments[i].First == entries.First; i-- {
		if s := &r.Segments[i]; s.Content.IsKeyframe() && s.whole() {
			return s
		}
	}
	return nil
}

// Bytes returns the size of the recording, before compression.
func (r *Recording) Bytes() (total int64) {
	for i := range r.Segments {
		total += r.Segments[i].size()
	}
	return total
}
