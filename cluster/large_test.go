package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
)

func TestAFeedAndACopyWorkFromEitherNode(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(func(c *runtime.Config, _ *cluster.Config) { c.Limits.Commands = 8 })
	for _, home := range []*node{a, b} {
		w := s.open(a, home, runtime.Stepped)
		ana := must(w.Join(t.Context(), "ana"))
		feed := runtime.NewFeed[Append](w)
		for _, entry := range upTo(100) {
			require.NoError(t, feed.Send(t.Context(), Append{Entry: entry}))
		}
		require.NoError(t, feed.Flush(t.Context()))
		ore := must(runtime.Ask[int](t.Context(), ana, Dig{}))

		whatIf := must(w.Copy(t.Context()))
		assert.Equal(t, 101, must(runtime.Ask[int](t.Context(), whatIf, Append{})))
		assert.Equal(t, ore+1, must(runtime.Ask[int](t.Context(), must(whatIf.Join(t.Context(), "ana")), Dig{})))
		require.NoError(t, whatIf.Close(t.Context()))
		assert.Equal(t, upTo(100), s.entries(w))
		assert.Equal(t, ore+1, must(runtime.Ask[int](t.Context(), ana, Dig{})))
	}
}
