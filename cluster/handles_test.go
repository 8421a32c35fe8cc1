package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

// tour makes every call of a handle, and returns all that a caller could see of the results.
func tour(ctx context.Context, rt *runtime.Runtime, name string) (seen []string) {
	see := func(value any, err error) {
		line := fmt.Sprintf("%+v, %v", value, err)
		for _, known := range []error{
			errGame, context.DeadlineExceeded, experience.ErrUnknown, saveload.ErrNotFound, saveload.ErrInvalid, runtime.ErrNotRun,
			runtime.ErrOutcomeUnknown, runtime.ErrFailed, runtime.ErrStale, runtime.ErrClosed, runtime.ErrWorldFull, runtime.ErrNotGranted,
		} {
			if errors.Is(err, known) {
				line += " [" + known.Error() + "]"
			}
		}
		if about, ok := errors.AsType[*saveload.Error](err); ok {
			line += fmt.Sprint(" about ", about)
		}
		seen = append(seen, line)
	}
	see(nil, second(rt.Open(ctx, name, "", runtime.ResumeOnly())))
	w := must(rt.OpenAsync(ctx, name, "L_Any?Depth=3", runtime.AwaitAssignment(time.Minute), runtime.Stepped, runtime.MaxPlayers(2)))
	see(nil, w.Assign(ctx, "B_Missing"))
	see(nil, w.Assign(ctx, "B_Log"))
	see(nil, w.Wait(ctx))
	ana, bot := must(w.Join(ctx, "ana")), must(w.Join(ctx, "bot", runtime.AsBot(), runtime.WithPawn("Miner")))
	see(w.Join(ctx, "cy"))
	see(w.Step(ctx, 3))
	hers := must(runtime.Subscribe(ctx, ana))
	for range 2 {
		see(runtime.Ask[int](ctx, ana, Dig{}, runtime.Durable(), runtime.IdempotencyKey("once")))
	}
	see(hers.Next(ctx))
	see(nil, ana.Remap(ctx, "Digging", "F"))
	see(nil, ana.Remap(ctx, "Flying", "F"))
	see(ana.Keys(ctx))
	see(ana.Press(ctx, "F"))
	see(hers.Next(ctx))
	see(runtime.Ask[int](ctx, w, Dig{}))
	see(runtime.Ask[int](ctx, w, Fail{}))
	see(runtime.Ask[any](ctx, w, Append{Entry: 7}))
	snapshot, all, err := runtime.SubscribeFrom[Log](ctx, w, Read{})
	see(snapshot, err)
	see(nil, bot.Drop(ctx))
	see(runtime.Ask[int](ctx, bot, Dig{}))
	see(w.Contents(ctx))
	see(nil, ana.Leave(ctx))
	see(hers.Next(ctx))
	see(nil, errors.Join(w.SetFeature(ctx, "Extra", true), w.Pause(ctx), w.SetPace(ctx, runtime.RealTime), w.Forget(ctx, "dee")))
	see(nil, w.SetFeature(ctx, "Missing", true))
	revision, err := w.Save(ctx)
	s := must(w.Status(ctx))
	see([]any{s.Revision == revision, s.SavedAt.IsZero(), len(s.Timeline), s.State, s.URL, s.Source, s.Features, s.Pace, s.Paused, s.Tick}, err)
	see(runtime.Ask[int](ctx, w, Fail{Panic: true}))
	see(all.Next(ctx))
	see(runtime.Ask[Log](ctx, w, Read{}))
	see(nil, w.Switch(ctx, "B_Other"))
	see(must(w.Status(ctx)).Experience, w.Close(ctx))
	see(all.Next(ctx))
	see(w.Save(ctx))
	see(ana.Leave(ctx), w.Close(ctx))
	see(runtime.Ask[Log](ctx, must(rt.Open(ctx, name, "")), Read{}))
	return seen
}

func TestAHandleBehavesAsOnOneNodeWhereverItsWorldIs(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	for _, owner := range []*node{a, b} {
		cfg, name := s.config(), s.nameOn(owner)
		cfg.Store = memstore.New()
		alone := must(runtime.Start(s.ctx, cfg))
		want := tour(s.ctx, alone, name)
		require.NoError(t, alone.Stop(s.ctx))
		require.Contains(t, strings.Join(want, "\n"), "[the game says no] [context deadline exceeded]")

		assert.Equal(t, want, tour(s.ctx, a.Runtime, name))
		assert.True(t, s.runs(owner, name))
		require.NoError(t, must(b.Open(s.ctx, name, "")).Close(s.ctx))
		require.NoError(t, saveload.Erase(s.ctx, a.Saves(), "ana"))
	}
}

func TestAProfileMovesBetweenWorldsOnDifferentNodes(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(func(c *runtime.Config, _ *cluster.Config) { c.Saves.ClaimWait = time.Hour })
	worlds := []*runtime.World{s.open(a, b), s.open(b, a)}
	var before *runtime.Player
	for i := range 6 {
		ana := must(worlds[i%2].Join(s.ctx, "ana"))
		require.Equal(t, i+1, must(runtime.Ask[int](s.ctx, ana, Dig{})))
		if before != nil {
			matches(t, second(runtime.Ask[int](s.ctx, before, Dig{})), runtime.ErrStale, runtime.ErrNotRun)
		}
		before = ana
	}
}

func TestLettersOpenTheirReceiverOnItsNodeHoweverManyTheyAre(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	sender, receiver := s.open(a, a), s.open(a, b)
	require.NoError(t, receiver.Close(s.ctx))
	must(runtime.Ask[struct{}](s.ctx, sender, Post{To: receiver.Name(), Letters: 5, Bytes: 1 << 20}))
	s.await("the receiver opens", func() bool { return s.runs(b, receiver.Name()) })
	receiver = must(a.Open(s.ctx, receiver.Name(), ""))
	s.await("the letters arrive", func() bool { return len(s.entries(receiver)) >= 5 })
	assert.Equal(t, upTo(5), s.entries(receiver))
}

func TestErasingAUserReachesTheOtherNodesWorlds(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w := s.open(b, b)
	must(w.Join(s.ctx, "ana"))
	require.NoError(t, saveload.Erase(s.ctx, a.Saves(), "ana"))
	assert.Equal(t, []string{"ana"}, must(runtime.Ask[Log](s.ctx, w, Read{})).Forgotten)
}

func TestWhatIsTooLargeToCrossSaysSo(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w := s.open(a, b)
	const fits, limit = 4<<20 - 1000, 4 << 20
	matches(t, second(runtime.Ask[int](s.ctx, w, Append{Padding: strings.Repeat("x", limit)})), saveload.ErrTooLarge, runtime.ErrNotRun)
	matches(t, second(runtime.Ask[string](s.ctx, w, Echo{limit})), saveload.ErrTooLarge, runtime.ErrOutcomeUnknown)
	assert.Equal(t, 1, must(runtime.Ask[int](s.ctx, w, Append{Padding: strings.Repeat("x", fits)})))
	assert.Equal(t, fits, len(must(runtime.Ask[string](s.ctx, w, Echo{fits}))))

	events, sizes := must(runtime.Subscribe(s.ctx, w)), []int{1, 50_000, fits, 1}
	for _, size := range append(sizes, limit) {
		runtime.AskAsync[struct{}](w, Shout{Times: 1, Bytes: size})
	}
	for _, size := range sizes {
		assert.Equal(t, size, len(must(events.Next(s.ctx)).Value.(Heard).Padding))
	}
	matches(t, second(events.Next(s.ctx)), saveload.ErrTooLarge)
}

func TestEveryEventIsReadOrCountedAsMissed(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w := s.open(a, b)
	events := must(runtime.Subscribe(s.ctx, w))
	const total = 100_000
	must(runtime.Ask[struct{}](s.ctx, w, Shout{Times: total}))
	missed := 0
	for next := 0; next < total; next++ {
		event := must(events.Next(s.ctx))
		next, missed = next+event.Missed, missed+event.Missed
		require.Equal(t, next, event.Value.(Heard).Number)
	}
	assert.Positive(t, missed)
}

func TestTheLimitsOfAWorldHoldForAllNodesTogether(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(func(c *runtime.Config, _ *cluster.Config) { c.Limits.Subscribers, c.Limits.Commands = 1, 1 })
	far := s.open(a, b)
	near := must(b.Open(s.ctx, far.Name(), ""))
	for range 3 {
		events := must(runtime.Subscribe(s.ctx, far))
		matches(t, second(runtime.Subscribe(s.ctx, near)), runtime.ErrOverloaded)
		events.Close()
	}
	runtime.AskAsync[int](near, Hang{})
	must(near.Save(s.ctx))
	matches(t, second(runtime.Ask[int](s.ctx, far, Append{})), runtime.ErrOverloaded, runtime.ErrNotRun)
	assert.NoError(t, second(far.Save(s.ctx)))
}
