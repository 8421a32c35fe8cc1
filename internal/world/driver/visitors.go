package driver

import (
	"hash/crc32"
	"slices"
)

// maxVisitors bounds what Visitors adds to each checkpoint, to 3 bytes for each.
const maxVisitors = 256

// Visitors says who may ever have had a seat in a world. It holds hashes that are too short to name anybody, so it can be
// wrong only by including too many. The zero value includes everyone: it is that of a world from format 1, and of one that
// has had more than maxVisitors.
type Visitors struct {
	Counted bool
	Hashes  []uint16 // sorted; replaced and never changed, since a capture may share it
}

func visitorHash(user string) uint16 { return uint16(crc32.ChecksumIEEE([]byte(user))) }

func (v *Visitors) mayInclude(user string) bool {
	return !v.Counted || slices.Contains(v.Hashes, visitorHash(user))
}

func (v *Visitors) add(user string) {
	switch {
	case v.mayInclude(user):
	case len(v.Hashes) >= maxVisitors:
		*v = Visitors{}
	default:
		v.Hashes = append(slices.Clip(v.Hashes), visitorHash(user))
		slices.Sort(v.Hashes)
	}
}
