package formats_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

// firstPick is when sam picks the first apple. Another follows each hour.
var firstPick = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// fillSamples stores a profile that has outgrown the limit on revisions, so that its oldest are samples. It is played in memory,
// on a virtual clock, and then copied.
func fillSamples(t *testing.T, store saveload.Store) {
	var entries []saveload.Entry
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(firstPick))
		ctx, cfg := t.Context(), config(memstore.New())
		cfg.Saves.KeepProfiles = saveload.Retention{For: 5 * 24 * time.Hour}
		rt := must(runtime.Start(ctx, cfg))(t)
		sam := must(must(rt.Open(ctx, "grove", ""))(t).Join(ctx, "sam"))(t)
		for range retention.Limit + 3 {
			must(runtime.Ask[int](ctx, sam, Pick{1}, runtime.Durable()))(t)
			time.Sleep(time.Hour)
		}
		require.NoError(t, rt.Stop(ctx))
		entries = slices.DeleteFunc(entriesOf(t, cfg.Store), func(entry saveload.Entry) bool { return entry.Key.User != "sam" })
	})
	require.NoError(t, store.Fill(t.Context(), entries))
}

func checkSamples(t *testing.T, rt *runtime.Runtime) {
	for _, apples := range []int{1, 2, 50} { // the first two are samples
		basket, _, err := runtime.ProfileAt[Basket](t.Context(), rt, "sam", firstPick.Add(time.Duration(apples)*time.Hour-time.Minute))
		require.NoError(t, err)
		assert.Equal(t, apples, basket.Apples)
	}
}
