package runtime_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

type (
	tally = world.Table[int, int]

	// These components have hooks that do not mention their tables.
	neverChanged[T any] struct{ Held T }
	emptyCopy[T any]    struct{ Held T }

	// These save a table through their own methods.
	tallyAsText struct{ rows tally }
	tallyAsJSON struct{ rows tally }
)

func (*neverChanged[T]) Changed() bool        { return false }
func (*emptyCopy[T]) Snapshot() *emptyCopy[T] { return new(emptyCopy[T]) }

func (t tallyAsText) MarshalText() ([]byte, error)     { return json.Marshal(t.rows) }
func (t *tallyAsText) UnmarshalText(data []byte) error { return json.Unmarshal(data, &t.rows) }
func (t tallyAsJSON) MarshalJSON() ([]byte, error)     { return json.Marshal(t.rows) }
func (t *tallyAsJSON) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &t.rows) }

// testRowsOutliveHooks takes a function that finds the table in a T, and makes what leads to it if that is missing.
func testRowsOutliveHooks[T any](tableIn func(*T) *tally) func(*testing.T) {
	return func(t *testing.T) {
		inLab(t, func(l *lab) {
			r := world.NewRegistry()
			world.Component[neverChanged[T]](r, "Changed")
			world.Component[emptyCopy[T]](r, "Snapshot")
			world.Handle(r, "Next", func(c *neverChanged[T], w *world.World, next Next) ([2]int, error) {
				changed, copied := tableIn(&c.Held), tableIn(&world.Get[emptyCopy[T]](w).Held)
				changed.Set(next.Number, 1)
				copied.Set(next.Number, 1)
				return [2]int{changed.Len(), copied.Len()}, nil
			})
			rt := l.start(func(c *runtime.Config) {
				c.Content = tree(`{kind: Experience, name: E, default: true, actions: [{type: AddComponents, world: [Changed, Snapshot]}]}`)
				c.Registry = r
			})
			w := l.open(rt, "w")
			ask[[2]int](l, w, Next{1}, runtime.Durable())
			ask[[2]int](l, w, Next{2}, runtime.Durable())
			require.NoError(l, w.Close(l.ctx))
			assert.Equal(l, [2]int{3, 3}, ask[[2]int](l, l.open(rt, "w"), Next{3}))
		})
	}
}

func TestChangedAndSnapshotNeedNotMentionATableWhereverItIs(t *testing.T) {
	t.Run("field", testRowsOutliveHooks(func(held *tally) *tally { return held }))
	t.Run("array", testRowsOutliveHooks(func(held *[2]tally) *tally { return &held[1] }))
	t.Run("pointer", testRowsOutliveHooks(func(held **struct{ Rows tally }) *tally {
		if *held == nil {
			*held = new(struct{ Rows tally })
		}
		return &(*held).Rows
	}))
	t.Run("slice", testRowsOutliveHooks(func(held *[]tally) *tally {
		if *held == nil {
			*held = make([]tally, 1)
		}
		return &(*held)[0]
	}))
	t.Run("map", testRowsOutliveHooks(func(held *map[string]*tally) *tally {
		if *held == nil {
			*held = map[string]*tally{"a": {}}
		}
		return (*held)["a"]
	}))
	t.Run("row", testRowsOutliveHooks(func(held *world.Table[int, tally]) *tally {
		if held.Len() == 0 {
			held.Set(0, tally{})
		}
		return held.Edit(0)
	}))
	t.Run("text methods", testRowsOutliveHooks(func(held *tallyAsText) *tally { return &held.rows }))
	t.Run("JSON methods", testRowsOutliveHooks(func(held *tallyAsJSON) *tally { return &held.rows }))
}
