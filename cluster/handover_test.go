//go:build !race

package cluster_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
)

func TestAnAssignmentOutlivesANodeThatTookNoCheckpoint(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(shortLease)
	b.store.shut(t)
	w := must(a.OpenAsync(s.ctx, s.nameOn(b), "", runtime.AwaitAssignment(patience)))
	require.NoError(t, w.Assign(s.ctx, "B_Other"))
	b.cutOff(t)
	require.NoError(t, w.Wait(s.ctx))
	assert.Equal(t, "B_Other", must(w.Status(s.ctx)).Experience)
}

func TestAWorldThatWasNeverSavedBeginsAgainWhenItsNodeIsLost(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(shortLease, func(c *runtime.Config, _ *cluster.Config) { c.Timeouts.Stop = time.Second })
	b.store.full.Store(true)
	w := must(a.Open(s.ctx, s.nameOn(b), "B_Other"))
	b.cutOff(t)
	s.awaitMembers(a)
	s.await("the handle has followed", func() bool { return !errors.Is(second(w.Save(s.ctx)), cluster.ErrUnreachable) })
	require.NoError(t, second(w.Save(s.ctx)))
	assert.Equal(t, "B_Other", must(w.Status(s.ctx)).Experience)
}

func TestAWorldWhoseFirstCheckpointCameLateResumesFromIt(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	b.store.full.Store(true)
	w := must(a.Open(s.ctx, s.nameOn(b), "B_Log", runtime.Rechoose()))
	require.NoError(t, w.Switch(s.ctx, "B_Other"))
	b.store.full.Store(false)
	require.NoError(t, b.Stop(s.ctx))
	require.NoError(t, second(w.Save(s.ctx)))
	assert.Equal(t, "B_Other", must(w.Status(s.ctx)).Experience)
}

// line starts nodes, and returns them in the order in which they would own the world of a name.
func (s *site) line(count int) (nodes []*node, name string) {
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint("heirloom-", i)
	}
	for range count {
		n := s.start()
		nodes = slices.Insert(nodes, 0, n)
		s.awaitMembers(nodes...)
		names = slices.DeleteFunc(names, func(name string) bool { return n.Locate(name) != n.Address() })
	}
	return nodes, names[0]
}

func TestAHandleThatItsWorldsNodeHasGivenUpOnFindsItAgainAndRepeatsNothing(t *testing.T) {
	s := newSite(t)
	nodes, name := s.line(3)
	b, a := nodes[0], nodes[2] // the heir would be taken back at once
	w := must(a.Open(s.ctx, name, ""))
	letGo := b.store.shut(t)
	ran := runtime.AskAsync[int](w, Append{Entry: 1}, runtime.Durable())
	<-b.store.held
	cluster.LoseAtHosts(b.peers, a.peers)
	matches(t, second(ran.Wait(s.ctx)), runtime.ErrOutcomeUnknown, cluster.ErrUnreachable)
	letGo()
	assert.Equal(t, []int{1}, s.entries(w))
}
