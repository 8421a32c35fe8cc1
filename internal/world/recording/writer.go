package recording

import (
	"context"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

const (
	// maxPartBytes bounds one record. A smaller Saves.MaxPayloadBytes does that too.
	maxPartBytes = 1 << 20
	// openBytes is the size up to which new entries join the newest record, so that a quiet world does not take a key each second.
	openBytes = 4 << 10
	// deletesAtOnce bounds a transaction.
	deletesAtOnce = 64
)

// Change is one key's part in a transaction.
type Change = request.Change[saveload.Key, saveload.WriteKind, saveload.Info]

// Store is what changing a recording needs.
type Store interface {
	chain.Store
	// Commit makes a transaction durable, and returns the state of each of its keys.
	Commit(changes []Change) ([]request.SlotState[saveload.Info], error)
}

// Pending is a segment on its way to the store. Its sender gives it up.
type Pending struct {
	Label
	Data     []byte
	Keyframe *driver.Keyframe // in place of Data, until it has been encoded
	Bytes    int64            // about
	// MaxBytes bounds the whole recording.
	MaxBytes int64
}

// Writer adds segments to one world's recording, and removes those that are too old or find no room. It belongs to one job at a time.
type Writer struct {
	world     string
	partBytes int
	// stored is nil until the recording has been listed, and again after any failure, since the store may then hold anything.
	stored *Recording
	bytes  int64
	slots  slots
	open   []byte // the entries of the newest segment, if more may join them
}

// NewWriter returns a writer whose records have at most maxPayloadBytes.
func NewWriter(world string, maxPayloadBytes int64) *Writer {
	return &Writer{world: world, partBytes: int(min(maxPartBytes, maxPayloadBytes))}
}

// Write stores segments in order, and returns how many it is done with. After an error the rest can be given again. It tells
// warn of a keyframe that it must leave out.
func (w *Writer) Write(ctx context.Context, store Store, pending []*Pending, warn func(error)) (done int, err error) {
	if w.stored == nil {
		if err := w.list(ctx, store); err != nil {
			return 0, err
		}
	}
	for done < len(pending) {
		next, count := w.gather(pending[done:])
		if err := next.encode(); err != nil {
			warn(err)
		} else if err := w.put(store, next); err != nil {
			w.stored = nil
			return done, err
		}
		done += count
	}
	return done, nil
}

func (w *Writer) list(ctx context.Context, store Store) error {
	stored, err := Open(ctx, store, w.world)
	if err != nil {
		return err
	}
	used := slices.Clone(stored.unlabelled)
	for _, s := range stored.Segments {
		used = append(used, s.records...)
	}
	w.stored, w.bytes, w.open, w.slots = stored, stored.Bytes(), nil, slotsBeside(used)
	return nil
}

// gather joins the first segment with the batches that follow it, as far as they fit in one record.
func (w *Writer) gather(pending []*Pending) (next *Pending, count int) {
	if pending[0].Content.IsKeyframe() {
		return pending[0], 1
	}
	joined := *pending[0]
	for count = 1; count < len(pending); count++ {
		more := pending[count]
		if !more.continues(&joined.Label) || len(joined.Data)+len(more.Data) > w.partBytes {
			break
		}
		joined.Data = append(joined.Data, more.Data...)
		joined.extend(&more.Label)
	}
	return &joined, count
}

func (l *Label) continues(before *Label) bool {
	return l.Content == Entries && !before.Content.IsKeyframe() && l.Epoch == before.Epoch && l.First == before.Last+1
}

func (l *Label) extend(next *Label) {
	l.Last = next.Last
	l.Extend(next.Summary)
}

func (p *Pending) encode() (err error) {
	if p.Keyframe != nil {
		p.Keyframe.Build = CurrentBuild()
		p.Data, err = encodeCatching(p.Keyframe)
		if err != nil {
			return err
		}
		p.Keyframe = nil
	}
	if size := int64(len(p.Data)); size > p.MaxBytes/2 {
		return TooLarge(size, p.MaxBytes)
	}
	return nil
}

// TooLarge is why a part of a recording is left out.
func TooLarge(size, maxBytes int64) error {
	return fmt.Errorf("%w: it takes %d bytes, which is more than half of the %d that runtime.RecordAtMost allows", saveload.ErrTooLarge, size, maxBytes)
}

func (w *Writer) put(store Store, p *Pending) error {
	if w.holds(&p.Label) {
		return nil
	}
	if err := w.makeRoom(store, p); err != nil {
		return err
	}
	if newest := w.newest(); w.open != nil && newest != nil && p.continues(&newest.Label) && len(w.open)+len(p.Data) <= min(openBytes, w.partBytes) {
		return w.putBehind(store, newest, p)
	}
	s := Segment{Label: p.Label}
	s.Parts = (len(p.Data) + w.partBytes - 1) / w.partBytes
	for data := range slices.Chunk(p.Data, w.partBytes) {
		record, err := putRecord(store, w.world, &s.Label, storedRecord{slot: w.slots.take(), part: len(s.records)}, data)
		if err != nil {
			return err
		}
		s.records, w.bytes = append(s.records, record), w.bytes+record.size
	}
	w.stored.Segments, w.open = append(w.stored.Segments, s), nil
	if !p.Content.IsKeyframe() && len(p.Data) < min(openBytes, w.partBytes) {
		w.open = p.Data
	}
	return nil
}

func (w *Writer) newest() *Segment {
	if segments := w.stored.Segments; len(segments) > 0 {
		return &segments[len(segments)-1]
	}
	return nil
}

// holds reports whether a write that seemed to fail has stored a segment after all.
func (w *Writer) holds(label *Label) bool {
	for _, s := range slices.Backward(w.stored.Segments) {
		if s.Epoch < label.Epoch || s.Epoch == label.Epoch && s.Last < label.First {
			break
		}
		if s.Epoch == label.Epoch && s.whole() && s.Content.IsKeyframe() == label.Content.IsKeyframe() && s.First <= label.First && label.Last <= s.Last {
			return true
		}
	}
	return false
}

func (w *Writer) putBehind(store Store, newest *Segment, p *Pending) (err error) {
	w.open, w.bytes = append(w.open, p.Data...), w.bytes+int64(len(p.Data))
	newest.extend(&p.Label)
	newest.records[0], err = putRecord(store, w.world, &newest.Label, newest.records[0], w.open)
	return err
}

// change replaces a record, or makes it if it has no revision.
func (record storedRecord) change(world string, label *Label, data []byte) Change {
	return Change{
		Key: keyOf(world, record.slot), Schema: label.schema(record.part), Version: version, Payload: slices.Clone(data),
		IfRevision: record.revision, IfAbsent: record.revision == 0, Replace: true,
	}
}

func putRecord(store Store, world string, label *Label, record storedRecord, data []byte) (storedRecord, error) {
	states, err := store.Commit([]Change{record.change(world, label, data)})
	if err == nil {
		record.revision, record.size = states[0].Revision, int64(len(data))
	}
	return record, err
}

// makeRoom removes the oldest segments: those that no replay of the kept time needs, and then as many as the limit in bytes asks.
func (w *Writer) makeRoom(store Store, p *Pending) error {
	segments := w.stored.Segments
	cut := expired(segments, p.To.Time.Add(-p.Keep))
	var records []storedRecord
	for i := 0; i < len(segments) && (i < cut || w.bytes+int64(len(p.Data)) > p.MaxBytes); i++ {
		records, w.bytes, w.stored.Segments = append(records, segments[i].records...), w.bytes-segments[i].size(), segments[i+1:]
	}
	if err := deleteRecords(store, w.world, records); err != nil {
		return err
	}
	for _, record := range records {
		w.slots.free = append(w.slots.free, record.slot)
	}
	return nil
}

// expired returns how many of the first segments lie wholly before a time, and before the keyframe from which it is reached.
func expired(segments []Segment, before tape.Time) (count int) {
	hasKeyframe := false
	for i := range segments {
		if segments[i].Content == Keyframe && segments[i].whole() || !hasKeyframe {
			count = i
		}
		hasKeyframe = hasKeyframe || segments[i].Content.IsKeyframe()
		if segments[i].To.Time > before {
			break
		}
	}
	return count
}

func deleteRecords(store Store, world string, records []storedRecord) error {
	for group := range slices.Chunk(records, deletesAtOnce) {
		changes := make([]Change, len(group))
		for i, record := range group {
			changes[i] = Change{Key: keyOf(world, record.slot), Kind: saveload.WriteDelete, IfRevision: record.revision}
		}
		if _, err := store.Commit(changes); err != nil {
			return err
		}
	}
	return nil
}

// slots hands out the numbers of a recording's keys.
type slots struct {
	free []int
	next int // it and all above it are free too
}

func slotsBeside(used []storedRecord) (s slots) {
	slices.SortFunc(used, func(a, b storedRecord) int { return a.slot - b.slot })
	for _, record := range used {
		for ; s.next < min(record.slot, maxParts); s.next++ {
			s.free = append(s.free, s.next)
		}
		s.next++
	}
	return s
}

func (s *slots) take() (slot int) {
	if len(s.free) == 0 {
		s.next++
		return s.next - 1
	}
	slot, s.free = s.free[0], s.free[1:]
	return slot
}
