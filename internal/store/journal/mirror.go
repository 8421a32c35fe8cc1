package journal

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Mirror follows a journal that another process may be writing, and changes nothing in it.
//
// It holds every segment open, so that one which the owner deletes can still be read. That does not help when the owner
// reuses a segment, so it also copies the newest ones into memory: those are the first to turn into garbage.
type Mirror struct {
	disk        vfs.FS
	dir         string
	budgetBytes int64
	segments    map[string]*Mirrored
}

// Mirrored is one segment of a Mirror.
type Mirrored struct {
	file vfs.File // nil after Forget, until the segment is found again
	size int64

	first  header // it tells one use of the segment from the next; zero if it is not sound
	copied []byte // the whole frames at the start of that use
	last   uint64 // the stamp of the last of them

	overBudget bool // nothing of it is copied
}

// NewMirror returns an empty mirror. It will copy the two newest segments, and more as long as they fit in budgetBytes.
func NewMirror(disk vfs.FS, dir string, budgetBytes int64) *Mirror {
	return &Mirror{disk: disk, dir: dir, budgetBytes: budgetBytes, segments: map[string]*Mirrored{}}
}

// Segments returns the segments by the names of their files.
func (m *Mirror) Segments() map[string]*Mirrored { return m.segments }

// Forget closes the files. A later CatchUp drops the segments that have been deleted, and keeps its copies of the others.
func (m *Mirror) Forget() {
	for _, g := range m.segments {
		if g.file != nil {
			_ = g.file.Close() // nothing was written
			g.file = nil
		}
	}
}

// CatchUp copies what has been written since the last call, and returns the highest stamp that it has a copy of. If a
// segment has been reused for frames after the stamp upTo, the copy of its earlier use stays.
func (m *Mirror) CatchUp(upTo uint64) (highest uint64, err error) {
	if err := m.openFiles(); err != nil {
		return 0, err
	}
	segments := slices.Collect(maps.Values(m.segments))
	for _, g := range segments {
		if err := g.look(upTo); err != nil {
			return 0, err
		}
	}
	slices.SortFunc(segments, func(a, b *Mirrored) int { return cmp.Compare(b.first.stamp, a.first.stamp) })
	const alwaysCopied = 2
	room := m.budgetBytes
	for i, g := range segments {
		room -= g.size
		g.overBudget = room < 0 && i >= alwaysCopied
		if g.overBudget {
			g.copied, g.last = nil, 0
			continue
		}
		if err := g.extend(); err != nil {
			return 0, err
		}
		highest = max(highest, g.last)
	}
	return highest, nil
}

// Overtaken reports whether the owner has begun or reused a segment since the last CatchUp looked at them. The copies may then lack
// records that were live as of the stamp which it returned.
func (m *Mirror) Overtaken() (bool, error) {
	for _, g := range m.segments {
		if first, err := g.headerAt(0); err != nil || first != g.first {
			return true, err
		}
	}
	names, err := m.disk.List(m.dir)
	return slices.ContainsFunc(names, func(name string) bool { return IsSegment(name) && m.segments[name] == nil }), err
}

// CopyEndsAt reports whether the copy of a segment ends at an offset. No whole frame was there at the last CatchUp.
func (m *Mirror) CopyEndsAt(name string, offset int64) bool {
	g := m.segments[name]
	return !g.overBudget && offset == int64(len(g.copied))
}

func (m *Mirror) openFiles() error {
	names, err := m.disk.List(m.dir)
	if err != nil {
		return err
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !IsSegment(name) }) {
		g := cmp.Or(m.segments[name], &Mirrored{})
		if g.file != nil {
			continue
		}
		file, err := m.disk.Open(m.disk.PathJoin(m.dir, name))
		if err == nil {
			g.file, m.segments[name] = file, g
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	maps.DeleteFunc(m.segments, func(_ string, g *Mirrored) bool { return g.file == nil })
	return nil
}

// look notes the file's size, and which use the segment is in.
func (g *Mirrored) look(upTo uint64) error {
	info, err := g.file.Stat()
	if err != nil {
		return err
	}
	g.size = max(info.Size(), int64(len(g.copied)))
	first, err := g.headerAt(0)
	// A header that is not sound may be the start of a use after upTo.
	if first != g.first && cmp.Or(first.stamp, math.MaxUint64) <= upTo {
		g.first, g.copied, g.last = first, g.copied[:0], 0
	}
	return err
}

// headerAt returns zero if no sound header is there.
func (g *Mirrored) headerAt(offset int64) (header, error) {
	var bytes [headerBytes]byte
	if _, err := g.file.ReadAt(bytes[:], offset); err != nil {
		return header{}, unlessEOF(err)
	}
	if h, sound := parseHeader(bytes[:]); sound {
		return h, nil
	}
	return header{}, nil
}

// extend copies frames until it meets one that is not whole, or is of another use.
func (g *Mirrored) extend() error {
	for {
		end, next := int64(len(g.copied)), max(g.first.stamp, g.last+1)
		h, err := g.headerAt(end)
		if err != nil || h.stamp != next || h.salt != g.first.salt || h.frameBytes() > g.size-end {
			return err
		}
		g.copied = slices.Grow(g.copied, int(g.size-end))
		frame := g.copied[end : end+h.frameBytes()]
		if _, err := g.file.ReadAt(frame, end); err != nil {
			return unlessEOF(err)
		}
		again, _ := parseHeader(frame)
		if again != h || crc32.Checksum(frame[headerBytes:][:h.bodyBytes()], castagnoli) != h.checksum {
			return nil
		}
		g.copied, g.last = g.copied[:end+h.frameBytes()], h.stamp
	}
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Size returns the size of the segment's file at the last CatchUp.
func (g *Mirrored) Size() int64 { return g.size }

// ReadAt reads from the copy, or else from the file as it is now. Several may run at once, but none during a CatchUp.
func (g *Mirrored) ReadAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) <= int64(len(g.copied)) {
		return copy(p, g.copied[offset:]), nil
	}
	return g.file.ReadAt(p, offset)
}
