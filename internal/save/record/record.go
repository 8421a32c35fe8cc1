// Package record seals a payload into the bytes that a store keeps, and opens them again.
//
//	1 byte    format: 1
//	1 byte    compression: 0 for none, 1 for an S2 block, 2 for a MinLZ block
//	varint    schema version
//	uvarint   length of the schema name, then the name; empty for raw bytes
//	uvarint   length of the payload, before compression
//	...       the payload
//	4 bytes   CRC-32C, little-endian, of the key and then of all the bytes above
//
// The key enters the checksum as its space (1 byte), and its user and name, each after a uvarint of its length. It
// is not stored, so a record found under another key is corrupt. Every later format keeps the first byte and the
// checksum as they are, which is how a newer record is told from a damaged one.
package record

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"
	"unique"
	"unsafe"

	"github.com/klauspost/compress/s2"
	"github.com/minio/minlz"

	"github.com/greenroom/greenroom/saveload"
)

const (
	format = 1

	compressionNone  = 0
	compressionS2    = 1 // for a payload past MinLZ's limit of 8 MiB
	compressionMinLZ = 2

	minCompressedBytes = 128 // a smaller payload is not worth the time
	minSavingDivisor   = 16  // nor is a saving of under a sixteenth
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	scratches  = sync.Pool{New: func() any { return new(scratch) }}
)

// scratch is working memory, reused so that a call allocates only its result.
type scratch struct{ key, header, compressed []byte }

// Seal returns the record of a payload, which it does not keep.
func Seal(key saveload.Key, schema string, version int, payload []byte) []byte {
	return SealIn(func(size int) []byte { return make([]byte, 0, size) }, key, schema, version, payload)
}

// SealIn is Seal into an empty slice that room gives.
func SealIn(room func(size int) []byte, key saveload.Key, schema string, version int, payload []byte) []byte {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	compression, body := s.compress(payload)

	s.header = append(s.header[:0], format, compression)
	s.header = binary.AppendVarint(s.header, int64(version))
	s.header = appendText(s.header, schema)
	s.header = binary.AppendUvarint(s.header, uint64(len(payload)))

	data := room(len(s.header) + len(body) + crc32.Size)
	data = append(append(data, s.header...), body...)
	return binary.LittleEndian.AppendUint32(data, s.checksum(key, data))
}

// Open checks a record and returns what was sealed in it. Nothing that it returns shares memory with data.
//
// It fails with saveload.ErrCorrupt if the record is damaged or is another key's, with saveload.ErrTooNew if it is
// intact but of a newer format, and with saveload.ErrTooLarge if the payload is over maxPayload bytes.
func Open(key saveload.Key, data []byte, maxPayload int64) (schema string, version int, payload []byte, err error) {
	sealed, err := verified(key, data)
	if err != nil {
		return "", 0, nil, err
	}
	c, ok := parse(sealed)
	if !ok {
		return "", 0, nil, corrupt("its header is malformed")
	}
	if c.size > uint64(max(maxPayload, 0)) {
		return "", 0, nil, fmt.Errorf("%w: the payload has %d bytes, and the limit is %d", saveload.ErrTooLarge, c.size, maxPayload)
	}
	if payload, err = c.payload(); err != nil {
		return "", 0, nil, err
	}
	if len(c.schema) > 0 {
		// A program has few schemas. Make copies the name only when it is new.
		schema = unique.Make(unsafe.String(&c.schema[0], len(c.schema))).Value()
	}
	return schema, c.version, payload, nil
}

// verified returns the record without its checksum, if it is intact and of this format.
func verified(key saveload.Key, data []byte) ([]byte, error) {
	if len(data) <= crc32.Size {
		return nil, corrupt("it is cut short")
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	sealed, sum := data[:len(data)-crc32.Size], data[len(data)-crc32.Size:]
	if sealed[0] == 0 || s.checksum(key, sealed) != binary.LittleEndian.Uint32(sum) {
		return nil, corrupt("its checksum does not match")
	}
	if sealed[0] > format {
		return nil, fmt.Errorf("%w: the record has format %d, and this program reads up to %d", saveload.ErrTooNew, sealed[0], format)
	}
	return sealed, nil
}

// contents are the fields of a record. The slices are parts of it.
type contents struct {
	compression byte
	version     int
	schema      []byte
	size        uint64
	body        []byte
}

func parse(sealed []byte) (c contents, ok bool) {
	if len(sealed) < 2 {
		return c, false
	}
	c.compression = sealed[1]
	version, n := binary.Varint(sealed[2:])
	c.version = int(version)
	if n <= 0 || int64(c.version) != version {
		return c, false
	}
	rest := sealed[2+n:]
	length, n := binary.Uvarint(rest)
	if n <= 0 || length > uint64(len(rest)-n) {
		return c, false
	}
	c.schema, rest = rest[n:n+int(length)], rest[n+int(length):]
	c.size, n = binary.Uvarint(rest)
	if n <= 0 {
		return c, false
	}
	c.body = rest[n:]
	return c, true
}

func (c contents) payload() ([]byte, error) {
	switch c.compression {
	case compressionNone:
		if uint64(len(c.body)) != c.size {
			return nil, corrupt("its payload is not of the stated length")
		}
		payload := make([]byte, len(c.body))
		copy(payload, c.body)
		return payload, nil
	case compressionS2:
		return c.decompress(s2.DecodedLen, s2.Decode)
	case compressionMinLZ:
		return c.decompress(minlz.DecodedLen, minlz.Decode)
	}
	return nil, corrupt("its compression is unknown")
}

func (c contents) decompress(length func([]byte) (int, error), decode func(into, block []byte) ([]byte, error)) ([]byte, error) {
	size, err := length(c.body)
	if err != nil || uint64(size) != c.size || !canExpandTo(c.body, c.size) {
		return nil, corrupt("its payload is not of the stated length")
	}
	payload, err := decode(make([]byte, size), c.body)
	if err != nil {
		return nil, corrupt("its payload does not decompress")
	}
	return payload, nil
}

// canExpandTo bounds the size that a block may claim: S2's longest repeat makes about 16 MiB from five bytes.
func canExpandTo(block []byte, size uint64) bool { return size>>22 < uint64(len(block)) }

func (s *scratch) compress(payload []byte) (compression byte, body []byte) {
	room := s2.MaxEncodedLen(len(payload)) // negative past S2's limit, and never less than MinLZ needs
	if len(payload) < minCompressedBytes || room < 0 {
		return compressionNone, payload
	}
	if cap(s.compressed) < room {
		s.compressed = make([]byte, room+room/4)
	}
	// On real saves this level takes half the time of S2, for a twentieth more bytes.
	body, err := minlz.Encode(s.compressed[:room], payload, minlz.LevelSuperFast)
	if compression = compressionMinLZ; err != nil {
		compression, body = compressionS2, s2.Encode(s.compressed[:room], payload)
	}
	if len(body) > len(payload)-len(payload)/minSavingDivisor {
		return compressionNone, payload
	}
	return compression, body
}

func (s *scratch) checksum(key saveload.Key, sealed []byte) uint32 {
	s.key = appendText(appendText(append(s.key[:0], byte(key.Space)), key.User), key.Name)
	return crc32.Update(crc32.Checksum(s.key, castagnoli), castagnoli, sealed)
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

func corrupt(why string) error {
	return fmt.Errorf("%w: the record is damaged: %s", saveload.ErrCorrupt, why)
}
