package indexedjournal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

const checksumBytes = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers the key too, so that a value cannot pass for another's.
func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, body)
}

// seal writes header and data into value, after a checksum of all the rest of it.
func seal(value, key, header, data []byte) {
	copy(value[checksumBytes:], header)
	copy(value[checksumBytes+len(header):], data)
	binary.BigEndian.PutUint32(value, checksum(key, value[checksumBytes:]))
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendInfo(b []byte, info saveload.Info) []byte {
	b = appendString(appendNumbers(b, info.Revision), info.Schema)
	return appendNumbers(b, uint64(info.Version), uint64(info.Size), uint64(info.SavedAt.Unix()), uint64(info.SavedAt.Nanosecond()))
}

// noSession is the session of a claim that is known to be void.
const noSession = 0

// appendHead stores a holder with the session that took the claim. It is void in any other, so opening a store
// voids every claim without a write.
func appendHead(b []byte, h *saveload.Head, session uint64) []byte {
	b = appendNumbers(b, h.Serial, h.Revision, h.Epoch, uint64(h.History))
	switch {
	case h.Holder != "":
		b = binary.AppendUvarint(appendString(b, h.Holder), session)
	case h.Voided: // a replay of the journal writes the head anew, and the next claimant must still learn of the crash
		b = binary.AppendUvarint(appendString(b, "-"), noSession)
	default:
		b = appendString(b, "")
	}
	b = binary.AppendUvarint(b, uint64(len(h.Kept)))
	for _, info := range h.Kept {
		b = appendInfo(b, info)
	}
	b = binary.AppendUvarint(b, uint64(len(h.Recent)))
	for i := range h.Recent {
		b = append(b, h.Recent[i][:]...)
	}
	return b
}

var errDamagedHead = fmt.Errorf("its head is damaged: %w", saveload.ErrCorrupt)

func decodeHead(key, value []byte, session uint64) *state {
	r := unseal(key, value)
	if head := r.head(session); r.done() {
		return &state{Head: head}
	}
	return &state{damage: errDamagedHead}
}

func appendPlaces(b []byte, places []place) []byte {
	b = binary.AppendUvarint(b, uint64(len(places)))
	for _, p := range places {
		b = appendNumbers(b, p.revision, p.Segment, uint64(p.Offset), uint64(p.Length))
	}
	return b
}

// decodePlaces appends none if they are damaged.
func decodePlaces(places []place, key, value []byte) []place {
	r := unseal(key, value)
	if more := r.places(places); r.done() {
		return more
	}
	return places
}

// appendChange adds a key's new state to a frame's summary.
func appendChange(b []byte, key saveload.Key, s *state, session uint64) []byte {
	b = appendString(appendString(appendNumbers(b, uint64(key.Space)), key.User), key.Name)
	if s.damage != nil {
		return appendPlaces(append(b, 0), s.places)
	}
	return appendPlaces(appendHead(append(b, 1), &s.Head, session), s.places)
}

func decodeSummary(summary []byte, session uint64, states map[saveload.Key]*state) error {
	r := reader{rest: summary}
	for len(r.rest) > 0 {
		key := saveload.Key{Space: saveload.Space(r.number()), Slot: saveload.Slot{User: r.text(), Name: r.text()}}
		s := &state{damage: errDamagedHead}
		if hasHead := r.number() == 1; hasHead {
			s = &state{Head: r.head(session)}
		}
		s.places, states[key] = r.places(s.few[:0]), s
	}
	if r.bad {
		return fmt.Errorf("%w: a summary is malformed", journal.ErrDamaged)
	}
	return nil
}

// appendPosition pads it to a block of Pebble's, so that damage to a block of heads does not keep the store from opening.
func appendPosition(b []byte, p journal.Position) []byte {
	const blockBytes = 4 << 10
	return append(appendNumbers(b, p.Stamp, p.Segment, p.Salt, uint64(p.Offset)), make([]byte, blockBytes)...)
}

func decodePosition(value []byte) (journal.Position, error) {
	r := unseal([]byte(positionKey), value)
	if p := (journal.Position{Stamp: r.number(), Segment: r.number(), Salt: r.number(), Offset: int64(r.number())}); !r.bad {
		return p, nil
	}
	return journal.Position{}, indexDamage(errors.New("its position cannot be read"))
}

// appendRecordStart adds what stands between a record's checksum and its data.
func appendRecordStart(b []byte, info saveload.Info, data []byte) []byte {
	return binary.AppendUvarint(appendInfo(b, info), uint64(len(data)))
}

// decodeRecord returns a part of value. A record carries its own Info, so it outlives damage to its head.
func decodeRecord(key, value []byte) (saveload.Record, error) {
	r := unseal(key, value)
	info := r.info()
	data := r.take(r.count())
	if r.bad {
		return saveload.Record{}, fmt.Errorf("its record is damaged: %w", saveload.ErrCorrupt)
	}
	return saveload.Record{Info: info, Data: data}, nil
}

func decodeFloor(key, value []byte) (uint64, error) {
	r := unseal(key, value)
	if level := r.number(); !r.bad {
		return level, nil
	}
	return 0, fmt.Errorf("a floor is damaged: %w", saveload.ErrCorrupt)
}
