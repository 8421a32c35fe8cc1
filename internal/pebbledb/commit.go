package pebbledb

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// maxBatchBytes keeps a batch well under the size at which Pebble panics.
const maxBatchBytes = 1 << 30

var errTooLarge = fmt.Errorf("%w: the store writes at most %d bytes at once", saveload.ErrTooLarge, maxBatchBytes)

// Commit implements saveload.Store.
func (s *Store) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	d, err := s.enter(ctx, toWrite)
	if err != nil {
		return headrules.Same(len(txns), saveload.Refused, err)
	}
	defer s.leave()
	outs := make([]saveload.Outcome, len(txns))
	for start := 0; start < len(txns); {
		end, bytes, writes := start, int64(0), 0
		for ; end < len(txns) && bytes+sizeOf(txns[end]) <= maxBatchBytes; end++ {
			bytes, writes = bytes+sizeOf(txns[end]), writes+len(txns[end].Writes)
		}
		if end == start {
			outs[start], end = headrules.Refuse(errTooLarge), start+1
		} else {
			s.commit(d, txns[start:end], outs[start:end], int(bytes), writes)
		}
		start = end
	}
	return outs
}

// sizeOf estimates a transaction's bytes in a batch.
func sizeOf(txn saveload.Txn) (bytes int64) {
	const overhead = 256
	for i := range txn.Writes {
		w := &txn.Writes[i]
		bytes += int64(overhead + 2*(len(w.Key.User)+len(w.Key.Name)) + 3*len(w.Record.Info.Schema) + len(w.Holder))
		bytes += int64(len(w.Record.Data))
	}
	return bytes
}

func (s *Store) commit(d *database, txns []saveload.Txn, outs []saveload.Outcome, bytes, writes int) {
	room := s.folder.room(s.config.DiskReserve)
	s.writeMu.Lock()
	f := d.newFlight(bytes, writes)
	for i, txn := range txns {
		outs[i] = s.stage(f, txn, room-int64(f.batch.Len()))
	}
	f.launch()
	s.writeMu.Unlock()
	if err := s.land(f); err != nil {
		for i := range outs {
			if outs[i].Verdict != saveload.Refused {
				outs[i] = saveload.Outcome{Verdict: saveload.Unknown, Err: err}
			}
		}
	}
}

// stage decides a transaction and adds it to the flight.
func (s *Store) stage(f *flight, txn saveload.Txn, room int64) saveload.Outcome {
	if err := headrules.Validate(txn); err != nil {
		return headrules.Refuse(err)
	}
	var few [4]change
	before, heads := few[:0], make([]saveload.Head, len(txn.Writes))
	for i := range txn.Writes {
		state, err := s.latest(f.d, txn.Writes[i].Key)
		if err != nil {
			return headrules.Refuse(about(txn.Writes[i].Key, err))
		}
		before, heads[i] = append(before, state), state.head.Head
	}
	out, apply := headrules.Decide(txn, heads)
	if apply && sizeOf(txn) > room {
		if has(txn, saveload.WritePut) {
			return headrules.Refuse(errReserve)
		} else if has(txn, saveload.WriteDelete) {
			s.reclaim.Store(true)
		}
	}
	if out.Verdict == saveload.Committed && headrules.Claims(txn) {
		var err error
		if out.Records, err = f.d.claimed(txn, before); err != nil {
			return headrules.Refuse(err)
		}
	}
	if apply {
		for i := range txn.Writes {
			f.write(&txn.Writes[i], before[i], out.Heads[i])
		}
	}
	return out
}

func has(txn saveload.Txn, kind saveload.WriteKind) bool {
	return slices.ContainsFunc(txn.Writes, func(w saveload.Write) bool { return w.Kind == kind })
}

// latest returns a key's state after every write so far, durable or not. The caller holds writeMu.
func (s *Store) latest(d *database, key saveload.Key) (change, error) {
	if ch := d.pending[key]; ch != nil {
		return *ch, nil
	}
	s.mu.RLock()
	head := s.cache.heads.items[key]
	s.mu.RUnlock()
	if head != nil {
		return change{key: key, head: head}, nil
	}
	head, err := d.head(d.db, key)
	return change{key: key, head: head}, err
}

// claimed returns the records for a transaction's claims. A damaged one has no data, and does not stop the claim.
func (d *database) claimed(txn saveload.Txn, states []change) ([]saveload.Record, error) {
	records := make([]saveload.Record, len(states))
	for i, state := range states {
		if txn.Writes[i].Kind != saveload.WriteClaim || len(state.head.Kept) == 0 {
			continue
		}
		var err error
		if state.written {
			records[i].Data = state.newest
		} else if records[i], err = d.record(d.db, state.key, state.head, 0); err != nil && !errors.Is(err, saveload.ErrCorrupt) {
			return nil, about(state.key, err)
		}
		records[i].Info = state.head.Kept[0]
	}
	return records, nil
}

func (f *flight) write(w *saveload.Write, before change, head saveload.Head) {
	after := before
	after.head = &storedHead{Head: head, places: before.head.places}
	var dropped []uint64
	switch w.Kind {
	case saveload.WritePut:
		after.head.places, dropped = nextPlaces(before.head.places, len(head.Kept))
		after.newest, after.written = w.Record.Data, true
	case saveload.WriteDelete:
		after.head.places, dropped = nil, before.head.places
	}
	f.setHead(w.Key, after.head)
	if w.Kind == saveload.WritePut {
		f.setRecord(w.Key, after.head, 0, w.Record.Data)
	}
	for _, place := range dropped {
		f.check(f.batch.Delete(appendRecordKey(nil, w.Key, place), nil))
	}
	f.changes = append(f.changes, after)
	f.d.pending[w.Key] = &f.changes[len(f.changes)-1]
}

// nextPlaces returns the places of the n records that a put leaves, and those that fall empty.
func nextPlaces(old []uint64, n int) (places, dropped []uint64) {
	places = make([]uint64, n)
	copy(places[1:], old)
	if dropped = old[n-1:]; len(dropped) > 0 {
		places[0] = dropped[0]
		return places, dropped[1:]
	}
	if len(old) > 0 {
		places[0] = slices.Max(old) + 1
	}
	return places, nil
}
