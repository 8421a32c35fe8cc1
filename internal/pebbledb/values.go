package pebbledb

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

// storedHead is a head with the place of each kept record. It is never changed once made.
type storedHead struct {
	saveload.Head
	places []uint64
	blank  bool // the key has no head on disk
}

const (
	checksumBytes = 4
	// Values of this size go to blob files. Records are padded to it, so damage to one spares the heads.
	separateBytes = 256
)

// checksum covers the key too, so that a value cannot pass for another's.
func checksum(key, body []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(key, table), table, body)
}

// seal fills in the first bytes of value with the checksum of the rest.
func seal(key, value []byte) {
	binary.BigEndian.PutUint32(value, checksum(key, value[checksumBytes:]))
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendInfo(b []byte, info saveload.Info) []byte {
	b = binary.AppendUvarint(b, info.Revision)
	b = appendString(b, info.Schema)
	b = binary.AppendUvarint(b, uint64(info.Version))
	b = binary.AppendUvarint(b, uint64(info.Size))
	b = binary.AppendUvarint(b, uint64(info.SavedAt.Unix()))
	return binary.AppendUvarint(b, uint64(info.SavedAt.Nanosecond()))
}

// appendHead stores a holder with the session that took the claim. It is void in any other, so opening a store
// voids every claim without a write.
func appendHead(b []byte, h *storedHead, session uint64) []byte {
	for _, n := range [...]uint64{h.Serial, h.Revision, h.Epoch, uint64(h.History)} {
		b = binary.AppendUvarint(b, n)
	}
	if b = appendString(b, h.Holder); h.Holder != "" {
		b = binary.AppendUvarint(b, session)
	}
	b = binary.AppendUvarint(b, uint64(len(h.Kept)))
	for i, info := range h.Kept {
		b = binary.AppendUvarint(appendInfo(b, info), h.places[i])
	}
	b = binary.AppendUvarint(b, uint64(len(h.Recent)))
	for i := range h.Recent {
		b = append(b, h.Recent[i][:]...)
	}
	return b
}

func decodeHead(key, value []byte, session uint64) (*storedHead, error) {
	r := unseal(key, value)
	h := &storedHead{}
	h.Serial, h.Revision, h.Epoch, h.History = r.number(), r.number(), r.number(), int(r.number())
	if holder := r.take(r.count()); len(holder) > 0 && r.number() == session {
		h.Holder = string(holder)
	}
	if n := r.count(); n > 0 {
		h.Kept, h.places = make([]saveload.Info, n), make([]uint64, n)
		for i := range n {
			h.Kept[i], h.places[i] = r.info(), r.number()
		}
	}
	if n := r.count(); n > 0 {
		h.Recent = make([]saveload.WriteID, n)
		for i := range n {
			copy(h.Recent[i][:], r.take(len(saveload.WriteID{})))
		}
	}
	if r.bad || len(r.rest) > 0 {
		return nil, fmt.Errorf("its head is damaged: %w", saveload.ErrCorrupt)
	}
	return h, nil
}

// decodeRecord copies what it returns. A record carries its own Info, so it outlives damage to its head.
func decodeRecord(key, value []byte) (saveload.Record, error) {
	r := unseal(key, value)
	info := r.info()
	data := r.take(r.count())
	if r.bad {
		return saveload.Record{}, fmt.Errorf("its record is damaged: %w", saveload.ErrCorrupt)
	}
	return saveload.Record{Info: info, Data: append([]byte{}, data...)}, nil
}

func decodeFloor(key, value []byte) (uint64, error) {
	r := unseal(key, value)
	if level := r.number(); !r.bad {
		return level, nil
	}
	return 0, fmt.Errorf("a floor is damaged: %w", saveload.ErrCorrupt)
}

// reader takes fields from a value. Once bad, it gives zeros.
type reader struct {
	rest []byte
	bad  bool
}

func unseal(key, value []byte) reader {
	if len(value) < checksumBytes || binary.BigEndian.Uint32(value) != checksum(key, value[checksumBytes:]) {
		return reader{bad: true}
	}
	return reader{rest: value[checksumBytes:]}
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		*r = reader{bad: true}
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads a length, which can be no more than the bytes that are left.
func (r *reader) count() int {
	if n := r.number(); n <= uint64(len(r.rest)) {
		return int(n)
	}
	*r = reader{bad: true}
	return 0
}

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		*r = reader{bad: true}
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) info() saveload.Info {
	return saveload.Info{
		Revision: r.number(),
		Schema:   string(r.take(r.count())),
		Version:  int(r.number()),
		Size:     int64(r.number()),
		SavedAt:  time.Unix(int64(r.number()), int64(r.number())).UTC(),
	}
}
