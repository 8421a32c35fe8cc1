package rules

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/saveload"
)

func TestTheHeadCacheIsBoundedAndKeepsTheNewest(t *testing.T) {
	var cache HeadCache
	key := func(i int) saveload.Key { return saveload.Key{Slot: saveload.Slot{Name: fmt.Sprint(i)}} }
	const puts = 2*cachedHeads + 1
	for i := range puts {
		cache.Put(key(i), Head{})
	}
	_, oldest := cache.get(key(0))
	_, recent := cache.get(key(puts - cachedHeads))
	require.False(t, oldest)
	require.True(t, recent)
}
