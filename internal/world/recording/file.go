package recording

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

// An incident's file is a line of text, and then one sealed record of a storedFile.
const (
	fileHeader = "greenroom incident\n"
	fileSchema = "greenroom.incident"
	// maxFileBytes bounds what a file holds, before compression.
	maxFileBytes = 4 << 30
)

type (
	storedFile struct {
		World    string
		Segments []fileSegment
	}
	fileSegment struct {
		Label string // as in a store
		Data  []byte
	}
)

// Excerpt builds a recording in memory, for a file.
type Excerpt struct {
	file    storedFile
	label   Label // of the entries being collected
	entries tape.Writer
	batches uint64
}

// NewExcerpt returns an excerpt with nothing in it.
func NewExcerpt(world string) *Excerpt {
	return &Excerpt{file: storedFile{World: world}, label: Label{Content: Entries}}
}

// Begin starts a segment like one of a recording, with its keyframe if it has one that can be read.
func (x *Excerpt) Begin(ctx context.Context, from *Recording, segment int) error {
	x.endSegment()
	x.label = from.Segments[segment].Label
	keyframe := from.KeyframeOf(segment)
	if keyframe == nil {
		return nil
	}
	data, err := from.Load(ctx, keyframe)
	if errors.Is(err, ErrMissing) {
		return nil
	}
	x.add(keyframe.Label, x.batches+1, data)
	return err
}

// Add adds an entry to the segment that was begun last.
func (x *Excerpt) Add(e *tape.Entry) { x.entries.Add(e) }

func (x *Excerpt) endSegment() {
	if x.entries.Len() > 0 {
		x.batches++
		var data []byte
		data, x.label.Summary = x.entries.Take(x.batches)
		x.add(x.label, x.batches, data)
	}
}

func (x *Excerpt) add(label Label, batch uint64, data []byte) {
	label.Epoch, label.First, label.Last, label.Parts = 1, batch, batch, 1
	x.file.Segments = append(x.file.Segments, fileSegment{label.schema(0), data})
}

// Write writes the excerpt as a file.
func (x *Excerpt) Write(to io.Writer) error {
	x.endSegment()
	payload, err := codec.Marshal(&x.file)
	if err != nil {
		return err
	}
	_, err = to.Write(append([]byte(fileHeader), record.Seal(saveload.Key{}, fileSchema, version, payload)...))
	return err
}

// ReadFile reads back what an excerpt has written.
func ReadFile(data []byte) (*Recording, error) {
	sealed, found := bytes.CutPrefix(data, []byte(fileHeader))
	if !found && bytes.HasPrefix(data, []byte(fileHeader[:len(fileHeader)-1])) {
		return nil, fmt.Errorf("%w: its line endings have been converted; tell git that *.incident is binary", saveload.ErrCorrupt)
	}
	if !found {
		return nil, fmt.Errorf("%w: it is not an exported incident", saveload.ErrWrongSchema)
	}
	_, format, payload, err := record.Open(saveload.Key{}, sealed, maxFileBytes)
	if format > version {
		err = cmp.Or(err, fmt.Errorf("%w: format %d, and this program knows %d", saveload.ErrTooNew, format, version))
	}
	var file storedFile
	if err == nil {
		err = codec.Unmarshal(payload, &file)
	}
	if err != nil {
		return nil, err
	}
	r := &Recording{World: file.World}
	for _, s := range file.Segments {
		label, _, ok := parseSchema(s.Label)
		if !ok || len(s.Data) == 0 {
			return nil, fmt.Errorf("%w: a segment is malformed", saveload.ErrCorrupt)
		}
		r.Segments = append(r.Segments, Segment{Label: label, data: s.Data})
	}
	return r, nil
}
