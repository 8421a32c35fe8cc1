package inspect_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/inspect"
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
