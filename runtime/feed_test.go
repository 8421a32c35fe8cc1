package runtime_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

func upTo(count int) (numbers []int) {
	for number := 1; number <= count; number++ {
		numbers = append(numbers, number)
	}
	return numbers
}

func feedAll(ctx context.Context, feed *runtime.Feed[Next], from, to int) error {
	for number := from; number <= to; number++ {
		if err := feed.Send(ctx, Next{number}); err != nil {
			return err
		}
	}
	return feed.Flush(ctx)
}

func TestAFeedWaitsForABusyWorld(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		w := l.open(g.start(func(c *runtime.Config) { c.Limits.Commands = 8 }), "w")
		l.store.onCheckpoint("w", taking(time.Millisecond))
		ctx, stop := context.WithCancel(l.ctx)
		defer stop()
		for range 8 {
			go func() {
				for ctx.Err() == nil {
					_, _ = runtime.Ask[string](ctx, w, Echo{}, runtime.Durable()) // these are refused at times
					time.Sleep(700 * time.Microsecond)
				}
			}()
		}
		feed := runtime.NewFeed[Next](w)
		require.NoError(l, feedAll(l.ctx, feed, 1, 300))
		stop()
		time.Sleep(time.Second)
		assert.EqualValues(l, 300, feed.Durable())
		assert.Equal(l, upTo(300), g.survey(w).Rung)
	})
}

func TestAFeedEndsAtItsFirstErrorAndLeavesNoHole(t *testing.T) {
	for name, fail := range map[string]func() error{"refusal": func() error { return errShort }, "panic": func() error { panic("boom") }} {
		inLab(t, func(l *lab) {
			g, failed := newDepot(l), false
			g.onNext = func(_ *world.World, c Next) error {
				if c.Number != 120 || failed {
					return nil
				}
				failed = true
				return fail()
			}
			w := l.open(g.start(), "w")
			l.store.onCheckpoint("w", taking(time.Millisecond))
			feed := runtime.NewFeed[Next](w)
			err := feedAll(l.ctx, feed, 1, 200)
			require.Error(l, err, name)
			assert.Equal(l, err, feed.Send(l.ctx, Next{}), name)
			held := ask[Inventory](l, w, TakeStock{}, runtime.Durable()).Rung
			assert.Equal(l, upTo(len(held)), held, name)
			assert.LessOrEqual(l, int(feed.Durable()), len(held), name)
			if name == "refusal" {
				assert.ErrorIs(l, err, errShort)
				assert.ErrorContains(l, err, "command 120 of the feed")
				assert.Len(l, held, 119)
			}

			require.NoError(l, feedAll(l.ctx, runtime.NewFeed[Next](w), len(held)+1, 200))
			assert.Equal(l, upTo(200), g.survey(w).Rung, name)
		})
	}
}

func TestAFeedOutlastsACallersTimeout(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		w := l.open(g.start(func(c *runtime.Config) { c.Limits.Commands = 4 }), "w")
		l.store.onCheckpoint("w", taking(time.Second))
		ctx, cancel := context.WithTimeout(l.ctx, time.Millisecond)
		defer cancel()
		feed := runtime.NewFeed[Next](w)
		require.ErrorIs(l, feedAll(ctx, feed, 1, 3), runtime.ErrNotRun)
		require.ErrorIs(l, feed.Flush(ctx), runtime.ErrOutcomeUnknown)
		require.NoError(l, feedAll(l.ctx, feed, 3, 4))
		assert.Equal(l, upTo(4), g.survey(w).Rung)
	})
}

func TestACommandThatIsAlwaysDurableWaitsHoweverItIsGiven(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		w := l.open(g.start(), "w")
		ana := l.join(w, "ana")
		pay := g.work(func(_ *Depot, w *world.World) error {
			_, err := world.Do[int](w.Player("ana"), Pay{})
			return err
		})
		l.save(w)
		l.store.onCheckpoint("w", taking(time.Second))
		began := time.Now()
		ask[int](l, ana, Pay{})
		assert.Equal(l, time.Second, time.Since(began))
		ask[int](l, w, pay)
		assert.Equal(l, 2*time.Second, time.Since(began))
		ask[int](l, w, Ring{})
		assert.Equal(l, 2*time.Second, time.Since(began))

		g.do(w, func(_ *Depot, w *world.World) { world.After(w, 1, pay) })
		l.step(w, 1)
		time.Sleep(2 * time.Second)
		assert.EqualValues(l, 1, l.status(w).SavedTick)
	})
}

func TestALetterMayRideOnTheNextAutosave(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		rt := g.start()
		post := func(w *runtime.World, send func(*world.World, string, Ring) error, number int) {
			ask[int](l, w, g.work(func(_ *Depot, w *world.World) error { return send(w, "to", Ring{Number: number}) }))
			time.Sleep(time.Nanosecond)
		}
		to, from := l.open(rt, "to"), l.open(rt, "from", runtime.Autosave(time.Hour))
		revision := l.save(from)
		post(from, world.SendWithAutosave, 1)
		assert.Equal(l, revision, l.status(from).Revision)
		assert.Empty(l, g.survey(to).Rung)
		post(from, world.Send, 2)
		post(from, world.SendWithAutosave, 3)
		assert.Equal(l, upTo(2), g.survey(to).Rung)
		time.Sleep(time.Hour)
		post(l.open(rt, "no autosave"), world.SendWithAutosave, 4)
		assert.Equal(l, upTo(4), g.survey(to).Rung)
	})
}
