package journal

import (
	"hash/crc32"
	"slices"
	"sync"
)

const reusedBufferBytes = 8 << 20

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Frame is one write: records, and a summary from which the owner can redo the write. The owner builds one frame at a
// time, from Begin to End, and may write any number at once. It must write each, since replay stops at a gap.
type Frame struct {
	journal *Journal
	writer  *writer
	header  header
	offset  int64
	buffer  *[]byte
}

// Begin starts a frame of about that many bytes.
func (j *Journal) Begin(bytes int) *Frame {
	j.stamp++
	if j.writer == nil || j.writer.end+int64(bytes) > j.writer.limit {
		j.EndSegment()
		j.writer = j.activate()
	}
	w := j.writer
	w.users.Add(1)
	f := &Frame{journal: j, writer: w, header: header{salt: j.salt, stamp: j.stamp}, offset: w.end, buffer: buffers.Get().(*[]byte)}
	*f.buffer = slices.Grow((*f.buffer)[:0], bytes+pageBytes)[:headerBytes]
	return f
}

// Add returns the room for a record, which the caller fills before it adds another, and where the record will be.
func (f *Frame) Add(length int) ([]byte, Location) {
	start := len(*f.buffer)
	*f.buffer = slices.Grow(*f.buffer, length)[:start+length]
	return (*f.buffer)[start:], Location{f.writer.segment.number, f.offset + int64(start), int64(length)}
}

// Len returns the frame's size so far, until it is written.
func (f *Frame) Len() int {
	if f == nil {
		return 0
	}
	return len(*f.buffer)
}

// Discard drops the records that were added.
func (f *Frame) Discard() { *f.buffer = (*f.buffer)[:headerBytes] }

// End finishes the frame. Every frame up to the given stamp must already be durable.
func (f *Frame) End(summary []byte, durable uint64) Position {
	h, w := &f.header, f.writer
	h.durable, h.recordBytes, h.summaryBytes = durable, uint64(f.Len()-headerBytes), uint64(len(summary))
	rest, _ := f.Add(int(h.frameBytes()) - f.Len())
	clear(rest[copy(rest, summary):])
	size := w.advance(h.frameBytes())
	f.journal.mu.Lock()
	defer f.journal.mu.Unlock()
	w.segment.last, w.segment.size = h.stamp, size
	return Position{h.stamp, w.segment.number, h.salt, w.end}
}

// Write returns when the frame is durable, or the disk has tripped.
func (f *Frame) Write() {
	bytes := *f.buffer
	f.header.checksum = crc32.Checksum(bytes[headerBytes:][:f.header.bodyBytes()], castagnoli)
	f.header.put(bytes)
	_, _ = f.writer.file.WriteAt(bytes, f.offset) // a failure trips the disk
	if cap(bytes) <= reusedBufferBytes {
		buffers.Put(f.buffer)
	}
	f.buffer = nil
	f.writer.sync()
	f.writer.release()
}
