package cluster_test

import (
	"context"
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

func TestAnAssignmentIsAcknowledgedOnlyOnceNoOpenElsewhereCanLoseIt(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(shortLease)
	b.store.shut(t)
	w := must(a.OpenAsync(s.ctx, s.nameOn(b), "", runtime.AwaitAssignment(patience)))
	assigned := make(chan error, 1)
	go func() { assigned <- w.Assign(s.ctx, "B_Other") }()
	b.toEtcd.shut(t)
	matches(t, <-assigned, runtime.ErrOutcomeUnknown, cluster.ErrUnreachable)

	require.NoError(t, w.Assign(s.ctx, "B_Other"))
	a.cutOff(t)
	c := s.start()
	s.awaitMembers(c)
	assert.Equal(t, "B_Other", must(must(c.Open(s.ctx, w.Name(), "")).Status(s.ctx)).Experience)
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

func TestAHandleThatFollowsLateDoesNotUndoAClose(t *testing.T) {
	for how, handle := range map[string]func(*site, *node, string) *runtime.World{
		"Open":   func(s *site, n *node, name string) *runtime.World { return must(n.Open(s.ctx, name, "")) },
		"Lookup": func(s *site, n *node, name string) *runtime.World { return must(n.Lookup(s.ctx, name)) },
	} {
		t.Run(how, func(t *testing.T) {
			s := newSite(t)
			nodes, name := s.line(4)
			old, a, b := nodes[0], nodes[1], nodes[3] // the next heir would hear of the Close
			must(a.Open(s.ctx, name, ""))
			late := must(b.Open(s.ctx, name, ""))
			letThrough := a.in.shut(t)
			require.NoError(t, old.Stop(s.ctx))
			s.await("the world moves", func() bool { return s.runs(a, name) })
			closer := handle(s, a, name)
			closed := make(chan error, 1)
			go func() { closed <- closer.Close(s.ctx) }()
			s.await("the world closes", func() bool { return !s.runs(a, name) })
			require.Empty(t, closed, "the late handle's node has not been told")
			letThrough()
			require.NoError(t, <-closed)
			require.NoError(t, a.Stop(s.ctx)) // nothing rests on what that node remembers

			matches(t, second(late.Save(s.ctx)), runtime.ErrClosed, runtime.ErrNotRun)
			assert.NoError(t, late.Close(s.ctx))
			assert.False(t, s.runs(b, name) || s.runs(nodes[2], name))
			assert.NoError(t, second(must(b.Open(s.ctx, name, "")).Save(s.ctx)))
		})
	}
}

func TestAHandleThatWaitsForTheNextOpeningDoesNotUndoAClose(t *testing.T) {
	s := newSite(t)
	nodes, name := s.line(3)
	old, a, b := nodes[0], nodes[1], nodes[2]
	w, waiting := must(a.Open(s.ctx, name, "")), must(b.Open(s.ctx, name, ""))
	bystander := s.open(b, a)
	letGo, letThrough := a.store.shut(t), a.in.shut(t)
	require.NoError(t, old.Stop(s.ctx))
	<-a.store.held
	letThrough()
	must(bystander.Status(s.ctx)) // behind the other handle's search, which now waits for the world to load
	impatient, cancel := context.WithCancel(s.ctx)
	cancel()
	matches(t, w.Close(impatient), runtime.ErrOutcomeUnknown)
	must(w.Status(s.ctx)) // behind the Close
	letGo()
	require.NoError(t, w.Close(s.ctx))

	matches(t, second(waiting.Save(s.ctx)), runtime.ErrClosed, runtime.ErrNotRun)
	s.await("the world is closed", func() bool { return !s.runs(a, name) })
}

func TestAWorldThatWasClosedHereAndOpenedElsewhereComesBack(t *testing.T) {
	s := newSite(t)
	a := s.start()
	names := make([]string, 40)
	for i := range names {
		w := s.open(a, a)
		names[i] = w.Name()
		require.NoError(t, w.Close(s.ctx))
	}
	b := s.start()
	s.awaitMembers(a, b)
	w := must(a.Open(s.ctx, names[slices.IndexFunc(names, func(name string) bool { return a.Locate(name) == b.Address() })], ""))
	require.NoError(t, b.Stop(s.ctx))
	assert.NoError(t, second(w.Save(s.ctx)))
}

func TestACloseThroughLookupEndsAWorldThatHasBegunToMoveOrSaysThatItCameTooLate(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w, moved := s.open(a, b), s.open(a, b)
	direct, tooLate := must(b.Lookup(s.ctx, w.Name())), must(b.Lookup(s.ctx, moved.Name()))
	must(runtime.Ask[int](s.ctx, w, Append{Entry: 1}))
	letGo := b.store.shut(t)
	stopped := make(chan error, 1)
	go func() { stopped <- b.Stop(s.ctx) }()
	<-b.store.held
	impatient, cancel := context.WithCancel(s.ctx)
	cancel()
	matches(t, direct.Close(impatient), runtime.ErrOutcomeUnknown)
	letGo()
	require.NoError(t, <-stopped)

	require.NoError(t, direct.Close(s.ctx))
	matches(t, second(w.Save(s.ctx)), runtime.ErrClosed)
	assert.False(t, s.runs(a, w.Name()))
	matches(t, tooLate.Close(s.ctx), runtime.ErrNotRun)
	assert.NoError(t, second(moved.Save(s.ctx)))
}
