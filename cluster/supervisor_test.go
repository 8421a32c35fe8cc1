package cluster_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
)

func TestHandlesOutliveAHostThatPanics(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w := s.open(a, b)
	onB := must(b.Open(s.ctx, w.Name(), ""))
	must(runtime.Ask[int](s.ctx, w, Append{Entry: 1}))
	must(w.Join(s.ctx, "ana"))
	hanging := runtime.AskAsync[int](w, Hang{})
	must(w.Status(s.ctx))

	cluster.PanicInHost(b.peers, w.Name())
	matches(t, second(hanging.Wait(s.ctx)), runtime.ErrOutcomeUnknown, cluster.ErrUnreachable)
	for _, handle := range []*runtime.World{w, onB} {
		s.await("the handle works again", func() bool { return second(handle.Status(s.ctx)) == nil })
		assert.Equal(t, []int{1}, s.entries(handle))
	}
	assert.False(t, must(runtime.Ask[bool](s.ctx, w, Connected{"ana"})))
	assert.Empty(t, b.evicted)
}

func TestAGuestThatPanicsEndsItsHandlesAndIsReplaced(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w := s.open(a, b)
	events := must(runtime.Subscribe(s.ctx, w))
	must(runtime.Ask[int](s.ctx, w, Append{Entry: 1}))

	cluster.PanicInGuest(a.peers, w.Name())
	matches(t, second(events.Next(s.ctx)), cluster.ErrUnreachable)
	s.await("the world can be opened again", func() bool {
		again, err := a.Open(s.ctx, w.Name(), "")
		return err == nil && second(again.Status(s.ctx)) == nil
	})
	require.NoError(t, b.Stop(s.ctx))
	assert.Equal(t, []int{1}, s.entries(must(a.Open(s.ctx, w.Name(), ""))))
}

func TestANodeWhoseActorsKeepFailingLeaves(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	for range 6 {
		require.Empty(t, b.evicted)
		s.await("the host is replaced", cluster.PanicInHost(b.peers, "any"))
	}
	assert.ErrorContains(t, <-b.evicted, "keep failing")
	s.awaitMembers(a)
}

func TestCommandsThatPileUpForASlowNodeAreRefusedAndTheRestRunOnce(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(func(_ *runtime.Config, c *cluster.Config) { c.Lease = patience })
	busy, quiet := s.open(a, b), s.open(a, b)
	letThrough := b.in.shut(t)
	var replies []runtime.Reply[int]
	for entry := range 20 {
		replies = append(replies, runtime.AskAsync[int](busy, Append{entry, marker + strings.Repeat("x", 1<<20)}))
	}
	matches(t, second(replies[19].Wait(s.ctx)), runtime.ErrOverloaded, runtime.ErrNotRun)
	other := runtime.AskAsync[int](quiet, Append{})
	letThrough()
	assert.Equal(t, 1, must(other.Wait(s.ctx)))
	must(replies[18].Wait(s.ctx))
	assert.Equal(t, upTo(19), s.entries(busy))
	assert.LessOrEqual(t, b.in.markers.Load(), int64(19), "a command crossed twice")
}
