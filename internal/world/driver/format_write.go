package driver

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
)

// RowWriter turns the parts of a world into batches. After its first error it writes nothing more.
//
// A seat or a private profile must be written before its components, and a component before its tables.
type RowWriter struct {
	maxBytes int
	yield    func(chain.Batch) error
	err      error
}

// Rows returns the source of the batches that write makes.
func Rows(write func(*RowWriter)) chain.Source {
	return func(maxBytes int, yield func(chain.Batch) error) error {
		w := RowWriter{maxBytes: maxBytes, yield: yield}
		write(&w)
		return w.err
	}
}

// Fail ends the writing with an error, unless that is nil.
func (w *RowWriter) Fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *RowWriter) emit(b chain.Batch) {
	if w.err != nil {
		return
	}
	w.err = w.yield(b)
	if !errors.Is(w.err, chain.ErrBatchTooLarge) {
		return
	}
	switch place, isPlace := placeOf(b.Collection); {
	case !isPlace:
		w.err = fmt.Errorf("an entry of the world's %s is %w", b.Collection, w.err)
	case place.IsTable:
		w.err = fmt.Errorf("a row of %v is %w", place, w.err)
	default:
		w.err = fmt.Errorf("%v is %w; only the rows of a world.Table are stored apart from their component", place, w.err)
	}
}

// Component replaces all that is stored of a component, its tables too.
func (w *RowWriter) Component(h Holder, name string, saved Saved) {
	w.component(h, name, saved, true)
	for _, path := range sortedKeys(saved.Tables) {
		for _, batch := range saved.Tables[path] {
			w.tableBatch(Place{Holder: h, Component: name, IsTable: true, Path: path}, batch)
		}
	}
	for _, path := range sortedKeys(saved.frozen) {
		w.Table(h, name, path, true, saved.frozen[path].rows)
	}
}

// Fields replaces a component's version and data, and keeps the stored rows of its tables.
func (w *RowWriter) Fields(h Holder, name string, saved Saved) { w.component(h, name, saved, false) }

// componentBuffers spares each checkpoint a copy of its components, since a batch's bytes are not kept.
var componentBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (w *RowWriter) component(h Holder, name string, saved Saved, reset bool) {
	put := componentBuffers.Get().(*[]byte)
	defer componentBuffers.Put(put)
	*put = append(binary.AppendVarint((*put)[:0], int64(saved.Version)), saved.Data...)
	w.emit(chain.Batch{Collection: Place{Holder: h, Component: name}.collection(), Reset: reset, Put: *put})
}

// DropComponent removes a component and its tables.
func (w *RowWriter) DropComponent(h Holder, name string) {
	w.emit(chain.Batch{Collection: Place{Holder: h, Component: name}.collection(), Reset: true})
}

// Table changes the rows of a table. With reset, they replace all its earlier rows.
func (w *RowWriter) Table(h Holder, component, path string, reset bool, rows codec.Rows) {
	place := Place{Holder: h, Component: component, IsTable: true, Path: path}
	if reset {
		w.emit(chain.Batch{Collection: place.collection(), Reset: true})
	}
	if w.err != nil {
		return
	}
	err := rows.Encode(w.maxBytes, func(batch codec.RowBatch) error {
		w.tableBatch(place, batch)
		return w.err
	})
	if err != nil {
		w.Fail(fmt.Errorf("%v: %w", place, err))
	}
}

func (w *RowWriter) tableBatch(place Place, batch codec.RowBatch) {
	w.emit(chain.Batch{Collection: place.collection(), Put: batch.Put, Deleted: batch.Deleted})
}

// Seats removes some users' seats with their pawns' components, and then puts seats. It ignores Seat.Pawn.
func (w *RowWriter) Seats(put []Seat, deleted []string) {
	put = slices.Clone(put)
	for i := range put {
		put[i].Pawn = nil
	}
	writeRows(w, seatsCollection, put, deleted, func(s Seat) int { return len(s.User) + len(s.PawnData) })
}

// Private removes some users' private profiles with their components, and then puts profiles.
func (w *RowWriter) Private(put []PrivateRow, deleted []string) {
	writeRows(w, privateCollection, put, deleted, func(p PrivateRow) int {
		size := len(p.User)
		for from, to := range p.Remaps {
			size += len(from) + len(to)
		}
		return size
	})
}

// Timers removes timers by their ids, and then puts timers.
func (w *RowWriter) Timers(put []Timer, deleted []uint64) {
	writeRows(w, timersCollection, put, deleted, func(t Timer) int { return len(t.Command.Name) + len(t.Command.Data) })
}

// Replies removes remembered replies by their numbers, and then puts replies.
func (w *RowWriter) Replies(put []Remembered, deleted []uint64) {
	writeRows(w, repliesCollection, put, deleted, func(r Remembered) int { return len(r.User) + len(r.Key) + len(r.Command) + len(r.Reply) })
}

// Outbox removes letters by their numbers, and then puts letters.
func (w *RowWriter) Outbox(put []Letter, deleted []uint64) {
	writeRows(w, outboxCollection, put, deleted, func(l Letter) int {
		size := len(l.To) + len(l.Command.Name) + len(l.Command.Data)
		if l.Returned != nil {
			size += len(l.Returned.Name) + len(l.Returned.Text)
		}
		return size
	})
}

// Received removes entries of Mail.Received by their origins, and then puts entries.
func (w *RowWriter) Received(put []ReceivedRow, deleted []uint64) {
	writeRows(w, receivedCollection, put, deleted, func(ReceivedRow) int { return 0 })
}

// writeRows writes a collection of the runtime, as lists of keys and lists of rows. textBytes measures a row's strings and bytes.
func writeRows[Row, Key any](w *RowWriter, collection string, put []Row, deleted []Key, textBytes func(Row) int) {
	const keyBytes, fixedRowBytes = 16, 80 // about
	for keys := range slices.Chunk(deleted, max(1, w.maxBytes/keyBytes)) {
		data, err := codec.Marshal(&keys)
		w.Fail(err)
		w.emit(chain.Batch{Collection: collection, Deleted: data})
	}
	for len(put) > 0 && w.err == nil {
		count, size := 0, 0
		for ; count < len(put); count++ {
			size += fixedRowBytes + textBytes(put[count])
			if count > 0 && size > w.maxBytes {
				break
			}
		}
		rows := put[:count]
		data, err := codec.Marshal(&rows)
		w.Fail(err)
		w.emit(chain.Batch{Collection: collection, Put: data})
		put = put[count:]
	}
}

// Checkpoint writes all the collections of a checkpoint.
func (w *RowWriter) Checkpoint(c *Checkpoint) {
	w.components(Holder{}, c.Components)
	w.Seats(c.Seats, nil)
	for _, seat := range c.Seats {
		w.components(Holder{Scope: ScopePawn, User: seat.User}, seat.Pawn)
	}
	var private []PrivateRow
	for _, user := range sortedKeys(c.Private) {
		private = append(private, PrivateRow{User: user, Remaps: c.Private[user].Remaps})
	}
	w.Private(private, nil)
	for _, row := range private {
		w.components(Holder{Scope: ScopePlayer, User: row.User}, c.Private[row.User].Components)
	}
	w.Timers(c.Timers, nil)
	w.Replies(c.Replies, nil)
	w.Outbox(c.Mail.Outbox, nil)
	var received []ReceivedRow
	for _, origin := range sortedKeys(c.Mail.Received) {
		received = append(received, ReceivedRow{Origin: origin, Number: c.Mail.Received[origin]})
	}
	w.Received(received, nil)
}

func (w *RowWriter) components(h Holder, components map[string]Saved) {
	for _, name := range sortedKeys(components) {
		w.Component(h, name, components[name])
	}
}

// Content returns the whole checkpoint, for a chain to store.
func (c *Checkpoint) Content() (chain.Content, error) {
	header, err := c.Header()
	return chain.Content{Header: header, Rows: Rows(func(w *RowWriter) { w.Checkpoint(c) })}, err
}

// Renumber numbers the seats and the remembered replies in their present order, from 1.
func (c *Checkpoint) Renumber() {
	for i := range c.Seats {
		c.Seats[i].Number = uint64(i + 1)
	}
	for i := range c.Replies {
		c.Replies[i].Number = uint64(i + 1)
	}
}

// sortedKeys allocates nothing for an empty map, which most of a small world's are.
func sortedKeys[K string | uint64, V any](m map[K]V) []K {
	if len(m) == 0 {
		return nil
	}
	keys := slices.AppendSeq(make([]K, 0, len(m)), maps.Keys(m))
	slices.Sort(keys)
	return keys
}
