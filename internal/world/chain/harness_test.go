package chain

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

const testWorld = "w"

// tiny gives pieces of 512 bytes and a tail of 128.
var tiny = Limits{MaxPayloadBytes: 8 << 10}

// rows is a world for these tests. Each row is a collection of its own, so a later batch replaces it.
type rows map[string]string

func (r rows) bytes() (size int64) {
	for name, value := range r {
		size += int64(len(name) + len(value) + 4)
	}
	return size
}

// source encodes the rows as they are now.
func (r rows) source() Source {
	frozen := maps.Clone(r)
	return func(_ int, yield func(Batch) error) error {
		for _, name := range slices.Sorted(maps.Keys(frozen)) {
			if err := yield(Batch{Collection: name, Reset: true, Put: []byte(frozen[name])}); err != nil {
				return err
			}
		}
		return nil
	}
}

func readRows(s *Snapshot) (rows, error) {
	read := rows{}
	return read, s.Batches(context.Background(), func(b Batch) error {
		if read[b.Collection] = string(b.Put); len(b.Put) == 0 {
			delete(read, b.Collection)
		}
		return nil
	})
}

// harness plays a world's owner, on a store in memory.
type harness struct {
	t       require.TestingT
	store   *memstore.Store
	history int
	writer  *Writer
	chore   *Chore

	live, changed rows
	tick          int
	stored        map[uint64]rows // by revision
	byTick        map[string]rows // by header

	txns      uint64
	failAfter int // so many more transactions succeed; negative for all
	log       strings.Builder
}

func newHarness(t require.TestingT, history int) *harness {
	h := &harness{t: t, store: memstore.New(), history: history, failAfter: -1, stored: map[uint64]rows{}, byTick: map[string]rows{}}
	h.resume()
	return h
}

func (h *harness) head(key saveload.Key) *saveload.Head {
	heads, err := h.store.Heads(context.Background(), []saveload.Key{key})
	require.NoError(h.t, err)
	return &heads[0]
}

func (h *harness) open(revision uint64) *Snapshot {
	s, err := Open(context.Background(), Direct{h.store}, testWorld, revision)
	require.NoError(h.t, err)
	return s
}

func (h *harness) survey() Position {
	head := HeadOf(h.head(RootKey(testWorld)))
	var newest *Snapshot
	if head.Oldest != 0 {
		newest = h.open(0)
	}
	position, err := Survey(context.Background(), Direct{h.store}, testWorld, newest, head, false)
	require.NoError(h.t, err)
	return position
}

// resume drops all that is in memory, as a crash does.
func (h *harness) resume() {
	h.writer, h.chore, h.live, h.changed = NewWriter(testWorld, h.survey(), tiny), nil, rows{}, rows{}
	maps.Copy(h.live, h.stored[h.writer.head.Revision])
}

// set gives some rows a value of a size, or deletes them if that is 0.
func (h *harness) set(first, count, size int) {
	h.tick++
	for i := first; i < first+count; i++ {
		name := fmt.Sprintf("r%03d", i)
		h.changed[name] = fmt.Sprintf("%0*d", size, h.tick)[:size]
		if h.live[name] = h.changed[name]; size == 0 {
			delete(h.live, name)
		}
	}
}

func (h *harness) write(key saveload.Key, kind saveload.WriteKind, schema string, payload []byte, history int) saveload.Write {
	write := saveload.Write{Key: key, Kind: kind, Expect: h.head(key).Serial, History: history}
	if kind == saveload.WritePut {
		require.LessOrEqual(h.t, int64(len(payload)), tiny.MaxPayloadBytes)
		write.Record = saveload.Record{Info: saveload.Info{Schema: schema, Version: Version}, Data: record.Seal(key, schema, Version, payload)}
	}
	return write
}

func (h *harness) send(writes ...saveload.Write) Head {
	txn := saveload.Txn{Writes: writes}
	h.txns++
	binary.BigEndian.PutUint64(txn.ID[:], h.txns)
	outcome := h.store.Commit(context.Background(), []saveload.Txn{txn})[0]
	require.NoError(h.t, outcome.Err)
	return HeadOf(&outcome.Heads[0])
}

func (h *harness) commit(txn Txn) (Head, error) {
	writes := []saveload.Write{h.write(RootKey(testWorld), saveload.WriteTouch, "", nil, 0)}
	var words []string
	for _, piece := range txn.Put {
		writes = append(writes, h.write(piece.Key, saveload.WritePut, PieceSchema, piece.Payload, 1))
		words = append(words, "+"+placeName(piece.Key))
	}
	for _, key := range txn.Delete {
		writes = append(writes, h.write(key, saveload.WriteDelete, "", nil, 0))
		words = append(words, "-"+placeName(key))
	}
	if txn.Root != nil {
		writes[0] = h.write(RootKey(testWorld), saveload.WritePut, RootSchema, txn.Root, h.history)
		root, err := decodeRoot(txn.Root)
		require.NoError(h.t, err)
		words = append(words, describe(root))
	}
	if h.failAfter == 0 {
		fmt.Fprintln(&h.log, "refused:", strings.Join(words, " "))
		return Head{}, saveload.ErrFull
	}
	h.failAfter--
	fmt.Fprintln(&h.log, "commit:", strings.Join(words, " "))
	return h.send(writes...), nil
}

func placeName(key saveload.Key) string { return strings.TrimPrefix(key.Name, piecePrefix(testWorld)) }

func describe(root Root) string {
	var words []string
	for _, s := range root.segments {
		words = append(words, fmt.Sprintf("lane%d×%d", s.lane, s.pieces))
	}
	words = append(words, "tail="+strconv.Itoa(len(root.tail)))
	for _, l := range root.retired {
		words = append(words, fmt.Sprintf("retired%d@%d", l.lane, l.until))
	}
	if root.rebaseAsked {
		words = append(words, "asked")
	}
	return "root[" + strings.Join(words, " ") + "]"
}

// checkpoint stores the world. during, unless nil, runs while the write is under way.
func (h *harness) checkpoint(last bool, during func()) error {
	h.tick++
	x := h.writer.Begin(Estimate{Changed: h.changed.bytes(), Total: h.live.bytes(), Last: last})
	fmt.Fprintln(&h.log, "wants", [...]string{"everything", "changes", "changes and view"}[x.Want])
	content := Content{Header: []byte(strconv.Itoa(h.tick)), Rows: h.changed.source(), View: h.live.source()}
	if x.Want == Everything {
		content.Rows = h.live.source()
	}
	h.changed = rows{}
	if during != nil {
		during()
	}
	var head Head
	txn, err := x.Prepare(content, h.commit)
	if err == nil {
		head, err = h.commit(txn)
	}
	if err != nil {
		h.writer.Failed(x)
		return err
	}
	h.writer.Saved(x, head)
	h.stored[head.Revision], h.byTick[string(content.Header)] = maps.Clone(h.live), maps.Clone(h.live)
	return nil
}

func (h *harness) startChore() {
	if h.chore == nil {
		h.chore = h.writer.NextChore()
	}
}

func (h *harness) finishChore() {
	if h.chore != nil {
		_ = h.chore.Run(h.commit) // the log shows a failure
		h.writer.EndChore()
		h.chore = nil
	}
}

func (h *harness) pieces() []saveload.Key {
	keys, err := ListPieces(context.Background(), Direct{h.store}, testWorld)
	require.NoError(h.t, err)
	return keys
}

// check reads every kept revision, and returns the pieces that they need.
func (h *harness) check() map[saveload.Key]bool {
	needed := map[saveload.Key]bool{}
	for _, info := range h.head(RootKey(testWorld)).Kept {
		s := h.open(info.Revision)
		read, err := readRows(s)
		require.NoError(h.t, err, "revision %d", info.Revision)
		require.True(h.t, maps.Equal(h.stored[info.Revision], read), "revision %d", info.Revision)
		for _, listed := range s.segments {
			for index := range listed.pieces {
				needed[pieceKey(testWorld, listed.lane, index)] = true
			}
		}
	}
	return needed
}
