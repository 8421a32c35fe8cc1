package driver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/saveload"
)

// ReadHeader returns a stored world's checkpoint, perhaps without its collections. It reads no piece.
func ReadHeader(s *chain.Snapshot) (*Checkpoint, error) {
	if s.Format1 == nil {
		return decodeHeader(s.Header)
	}
	c := new(Checkpoint)
	if err := decodeStored(s.Format1, c); err != nil {
		return nil, err
	}
	c.Renumber()
	return c, nil
}

// ReadCheckpoint returns a whole stored world.
func ReadCheckpoint(ctx context.Context, s *chain.Snapshot) (*Checkpoint, error) {
	return assemble(ctx, s, &assembly{keepsRows: true})
}

func assemble(ctx context.Context, s *chain.Snapshot, a *assembly) (*Checkpoint, error) {
	c, err := ReadHeader(s)
	if err != nil || s.Format1 != nil {
		return c, err
	}
	if err := s.Batches(ctx, a.apply); err != nil {
		return nil, err
	}
	a.fill(c)
	return c, nil
}

// assembly applies batches, oldest first, to the collections of a checkpoint. Its maps are made when they are needed.
type assembly struct {
	keepsRows bool // of tables
	batches   int  // applied so far

	components map[Holder]map[string]*storedComponent
	seats      map[string]Seat
	private    map[string]PrivateRow
	timers     map[uint64]Timer
	replies    map[uint64]Remembered
	outbox     map[uint64]Letter
	received   map[uint64]ReceivedRow
}

type storedComponent struct {
	Saved
	// tablesFrom holds, by path, the index of the first batch that still counts for a table.
	tablesFrom map[string]int
}

func (a *assembly) apply(b chain.Batch) error {
	defer func() { a.batches++ }()
	switch b.Collection {
	case seatsCollection:
		return applyRows(&a.seats, b, func(s Seat) string { return s.User }, func(user string) { delete(a.components, Holder{ScopePawn, user}) })
	case privateCollection:
		return applyRows(&a.private, b, func(p PrivateRow) string { return p.User }, func(user string) { delete(a.components, Holder{ScopePlayer, user}) })
	case timersCollection:
		return applyRows(&a.timers, b, func(t Timer) uint64 { return t.ID }, nil)
	case repliesCollection:
		return applyRows(&a.replies, b, func(r Remembered) uint64 { return r.Number }, nil)
	case outboxCollection:
		return applyRows(&a.outbox, b, func(l Letter) uint64 { return l.Number }, nil)
	case receivedCollection:
		return applyRows(&a.received, b, func(r ReceivedRow) uint64 { return r.Origin }, nil)
	}
	place, ok := placeOf(b.Collection)
	switch {
	case !ok:
		return fmt.Errorf("%w: it has the unknown collection %.64q", saveload.ErrCorrupt, b.Collection)
	case !a.has(place.Holder):
		return fmt.Errorf("%w: %v has no seat or profile to belong to", saveload.ErrCorrupt, place)
	case place.IsTable:
		return a.applyTable(place, b)
	}
	return a.applyComponent(place, b)
}

// applyRows applies a batch to a collection of the runtime. dropped, unless nil, is told of each key that is deleted.
func applyRows[Key comparable, Row any](rows *map[Key]Row, b chain.Batch, keyOf func(Row) Key, dropped func(Key)) error {
	var deleted []Key
	var put []Row
	if len(b.Deleted) > 0 {
		if err := decodeStored(b.Deleted, &deleted); err != nil {
			return err
		}
	}
	if len(b.Put) > 0 {
		if err := decodeStored(b.Put, &put); err != nil {
			return err
		}
	}
	if b.Reset {
		for key := range *rows {
			deleted = append(deleted, key)
		}
	}
	for _, key := range deleted {
		delete(*rows, key)
		if dropped != nil {
			dropped(key)
		}
	}
	for _, row := range put {
		setIn(rows, keyOf(row), row)
	}
	return nil
}

func setIn[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (a *assembly) has(h Holder) (found bool) {
	switch h.Scope {
	case ScopePawn:
		_, found = a.seats[h.User]
	case ScopePlayer:
		_, found = a.private[h.User]
	default:
		found = h.User == ""
	}
	return found
}

func (a *assembly) applyComponent(place Place, b chain.Batch) error {
	held := a.components[place.Holder]
	if b.Reset {
		delete(held, place.Component)
	}
	if len(b.Put) == 0 {
		return nil
	}
	version, size := binary.Varint(b.Put)
	if size <= 0 {
		return fmt.Errorf("%w: %v has no version", saveload.ErrCorrupt, place)
	}
	c := held[place.Component]
	if c == nil {
		c = new(storedComponent)
		setIn(&held, place.Component, c)
		setIn(&a.components, place.Holder, held)
	}
	// The copy keeps a dormant component from holding on to a whole piece.
	c.Version, c.Data = int(version), bytes.Clone(b.Put[size:])
	return nil
}

func (a *assembly) applyTable(place Place, b chain.Batch) error {
	c := a.components[place.Holder][place.Component]
	if c == nil {
		return fmt.Errorf("%w: %v has no component to belong to", saveload.ErrCorrupt, place)
	}
	if b.Reset {
		delete(c.Tables, place.Path)
	}
	if _, known := c.tablesFrom[place.Path]; !known || b.Reset {
		setIn(&c.tablesFrom, place.Path, a.batches)
	}
	if a.keepsRows && len(b.Put)+len(b.Deleted) > 0 {
		setIn(&c.Tables, place.Path, append(c.Tables[place.Path], codec.RowBatch{Put: b.Put, Deleted: b.Deleted}))
	}
	return nil
}

// fill gives a checkpoint its collections.
func (a *assembly) fill(c *Checkpoint) {
	c.Components = a.savedOf(Holder{})
	for _, user := range sortedKeys(a.seats) {
		seat := a.seats[user]
		seat.Pawn = a.savedOf(Holder{ScopePawn, user})
		c.Seats = append(c.Seats, seat)
	}
	slices.SortStableFunc(c.Seats, func(x, y Seat) int { return cmp.Compare(x.Number, y.Number) })
	for user, row := range a.private {
		setIn(&c.Private, user, Profile{Components: a.savedOf(Holder{ScopePlayer, user}), Remaps: row.Remaps})
	}
	for origin, row := range a.received {
		setIn(&c.Mail.Received, origin, row.Number)
	}
	c.Timers, c.Replies, c.Mail.Outbox = inKeyOrder(a.timers), inKeyOrder(a.replies), inKeyOrder(a.outbox)
}

func (a *assembly) savedOf(h Holder) (saved map[string]Saved) {
	for name, c := range a.components[h] {
		setIn(&saved, name, c.Saved)
	}
	return saved
}

func inKeyOrder[Row any](rows map[uint64]Row) (ordered []Row) {
	for _, key := range sortedKeys(rows) {
		ordered = append(ordered, rows[key])
	}
	return ordered
}

// Outline is a stored world without the rows of its tables, which it reads again when they are needed. So it takes little
// memory, however large the tables are.
type Outline struct {
	*Checkpoint
	snapshot   *chain.Snapshot
	components map[Holder]map[string]*storedComponent
}

// ReadOutline reads and checks every piece of a stored world.
func ReadOutline(ctx context.Context, s *chain.Snapshot) (*Outline, error) {
	var a assembly
	c, err := assemble(ctx, s, &a)
	if err != nil {
		return nil, err
	}
	return &Outline{Checkpoint: c, snapshot: s, components: a.components}, nil
}

// ReadWithoutRows is ReadOutline for a caller that will not ask for the rows of tables.
func ReadWithoutRows(ctx context.Context, s *chain.Snapshot) (*Checkpoint, error) {
	o, err := ReadOutline(ctx, s)
	if err != nil {
		return nil, err
	}
	return o.Checkpoint, nil
}

// ReadLastWhole is ReadOutline, except that if a delta is damaged it returns the last whole checkpoint before it, and the damage.
func ReadLastWhole(ctx context.Context, s *chain.Snapshot) (o *Outline, damage, err error) {
	o, damage = ReadOutline(ctx, s)
	if !errors.Is(damage, saveload.ErrCorrupt) {
		return o, nil, damage
	}
	whole, err := s.LastWhole(ctx)
	if err == nil {
		o, err = ReadOutline(ctx, whole)
	}
	if err != nil {
		return nil, nil, err
	}
	return o, damage, nil
}

// EachTableBatch visits the batches that make up the world's tables, oldest first.
func (o *Outline) EachTableBatch(ctx context.Context, visit func(Place, codec.RowBatch) error) error {
	index := -1
	return o.snapshot.Batches(ctx, func(b chain.Batch) error {
		index++
		place, _ := placeOf(b.Collection)
		c := o.components[place.Holder][place.Component]
		if !place.IsTable || c == nil || len(b.Put)+len(b.Deleted) == 0 {
			return nil
		}
		if from, live := c.tablesFrom[place.Path]; !live || index < from {
			return nil
		}
		return visit(place, codec.RowBatch{Put: b.Put, Deleted: b.Deleted})
	})
}

// Content returns a copy of the world for a chain to store: the outline as it is now, and the stored rows of its tables. The
// outline must still have all its components.
func (o *Outline) Content(ctx context.Context) (chain.Content, error) {
	header, err := o.Header()
	rows := Rows(func(w *RowWriter) {
		w.Checkpoint(o.Checkpoint)
		w.Fail(o.EachTableBatch(ctx, func(place Place, batch codec.RowBatch) error {
			w.tableBatch(place, batch)
			return w.err
		}))
	})
	return chain.Content{Header: header, Rows: rows, RebaseAsked: o.snapshot.RebaseAsked()}, err
}
