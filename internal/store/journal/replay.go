package journal

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
)

// openingStamps is skipped at each opening, so that no stamp of a frame that a crash left unfinished is used again.
const openingStamps = 1 << 32

// found is a frame whose header is sound.
type found struct {
	header
	segment uint64
	offset  int64
}

// Recovery is what Replay needs from the journal's owner.
type Recovery struct {
	Indexed Position
	// Limit, unless 0, is a stamp that the owner knows to be durable. No later frame is replayed, and none may be begun.
	Limit uint64
	// Horizon, unless 0, is for a journal that another process is writing. Frames after this stamp count as not yet written.
	Horizon uint64
	// Unfinished, unless nil, is also for such a journal. The frames that it names count as not whole, whatever is there now.
	Unfinished func(name string, offset int64) bool
	// Rewrite writes bytes where they already are, and syncs them. After a failed sync, by this process or an earlier
	// one, the system may hold them only in memory and no longer count them as unwritten.
	Rewrite func(name string, offset int64, bytes []byte) error
	// Redo gets the summary of each whole frame after Indexed, in order, up to the first that is not whole.
	Redo func(summary []byte) error
}

// Replay returns the position that new frames follow. The owner must store it, with what was redone, before it begins one.
func (j *Journal) Replay(r Recovery) (Position, error) {
	indexed := r.Indexed
	j.salt = indexed.Salt
	if indexed == (Position{}) {
		if len(j.segments) > 0 {
			return Position{}, fmt.Errorf("%w: it has files, and its index knows of none", ErrDamaged)
		}
		j.salt = rand.Uint64()
	}
	frames, err := j.framesAfter(indexed)
	if err != nil {
		return Position{}, err
	}
	if r.Horizon != 0 {
		frames = slices.DeleteFunc(frames, func(f found) bool { return f.stamp > r.Horizon })
	}
	last, durable := indexed.Stamp, r.Limit
	for _, f := range frames {
		durable = max(durable, f.durable)
	}
	for _, f := range frames {
		if f.stamp != last+1 || r.Limit != 0 && f.stamp > durable {
			break
		}
		if whole, err := j.redo(r, f, f.stamp <= durable); err != nil {
			return Position{}, err
		} else if !whole {
			break
		}
		last++
	}
	if i := slices.IndexFunc(frames, func(f found) bool { return f.durable > last }); i >= 0 {
		return Position{}, fmt.Errorf("%w: the file %s has a write that follows one that is lost", ErrDamaged, fileName(frames[i].segment))
	}
	if r.Limit != 0 {
		return Position{Stamp: max(last, r.Limit), Salt: j.salt}, nil // no frame will follow
	}
	j.stamp = last + openingStamps
	return Position{Stamp: j.stamp, Salt: j.salt}, nil
}

func (j *Journal) redo(r Recovery, f found, durable bool) (whole bool, _ error) {
	if r.Unfinished != nil && r.Unfinished(fileName(f.segment), f.offset) {
		return false, nil
	}
	frame, err := j.Read(Location{f.segment, f.offset, headerBytes + f.bodyBytes()})
	if errors.Is(err, ErrDamaged) {
		return false, nil
	} else if err != nil || crc32.Checksum(frame[headerBytes:], castagnoli) != f.checksum {
		return false, err
	}
	if !durable {
		if err := r.Rewrite(fileName(f.segment), f.offset, frame); err != nil {
			return false, err
		}
	}
	return true, r.Redo(frame[headerBytes+f.recordBytes:])
}

// framesAfter looks in the segment of the position, and in each that does not start with an earlier frame.
func (j *Journal) framesAfter(indexed Position) (frames []found, err error) {
	for _, g := range j.segments {
		first, ok, err := j.headerAt(g, 0)
		switch {
		case err != nil:
		case !ok || first.stamp > indexed.Stamp:
			frames, err = j.appendFrames(frames, g, 0, indexed.Stamp)
		case g.number == indexed.Segment:
			frames, err = j.appendFrames(frames, g, indexed.Offset, indexed.Stamp)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(frames, func(a, b found) int { return cmp.Compare(a.stamp, b.stamp) })
	return frames, nil
}

// appendFrames goes on past a page with no header, to find what shows whether that is damage.
func (j *Journal) appendFrames(frames []found, g *segment, offset int64, after uint64) ([]found, error) {
	for offset < g.size {
		h, ok, err := j.headerAt(g, offset)
		if err != nil {
			return nil, err
		}
		if ok && h.stamp > after {
			frames, offset = append(frames, found{h, g.number, offset}), offset+h.frameBytes()
		} else {
			offset += pageBytes
		}
	}
	return frames, nil
}

func (j *Journal) headerAt(g *segment, offset int64) (h header, ok bool, err error) {
	bytes, err := j.Read(Location{g.number, offset, headerBytes})
	if err == nil {
		h, ok = parseHeader(bytes)
	} else if errors.Is(err, ErrDamaged) {
		err = nil // a crash has left the file shorter than a header
	}
	return h, ok && h.salt == j.salt, err
}
