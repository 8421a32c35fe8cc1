package chain

import (
	"encoding/binary"
	"hash/crc32"
	"math"
)

// Root is what a world's own key holds. The world's rows are the batches of its segments, in order, and then those of its tail.
type Root struct {
	Header []byte

	segments []segment // the first is the base
	tail     []byte    // entries
	retired  []retiredLane
	// rebaseAsked says that the segments hold rows which must leave the store.
	rebaseAsked bool
	// tidySerial, unless 0, says that the store holds no piece of the world for as long as the root's head has this serial.
	tidySerial uint64
}

// segment is the first pieces of a lane. A lane is a numbered run of keys, which one segment after another uses.
type segment struct {
	lane   int
	born   uint64 // the root's revision when the segment was begun, which tells it from the lane's earlier ones
	pieces int
	bytes  int64
	sum    uint32 // the running checksum of all its pieces
}

// retiredLane is a lane that this root does not use, and that revisions up to until do.
type retiredLane struct {
	lane  int
	until uint64
}

// sumBytes is the size of the checksum with which a piece begins: that of the segment before it.
const sumBytes = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func newSegment(lane int, born uint64) segment {
	return segment{lane: lane, born: born, sum: uint32(born)}
}

// add counts the entries of one more piece.
func (s *segment) add(entries []byte) {
	s.pieces++
	s.bytes += int64(len(entries))
	s.sum = crc32.Update(s.sum, castagnoli, entries)
}

// Bytes returns the size of the world as it is stored, before compression: its base, its deltas and its header.
func (r *Root) Bytes() int64 {
	size := int64(len(r.Header) + len(r.tail))
	for _, s := range r.segments {
		size += s.bytes
	}
	return size
}

// RebaseAsked reports whether the world's batches hold deleted rows that are to leave the store.
func (r *Root) RebaseAsked() bool { return r.rebaseAsked }

// Encode returns the root as it is stored. The tail comes last, so [AppendBatch] can add to the result.
func (r *Root) Encode() []byte { return r.appendTo(make([]byte, 0, r.encodedBytes())) }

// encodedBytes returns about the size of the encoded root.
func (r *Root) encodedBytes() int { return len(r.Header) + len(r.tail) + 16*(1+len(r.segments)) }

func (r *Root) appendTo(out []byte) []byte {
	out = appendField(out, r.Header)
	var asked uint64
	if r.rebaseAsked {
		asked = 1
	}
	out = appendNumbers(out, asked, r.tidySerial, uint64(len(r.segments)), uint64(len(r.retired)))
	for _, s := range r.segments {
		out = appendNumbers(out, uint64(s.lane), s.born, uint64(s.pieces), uint64(s.bytes), uint64(s.sum))
	}
	for _, l := range r.retired {
		out = appendNumbers(out, uint64(l.lane), l.until)
	}
	return append(out, r.tail...)
}

func appendNumbers(out []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		out = binary.AppendUvarint(out, n)
	}
	return out
}

// decodeRoot returns a root that shares the bytes of payload.
func decodeRoot(payload []byte) (Root, error) {
	r := reader{rest: payload}
	root := Root{Header: r.field(), rebaseAsked: r.number(1) == 1, tidySerial: r.number(math.MaxUint64)}
	segments, retired := r.number(uint64(len(payload))), r.number(uint64(len(payload)))
	for range segments {
		root.segments = append(root.segments, segment{
			lane: int(r.number(maxLanes - 1)), born: r.number(math.MaxUint64), pieces: int(r.number(math.MaxInt32)),
			bytes: int64(r.number(math.MaxInt64)), sum: uint32(r.number(math.MaxUint32)),
		})
	}
	for range retired {
		root.retired = append(root.retired, retiredLane{lane: int(r.number(maxLanes - 1)), until: r.number(math.MaxUint64)})
	}
	if r.malformed {
		return Root{}, corrupt("the world's root is malformed")
	}
	root.tail = r.rest
	return root, nil
}
