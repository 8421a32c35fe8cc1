package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/internal/world/testyard"
	"github.com/greenroom/greenroom/runtime"
)

func TestAWorldInManyPiecesMovesToAnotherNode(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(func(cfg *runtime.Config, _ *cluster.Config) { *cfg = testyard.Config(cfg.Store) })
	name := s.nameOn(b)
	testyard.Build(s.ctx, t, a.Runtime, name)
	w := must(a.Open(s.ctx, name, ""))
	weight := must(runtime.Ask[int](s.ctx, w, testyard.Put{Count: 500, Parcel: testyard.Parcel{Weight: 7}}))
	require.NoError(t, w.Forget(s.ctx, "nobody"), "it starts a new base, which the move cuts short")
	require.NoError(t, b.Stop(s.ctx))
	require.Equal(t, testyard.Total{Parcels: testyard.Parcels, Weight: weight}, must(runtime.Ask[testyard.Total](s.ctx, w, testyard.Weigh{})))
	require.True(t, s.runs(a, name))
}
