package chain

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/saveload"
)

// Batch is a change to one collection of rows. A base is the batches of all rows, and a delta those of the changed ones.
type Batch struct {
	Collection string
	// Reset drops the collection's earlier rows first.
	Reset        bool
	Put, Deleted []byte
}

// Source encodes batches as they are asked for. It keeps each to about maxBytes, unless one row is larger, and stops at yield's
// first error, which it returns. yield does not keep a batch's bytes.
type Source func(maxBytes int, yield func(Batch) error) error

// entryKind says what an entry is. A piece, and a root's tail, is a run of entries.
type entryKind byte

const (
	changeEntry entryKind = iota // a batch
	resetEntry                   // a batch with Reset
	markEntry                    // the end of a checkpoint, with its header in place of Put
)

type entry struct {
	kind entryKind
	Batch
}

// AppendBatch adds a batch to a run of entries.
func AppendBatch(entries []byte, b Batch) []byte {
	kind := changeEntry
	if b.Reset {
		kind = resetEntry
	}
	return entry{kind, b}.appendTo(entries)
}

func appendMark(entries, header []byte) []byte {
	return entry{markEntry, Batch{Put: header}}.appendTo(entries)
}

func (e entry) appendTo(out []byte) []byte {
	const framing = 1 + 3*binary.MaxVarintLen32
	out = slices.Grow(out, framing+len(e.Collection)+len(e.Put)+len(e.Deleted))
	return appendField(appendField(appendField(append(out, byte(e.kind)), e.Collection), e.Put), e.Deleted)
}

func appendField[T string | []byte](out []byte, field T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(field))), field...)
}

// eachEntry visits a run of entries, whose bytes they share.
func eachEntry(entries []byte, visit func(entry) error) error {
	for r := (reader{rest: entries}); len(r.rest) > 0; {
		e := r.entry()
		if r.malformed {
			return corrupt("a batch of rows is malformed")
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// reader takes values off the front of some bytes. Once they have turned out malformed, it returns zeros.
type reader struct {
	rest      []byte
	malformed bool
}

func (r *reader) number(limit uint64) uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > limit {
		r.rest, r.malformed = nil, true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) field() []byte {
	size := r.number(uint64(len(r.rest)))
	if size > uint64(len(r.rest)) {
		r.rest, r.malformed = nil, true
	}
	if r.malformed || size == 0 {
		return nil
	}
	field := r.rest[:size:size]
	r.rest = r.rest[size:]
	return field
}

func (r *reader) entry() entry {
	kind := entryKind(r.number(uint64(markEntry)))
	return entry{kind, Batch{Collection: string(r.field()), Reset: kind == resetEntry, Put: r.field(), Deleted: r.field()}}
}

func corrupt(why string) error { return fmt.Errorf("%w: %s", saveload.ErrCorrupt, why) }
