package journal

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// writer is one use of a segment. It closes when the segment is full and its frames have been written. Its file belongs
// to a diskguard.FS, so it returns no errors.
type writer struct {
	segment *segment
	file    vfs.File
	limit   int64 // a frame that would end past this goes to the next segment
	users   atomic.Int32

	// Only the builder of a frame uses these.
	end, size int64
	small     int // how many frames in a row were small

	written atomic.Uint64 // how many frames
	// Syncs run one at a time, because the system reports a failure to only one of those that overlap.
	syncing sync.Mutex
	synced  uint64
}

// newSegmentBytes grows with the journal. Room is freed a segment at a time, so a small journal needs small segments,
// while a large one needs few files. It needs Journal.mu.
func (j *Journal) newSegmentBytes() int64 {
	const segmentsWanted = 32
	return min(max(j.bytes()/segmentsWanted, j.sizes.Least), j.sizes.Most)
}

// activate prefers a retired segment. A sync within a file's size writes the data alone, while one that grows the file
// also waits for the file system's own journal, which takes twice as long.
func (j *Journal) activate() *writer {
	j.mu.Lock()
	limit := j.newSegmentBytes()
	g := j.spare(limit)
	reused := g != nil
	if reused {
		limit = g.size
	} else {
		j.highest++
		g = &segment{number: j.highest}
		j.segments[g.number] = g
	}
	g.first, g.active, g.retired = j.stamp, true, false
	w := &writer{segment: g, limit: limit, size: g.size}
	j.mu.Unlock()
	w.users.Store(1)
	w.file, _ = j.disk.OpenReadWrite(j.path(g.number), vfs.WriteCategoryUnspecified)
	if !reused {
		dir, _ := j.disk.OpenDir(j.dir)
		_, _ = dir.Sync(), dir.Close()
	}
	return w
}

// EndSegment makes the active segment full. Like Begin, it is for the builder of frames, between two of them.
func (j *Journal) EndSegment() {
	if w := j.writer; w != nil {
		j.mu.Lock()
		w.segment.active = false
		j.mu.Unlock()
		w.release()
		j.writer = nil
	}
}

func (w *writer) release() {
	if w.users.Add(-1) == 0 {
		_ = w.file.Close()
	}
}

// zeros is never written to.
var zeros [pageBytes]byte

// advance takes the room for a frame, and returns the file's size. It grows the file ahead of a run of small frames, so
// that few of their syncs have to.
func (w *writer) advance(bytes int64) int64 {
	const smallBytes, patience, aheadBytes = 16 << 10, 16, 256 << 10
	w.small++
	if bytes > smallBytes {
		w.small = 0
	}
	w.end += bytes
	if w.end <= w.size {
		return w.size
	}
	// Page by page: the system would cache a large write in large pieces, and write each out whole when a frame changes it.
	for w.size = w.end; w.small > patience && w.size < w.end+aheadBytes; w.size += pageBytes {
		_, _ = w.file.WriteAt(zeros[:], w.size)
	}
	return w.size
}

// sync makes the frame that was just written durable. Frames that are written together share one.
func (w *writer) sync() {
	ticket := w.written.Add(1)
	w.syncing.Lock()
	defer w.syncing.Unlock()
	if w.synced < ticket {
		w.synced = w.written.Load()
		_ = w.file.SyncData()
	}
}
