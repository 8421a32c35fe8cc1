package runtime_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

type (
	Archive struct {
		ByNumber world.Table[int, string]
		ByName   world.Table[string, string]
		ByCell   world.Table[[2]int, string]
	}
	EditArchive struct{}
)

// archive is a world whose tables a test edits directly.
type archive struct {
	*lab
	rt   *runtime.Runtime
	w    *runtime.World
	next func(*Archive)
}

func (l *lab) openArchive() *archive {
	a := &archive{lab: l}
	a.rt = l.start(func(c *runtime.Config) {
		c.Registry, c.Content = world.NewRegistry(), tree(`{kind: Experience, name: X, default: true, actions: [{type: AddComponents, world: [Archive]}]}`)
		world.Component[Archive](c.Registry, "Archive")
		world.Handle(c.Registry, "EditArchive", func(state *Archive, _ *world.World, _ EditArchive) (bool, error) {
			a.next(state)
			return true, nil
		})
	})
	a.w = l.open(a.rt, "w", runtime.Stepped, runtime.Autosave(0))
	return a
}

func (a *archive) edit(change func(*Archive)) {
	a.next = change
	ask[bool](a.lab, a.w, EditArchive{}, runtime.Durable())
}

type rowReader func(runtime.RowQuery) (runtime.RowPage, error)

func (a *archive) readers() map[string]rowReader {
	return map[string]rowReader{
		"live":   func(q runtime.RowQuery) (runtime.RowPage, error) { return a.w.Rows(a.ctx, q) },
		"stored": func(q runtime.RowQuery) (runtime.RowPage, error) { return a.rt.StoredRows(a.ctx, "w", q) },
	}
}

func showRows(page runtime.RowPage) (rows []string) {
	for _, row := range page.Rows {
		rows = append(rows, fmt.Sprintf("%s=%s", row.Key, row.Value.JSON))
	}
	return rows
}

// expectRows walks a table to its end and back again.
func expectRows[K cmp.Ordered](a *archive, table string, model map[K]string) {
	var want []string
	for _, key := range slices.Sorted(maps.Keys(model)) {
		encoded, _ := json.Marshal(key)
		want = append(want, fmt.Sprintf("%s=%q", encoded, model[key]))
	}
	for source, read := range a.readers() {
		query := runtime.RowQuery{Component: "Archive", Table: table}
		var forward, backward []string
		var page runtime.RowPage
		for pages := 0; pages == 0 || page.Next != ""; pages++ {
			require.Less(a, pages, 100, source)
			var err error
			query.At = page.Next
			page, err = read(query)
			require.NoError(a, err)
			if source == "live" {
				assert.Equal(a, [2]int{len(forward), len(want)}, [2]int{page.Before, page.Total})
			}
			forward = append(forward, showRows(page)...)
		}
		backward = showRows(page)
		for pages := 0; page.Previous != ""; pages++ {
			require.Less(a, pages, 100, source)
			var err error
			query.At = page.Previous
			page, err = read(query)
			require.NoError(a, err)
			backward = append(showRows(page), backward...)
		}
		require.Equal(a, want, forward, source)
		require.Equal(a, want, backward, source)
	}
}

func TestPagesHoldEveryRowOnceInBothDirections(t *testing.T) {
	inLab(t, func(l *lab) {
		a, random := l.openArchive(), rand.New(rand.NewPCG(1, 2))
		numbers, names := map[int]string{}, map[string]string{}
		for round := range 4 {
			a.edit(func(state *Archive) {
				for range 400 * round {
					number := random.IntN(1200) - 600
					name := strings.Repeat("z", number&31) + fmt.Sprint(number)
					if value := fmt.Sprint(random.Int()); random.IntN(3) > 0 {
						state.ByNumber.Set(number, value)
						state.ByName.Set(name, value)
						numbers[number], names[name] = value, value
					} else {
						state.ByNumber.Delete(number)
						state.ByName.Delete(name)
						delete(numbers, number)
						delete(names, name)
					}
				}
			})
			expectRows(a, "ByNumber", numbers)
			expectRows(a, "ByName", names)
		}
	})
}

func TestStoredPagesGetPastLongRunsOfDeletedRows(t *testing.T) {
	inLab(t, func(l *lab) {
		a, left := l.openArchive(), map[int]string{}
		const rows, value = 60_000, "a row that is larger than its key"
		a.edit(func(state *Archive) {
			for key := range rows {
				state.ByNumber.Set(key, value)
			}
			for key := range 1000 { // these keep the deletions a small part of the world, and so a delta
				state.ByName.Set(fmt.Sprint(key), strings.Repeat("x", 8000))
			}
		})
		contents, err := a.rt.StoredContents(l.ctx, "w", 0)
		require.NoError(l, err)
		assert.Contains(l, contents.Components[0].Tables, runtime.TableInfo{Field: "ByNumber", Rows: 50_000, Shown: 1000, HasMore: true})
		a.edit(func(state *Archive) {
			for key := range rows {
				if key >= 25_000 && key < 25_030 || key >= rows-60 {
					left[key] = value
				} else {
					state.ByNumber.Delete(key)
				}
			}
		})
		expectRows(a, "ByNumber", left)
	})
}

func TestARowIsFoundByItsKeyAndALargeOneIsLeftOut(t *testing.T) {
	inLab(t, func(l *lab) {
		a := l.openArchive()
		a.edit(func(state *Archive) {
			for key := range 200 {
				state.ByNumber.Set(2*key, "even")
			}
			state.ByName.Set("7", "seven")
			state.ByName.Set("large", strings.Repeat("x", 1<<20))
			state.ByCell.Set([2]int{1, 2}, "cell")
		})
		for source, read := range a.readers() {
			for query, want := range map[runtime.RowQuery]string{
				{Table: "ByNumber", Key: "301"}: `302="even"`, {Table: "ByName", Key: "7"}: `"7"="seven"`,
				{Table: "ByName", Key: "l"}: `"large"=`, {Table: "ByCell"}: `[1,2]="cell"`,
			} {
				query.Component = "Archive"
				page, err := read(query)
				require.NoError(l, err)
				assert.Equal(l, want, showRows(page)[0], source)
			}
			for query, want := range map[runtime.RowQuery]error{
				{Table: "ByNumber", Key: "ten"}: saveload.ErrInvalid, {Table: "ByCell", Key: "1"}: saveload.ErrInvalid,
				{Table: "ByName", At: "f"}: saveload.ErrInvalid, {Table: "ByName", At: "xAA"}: saveload.ErrInvalid, {Table: "ByLuck"}: saveload.ErrNotFound,
			} {
				query.Component = "Archive"
				_, err := read(query)
				assert.ErrorIs(l, err, want, source, query)
			}
		}
	})
}
