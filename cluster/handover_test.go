//go:build !race

package cluster_test

import (
	"errors"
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
