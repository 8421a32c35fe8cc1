package driver

import (
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// A mark holds a checksum of each field of each component, so that a replay can tell where it has drifted. A field of players'
// components has one checksum for all the players. A mark lists only the checksums that have changed since the mark before,
// each as three bytes for the field and three for its value.

const (
	// markedRows is how many of a table's first rows a mark covers, along with its length.
	markedRows = 256
	// maxMarkedBytes is the size past which a component is left out of marks.
	maxMarkedBytes = 1 << 20

	// A mark costs time by its size, and a world may run that far ahead of the clock. So a small world gets a mark after every
	// input, up to about a hundred a second, and a larger or busier one gets fewer.
	markCostPerByte = 4 * time.Microsecond
	markBaseBytes   = 2000
	markBurst       = time.Second

	sumBits = 24
)

// MarkBudget reports whether all of a runtime's worlds together can afford a mark that costs one world so much.
type MarkBudget func(now tape.Time, cost time.Duration) bool

// RowsSuffix follows the name of a field that is a table.
const RowsSuffix = "[…]"

// FieldID stands for one field of one version of a component.
type FieldID uint32

// FieldSum is the checksum of a field.
type FieldSum struct {
	Component, Field string // the runtime's own state has no component
	Sum              uint32
}

// Sums holds the checksums of a world's fields. No checksum is 0, which in a mark means that the field has gone.
type Sums map[FieldID]FieldSum

// marker takes the marks of one life.
type marker struct {
	shared   MarkBudget
	paidTo   tape.Time     // no mark is affordable much before this
	cost     time.Duration // of the last
	tick     uint64        // of the last
	sums     Sums          // as of the last
	tooLarge map[*ComponentType]bool
	loaded   bool // the world was, as of the last Load
}

func (m *marker) affords(now tape.Time) bool {
	if now.Add(markBurst) < m.paidTo {
		return false
	}
	if m.shared(now, m.cost) {
		return true
	}
	m.paidTo = max(m.paidTo, now).Add(m.cost) // so that a busy world does not ask again at each input
	return false
}

// take returns a mark, or nil if the world has not loaded or cannot be encoded. A mark in which nothing has changed is one zero byte.
func (m *marker) take(w *World, now tape.Time) (mark []byte) {
	if !w.loaded {
		return nil
	}
	s := summer{sums: Sums{}, maxRows: markedRows, tooLarge: &m.tooLarge}
	err := engine.Catch(func() error { return s.addWorld(w) })
	m.cost = markCostPerByte * time.Duration(markBaseBytes+s.bytes)
	m.paidTo, m.tick = max(m.paidTo, now).Add(m.cost), w.stored.Tick
	if err != nil {
		return nil
	}
	mark, m.sums = s.sums.MarkAfter(m.sums), s.sums
	return mark
}

// MarkAfter returns the mark that leads from one set of checksums to this one.
func (s Sums) MarkAfter(before Sums) []byte {
	var changed []uint64
	for id, field := range s {
		if before[id].Sum != field.Sum {
			changed = append(changed, uint64(id)<<sumBits|uint64(field.Sum))
		}
	}
	for id := range before {
		if _, stays := s[id]; !stays {
			changed = append(changed, uint64(id)<<sumBits)
		}
	}
	slices.Sort(changed)
	mark := make([]byte, 1, 1+8*len(changed))
	for _, pair := range changed {
		mark = binary.LittleEndian.AppendUint64(mark, pair)[:len(mark)+2*sumBits/8]
	}
	return mark
}

// Follow applies a mark. The fields that it adds have no names.
func (s Sums) Follow(mark []byte) {
	for pair := range slices.Chunk(mark[1:], 2*sumBits/8) {
		var bytes [8]byte
		copy(bytes[:], pair)
		both := binary.LittleEndian.Uint64(bytes[:])
		id, sum := FieldID(both>>sumBits), uint32(both&(1<<sumBits-1))
		s[id] = FieldSum{Sum: sum}
		if sum == 0 {
			delete(s, id)
		}
	}
}

// Differing returns the fields that both sets have, and in which they differ. Those of components come first.
func (s Sums) Differing(recorded Sums) (fields []FieldID) {
	for _, id := range slices.Sorted(maps.Keys(s)) {
		if other, known := recorded[id]; known && other.Sum != s[id].Sum {
			fields = append(fields, id)
		}
	}
	slices.SortStableFunc(fields, func(a, b FieldID) int { return min(len(s[b].Component), 1) - min(len(s[a].Component), 1) })
	return fields
}

// Sums returns the checksums that a mark of this instant would hold. With allRows, they cover the whole of large tables.
func (w *World) Sums(allRows bool) (Sums, error) {
	s := summer{sums: Sums{}, maxRows: markedRows}
	if allRows {
		s.maxRows = -1
	}
	return s.sums, engine.Catch(func() error { return s.addWorld(w) })
}

// summer works out the checksums of one instant.
type summer struct {
	sums     Sums
	maxRows  int
	tooLarge *map[*ComponentType]bool // nil if no component is
	bytes    int
	scratch  []byte
}

func (s *summer) addWorld(w *World) error {
	random, _ := w.source.MarshalBinary() // it cannot fail
	s.add(nil, "", "the random numbers", random)
	s.addNumbers("the timers and alarms", w.stored.LastTimer, uint64(w.timers.count()))
	s.addNumbers("the letters", w.stored.Mail.Last, uint64(len(w.stored.Mail.Outbox)))
	s.addNumbers("the players", uint64(len(w.players)), uint64(len(w.seats)))
	err := s.addSet("", &w.components)
	for _, p := range w.players {
		if err == nil {
			err = s.addSet(p.User(), &p.profile)
		}
		if err == nil {
			err = s.addSet(p.User(), &p.pawn)
		}
	}
	for id, field := range s.sums {
		field.Sum = max(1, field.Sum&(1<<sumBits-1))
		s.sums[id] = field
		if s.tooLarge != nil && (*s.tooLarge)[w.game.components[field.Component]] {
			delete(s.sums, id)
		}
	}
	return err
}

func (s *summer) addNumbers(name string, a, b uint64) {
	s.add(nil, "", name, binary.AppendUvarint(binary.AppendUvarint(s.scratch[:0], a), b))
}

func (s *summer) addSet(user string, components *set) error {
	for _, c := range components.live {
		if s.tooLarge != nil && (*s.tooLarge)[c.kind] {
			continue
		}
		data, err := codec.MarshalWithoutRows(c.value)
		if err != nil {
			return err
		}
		if s.tooLarge != nil && len(data) > maxMarkedBytes {
			setIn(s.tooLarge, c.kind, true)
			continue
		}
		codec.EachField(data, func(name string, value []byte) {
			if !slices.ContainsFunc(c.tables, func(t *trackedTable) bool { return t.name() == name }) {
				s.add(c.kind, user, name, value)
			}
		})
		for _, table := range c.tables {
			if err := s.addTable(c.kind, user, table); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *summer) addTable(kind *ComponentType, user string, table *trackedTable) (err error) {
	name, rows := table.name()+RowsSuffix, 0
	s.add(kind, user, name, binary.AppendUvarint(s.scratch[:0], uint64(table.Table.Len())))
	var sum uint32
	table.Table.(codec.TableStorage).Visit(func(key, row any) bool {
		s.scratch, err = codec.Append(s.scratch[:0], key)
		if err == nil {
			s.scratch, err = codec.Append(s.scratch, row)
		}
		sum, rows, s.bytes = sum+uint32(xxhash.Sum64(s.scratch)), rows+1, s.bytes+len(s.scratch)
		return err == nil && rows != s.maxRows
	})
	s.add(kind, user, name, binary.LittleEndian.AppendUint32(s.scratch[:0], sum))
	return err
}

func (s *summer) add(kind *ComponentType, user, name string, value []byte) {
	component, version := "", 0
	if kind != nil {
		component, version = kind.Name, kind.Version
	}
	id := FieldID(xxhash.Sum64String(component+"\x00"+strconv.Itoa(version)+"\x00"+name) & (1<<sumBits - 1))
	sum := xxhash.Sum64(value) * (xxhash.Sum64String(user) | 1)
	s.sums[id] = FieldSum{component, name, s.sums[id].Sum + uint32(sum>>32)}
	s.bytes += len(value) + len(name)
}
