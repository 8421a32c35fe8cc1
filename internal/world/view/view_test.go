package view_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/internal/world/view"
)

// shelf is one view of rows in slots.
type shelf[K comparable, V any] struct {
	board  *view.Board
	index  *view.Index[int]
	keys   map[int]K
	values map[int]V
}

func newShelf[K comparable, V any](t testing.TB, name string) *shelf[K, V] {
	described, err := patch.NewView(name, reflect.TypeFor[K](), reflect.TypeFor[V]())
	require.NoError(t, err)
	s := &shelf[K, V]{board: view.NewBoard(patch.Describe([]patch.View{described})), keys: map[int]K{}, values: map[int]V{}}
	s.index = view.NewIndex[int](s.board, 0, func(slot int, into *patch.Row) bool {
		into.Encode(&described, reflect.ValueOf(new(s.keys[slot])).Elem(), reflect.ValueOf(new(s.values[slot])).Elem())
		return true
	})
	return s
}

func (s *shelf[K, V]) set(slot, group int, key K, value V) {
	s.keys[slot], s.values[slot] = key, value
	s.index.Set(slot, group)
}

func (s *shelf[K, V]) round(tick uint64, r *view.Reader, groups []int, change func()) {
	s.board.Begin(tick)
	change()
	r.Begin(s.board)
	for _, group := range groups {
		s.index.Watch(r, group)
	}
	r.End()
	s.index.Sweep()
	s.board.End()
}

type thing struct {
	Count int32
	Name  string
}

type step struct {
	Patch []byte
	Tick  uint64
	Want  map[uint64]thing
}

func inNode(t *testing.T, check string, steps []step) {
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("GREENROOM_REQUIRE_BROWSER") == "" {
		t.Skip("Node is not on PATH")
	}
	input, err := json.Marshal(steps)
	require.NoError(t, err)
	node := exec.CommandContext(t.Context(), "node", "testdata/mirror.test.mjs", check)
	node.Stdin = bytes.NewReader(input)
	output, err := node.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// history has keys that JavaScript's numbers would round to one, a reader that is often behind, and a reset now and then.
func history(t testing.TB, rounds uint64) (steps []step) {
	const slots = 200
	random, s := rand.New(rand.NewPCG(1, 2)), newShelf[uint64, thing](t, "things")
	reader, groupOf, watched := new(view.Reader), map[int]int{}, []int{0}
	for tick := range rounds {
		switch choice := random.IntN(60); {
		case choice == 0:
			reader = new(view.Reader)
		case choice < 12:
			watched = random.Perm(4)[:random.IntN(4)]
		}
		s.round(tick, reader, watched, func() {
			for _, slot := range random.Perm(slots)[:random.IntN(30)] {
				if _, used := groupOf[slot]; !used || random.IntN(4) == 0 {
					groupOf[slot] = random.IntN(4)
				}
				key := math.MaxUint64 - uint64(2*slot+random.IntN(10)/9)
				s.set(slot, groupOf[slot], key, thing{random.Int32N(3) * -1000, strings.Repeat("é", random.IntN(3))})
			}
		})
		s.round(tick, reader, watched, func() {
			if slot := random.IntN(2 * slots); slot < slots {
				delete(groupOf, slot)
				s.index.Remove(slot)
			}
		})
		if random.IntN(3) == 0 {
			continue
		}
		want := map[uint64]thing{}
		for slot, group := range groupOf {
			if slices.Contains(watched, group) {
				want[s.keys[slot]] = s.values[slot]
			}
		}
		steps = append(steps, step{reader.Next().AppendTo(nil), tick, want})
	}
	return steps
}

func TestMirrorsFollowAHistory(t *testing.T) {
	steps := history(t, 400)
	var mirror patch.Mirror
	for _, s := range steps {
		require.NoError(t, mirror.Apply(s.Patch))
		rows, err := patch.Rows[uint64, thing](&mirror, "things")
		require.NoError(t, err)
		require.Equal(t, s.Want, rows)
		require.Equal(t, s.Tick, mirror.Tick())
	}
	inNode(t, "history", steps)
}

type (
	point struct{ X, Y int32 }
	kinds struct {
		Yes        bool
		Small      int8
		Ints       []int
		Signed     [3]int64
		Unsigned   []uint64
		Single     float32
		Double     float64
		Text       string `json:"text"`
		Skipped    string `json:"-"`
		Bytes      []byte
		Digest     [2]byte
		When       time.Time
		Some, None *point
		ByName     map[string]uint16
		ByPlace    map[point]string
		point
	}
)

func allKinds(t testing.TB) (rows []kinds, steps []step) {
	first := kinds{
		Yes: true, Small: -128, Ints: []int{0, -1, 1<<53 - 1, 1 - 1<<53, 1 << 53, math.MinInt64},
		Signed: [3]int64{math.MinInt64, math.MaxInt64, -1}, Unsigned: []uint64{0, 1<<53 + 1, math.MaxUint64},
		Single: 0.1, Double: math.Inf(-1), Text: "\ufeffgrüß", Bytes: []byte{0, 255}, Digest: [2]byte{1, 2},
		When: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Some: &point{1, -2},
		ByName: map[string]uint16{"__proto__": 1, "b": 2}, ByPlace: map[point]string{{3, 4}: "here"}, point: point{5, 6},
	}
	second := first
	second.Yes, second.Y = false, 600
	s, reader := newShelf[point, kinds](t, "kinds"), new(view.Reader)
	rows = []kinds{first, second}
	for _, row := range rows {
		row.Skipped = "a secret"
		s.round(0, reader, []int{0}, func() { s.set(0, 0, point{7, -8}, row) })
		steps = append(steps, step{Patch: reader.Next().AppendTo(nil)})
	}
	return rows, steps
}

func TestEveryKindArrivesExactly(t *testing.T) {
	rows, steps := allKinds(t)
	var mirror patch.Mirror
	for i, s := range steps {
		require.NoError(t, mirror.Apply(s.Patch))
		got, _, err := patch.Find[kinds](&mirror, "kinds", point{7, -8})
		require.NoError(t, err)
		assert.Equal(t, rows[i], got)
	}
	// The lead, the tick, a change of group 0 with one entry, the bits of fields 0 and 16, false, and 600.
	assert.Equal(t, []byte{0, 0, 0, 1, 1, 1, 0, 1, 0, 0xb0, 0x09}, steps[1].Patch)
	inNode(t, "kinds", steps)
}

func TestABadPatchIsRefusedUntilAReset(t *testing.T) {
	_, steps := allKinds(t)
	reset, update := steps[0].Patch, steps[1].Patch
	var mirror patch.Mirror
	assert.ErrorContains(t, mirror.Apply(update), "needs a reset")
	require.NoError(t, mirror.Apply(reset))
	assert.ErrorContains(t, mirror.Apply(update[:len(update)-1]), "cut off")
	assert.ErrorContains(t, mirror.Apply(update), "needs a reset")
	assert.ErrorContains(t, mirror.Apply(bytes.Replace(reset, []byte(`"version":1`), []byte(`"version":2`), 1)), "version 2")
	inNode(t, "badPatches", steps)
}

func TestReadingAsTheWrongTypeSaysWhy(t *testing.T) {
	_, steps := allKinds(t)
	var m patch.Mirror
	require.NoError(t, m.Apply(steps[0].Patch))
	_, err := patch.Rows[point, kinds](&m, "kind")
	assert.ErrorContains(t, err, `did you mean "kinds"`)
	_, err = patch.Rows[point, struct{ Single float64 }](&m, "kinds")
	assert.ErrorContains(t, err, "its value.Single is of the kind float32, not float64")
	_, err = patch.Rows[point, struct{ Missing bool }](&m, "kinds")
	assert.ErrorContains(t, err, "has no field Missing")
	_, err = patch.Rows[struct{ X int32 }, kinds](&m, "kinds")
	assert.ErrorContains(t, err, "has no field Y")
	_, err = patch.Rows[point, struct{ Signed [2]int64 }](&m, "kinds")
	assert.ErrorContains(t, err, "does not fit in a [2]int64")
	_, _, err = patch.Value[kinds](&m, "kinds")
	assert.ErrorContains(t, err, "it has rows")
}

func FuzzMirror(f *testing.F) {
	_, steps := allKinds(f)
	f.Add(steps[0].Patch, steps[1].Patch)
	steps = history(f, 8)
	f.Add(steps[0].Patch, steps[1].Patch)
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var m patch.Mirror
		_ = m.Apply(first)
		failed := m.Apply(second) != nil
		_, kindsErr := patch.Rows[point, kinds](&m, "kinds")
		_, thingsErr := patch.Rows[uint64, thing](&m, "things")
		if failed && (kindsErr == nil || thingsErr == nil) {
			t.Fatal("a mirror that has refused a patch can still be read")
		}
	})
}
