package journal

import (
	"encoding/binary"
	"hash/crc32"
)

// A frame is a header, records, a summary, and zeros up to the end of a page. So writing one neither reads a page nor
// puts an earlier frame at risk.
const (
	pageBytes   = 4 << 10
	headerBytes = 48
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// header is stored big-endian in the order of its fields, after a CRC-32C of them.
type header struct {
	checksum uint32 // of the records and the summary
	// salt is drawn once for a journal. It tells a header from a record that imitates one.
	salt, stamp uint64
	// durable is a stamp up to which every frame was durable before this one was written. It tells damage to such a
	// frame from a write that a crash cut short.
	durable                   uint64
	recordBytes, summaryBytes uint64
}

func (h header) put(b []byte) {
	fields := binary.BigEndian.AppendUint32(b[4:4], h.checksum)
	for _, n := range [...]uint64{h.salt, h.stamp, h.durable, h.recordBytes, h.summaryBytes} {
		fields = binary.BigEndian.AppendUint64(fields, n)
	}
	binary.BigEndian.PutUint32(b, crc32.Checksum(fields, castagnoli))
}

func parseHeader(b []byte) (_ header, ok bool) {
	field := func(i int) uint64 { return binary.BigEndian.Uint64(b[8+8*i:]) }
	h := header{binary.BigEndian.Uint32(b[4:]), field(0), field(1), field(2), field(3), field(4)}
	return h, binary.BigEndian.Uint32(b) == crc32.Checksum(b[4:headerBytes], castagnoli)
}

func (h header) bodyBytes() int64 { return int64(h.recordBytes + h.summaryBytes) }

func (h header) frameBytes() int64 {
	return (headerBytes + h.bodyBytes() + pageBytes - 1) &^ (pageBytes - 1)
}
