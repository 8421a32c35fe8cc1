package cluster_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// appendDuring keeps commands on their way to each world while change runs. Each must succeed, once and in its turn.
func (s *site) appendDuring(worlds []*runtime.World, change func(over func())) {
	const window = 50
	changing, over := context.WithCancel(s.ctx)
	defer over()
	replies := make([][]runtime.Reply[int], len(worlds))
	sent := 0
	for after := 0; after < 2*window; sent++ {
		if sent == window {
			go change(over)
		}
		if changing.Err() != nil {
			after++
		}
		for i, w := range worlds {
			if replies[i] = append(replies[i], runtime.AskAsync[int](w, Append{Entry: sent})); sent >= window {
				require.Equal(s, sent-window+1, must(replies[i][sent-window].Wait(s.ctx)))
			}
		}
	}
	for _, w := range worlds {
		require.Equal(s, upTo(sent), s.entries(w))
	}
}

func TestANodeThatLeavesInGoodOrderLosesNoCommand(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	worlds := []*runtime.World{s.open(a, b), s.open(a, b), s.open(a, b), s.open(a, b)}
	s.appendDuring(worlds, func(over func()) {
		defer over()
		assert.NoError(t, b.Stop(s.ctx))
	})
	assert.Len(t, must(a.Worlds(s.ctx)), len(worlds))
}

func TestANodeThatJoinsTakesItsShareAndLosesNoCommand(t *testing.T) {
	s := newSite(t)
	a := s.start()
	var worlds []*runtime.World
	for range 32 {
		worlds = append(worlds, s.open(a, a))
	}
	var b *node
	s.appendDuring(worlds, func(over func()) {
		defer over()
		b = s.start()
		s.awaitMembers(a, b)
	})
	for _, w := range worlds {
		belongs := a.Locate(w.Name()) == b.Address()
		s.await("the world is where it belongs", func() bool { return s.runs(b, w.Name()) == belongs && s.runs(a, w.Name()) != belongs })
	}
	assert.NotEmpty(t, must(b.Worlds(s.ctx)))
}

func TestTheNextOwnerWaitsForASlowFinalCheckpoint(t *testing.T) {
	s := newSite(t)
	const claimWait = 10 * time.Millisecond
	a, b := s.pair(func(c *runtime.Config, _ *cluster.Config) { c.Saves.ClaimWait = claimWait })
	w := s.open(b, b)
	must(runtime.Ask[int](s.ctx, w, Append{Entry: 7}))
	letGo := b.store.shut(t)
	go func() { _ = b.Stop(s.ctx) }()
	s.await("the next owner asks for the world", func() bool {
		impatient, cancel := context.WithTimeout(s.ctx, claimWait)
		defer cancel()
		_, _ = a.OpenAsync(impatient, w.Name(), "")
		return s.runs(a, w.Name())
	})
	next := must(a.Lookup(s.ctx, w.Name()))
	longer, cancel := context.WithTimeout(s.ctx, 50*claimWait)
	defer cancel()
	require.ErrorIs(t, next.Wait(longer), context.DeadlineExceeded)
	letGo()
	assert.Equal(t, []int{7}, s.entries(next))
	assert.NoError(t, b.Stop(s.ctx))
}

func TestWhatAClosingWorldDidNotRunGoesToTheNextOwnerInOrder(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w := s.open(a, b)
	must(runtime.Ask[int](s.ctx, w, Append{Entry: 0}))
	letGo := b.store.shut(t)
	go func() { _ = b.Stop(s.ctx) }()
	<-b.store.held
	var replies []runtime.Reply[int]
	for entry := 1; entry < 20; entry++ {
		replies = append(replies, runtime.AskAsync[int](w, Append{Entry: entry}))
	}
	must(w.Contents(s.ctx)) // a closing world still answers this, so it has seen the commands
	letGo()
	for _, reply := range replies {
		require.NoError(t, second(reply.Wait(s.ctx)))
	}
	assert.Equal(t, upTo(20), s.entries(w))
}

func TestAMoveEndsSubscriptionsAndMakesPlayersStale(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w := s.open(a, b)
	old := must(w.Join(s.ctx, "ana"))
	all, hers := must(runtime.Subscribe(s.ctx, w)), must(runtime.Subscribe(s.ctx, old))
	must(runtime.Ask[int](s.ctx, old, Dig{}))
	require.NoError(t, b.Stop(s.ctx))

	assert.Equal(t, Heard{Number: 1}, must(hers.Next(s.ctx)).Value)
	matches(t, second(hers.Next(s.ctx)), cluster.ErrMoved, runtime.ErrStale)
	matches(t, second(all.Next(s.ctx)), cluster.ErrMoved)
	again := must(w.Join(s.ctx, "ana")) // the first join of its opening, as the old one was
	matches(t, second(runtime.Ask[int](s.ctx, old, Dig{})), runtime.ErrStale, runtime.ErrNotRun)
	require.NoError(t, old.Leave(s.ctx))
	assert.Equal(t, 2, must(runtime.Ask[int](s.ctx, again, Dig{})))
}

func TestAWorldGoesOnAsItWasThoughItsOnlyHandleWasOnItsNode(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w := must(b.Open(s.ctx, s.nameOn(b), "B_Log", runtime.Rechoose(), runtime.Stepped))
	closed := s.open(b, b)
	require.NoError(t, w.Switch(s.ctx, "B_Other"))
	require.NoError(t, w.Pause(s.ctx))
	require.NoError(t, closed.Close(s.ctx))
	require.NoError(t, b.Stop(s.ctx))
	matches(t, second(w.Save(s.ctx)), runtime.ErrStopped, runtime.ErrNotRun)

	s.await("the world moves", func() bool { return s.runs(a, w.Name()) })
	moved := must(a.Lookup(s.ctx, w.Name()))
	require.NoError(t, moved.Wait(s.ctx))
	status := must(moved.Status(s.ctx))
	assert.Equal(t, []any{"B_Other", runtime.Stepped, true}, []any{status.Experience, status.Pace, status.Paused})
	assert.False(t, s.runs(a, closed.Name()))
}

func TestACommandThatIsSentTwiceIsAppliedOnce(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w := s.open(a, b)
	letThrough := a.in.shut(t)
	reply := runtime.AskAsync[int](w, Append{Entry: 7, Padding: marker})
	s.await("the command arrives again", func() bool { return b.in.markers.Load() >= 2 })
	letThrough()
	assert.Equal(t, 1, must(reply.Wait(s.ctx)))
	assert.Equal(t, []int{7}, s.entries(w))
}

func TestBrokenConnectionsLoseAndReorderNothing(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w := s.open(a, b)
	here := must(b.Lookup(s.ctx, w.Name()))
	s.appendDuring([]*runtime.World{w}, func(over func()) {
		defer over()
		for _, c := range []*cable{b.in, a.in, b.in, a.in} {
			before := len(s.entries(here))
			c.cut()
			s.await("commands flow again", func() bool { return len(s.entries(here)) > before+200 })
		}
	})
}

func TestAWriteThatIsHeldUpWhileItsWorldMovesIsRefused(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(shortLease, func(c *runtime.Config, _ *cluster.Config) { c.Saves.ClaimWait = time.Hour })
	w := s.open(a, b)
	must(runtime.Ask[int](s.ctx, w, Append{Entry: 1}, runtime.Durable()))
	onB, direct := must(b.Open(s.ctx, w.Name(), "")), must(b.Lookup(s.ctx, w.Name()))
	letGo := b.store.shut(t)
	stale := runtime.AskAsync[int](w, Append{Entry: 2}, runtime.Durable())
	<-b.store.held
	b.in.shut(t)
	b.toEtcd.shut(t)

	matches(t, second(stale.Wait(s.ctx)), runtime.ErrOutcomeUnknown, cluster.ErrUnreachable)
	require.Equal(t, []int{1}, s.entries(w))
	matches(t, <-b.evicted, cluster.ErrEvicted)
	letGo()
	s.await("the evicted node stops its worlds", func() bool { return !s.runs(b, w.Name()) })
	matches(t, direct.Close(s.ctx), saveload.ErrFenced)
	matches(t, second(onB.Save(s.ctx)), cluster.ErrEvicted, runtime.ErrNotRun)
	matches(t, second(b.Open(s.ctx, "another", "")), cluster.ErrEvicted)

	require.NoError(t, w.Close(s.ctx))
	assert.Equal(t, []int{1}, s.entries(must(a.Open(s.ctx, w.Name(), ""))))
}

func TestANodeThatLosesEtcdIsToldByTheOthersAndItsPlayersDrop(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(shortLease)
	w := s.open(a, a)
	must(must(b.Open(s.ctx, w.Name(), "")).Join(s.ctx, "ana"))
	require.True(t, must(runtime.Ask[bool](s.ctx, w, Connected{"ana"})))
	b.toEtcd.shut(t)
	assert.ErrorContains(t, <-b.evicted, "has seen it leave")
	s.await("the player drops", func() bool { return !must(runtime.Ask[bool](s.ctx, w, Connected{"ana"})) })
	assert.Empty(t, b.Members())
}

func TestNodesThatCannotReachEachOtherSaySoAndRecover(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(shortLease, func(c *runtime.Config, _ *cluster.Config) { c.Timeouts.Load = 3 * time.Second })
	w := s.open(a, b)
	must(runtime.Ask[int](s.ctx, w, Append{Entry: 1}))
	healA, healB := a.in.shut(t), b.in.shut(t)
	matches(t, second(runtime.Ask[Log](s.ctx, w, Read{})), runtime.ErrOutcomeUnknown, cluster.ErrUnreachable)
	matches(t, second(runtime.Ask[int](s.ctx, w, Append{Entry: 2})), runtime.ErrNotRun, cluster.ErrUnreachable)
	matches(t, second(a.Open(s.ctx, s.nameOn(b), "")), cluster.ErrUnreachable, runtime.ErrTimeout)
	healA()
	healB()
	s.await("the handle works again", func() bool { return second(w.Status(s.ctx)) == nil })
	assert.Equal(t, []int{1}, s.entries(w))
}

func TestWorldsRunOnWhileEtcdIsDown(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(func(c *runtime.Config, _ *cluster.Config) { c.Timeouts.Load = 3 * time.Second })
	w := s.open(a, b)
	s.etcd.Kill()
	s.await("no world opens once the lease is in doubt", func() bool { return second(a.Open(s.ctx, s.nameOn(b), "")) != nil })
	must(runtime.Ask[int](s.ctx, w, Append{Entry: 1}))
	s.etcd.Start()
	s.await("worlds open again", func() bool { return second(a.Open(s.ctx, s.nameOn(b), "")) == nil })
	s.awaitMembers(a, b, s.start())
	assert.Equal(t, []int{1}, s.entries(w))
	assert.Zero(t, len(a.evicted)+len(b.evicted))
}

func TestANodeCatchesUpOnMembersThatEtcdHasCompactedAway(t *testing.T) {
	s := newSite(t)
	// The node's regular list is due after half a lease, which is longer than the test waits.
	a, b := s.pair(func(_ *runtime.Config, c *cluster.Config) { c.Lease = 4 * patience })
	reconnect := a.toEtcd.shut(t)
	a.toEtcd.cut()
	require.NoError(t, b.Stop(s.ctx))
	c := s.start()
	etcd := must(clientv3.New(clientv3.Config{Endpoints: []string{s.etcd.Endpoint}}))
	defer func() { assert.NoError(t, etcd.Close()) }()
	must(etcd.Compact(s.ctx, must(etcd.Put(s.ctx, "another key", "")).Header.Revision))
	reconnect()
	s.await("the node knows who has come and gone", func() bool { return slices.Equal(a.Members(), c.Members()) })
	assert.ElementsMatch(t, []string{a.Address(), c.Address()}, a.Members())
}

func TestAHolderOnAnotherNodeKeepsAProfileThatItCannotSaveYet(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(func(c *runtime.Config, _ *cluster.Config) {
		c.Saves.ClaimWait, c.Saves.ResolveTimeout = 3*time.Second, 4*time.Second
	})
	old, next := s.open(b, b), s.open(a, a)
	must(runtime.Ask[int](s.ctx, must(old.Join(s.ctx, "ana")), Dig{}))
	b.store.full.Store(true)
	matches(t, second(next.Join(s.ctx, "ana")), saveload.ErrClaimed)
	b.store.full.Store(false)
	must(old.Save(s.ctx))
	assert.Equal(t, 2, must(runtime.Ask[int](s.ctx, must(next.Join(s.ctx, "ana")), Dig{})))
}

func TestCloseDeliversToAnotherNodeAndLeavesASteppedWorldStepped(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	from, to := s.open(b, a), s.open(a, b, runtime.Stepped)
	require.NoError(t, to.Close(s.ctx))
	must(runtime.Ask[struct{}](s.ctx, from, Post{To: to.Name(), Letters: 20}))
	require.NoError(t, from.Close(s.ctx))
	require.NoError(t, b.Delete(s.ctx, from.Name()))
	to = must(b.Lookup(s.ctx, to.Name()))
	assert.Equal(t, upTo(20), s.entries(to))
	assert.Equal(t, runtime.Stepped, must(to.Status(s.ctx)).Pace)
	must(a.Open(s.ctx, to.Name(), ""))
	assert.Equal(t, runtime.RealTime, must(to.Status(s.ctx)).Pace)
}
