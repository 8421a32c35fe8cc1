package chain

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// WriteFile writes the world as one file: a root with no segments, whose tail has every batch and ends with a mark. The bytes
// do not depend on how the world is cut into pieces.
func (s *Snapshot) WriteFile(ctx context.Context, to io.Writer) error {
	out := bufio.NewWriter(to)
	root := Root{Header: s.Header, rebaseAsked: s.rebaseAsked}
	_, _ = out.Write(root.Encode()) // an error stays, for the next write or the flush
	var entry []byte
	err := s.Batches(ctx, func(b Batch) error {
		entry = AppendBatch(entry[:0], b)
		_, err := out.Write(entry)
		return err
	})
	if err != nil {
		return err
	}
	_, _ = out.Write(appendMark(nil, s.Header))
	return out.Flush()
}

// ReadFile reads back what WriteFile wrote. The content's Rows go on reading from, so they can be used once. They fail unless the
// file is whole.
func ReadFile(from io.Reader, limits Limits) (Content, error) {
	r := fileReader{in: bufio.NewReader(from), maxField: limits.MaxPayloadBytes}
	content := Content{Header: r.field(), RebaseAsked: r.number() == 1}
	if tidySerial, segments, retired := r.number(), r.number(), r.number(); r.err == nil && tidySerial|segments|retired != 0 {
		r.err = corrupt("it is a world's root record, and not a whole world")
	}
	content.Rows = func(_ int, yield func(Batch) error) error {
		for r.err == nil {
			kind := r.number()
			b := Batch{Collection: string(r.field()), Reset: kind == uint64(resetEntry), Put: r.field(), Deleted: r.field()}
			switch {
			case r.err != nil:
			case kind < uint64(markEntry):
				r.err = yield(b)
			case kind == uint64(markEntry) && bytes.Equal(b.Put, content.Header):
				return r.end()
			default:
				r.err = corrupt("a batch of rows is malformed")
			}
		}
		return r.err
	}
	return content, r.err
}

// fileReader is a reader for a stream. After its first error it returns zeros.
type fileReader struct {
	in       *bufio.Reader
	maxField int64
	err      error
}

func (r *fileReader) number() (n uint64) {
	if r.err == nil {
		n, r.err = binary.ReadUvarint(r.in)
		r.explainEnd()
	}
	return n
}

func (r *fileReader) field() []byte {
	size := r.number()
	if r.err == nil && size > uint64(r.maxField) {
		r.err = fmt.Errorf("%w: one part of the world takes %d bytes, and the limit is %d", ErrBatchTooLarge, size, r.maxField)
	}
	if r.err != nil || size == 0 {
		return nil
	}
	field := make([]byte, size)
	_, r.err = io.ReadFull(r.in, field)
	r.explainEnd()
	return field
}

func (r *fileReader) explainEnd() {
	if errors.Is(r.err, io.EOF) || errors.Is(r.err, io.ErrUnexpectedEOF) {
		r.err = corrupt("the world's file is cut short")
	}
}

func (r *fileReader) end() error {
	switch _, err := r.in.ReadByte(); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	}
	return corrupt("the world's file goes on past its end")
}
