package runtime_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

func (l *lab) subscribe(from runtime.Sender) *runtime.Subscription {
	l.Helper()
	sub, err := runtime.Subscribe(l.ctx, from)
	require.NoError(l, err)
	return sub
}

func (l *lab) next(sub *runtime.Subscription) runtime.Event {
	l.Helper()
	event, err := sub.Next(l.ctx)
	require.NoError(l, err)
	return event
}

func TestEventsGoToAllOrToOnePlayerAsCopies(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		ana, bo := l.join(w, "ana"), l.join(w, "bo")
		host, anas, bos := l.subscribe(w), l.subscribe(ana), l.subscribe(bo)
		ask[int](l, ana, Take{Items: 5})
		ask[int](l, ana, Give{To: "bo", Items: 2})
		ask[int](l, ana, Take{Items: 1})

		for sub, want := range map[*runtime.Subscription][]int{host: {5, 1}, anas: {5, 1}, bos: {5, 2, 1}} {
			for _, items := range want {
				event := l.next(sub)
				assert.Equal(l, runtime.Event{Name: "Moved", Value: Moved{Items: []int{items}}}, event)
				event.Value.(Moved).Items[0] = -1
			}
		}
		require.NoError(l, bo.Leave(l.ctx))
		_, err := bos.Next(l.ctx)
		assert.ErrorIs(l, err, runtime.ErrStale)
		require.NoError(l, w.Close(l.ctx))
		_, err = host.Next(l.ctx)
		assert.ErrorIs(l, err, runtime.ErrClosed)
	})
}

func TestASubscriberStartsFromASnapshotWithNoGap(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		ana := l.join(w, "ana")
		var clients sync.WaitGroup
		for range vaultItems {
			clients.Go(func() { ask[int](l, ana, Take{Items: 1}) })
			clients.Go(func() {
				view, sub, err := runtime.SubscribeFrom[View](l.ctx, w, Look{})
				require.NoError(l, err)
				for range view.Items {
					l.next(sub)
				}
				time.Sleep(time.Second)
				sub.Close()
				_, err = sub.Next(l.ctx)
				assert.ErrorIs(l, err, runtime.ErrUnsubscribed, "no event comes twice")
			})
		}
		clients.Wait()
	})
}

func TestASlowSubscriberIsToldWhatItMissed(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(func(c *runtime.Config) { c.Limits.Events, c.Limits.Subscribers = 2, 1 }), "w")
		ana, sub := l.join(w, "ana"), l.subscribe(w)
		for items := 1; items <= 5; items++ {
			ask[int](l, ana, Take{Items: items})
		}
		assert.Equal(l, runtime.Event{Name: "Moved", Value: Moved{Items: []int{4}}, Missed: 3}, l.next(sub))
		assert.Zero(l, l.next(sub).Missed)

		_, err := runtime.Subscribe(l.ctx, w)
		assert.ErrorIs(l, err, runtime.ErrOverloaded)
		sub.Close()
		l.subscribe(w)
	})
}

func TestARestartSendsAResetAndNoEventOfTheTurnThatFailed(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w", runtime.Stepped)
		sub := l.subscribe(l.join(w, "ana"))
		l.step(w, 3)
		l.save(w)
		l.step(w, 4)
		_, err := runtime.Ask[int](l.ctx, w, l.script(func(_ *Vault, w *world.World) (int, error) {
			world.Emit(w, Moved{})
			panic("boom")
		}))
		require.Error(l, err)
		event := l.next(sub)
		assert.ErrorContains(l, event.Reset, "boom")
		assert.EqualValues(l, 3, event.Tick)
	})
}
