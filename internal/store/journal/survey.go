package journal

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"slices"
)

// Opening returns the number of the opening that a stamp belongs to.
func Opening(stamp uint64) uint64 { return stamp / openingStamps }

// FramesBetween returns how many frames were written after one stamp and up to a later one, whatever openings lie between.
// If a frame's stamp is followed by a stamp that is not at least one frame later, a crash has voided that frame.
func FramesBetween(earlier, later uint64) int { return int(int32(later - earlier)) }

// Surveyed is a frame that is still in the folder, whether or not anything refers to it.
type Surveyed struct {
	Stamp   uint64
	Durable uint64 // every frame up to this stamp was durable before this one was written
	// HeaderLost means that the frame is known only from the place that it leaves before the next, whose stamp less one
	// it is given, or from what is left of its header. It may stand for several.
	HeaderLost   bool
	Records, all Location
	checksum     uint32
}

// Survey returns every frame in the order of their stamps, and the files that have none. It is for a journal whose
// index is damaged, and takes the place of Replay. Salt is that of the index's position, or 0 if that is lost.
func (j *Journal) Survey(ctx context.Context, salt uint64) (frames []Surveyed, unreadableFiles []string, err error) {
	j.salt = salt
	if salt == 0 {
		j.salt, err = j.commonestSalt()
		if err != nil {
			return nil, nil, err
		}
	}
	for _, g := range j.segments {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		inSegment, err := j.appendFrames(nil, g, 0, 0)
		if err != nil {
			return nil, nil, err
		}
		var end, newestEnd int64
		var newest uint64
		for _, f := range inSegment {
			// The frames of a segment's earlier use come after a gap too, but they are older.
			if f.offset > end && f.stamp > newest {
				frames = append(frames, Surveyed{Stamp: f.stamp - 1, HeaderLost: true})
			}
			frames, end = append(frames, f.surveyed()), f.offset+f.frameBytes()
			if f.stamp > newest {
				newest, newestEnd = f.stamp, end
			}
		}
		if lost, err := j.damagedHeaderAt(g, newestEnd, newest+1); err != nil {
			return nil, nil, err
		} else if lost && newest != 0 {
			frames = append(frames, Surveyed{Stamp: newest + 1, HeaderLost: true})
		}
		if len(inSegment) == 0 && g.size > 0 {
			unreadableFiles = append(unreadableFiles, fileName(g.number))
		}
	}
	slices.SortFunc(frames, func(a, b Surveyed) int { return cmp.Compare(a.Stamp, b.Stamp) })
	slices.Sort(unreadableFiles)
	return frames, unreadableFiles, nil
}

// damagedHeaderAt finds a segment's last frame if its header is damaged, which leaves no gap before a later frame to show
// it. It tells such a header from unused bytes by its salt or by its stamp, so one of the two must be intact.
func (j *Journal) damagedHeaderAt(g *segment, offset int64, stamp uint64) (bool, error) {
	bytes, err := j.Read(Location{g.number, offset, headerBytes})
	if errors.Is(err, ErrDamaged) {
		return false, nil // the file ends there
	} else if err != nil {
		return false, err
	}
	h, sound := parseHeader(bytes)
	return !sound && (h.salt == j.salt || h.stamp == stamp), nil
}

func (f found) surveyed() Surveyed {
	records := Location{f.segment, f.offset + headerBytes, int64(f.recordBytes)}
	return Surveyed{
		Stamp: f.stamp, Durable: f.durable, Records: records, checksum: f.checksum,
		all: Location{f.segment, records.Offset, f.bodyBytes()},
	}
}

// commonestSalt takes the first sound header of each segment, since a record may imitate a later one.
func (j *Journal) commonestSalt() (commonest uint64, _ error) {
	counts := map[uint64]int{}
	for _, g := range j.segments {
		for offset := int64(0); offset+headerBytes <= g.size; offset += pageBytes {
			bytes, err := j.Read(Location{g.number, offset, headerBytes})
			if err != nil {
				return 0, err
			}
			if h, ok := parseHeader(bytes); ok {
				counts[h.salt]++
				if counts[h.salt] > counts[commonest] {
					commonest = h.salt
				}
				break
			}
		}
	}
	return commonest, nil
}

// Summary returns a frame's summary, if its bytes are there, and whether the whole frame is as it was written.
func (j *Journal) Summary(f Surveyed) (summary []byte, whole bool, _ error) {
	if f.HeaderLost {
		return nil, false, nil
	}
	body, err := j.Read(f.all)
	if errors.Is(err, ErrDamaged) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	return body[f.Records.Length:], crc32.Checksum(body, castagnoli) == f.checksum, nil
}
