package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

const (
	// maxBatchBytes bounds a commit's frame, which is held in memory, and keeps a batch under the size at which Pebble panics.
	maxBatchBytes = 1 << 30
	bytesPerWrite = 256 // about, apart from its record and its names
)

var errTooLarge = fmt.Errorf("%w: the store writes at most %d bytes at once", saveload.ErrTooLarge, maxBatchBytes)

// Commit implements saveload.Store. It keeps no record that it has committed, so the runtime reuses their memory.
func (s *Store) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	room := s.roomFor(ctx, txns)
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
		if start > 0 {
			room = s.room()
		}
		if end == start {
			outs[start], end = headrules.Refuse(errTooLarge), start+1
		} else {
			s.commit(d, txns[start:end], outs[start:end], room, int(bytes), writes)
		}
		start = end
	}
	return outs
}

// sizeOf estimates a transaction's bytes in a frame.
func sizeOf(txn saveload.Txn) (bytes int64) {
	for i := range txn.Writes {
		w := &txn.Writes[i]
		bytes += int64(bytesPerWrite + 2*(len(w.Key.User)+len(w.Key.Name)) + 3*len(w.Record.Info.Schema) + len(w.Holder))
		bytes += int64(len(w.Record.Data))
	}
	return bytes
}

func (s *Store) commit(d *database, txns []saveload.Txn, outs []saveload.Outcome, room int64, bytes, writes int) {
	s.writeMu.Lock()
	f := d.newFlight(bytes, writes)
	for i, txn := range txns {
		outs[i] = s.stage(f, txn, room-f.size())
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
	if s.keepUp(d); d.plan.due() {
		nudge(s.wakeup)
	}
}

// stage decides a transaction and adds it to the flight.
func (s *Store) stage(f *flight, txn saveload.Txn, room int64) saveload.Outcome {
	if err := headrules.Validate(txn); err != nil {
		return headrules.Refuse(err)
	}
	entries, heads := len(f.held), make([]saveload.Head, len(txn.Writes))
	for i := range txn.Writes {
		e, err := s.hold(f, txn.Writes[i].Key)
		if err != nil {
			return headrules.Refuse(err)
		} else if e.staged.damage != nil {
			return headrules.Refuse(about(e.key, e.staged.damage))
		}
		heads[i] = e.staged.Head
	}
	out, apply := headrules.Decide(txn, heads)
	if apply && sizeOf(txn) > room {
		s.lowOnDisk.Store(true)
		if has(txn, saveload.WritePut) {
			return headrules.Refuse(errReserve)
		}
	}
	if out.Verdict == saveload.Committed && headrules.Claims(txn) {
		var err error
		out.Records, err = s.claimed(f, txn, f.held[entries:])
		if err != nil {
			return headrules.Refuse(err)
		}
	}
	if apply {
		for i := range txn.Writes {
			f.write(&txn.Writes[i], f.held[entries+i], out.Heads[i])
		}
	}
	return out
}

func has(txn saveload.Txn, kind saveload.WriteKind) bool {
	return slices.ContainsFunc(txn.Writes, func(w saveload.Write) bool { return w.Kind == kind })
}

func (f *flight) write(w *saveload.Write, e *entry, head saveload.Head) {
	ch := change{entry: e, put: w.Kind == saveload.WritePut}
	var dropped int64
	switch {
	case ch.put:
		ch.data = w.Record.Data
		ch.state, dropped = e.staged.next(head, f.addRecord(w.Key, head.Kept[0], ch.data))
	case len(head.Kept) == 0:
		ch.state, dropped = e.staged.next(head, f.addTombstone(head))
	default:
		ch.state, dropped = e.staged.next(head)
	}
	f.garbage += dropped
	f.add(ch)
}

// claimed returns the records for a transaction's claims. A damaged one has no data, and does not stop the claim.
func (s *Store) claimed(f *flight, txn saveload.Txn, entries []*entry) ([]saveload.Record, error) {
	records := make([]saveload.Record, len(entries))
	for i, e := range entries {
		if txn.Writes[i].Kind != saveload.WriteClaim || len(e.staged.Kept) == 0 {
			continue
		}
		data, err := s.newest(f, e)
		if err != nil && !errors.Is(err, saveload.ErrCorrupt) {
			return nil, about(e.key, err)
		}
		records[i] = saveload.Record{Info: e.staged.Kept[0], Data: data}
	}
	return records, nil
}

// newest returns the data of a key's staged value, which may not have reached the journal yet.
func (s *Store) newest(f *flight, e *entry) ([]byte, error) {
	s.mu.RLock()
	durable, v := e.durable, s.view.hold()
	data, flying := f.unlanded(e)
	s.mu.RUnlock()
	defer v.release()
	if flying {
		return data, nil
	}
	record, err := f.d.record(e.key, durable, e.staged.Revision)
	return record.Data, err
}

// unlanded copies a staged value that is not durable. It needs Store.mu, which keeps the value's Commit from returning.
func (f *flight) unlanded(e *entry) (data []byte, found bool) {
	if revision := e.staged.Revision; e.durable.Revision != revision {
		for _, flying := range append(slices.Clip(f.d.flights), f) {
			for _, ch := range flying.changes {
				if ch.entry == e && ch.state.Revision == revision && ch.put {
					return slices.Clone(ch.data), true
				}
			}
		}
	}
	return nil, false
}
