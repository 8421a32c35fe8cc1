package indexedjournal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/crashfs"
)

func TestAFullCacheKeepsToItsBudgetAndTakesInAKeyInDemand(t *testing.T) {
	s, data := open(t, crashfs.NewSteady()), strings.Repeat("x", 4000)
	stopUpkeep(s)
	for i := range 500 {
		key := slot("ana", fmt.Sprint(i))
		require.NoError(t, commit(t.Context(), s, put(key, 0, data)).Err)
		holds(t, s, key, 0, data)
	}
	assert.InEpsilon(t, s.cache.budget, s.cache.entriesBytes+s.cache.recordBytes, 0.05)

	wanted := slot("bo", "a")
	require.NoError(t, commit(t.Context(), s, put(wanted, 0, data)).Err)
	for loads := 0; !s.cache.entries[wanted].loaded; loads++ {
		require.Less(t, loads, 1000)
		holds(t, s, wanted, 0, data)
	}
}

func TestACommittedRecordIsTheCallersAgain(t *testing.T) {
	s, key := open(t, crashfs.NewSteady()), slot("ana", "a")
	require.NoError(t, commit(t.Context(), s, put(key, 0, "one")).Err)
	holds(t, s, key, 0, "one") // so that the cache follows the key
	w := put(key, 1, "two")
	require.NoError(t, commit(t.Context(), s, w).Err)
	clear(w.Record.Data)
	holds(t, s, key, 0, "two")
}
