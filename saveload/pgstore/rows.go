package pgstore

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// maxKeyBytes is what an index entry can hold, less its overhead.
const maxKeyBytes = 2600

func checkKey(key saveload.Key) error {
	if size := len(key.User) + len(key.Name); size > maxKeyBytes {
		return fmt.Errorf("%w: a user and a name have %d bytes, and PostgreSQL allows %d", saveload.ErrTooLarge, size, maxKeyBytes)
	}
	return nil
}

// keyColumns is a list of keys as arrays.
type keyColumns struct {
	spaces        []int16
	owners, names [][]byte
	buckets       []int64
}

func (c *keyColumns) add(key saveload.Key) {
	c.spaces = append(c.spaces, int16(key.Space))
	c.owners, c.names = append(c.owners, []byte(key.User)), append(c.names, []byte(key.Name))
	c.buckets = append(c.buckets, int64(headrules.Bucket(key.User)))
}

// notNull keeps a nil slice from being sent as NULL.
func notNull(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}

const headColumns = "serial, revision, epoch, history, holder, recent, kept"

// headRow receives headColumns.
type headRow struct {
	serial, revision, epoch, history int64
	holder, recent                   []byte
	kept                             [][]byte
}

// after returns scan targets: the given ones, then the row's.
func (r *headRow) after(first ...any) []any {
	return append(first, &r.serial, &r.revision, &r.epoch, &r.history, &r.holder, &r.recent, &r.kept)
}

var errDamagedHead = fmt.Errorf("its head is damaged: %w", saveload.ErrCorrupt)

func (r *headRow) head() (saveload.Head, error) {
	const idBytes = len(saveload.WriteID{})
	h := saveload.Head{
		Serial: uint64(r.serial), Revision: uint64(r.revision), Epoch: uint64(r.epoch),
		History: int(r.history), Holder: string(r.holder),
	}
	if len(r.recent)%idBytes != 0 {
		return saveload.Head{}, errDamagedHead
	}
	for id := range slices.Chunk(r.recent, idBytes) {
		h.Recent = append(h.Recent, saveload.WriteID(id))
	}
	for i, encoded := range r.kept {
		info, err := decodeInfo(encoded, h.Revision-uint64(i))
		if err != nil {
			return saveload.Head{}, err
		}
		h.Kept = append(h.Kept, info)
	}
	return h, nil
}

// An Info is stored as its version, size, seconds and nanoseconds, 8 bytes each, and then its schema.
const infoNumberBytes = 4 * 8

func encodeInfo(info saveload.Info) []byte {
	b := make([]byte, 0, infoNumberBytes+len(info.Schema))
	for _, n := range [...]int64{int64(info.Version), info.Size, info.SavedAt.Unix(), int64(info.SavedAt.Nanosecond())} {
		b = binary.BigEndian.AppendUint64(b, uint64(n))
	}
	return append(b, info.Schema...)
}

func decodeInfo(b []byte, revision uint64) (saveload.Info, error) {
	if len(b) < infoNumberBytes {
		return saveload.Info{}, errDamagedHead
	}
	number := func(i int) int64 { return int64(binary.BigEndian.Uint64(b[8*i:])) }
	return saveload.Info{
		Revision: revision, Schema: string(b[infoNumberBytes:]),
		Version: int(number(0)), Size: number(1), SavedAt: time.Unix(number(2), number(3)).UTC(),
	}, nil
}

func lostRecord(revision uint64) error {
	return fmt.Errorf("revision %d: its record is lost: %w", revision, saveload.ErrCorrupt)
}
