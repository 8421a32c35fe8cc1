package inspect_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/world/testyard"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

func TestALargeWorldIsListedOnceAndShowsHowManyRowsItHas(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true}, func(c *runtime.Config) { *c = testyard.Config(c.Store) })
	testyard.Build(t.Context(), t, f.rt, "yard")
	require.Equal(t, []string{"yard"}, f.get("?view=stored").names())
	text := f.get(worldQuery("checkpoint", "yard")).text()
	require.Contains(t, text, "Table Parcels has 1,500 rows, of which at most 1,000 are shown here.")
	require.Regexp(t, `revision \d+, \d\d[.\d]* KiB`, text)
}

func TestATablesRowsArePagedFromTheWorldOrElseFromItsCheckpoint(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true}, func(c *runtime.Config) { *c = testyard.Config(c.Store) })
	testyard.Build(t.Context(), t, f.rt, "yard")
	table := f.get(worldQuery("checkpoint", "yard")).link("Parcels")
	stored := f.get(f.get(table + "&key=+60").link("Next"))
	assert.Regexp(t, `from checkpoint \d+.* because the world is not open here.* Key Owner Weight 110 "" 1 .* 159 "" 1 First`, stored.text())
	_, err := f.rt.Lookup(t.Context(), "yard")
	assert.ErrorIs(t, err, saveload.ErrNotFound, "looking does not open it")

	w, err := f.rt.Open(t.Context(), "yard", "")
	require.NoError(t, err)
	_, err = runtime.Ask[int](t.Context(), w, testyard.Put{First: 60, Count: 1, Parcel: testyard.Parcel{Owner: markup, Weight: 9}})
	require.NoError(t, err)
	assert.Equal(t, table, f.get(worldQuery("world", "yard")).link("Parcels"))
	live := f.get(stored.link("Previous"))
	assert.Contains(t, live.text(), "Key Owner Weight 60 "+markup+" 9 61")
	assert.Contains(t, live.text(), "61–110 of 1,500")
	assert.NotContains(t, live, "<img")
	assert.Equal(t, http.StatusBadRequest, f.request("GET", table+"&key=sixty").Code)
	assert.Equal(t, http.StatusNotFound, f.request("GET", table+"s").Code)

	f.serve(inspect.Options{})
	assert.NotRegexp(t, "Owner|onerror|Next", f.get(table+"&key=60").text())
}

// BenchmarkRows compares a page from the middle of a large table with one of a small table.
func BenchmarkRows(b *testing.B) {
	for _, rows := range []int{1000, 1_000_000} {
		f := start(b, inspect.Options{ShowData: true}, func(c *runtime.Config) {
			*c = testyard.Config(c.Store)
			c.Saves = saveload.Options{}
		})
		w, err := f.rt.Open(b.Context(), "yard", "")
		require.NoError(b, err)
		_, err = runtime.Ask[int](b.Context(), w, testyard.Put{Count: rows, Parcel: testyard.Parcel{Owner: "ana", Weight: 1}}, runtime.Durable())
		require.NoError(b, err)
		measure := func(name, query string) {
			b.Run(fmt.Sprint(name, "/", rows), func(b *testing.B) {
				for b.Loop() {
					require.Equal(b, http.StatusOK, f.request("GET", query).Code)
				}
			})
		}
		middle := fmt.Sprint("?view=table&name=yard&component=Yard&table=Parcels&key=", rows/2)
		measure("running", middle)
		require.NoError(b, w.Close(b.Context()))
		measure("stored", middle)
		measure("stored-previous", f.get(middle).link("Previous"))
		measure("checkpoint", worldQuery("checkpoint", "yard"))
	}
}
