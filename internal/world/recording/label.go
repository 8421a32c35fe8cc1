// Package recording keeps the recordings of worlds in a store, and reads them back. It needs no game code.
//
// A recording is a row of segments. Each is a keyframe, or some batches of entries, in one record or in a few. The records take
// the lowest free keys of their world, so a recording reuses a bounded set. There is no index: each record's [Label] shows in a
// listing. No write needs the world's claim, so that none can hold up a checkpoint. Each names the revision that it replaces.
package recording

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

// keyPrefix makes each record a piece of the world with no name, so that listings of worlds pass over it. No name has these bytes.
const (
	keyPrefix = "\xff\xferecording."
	nameEnd   = "\xfe"

	schemaPrefix = "greenroom.recording/"
	version      = 1
)

func keyOf(world string, slot int) saveload.Key {
	return chain.RootKey(keyPrefix + world + nameEnd + strconv.Itoa(slot))
}

// IsKey reports whether a key holds a part of a recording.
func IsKey(key saveload.Key) bool {
	return key.Space == saveload.SpaceWorlds && strings.HasPrefix(key.Name, keyPrefix)
}

// WorldOf returns whose recording a key holds a part of.
func WorldOf(key saveload.Key) string {
	world, _, _ := strings.Cut(strings.TrimPrefix(key.Name, keyPrefix), nameEnd)
	return world
}

// Content says what a segment holds. The numbers are part of the stored format.
type Content uint8

// The contents. Keyframes come first, since one sorts before the entries that follow it.
const (
	Keyframe      Content = iota
	LooseKeyframe         // taken while game code waited for something, so a replay from it may soon lose its way
	Opening               // entries, which begin with a life
	CrashOpening          // the same, after a life whose claim was never released
	Continuation          // entries, which begin with a keyframe in the middle of a life
	Entries               // entries, which go on from the segment before
)

// IsKeyframe is false for entries.
func (c Content) IsKeyframe() bool { return c <= LooseKeyframe }

// Opens reports whether a life begins with these entries.
func (c Content) Opens() bool { return c == Opening || c == CrashOpening }

// Label describes a segment. It is stored as the name of a record's schema, which a listing shows without reading the record.
type Label struct {
	Content Content
	// Epoch is that of the world's claim. First and Last are the numbers of the batches, or for a keyframe of the one that follows.
	Epoch, First, Last uint64
	tape.Summary
	Keep      time.Duration
	Ephemeral bool
	// Parts is how many records the segment takes.
	Parts int
}

// compare orders the segments of a recording. Of two that begin with the same batch, the longer comes first.
func (l *Label) compare(other *Label) int {
	return cmp.Or(cmp.Compare(l.Epoch, other.Epoch), cmp.Compare(l.First, other.First), cmp.Compare(l.Content, other.Content), cmp.Compare(other.Last, l.Last))
}

func (l *Label) schema(part int) string {
	var flags int64
	for bit, set := range []bool{l.Panics, l.Closed, l.Ephemeral} {
		if set {
			flags |= 1 << bit
		}
	}
	var data []byte
	for _, n := range []int64{
		int64(l.Content), int64(l.Epoch), int64(l.First), int64(l.Last - l.First), int64(part), int64(l.Parts), flags, int64(l.Users), l.Keep.Milliseconds(),
		int64(l.From.Time), int64(l.From.Tick), int64(l.From.Number), int64(l.To.Time - l.From.Time), int64(l.To.Tick - l.From.Tick), int64(l.To.Number - l.From.Number),
	} {
		data = binary.AppendVarint(data, n)
	}
	return schemaPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// maxParts keeps a damaged label from costing memory.
const maxParts = 1 << 24

func parseSchema(schema string) (l Label, part int, ok bool) {
	text, ok := strings.CutPrefix(schema, schemaPrefix)
	data, err := base64.RawURLEncoding.DecodeString(text)
	var n [15]uint64
	for i := range n {
		value, size := binary.Varint(data)
		if size <= 0 || !ok || err != nil {
			return l, 0, false
		}
		n[i], data = uint64(value), data[size:]
	}
	l = Label{Content: Content(n[0]), Epoch: n[1], First: n[2], Last: n[2] + n[3], Parts: int(n[5]), Keep: time.Duration(n[8]) * time.Millisecond}
	l.Panics, l.Closed, l.Ephemeral, l.Users = n[6]&1 != 0, n[6]&2 != 0, n[6]&4 != 0, tape.Users(n[7])
	l.From = tape.Moment{Time: tape.Time(n[9]), Tick: n[10], Number: n[11]}
	l.To = tape.Moment{Time: tape.Time(n[9] + n[12]), Tick: n[10] + n[13], Number: n[11] + n[14]}
	return l, int(n[4]), n[4] < n[5] && n[5] <= maxParts
}
