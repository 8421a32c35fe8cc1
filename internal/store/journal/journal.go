// Package journal is the log of a store's writes, and also the only place where their records are kept, so that a
// record is written once. It is a set of segments: files that are filled with frames from front to back, and reused
// once nothing in them is needed.
//
// Each frame has a stamp, one higher than the frame before it. The owner keeps an index of where the records are, and
// the Position up to which that index is complete.
package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/greenroom/greenroom/internal/store/diskguard"
)

const (
	suffix = ".records"
	// Files past this many are opened for each read.
	maxOpenReaders = 256
)

// ErrDamaged means that something which was durable is no longer there.
var ErrDamaged = errors.New("the journal is damaged")

// Location is where one record is.
type Location struct {
	Segment        uint64
	Offset, Length int64
}

// Within reports whether a location starts inside another.
func (l Location) Within(outer Location) bool {
	return l.Segment == outer.Segment && outer.Offset <= l.Offset && l.Offset < outer.Offset+outer.Length
}

// Position is the end of a frame.
type Position struct {
	Stamp, Segment, Salt uint64
	Offset               int64
}

// SegmentSizes are the bytes of a segment in a small journal and in a large one.
type SegmentSizes struct{ Least, Most int64 }

// Journal is the segments of one folder. A segment is active, then full, then retired, and then active again or
// removed. A failure to write trips the disk.
//
// Invariant: a retired segment is not changed while a pin covers a stamp at which it was in use.
type Journal struct {
	disk  *diskguard.FS
	dir   string
	sizes SegmentSizes
	salt  uint64

	// Only the builder of a frame uses these.
	stamp, highest uint64
	writer         *writer

	mu       sync.RWMutex
	segments map[uint64]*segment
	pins     map[*Pin]struct{}
	readers  int
}

type segment struct {
	number      uint64
	size        int64  // of the file
	first, last uint64 // the stamps of its frames; 0 if they are from an earlier opening
	active      bool
	retired     bool
	unusedFrom  uint64 // if retired, the first stamp at which nothing refers to it
	condemned   bool   // it must not be reused
	reader      vfs.File
}

// IsSegment reports whether a file is part of a journal.
func IsSegment(name string) bool { return strings.HasSuffix(name, suffix) }

// Open finds the segments in dir. Replay comes next.
func Open(disk *diskguard.FS, dir string, sizes SegmentSizes) (*Journal, error) {
	j := &Journal{disk: disk, dir: dir, sizes: sizes, segments: map[uint64]*segment{}, pins: map[*Pin]struct{}{}}
	names, err := disk.List(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		number, err := strconv.ParseUint(strings.TrimSuffix(name, suffix), 10, 64)
		if err != nil || name != fileName(number) {
			continue
		}
		info, err := disk.Stat(j.path(number))
		if err != nil {
			return nil, err
		}
		j.segments[number], j.highest = &segment{number: number, size: info.Size()}, max(j.highest, number)
	}
	return j, nil
}

func fileName(number uint64) string { return fmt.Sprintf("%06d%s", number, suffix) }

func (j *Journal) path(number uint64) string { return j.disk.PathJoin(j.dir, fileName(number)) }

// Bytes returns the size of all the segments.
func (j *Journal) Bytes() int64 {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return j.bytes()
}

func (j *Journal) bytes() (total int64) {
	for _, g := range j.segments {
		total += g.size
	}
	return total
}

// Read returns a record's bytes, which the caller must check. It needs a pin on a stamp at which the location was in use.
func (j *Journal) Read(at Location) ([]byte, error) {
	file, kept, err := j.reader(at)
	if err == nil {
		data := make([]byte, at.Length)
		_, err = file.ReadAt(data, at.Offset)
		if !kept {
			_ = file.Close() // nothing was written
		}
		if err == nil {
			return data, nil
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: the file %s is missing or cut short", ErrDamaged, fileName(at.Segment))
	}
	return nil, err
}

// reader returns the file that holds a location. The caller closes it, unless it is kept.
func (j *Journal) reader(at Location) (file vfs.File, kept bool, err error) {
	j.mu.RLock()
	g := j.segments[at.Segment]
	within := g != nil && at.Offset >= 0 && at.Length >= 0 && at.Length <= g.size-at.Offset
	if within {
		file = g.reader
	}
	j.mu.RUnlock()
	if !within {
		return nil, false, io.EOF
	} else if file != nil {
		return file, true, nil
	}
	if file, err = j.disk.Open(j.path(at.Segment)); err != nil {
		return nil, false, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if kept = g.reader == nil && j.readers < maxOpenReaders; kept {
		g.reader = file
		j.readers++
	}
	return file, kept, nil
}

func (j *Journal) closeReader(g *segment) {
	if g.reader != nil {
		_ = g.reader.Close() // nothing was written
		g.reader = nil
		j.readers--
	}
}

// Close needs every frame to have been written, and every read to have ended.
func (j *Journal) Close() {
	j.EndSegment()
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, g := range j.segments {
		j.closeReader(g)
	}
}
