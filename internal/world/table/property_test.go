package table_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/world"
)

type holder[K comparable, V any] struct {
	Before int
	Inner  struct{ Rows world.Table[K, V] }
	After  string
}

type mapHolder[K comparable, V any] struct {
	Before int
	Inner  struct{ Rows map[K]V }
	After  string
}

func (h *holder[K, V]) field() codec.TableField { return codec.Tables(h)[0] }

// kind says how a trial makes keys and rows. A row stands for one number, which is all that the model keeps.
type kind[K cmp.Ordered, V any] struct {
	key    func(int) K
	row    func(int) V
	write  func(*V, int) // in place, through whatever the row refers to
	filled bool          // the table starts with every key, added in order
}

// follower is a stored copy: a base, and the deltas that its cursor took.
type follower[K comparable] struct {
	cursor  codec.Cursor
	batches []codec.RowBatch
	touched map[K]bool
}

// trial drives a table and a map with the same random steps.
type trial[K cmp.Ordered, V any] struct {
	kind[K, V]
	t         *testing.T
	random    *rand.Rand
	keys      int
	live      *holder[K, V]
	model     map[K]int
	lent      map[K]*V // pointers from Edit in this call
	stale     []*V     // those whose rows were deleted since
	unseen    []map[K]bool
	followers []*follower[K]
	readers   sync.WaitGroup
}

func (r *trial[K, V]) table() *world.Table[K, V] { return &r.live.Inner.Rows }

func (r *trial[K, V]) touch(key K) {
	for _, f := range r.followers {
		f.touched[key] = true
	}
}

func (r *trial[K, V]) change(deleteShare int) {
	key, n := r.key(r.random.IntN(r.keys)), r.random.IntN(1000)
	old, present := r.model[key]
	switch choice := r.random.IntN(6 + deleteShare); choice {
	case 0, 1, 2:
		row := r.row(n)
		r.table().Set(key, row)
		r.write(&row, -1)
		r.model[key] = n
		r.touch(key)
	case 3:
		row := r.table().Edit(key)
		require.Equal(r.t, present, row != nil)
		if present {
			r.lent[key] = row
			r.touch(key)
		}
	case 4:
		row, found := r.table().Get(key)
		require.Equal(r.t, present, found)
		if found {
			require.Equal(r.t, r.row(old), row)
			r.write(&row, -2)
		}
	case 5:
		for _, row := range r.stale {
			r.write(row, -3)
		}
		for key, row := range r.lent {
			r.write(row, n)
			r.model[key] = n
		}
	default:
		r.table().Delete(key)
		if row := r.lent[key]; row != nil {
			r.stale = append(r.stale, row)
		}
		if present {
			r.touch(key)
		}
		delete(r.lent, key)
		delete(r.model, key)
		for _, unseen := range r.unseen {
			delete(unseen, key)
		}
	}
}

// walk checks that a walk visits, in order, just the rows that were there at its start and are not deleted yet.
func (r *trial[K, V]) walk() {
	expected, unseen := slices.Sorted(maps.Keys(r.model)), map[K]bool{}
	for _, key := range expected {
		unseen[key] = true
	}
	r.unseen = append(r.unseen, unseen)
	visit := func(key K, row V) {
		for !unseen[expected[0]] {
			expected = expected[1:]
		}
		if key != expected[0] || !assert.ObjectsAreEqual(r.row(r.model[key]), row) {
			r.t.Fatalf("the walk gave %v: %v, not %v: %v", key, row, expected[0], r.model[expected[0]])
		}
		delete(unseen, key)
		for r.random.IntN(5) == 0 {
			r.change(3)
		}
		if len(r.unseen) == 1 && r.random.IntN(r.keys) == 0 {
			r.walk()
		}
	}
	if r.random.IntN(4) == 0 {
		for key, row := range r.table().EditAll() {
			r.touch(key)
			if r.random.IntN(20) == 0 {
				r.lent[key] = row
			}
			visit(key, *row)
		}
	} else {
		for key, row := range r.table().All() {
			visit(key, row)
		}
	}
	require.Empty(r.t, unseen)
	r.unseen = r.unseen[:len(r.unseen)-1]
}

func (r *trial[K, V]) expectedBytes() []byte {
	var h mapHolder[K, V]
	h.Inner.Rows = map[K]V{}
	for key, n := range r.model {
		h.Inner.Rows[key] = r.row(n)
	}
	return marshal(r.t, &h)
}

func marshal(t testing.TB, v any) []byte {
	data, err := codec.Marshal(v)
	assert.NoError(t, err)
	return data
}

func batchesOf(t testing.TB, rows codec.Rows, maxBytes int) (batches []codec.RowBatch) {
	assert.NoError(t, rows.Encode(maxBytes, func(b codec.RowBatch) error {
		batches = append(batches, b)
		return nil
	}))
	return batches
}

func (r *trial[K, V]) follow() *follower[K] {
	table := r.live.field().Table
	return &follower[K]{cursor: table.Watch(), batches: batchesOf(r.t, table.Freeze(), 500), touched: map[K]bool{}}
}

// save takes a delta, and returns what the base and the deltas load as.
func (r *trial[K, V]) save(f *follower[K]) *holder[K, V] {
	require.True(r.t, f.cursor.Watches(r.live.field().Table))
	require.Equal(r.t, len(f.touched), f.cursor.Count())
	delta := f.cursor.Take()
	require.Equal(r.t, len(f.touched), delta.Len())
	clear(f.touched)
	f.batches = append(f.batches, batchesOf(r.t, delta, 300)...)

	empty, err := codec.MarshalWithoutRows(r.live)
	require.NoError(r.t, err)
	spliced, err := codec.Splice(empty, r.live.field().Path, f.batches)
	require.NoError(r.t, err)
	require.Equal(r.t, r.expectedBytes(), spliced)

	loaded := new(holder[K, V])
	for _, batch := range f.batches {
		require.NoError(r.t, loaded.field().Table.Load(batch))
	}
	require.Equal(r.t, spliced, marshal(r.t, loaded))
	return loaded
}

// readElsewhere has two goroutines adopt a view and change their copies, while the table goes on.
func (r *trial[K, V]) readElsewhere() {
	view, expected := r.live.field().Table.Freeze(), r.expectedBytes()
	for range 2 {
		r.readers.Go(func() {
			var adopted, loaded holder[K, V]
			adopted.field().Table.Adopt(view)
			assert.Equal(r.t, expected, marshal(r.t, &adopted))
			for key, row := range adopted.Inner.Rows.EditAll() {
				r.write(row, -4)
				adopted.Inner.Rows.Delete(key)
				adopted.Inner.Rows.Set(r.key(adopted.Inner.Rows.Len()), r.row(-5))
			}
			for _, batch := range batchesOf(r.t, view, 1000) {
				assert.NoError(r.t, loaded.field().Table.Load(batch))
			}
			assert.Equal(r.t, expected, marshal(r.t, &loaded))
		})
	}
}

func (r *trial[K, V]) resume(next *holder[K, V]) {
	r.live = next
	for i, f := range r.followers {
		require.False(r.t, f.cursor.Watches(next.field().Table))
		f.cursor.Close()
		r.followers[i] = r.follow()
	}
}

func (r *trial[K, V]) betweenCalls() {
	switch f := r.followers[r.random.IntN(len(r.followers))]; r.random.IntN(10) {
	case 0, 1, 2:
		r.save(f)
	case 3:
		r.readElsewhere()
	case 4:
		r.resume(r.save(f))
	case 5:
		next := new(holder[K, V])
		next.field().Table.Adopt(r.live.field().Table.Freeze())
		r.resume(next)
	case 6:
		next := new(holder[K, V])
		require.NoError(r.t, codec.Unmarshal(r.expectedBytes(), next))
		require.Empty(r.t, codec.Diff(r.live, next))
		r.resume(next)
	}
}

func (k kind[K, V]) run(t *testing.T) {
	for seed := range uint64(6) {
		r := &trial[K, V]{kind: k, t: t, random: rand.New(rand.NewPCG(seed, 1)), keys: []int{6, 90, 1500}[seed%3], live: new(holder[K, V]), model: map[K]int{}}
		for i := 0; k.filled && i < r.keys; i++ {
			r.table().Set(k.key(i), k.row(i))
			r.model[k.key(i)] = i
		}
		r.followers = []*follower[K]{r.follow(), r.follow(), r.follow()}
		for call := range 40 {
			r.lent, r.stale = map[K]*V{}, nil
			deleteShare := []int{1, 1, 3, 60}[call/10] // the table grows, holds, and drains
			for range r.random.IntN(r.keys) {
				r.change(deleteShare)
			}
			if r.random.IntN(3) == 0 {
				r.walk()
			}
			require.Equal(t, len(r.model), r.table().Len(), "seed %d", seed)
			require.Equal(t, r.expectedBytes(), marshal(t, r.live), "seed %d", seed)
			r.betweenCalls()
		}
		r.readers.Wait()
	}
}

func TestATableActsLikeAMap(t *testing.T) {
	type deep struct {
		List []int
		Tags map[string]int
	}
	t.Run("flat rows", kind[int, [2]int]{
		key:   func(i int) int { return i*7 - 300 },
		row:   func(n int) [2]int { return [2]int{n, n} },
		write: func(row *[2]int, n int) { *row = [2]int{n, n} },
	}.run)
	t.Run("keys that mostly count up", kind[uint32, int]{
		key:    func(i int) uint32 { return uint32(i) },
		row:    func(n int) int { return n },
		write:  func(row *int, n int) { *row = n },
		filled: true,
	}.run)
	t.Run("rows that refer to memory", kind[string, deep]{
		key:   func(i int) string { return fmt.Sprint(i * i) },
		row:   func(n int) deep { return deep{[]int{n}, map[string]int{"n": n}} },
		write: func(row *deep, n int) { row.List[0], row.Tags["n"] = n, n },
	}.run)
}
