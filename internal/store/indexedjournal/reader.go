package indexedjournal

import (
	"encoding/binary"
	"time"

	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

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
		Schema:   r.text(),
		Version:  int(r.number()),
		Size:     int64(r.number()),
		SavedAt:  time.Unix(int64(r.number()), int64(r.number())).UTC(),
	}
}

func (r *reader) done() bool { return !r.bad && len(r.rest) == 0 }

func (r *reader) text() string { return string(r.take(r.count())) }

func (r *reader) head(session uint64) (h saveload.Head) {
	h.Serial, h.Revision, h.Epoch, h.History = r.number(), r.number(), r.number(), int(r.number())
	if holder := r.take(r.count()); len(holder) > 0 {
		if claimedIn := r.number(); claimedIn == session || session == ownersSession && claimedIn != noSession {
			h.Holder = string(holder)
		} else {
			h.Voided = true
		}
	}
	if n := r.count(); n > 0 {
		h.Kept = make([]saveload.Info, n)
		for i := range n {
			h.Kept[i] = r.info()
		}
	}
	if n := r.count(); n > 0 {
		h.Recent = make([]saveload.WriteID, n)
		for i := range n {
			copy(h.Recent[i][:], r.take(len(saveload.WriteID{})))
		}
	}
	return h
}

func (r *reader) places(places []place) []place {
	for range r.count() {
		places = append(places, place{r.number(), journal.Location{Segment: r.number(), Offset: int64(r.number()), Length: int64(r.number())}})
	}
	return places
}
