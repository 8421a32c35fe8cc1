package simsuite

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
)

func TestASimulatedNodeIsEvictedOnlyIfEtcdMissesItForALease(t *testing.T) {
	for name, c := range map[string]struct {
		trouble func(a, b *simtest.Server)
		evicted bool
	}{
		"a short pause": {func(a, _ *simtest.Server) { a.Freeze(bankLease / 2) }, false},
		"a long pause":  {func(a, _ *simtest.Server) { a.Freeze(2 * bankLease) }, true},
		"isolation":     {func(a, _ *simtest.Server) { a.Isolate(3 * bankLease) }, true},
		"separation":    {func(a, b *simtest.Server) { a.Separate(b, 3*bankLease) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			simtest.Run(t, func(s *simtest.Sim) {
				evicted := false
				node := cluster.New(cluster.Config{Lease: bankLease, OnEvicted: func(error) { evicted = true }})
				a := s.Start(runtime.Config{Cluster: node})
				b := s.Start(runtime.Config{Cluster: cluster.New(cluster.Config{Lease: bankLease})})
				first := a.Runtime()
				c.trouble(a, b)
				s.Sleep(4 * bankLease)
				require.Equal(s, c.evicted, evicted)
				require.Equal(s, c.evicted, a.Runtime() != first)
				require.Equal(s, []string{"server A", "server B"}, node.Members())
			}, simtest.Seeds(3))
		})
	}
}

func TestACloseThatCannotTellAMemberSaysSo(t *testing.T) {
	simtest.Run(t, func(s *simtest.Sim) {
		start := func(node *cluster.Cluster) *simtest.Server {
			return s.Start(runtime.Config{
				Content: bankContent, Registry: newBankRegistry(), Cluster: node, Timeouts: runtime.Timeouts{Stop: 10 * time.Second},
			})
		}
		node := cluster.New(cluster.Config{Lease: bankLease})
		owner, other := start(node), start(cluster.New(cluster.Config{Lease: bankLease}))
		s.Until("the nodes to meet", func() bool { return len(node.Members()) == 2 })
		if node.Locate(lobby) != node.Address() {
			owner, other = other, owner
		}
		w, err := owner.Runtime().Open(s.Context(), lobby, "")
		require.NoError(s, err)
		owner.Separate(other, time.Minute)
		err = w.Close(s.Context())
		require.ErrorIs(s, err, cluster.ErrUnreachable)
		require.ErrorIs(s, err, runtime.ErrOutcomeUnknown)
	}, simtest.Seeds(5))
}

func TestAClusterRunsOnThreads(t *testing.T) {
	report, err := simtest.Explore(func(s *simtest.Sim) {
		start := func() *simtest.Server {
			return s.Start(runtime.Config{Content: bankContent, Registry: newBankRegistry(), Cluster: cluster.New(cluster.Config{})})
		}
		a, b := start(), start()
		w, err := a.Runtime().Open(s.Context(), lobby, "")
		require.NoError(s, err)
		_, err = runtime.Ask[int](s.Context(), w, bankEntry{})
		require.NoError(s, err)
		require.NoError(s, b.Stop(s.Context()))
		entries, err := runtime.Ask[int](s.Context(), w, bankEntry{})
		require.NoError(s, err)
		require.Equal(s, 2, entries)
	}, simtest.OnThreads(), simtest.Seeds(4))
	require.NoError(t, err)
	require.Nil(t, report.Failure, "%v", report.Failure)
}

func TestAClustersStoryTellsACommandOnce(t *testing.T) {
	report, err := simtest.Explore(func(s *simtest.Sim) {
		server := s.Start(runtime.Config{Content: realmContent, Registry: newRealmRegistry(s), Cluster: cluster.New(cluster.Config{})})
		w, err := server.Runtime().Open(s.Context(), "hill", "")
		require.NoError(s, err)
		p, err := w.Join(s.Context(), "ana")
		require.NoError(s, err)
		_, err = runtime.Ask[struct{}](s.Context(), p, chalk{})
		require.NoError(s, err)
		s.Errorf("the end")
	}, simtest.Seeds(1))
	require.NoError(t, err)
	story := report.Failure.String()
	require.Contains(t, story, "the end")
	require.Equal(t, 1, strings.Count(story, "Chalk"), story)
}

func TestAReconnectingPlayerGetsWhatADeadNodeCouldNotAnnounce(t *testing.T) {
	simtest.Run(t, func(s *simtest.Sim) {
		start := func(node *cluster.Cluster) *simtest.Server {
			return s.Start(runtime.Config{Content: realmContent, Registry: newRealmRegistry(s), Cluster: node})
		}
		node := cluster.New(cluster.Config{Lease: bankLease})
		owner, other := start(node), start(cluster.New(cluster.Config{Lease: bankLease}))
		s.Until("the nodes to meet", func() bool { return len(node.Members()) == 2 })
		if node.Locate("hill") != node.Address() {
			owner, other = other, owner
		}
		w, err := owner.Runtime().Open(s.Context(), "hill", "")
		require.NoError(s, err)
		_, err = w.Join(s.Context(), "ana")
		require.NoError(s, err)

		owner.Separate(other, time.Minute)
		require.NoError(s, runtime.SendToPlayer(s.Context(), other.Runtime(), "ana", crown{}))
		other.Crash()
		s.Sleep(time.Second)
		require.Len(s, simtest.StoredForPlayer[crown](s, "ana"), 1)

		_, err = w.Join(s.Context(), "ana")
		require.NoError(s, err)
		s.Sleep(time.Second)
		require.Equal(s, 1, simtest.StoredProfile[belt](s, "ana").Crowns)
	}, simtest.Seeds(5))
}
