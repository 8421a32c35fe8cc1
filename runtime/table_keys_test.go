package runtime_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

const atlasContent = `
{kind: Experience, name: Atlas, default: true, defaultPawnData: Scout, actions: [{type: AddComponents, world: [W], player: [P]}]}
---
{kind: PawnData, name: Scout, components: [B]}
`

type (
	worldAtlas[K comparable]  struct{ Cells world.Table[K, int] }
	playerAtlas[K comparable] struct{ Cells world.Table[K, int] }
	pawnAtlas[K comparable]   struct{ Cells world.Table[K, int] }

	flatCell struct{ X, Y int }
	deepCell struct{ X, Y, Z int }
	textCell struct{ X, Y int }
)

func (c textCell) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d,%d", c.X, c.Y), nil }

func (c *textCell) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d,%d", &c.X, &c.Y)
	return err
}

// atVersion gives a component version 1, or version 2 with a migration that changes nothing.
func atVersion[T any](version int) world.ComponentOption {
	if version == 1 {
		return world.Version(1)
	}
	return world.Version(2, saveload.Migrate(1, func(old T) (T, error) { return old, nil }))
}

// inAtlases runs a build whose tables have keys of type K, and visits the table of the world, and those of the profiles and the
// pawns of a user and a bot. It returns how many bytes it took to make that durable.
func inAtlases[K comparable](l *lab, version int, visit func(name string, cells *world.Table[K, int])) int64 {
	l.Helper()
	r := world.NewRegistry()
	world.Component[worldAtlas[K]](r, "W", atVersion[worldAtlas[K]](version))
	world.PlayerComponent[playerAtlas[K]](r, "P", atVersion[playerAtlas[K]](version))
	world.PawnComponent[pawnAtlas[K]](r, "B", atVersion[pawnAtlas[K]](version))
	world.Handle(r, "Hire", func(_ *worldAtlas[K], w *world.World, _ Pay) (_ int, err error) {
		if w.Player("bot") == nil {
			_, err = w.AddBot("bot")
		}
		return 0, err
	})
	world.Handle(r, "Work", func(a *worldAtlas[K], w *world.World, _ Work) (int, error) {
		visit("the world", &a.Cells)
		for _, user := range []string{"ana", "bot"} {
			visit("the profile of "+user, &world.Get[playerAtlas[K]](w.Player(user)).Cells)
			visit("the pawn of "+user, &world.Get[pawnAtlas[K]](w.Player(user)).Cells)
		}
		return 0, nil
	})
	counter := newDepot(l)
	rt := l.start(func(c *runtime.Config) {
		c.Content, c.Registry, c.Worlds = tree(atlasContent), r, append(c.Worlds, runtime.Stepped)
	})
	w := l.open(rt, "w")
	l.join(w, "ana")
	ask[int](l, w, Pay{})
	l.step(w, 2)
	ask[int](l, w, Work{}, runtime.Durable())
	written := counter.written.Load()
	require.NoError(l, rt.Stop(l.ctx))
	return written
}

func testChangeOfKeys[Old, New comparable](oldKey func(int) Old, newKey func(int) New) func(*testing.T) {
	const rows = 3000
	return func(t *testing.T) {
		inLab(t, func(l *lab) {
			whole := inAtlases(l, 1, func(_ string, cells *world.Table[Old, int]) {
				for i := range rows {
					cells.Set(oldKey(i), 100)
				}
			})
			inAtlases(l, 1, func(_ string, cells *world.Table[New, int]) { cells.Delete(newKey(7)) })
			edit := inAtlases(l, 1, func(_ string, cells *world.Table[New, int]) { cells.Set(newKey(8), 1) })
			assert.Less(l, edit, whole*2/3, "the tables are written whole only once")
			inAtlases(l, 2, func(name string, cells *world.Table[New, int]) {
				_, found := cells.Get(newKey(7))
				edited, _ := cells.Get(newKey(8))
				assert.False(l, found, name)
				assert.Equal(l, 1, edited, name)
				assert.Equal(l, rows-1, cells.Len(), name)
			})
		})
	}
}

func TestChangesToRowsSurviveAMigrationAfterTheirKeysAreSavedDifferently(t *testing.T) {
	flat := func(i int) flatCell { return flatCell{i, i} }
	t.Run("a new field", testChangeOfKeys(flat, func(i int) deepCell { return deepCell{i, i, 0} }))
	t.Run("text methods", testChangeOfKeys(flat, func(i int) textCell { return textCell{i, i} }))
	t.Run("another order", testChangeOfKeys(flat, func(i int) struct{ Y, X int } { return struct{ Y, X int }{i, i} }))
	t.Run("integers to floats", testChangeOfKeys(func(i int) int { return i }, func(i int) float64 { return float64(i) }))
	digits := func(i int) string { return fmt.Sprintf("%04d", i) }
	t.Run("bytes to strings", testChangeOfKeys(func(i int) [4]byte { return [4]byte([]byte(digits(i))) }, digits))
}
