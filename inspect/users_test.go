package inspect_test

import (
	"fmt"
	"testing"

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
	assert.Regexp(t, `eve Connected .*In world vale .* Purse version 1 { "Secret": "sword" } Inbox empty`, f.get(query).text())
	require.NoError(t, eve.Drop(t.Context()))
	assert.Regexp(t, `eve Dropped .*In world vale`, f.get(query).text())

	require.NoError(t, w.Close(t.Context()))
	for i := range 51 {
		require.NoError(t, runtime.SendToPlayer(t.Context(), f.rt, "eve", Gift{fmt.Sprint("shield ", i)}))
	}
	page := f.get(query)
	assert.Regexp(t, `Last in world vale .*"sword" } Inbox 51 commands .* Gift the host {"Secret":"shield 0"}`, page.text())
	assert.Contains(t, f.get(page.link("Next")).text(), `Arguments Gift the host {"Secret":"shield 50"} 51–51 of 51`)
	_, err := f.rt.Lookup(t.Context(), "vale")
	assert.ErrorIs(t, err, saveload.ErrNotFound, "looking does not open their world")
}
