package driver

import (
	"bytes"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/codec"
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

// MayHold reports whether forgetting a user could change a stored world. It takes the checkpoint over.
func (g *Game) MayHold(c *Checkpoint, user string) bool {
	_, private := c.Private[user]
	if private || slices.ContainsFunc(c.Seats, func(s Seat) bool { return s.User == user }) ||
		slices.ContainsFunc(c.Replies, func(r Remembered) bool { return r.User == user }) {
		return true
	}
	return g.hasForgetHook() && (c.Visitors.mayInclude(user) || c.mayMention(user))
}

func (g *Game) hasForgetHook() bool {
	for _, t := range g.components {
		if t.Hooks.Forget != nil {
			return true
		}
	}
	return false
}

// mayMention finds a user who never came, but was named in a command or a letter.
func (c *Checkpoint) mayMention(user string) bool {
	if c.Flatten() != nil {
		return true
	}
	stored, err := codec.Marshal(c)
	return err != nil || bytes.Contains(stored, []byte(user)) || bytes.Contains(stored, []byte(strings.ToLower(user)))
}
