package indexedjournal

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/greenroom/greenroom/saveload"
)

// Pebble's keys:
//
//	'a', 'z'                            bounds, with no value
//	'e'                                 an erasure's bytes may still be in the files
//	'f' bucket                          a floor
//	'j'                                 the position in the journal up to which the index is complete
//	'k' space text(user) text(name) 0   a head
//	'k' space text(user) text(name) 1   the places of its records, which outlive damage to the head
//
// There are no range keys or range deletions. Pebble 2.1 can take a failure to read a range key for the end of a
// compaction's input, and then drops all of that input.
const (
	scrubKey    = "e"
	floorPrefix = 'f'
	positionKey = "j"
	slotPrefix  = 'k'
	headTag     = 0
	placesTag   = 1

	// Every key lies between these two.
	lowestKey  = "a"
	highestKey = "z"
)

// appendText keeps the order of any bytes: 0 becomes 0 255, and the end is 0 1.
func appendText(b []byte, text string) []byte {
	return append(append(b, strings.ReplaceAll(text, "\x00", "\x00\xff")...), 0, 1)
}

func cutText(b string) (text, rest string, ok bool) {
	text, rest, ok = strings.Cut(b, "\x00\x01")
	return strings.ReplaceAll(text, "\x00\xff", "\x00"), rest, ok
}

func appendUser(b []byte, space saveload.Space, user string) []byte {
	return appendText(append(b, slotPrefix, byte(space)), user)
}

func appendSlot(b []byte, key saveload.Key) []byte {
	return appendText(appendUser(b, key.Space, key.User), key.Name)
}

func appendKey(b []byte, key saveload.Key, tag byte) []byte { return append(appendSlot(b, key), tag) }

func floorKey(bucket uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{floorPrefix}, bucket)
}

func floorBucket(raw []byte) uint32 { return binary.BigEndian.Uint32(raw[1:]) }

// span is the keys from start up to, and without, end.
type span struct{ start, end []byte }

// under returns the keys that start with prefix, whose last byte is never 255.
func under(prefix ...byte) span {
	end := append([]byte(nil), prefix...)
	end[len(end)-1]++
	return span{prefix, end}
}

func parseKey(raw []byte) (key saveload.Key, tag byte, err error) {
	if len(raw) > 2 {
		user, rest, _ := cutText(string(raw[2:]))
		if name, tag, ok := cutText(rest); ok && len(tag) == 1 {
			key = saveload.Key{Space: saveload.Space(raw[1]), Slot: saveload.Slot{User: user, Name: name}}
			return key, tag[0], nil
		}
	}
	return key, 0, fmt.Errorf("a key is malformed: %w", saveload.ErrCorrupt)
}
