package chain

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/greenroom/greenroom/internal/save/buffers"
	"github.com/greenroom/greenroom/saveload"
)

// ErrBatchTooLarge is what a Source is told about a batch that no record can hold. The source knows what is in it.
var ErrBatchTooLarge = fmt.Errorf("%w", saveload.ErrTooLarge)

// Content is what a checkpoint stores.
type Content struct {
	Header []byte
	// Rows is everything or the changes, as the Write wants.
	Rows Source
	// View is everything, if the Write wants ChangesAndView. It is called later, in another job, or not at all.
	View Source
	// RebaseAsked is for a copy of a world whose root says so.
	RebaseAsked bool
}

// Write is one checkpoint on its way to the store. It belongs to the job that runs it, and then goes back to the Writer.
type Write struct {
	Want Want

	root    Root // what comes before the checkpoint's own batches, and after Prepare the new root
	inline  int  // the largest tail that stays in the root
	origin  baseOrigin
	surplus []surplus // to delete first, since no chore will follow
	out     pieceWriter

	// What became of it.
	swept      bool
	complete   bool // the source has given all its batches
	view       *Content
	rootBuffer *buffers.Buffer // holds the encoded root, if that can be reused once it is durable
}

// entryBuffers holds the memory in which checkpoints that fit in their roots were put together.
var entryBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Prepare encodes the checkpoint, and returns the transaction with its root, which the caller must commit. If it has more pieces
// than that can hold, Prepare commits those first, which changes nothing that a reader sees.
func (x *Write) Prepare(content Content, commit Commit) (Txn, error) {
	x.swept = sweep(x.out.world, x.surplus, commit) == nil // otherwise the world's next opening deletes them
	buffer := entryBuffers.Get().(*[]byte)
	x.out.entries = append((*buffer)[:0], x.root.tail...)
	if err := x.out.drain(content.Rows, commit); err != nil {
		return Txn{}, err
	}
	var txn Txn
	root := &x.root
	x.complete, root.Header, root.tail = true, content.Header, x.out.entries
	root.rebaseAsked = root.rebaseAsked || content.RebaseAsked
	if x.Want == ChangesAndView {
		x.view = &Content{Header: content.Header, Rows: content.View}
	}
	// A view replaces whole segments, so all that it holds must be in them.
	if x.out.sent || len(root.tail) > x.inline || x.view != nil && len(root.tail) > 0 {
		txn.Put = x.out.finish(content.Header)
		root.segments = slices.DeleteFunc(root.segments, func(s segment) bool { return s.lane == x.out.segment.lane })
		root.segments, root.tail, root.tidySerial = append(root.segments, x.out.segment), nil, 0
	}
	if len(root.segments) == 0 { // otherwise the Writer keeps the tail
		x.rootBuffer = buffers.Empty(root.encodedBytes())
	}
	if x.rootBuffer != nil {
		txn.Root = root.appendTo(x.rootBuffer.Bytes)
		x.rootBuffer.Bytes = txn.Root
	} else {
		txn.Root = root.Encode()
	}
	if len(root.tail) > 0 { // the root ends with it, so a checkpoint in flight need not hold it twice
		root.tail = txn.Root[len(txn.Root)-len(root.tail):]
		*buffer, x.out.entries = x.out.entries, root.tail
		entryBuffers.Put(buffer)
	}
	return txn, nil
}

// Chore is work that no checkpoint waits for: writing a new base, or deleting pieces that nothing needs.
type Chore struct {
	surplus []surplus // nil for a base
	view    *Content
	out     pieceWriter
	done    bool
}

// Run does the chore. None of its transactions has a Root. To cut it short, make commit fail.
func (c *Chore) Run(commit Commit) (err error) {
	if c.surplus != nil {
		err = sweep(c.out.world, c.surplus, commit)
	} else if err = c.out.drain(c.view.Rows, commit); err == nil {
		_, err = commit(Txn{Put: c.out.finish(c.view.Header)})
	}
	c.done = err == nil
	return err
}

// pieceWriter cuts a stream of batches into the pieces of a segment.
type pieceWriter struct {
	world  string
	limits Limits
	perTxn int

	segment segment // with every piece that has been cut
	entries []byte  // not yet in a piece
	sent    bool    // drain has tried a transaction
}

// drain takes all of a source's batches, and commits pieces whenever there are enough for a transaction.
func (p *pieceWriter) drain(source Source, commit Commit) error {
	return source(p.limits.batch(), func(b Batch) error {
		before := len(p.entries)
		p.entries = AppendBatch(p.entries, b)
		if size := int64(len(p.entries) - before + sumBytes); size > p.limits.MaxPayloadBytes {
			return fmt.Errorf("%w: it takes %d bytes, and MaxPayloadBytes is %d", ErrBatchTooLarge, size, p.limits.MaxPayloadBytes)
		}
		// The newest batch stays behind, so that one large component goes in the same transaction as its root.
		if before == 0 || len(p.entries) <= p.perTxn*p.limits.piece() {
			return nil
		}
		pieces := p.cut(p.entries[:before])
		p.entries, p.sent = append(p.entries[:0], p.entries[before:]...), true
		_, err := commit(Txn{Put: pieces})
		return err
	})
}

// finish returns the last pieces. They end with the checkpoint's header, so that a damaged chain can be cut after them.
func (p *pieceWriter) finish(header []byte) []Piece { return p.cut(appendMark(p.entries, header)) }

func (p *pieceWriter) cut(entries []byte) (pieces []Piece) {
	for len(entries) > 0 {
		size := 0
		for r := (reader{rest: entries}); len(r.rest) > 0; {
			r.entry()
			end := len(entries) - len(r.rest)
			if size > 0 && end > p.limits.piece() {
				break
			}
			size = end
		}
		payload := binary.LittleEndian.AppendUint32(make([]byte, 0, sumBytes+size), p.segment.sum)
		pieces = append(pieces, Piece{Key: pieceKey(p.world, p.segment.lane, p.segment.pieces), Payload: append(payload, entries[:size]...)})
		p.segment.add(entries[:size])
		entries = entries[size:]
	}
	return pieces
}

// Replace stores a whole world in place of one that is closed, or where there is none. commit must fail once anyone else has
// written or claimed the root since the survey.
func Replace(world string, from Position, limits Limits, content Content, commit Commit) (revision uint64, err error) {
	w := NewWriter(world, from, limits)
	w.StartOver()
	x := w.Begin(Estimate{Last: true})
	txn, err := x.Prepare(content, commit)
	if err != nil {
		return 0, err
	}
	head, err := commit(txn)
	return head.Revision, err
}
