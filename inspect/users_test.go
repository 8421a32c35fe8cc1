package inspect_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

func TestAUsersPageSaysWhereTheyAreAndWhatWaitsForThem(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true})
	const query = "?view=user&name=eve"
	assert.Contains(t, f.get(query).text(), "No profile is stored")

	w := f.open("vale")
	eve := f.join(w, "eve")
	require.NoError(t, runtime.SendToPlayer(t.Context(), f.rt, "eve", Gift{"sword"}))
	assert.Regexp(t, `eve Connected .*In world vale .* Purse version 1 { "Secret": "sword" } .*Inbox empty`, f.get(query).text())
	require.NoError(t, eve.Drop(t.Context()))
	assert.Regexp(t, `eve Dropped .*In world vale`, f.get(query).text())

	require.NoError(t, w.Close(t.Context()))
	for i := range 51 {
		require.NoError(t, runtime.SendToPlayer(t.Context(), f.rt, "eve", Gift{fmt.Sprint("shield ", i)}))
	}
	page := f.get(query)
	assert.Regexp(t, `Last in world vale .*"sword" } .*Inbox 51 commands .* Gift the host {"Secret":"shield 0"}`, page.text())
	assert.Contains(t, f.get(page.link("Next")).text(), `Arguments Gift the host {"Secret":"shield 50"} 51–51 of 51`)
	_, err := f.rt.Lookup(t.Context(), "vale")
	assert.ErrorIs(t, err, saveload.ErrNotFound, "looking does not open their world")
}

func TestAProfileIsShownAsOfAnEarlierTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock begins with the year 2000
		f := start(t, inspect.Options{ShowData: true}, func(c *runtime.Config) { c.Saves.KeepProfiles.For = time.Hour })
		f.join(f.open("vale"), "eve")
		for _, item := range []string{"sword", "stick", "nothing"} {
			time.Sleep(time.Minute)
			require.NoError(t, runtime.SendToPlayer(t.Context(), f.rt, "eve", Gift{item}))
		}
		const query = "?view=user&name=eve&at="
		for _, at := range []string{"2000-01-01T00:01", "2000-01-01T00:01:30", "2000-01-01T02:01:30%2B02:00"} {
			assert.Regexp(t, `Profile at 2000-01-01 00:01:.0 UTC .*"sword" } Profile as last saved .*"nothing"`, f.get(query+at).text())
		}
		assert.Regexp(t, `Profile at 1999.* not found.* Profile as last saved`, f.get(query+"1999-01-01T00:00").text())
		assert.Equal(t, http.StatusBadRequest, f.request("GET", query+"noon").Code)
		f.serve(inspect.Options{})
		assert.NotContains(t, f.get(query+"2000-01-01T00:01"), "sword")
	})
}

func TestAProfileThatCannotBeReadLeavesTheRestOfTheUsersPage(t *testing.T) {
	for _, cause := range []error{saveload.ErrCorrupt, saveload.ErrTooNew} {
		synctest.Test(t, func(t *testing.T) {
			store := &faultyStore{}
			f := start(t, inspect.Options{ShowData: true}, func(c *runtime.Config) {
				store.Store, c.Store, c.Saves.KeepProfiles.For = c.Store, store, time.Hour
			})
			w := f.open("vale", runtime.Record(time.Hour))
			f.join(w, "eve")
			for _, item := range []string{"sword", "stick"} {
				time.Sleep(time.Minute)
				require.NoError(t, runtime.SendToPlayer(t.Context(), f.rt, "eve", Gift{item}))
			}
			require.NoError(t, w.Close(t.Context()))
			f.join(f.open("peak"), "ana")
			require.NoError(t, runtime.SendToPlayer(t.Context(), f.rt, "ana", Gift{}))
			flush()
			newest, err := f.rt.StoredUser(t.Context(), "eve")
			require.NoError(t, err)
			store.loadErr.Store(new(func(key saveload.Key, revision uint64) error {
				if key == driver.ProfileKey("eve") && (revision == 0 || revision == newest.Profile.Revision) {
					return cause
				}
				return nil
			}))

			page := f.get("?view=user&name=eve")
			assert.Equal(t, 1, strings.Count(page.text(), cause.Error()), page.text())
			assert.Regexp(t, `Compare with the profile at .*Inbox not read History .* join vale`, page.text())
			assert.NotContains(t, page.text(), "No profile is stored")
			assert.NotEmpty(t, page.link("History"))
			assert.Regexp(t, `Profile at .*"sword"`, f.get("?view=user&name=eve&at=2000-01-01T00:01:30").text())
			inspect.SetScanLimit(f.handler, 1)
			assert.Regexp(t, "eve .*"+cause.Error(), f.get("?view=users&q=eve").text())
		})
	}
}
