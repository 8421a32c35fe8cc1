package runtime_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func TestAWorldPastItsLimitRefusesWhatMakesItGrowAndIsStillSaved(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		rt := g.start(tinyPieces, func(c *runtime.Config) { c.Limits.WorldBytes = 100_000 })
		w := l.open(rt, "w")
		var rows int
		var err error
		for from := uint32(0); err == nil && from < 50_000; from += 100 {
			if _, err = runtime.Ask[int](l.ctx, w, Stock{From: from, To: from + 100}); err == nil {
				rows += 100
			}
		}
		require.ErrorIs(l, err, runtime.ErrNotRun)
		require.ErrorIs(l, err, saveload.ErrTooLarge)
		assert.ErrorContains(l, err, "Limits.WorldBytes is 100000")
		_, err = w.Join(l.ctx, "ana")
		assert.ErrorIs(l, err, runtime.ErrWorldFull)
		ask[int](l, w, Ring{}, runtime.Durable())
		assert.InDelta(l, 5000, rows, 700, "a row takes 20 bytes")
		assert.Contains(l, l.log.String(), "past a limit")

		assert.Equal(l, rows-1000, ask[int](l, w, Scrap{To: 1000}))
		assert.Equal(l, rows-999, ask[int](l, w, Stock{To: 1}))
		require.NoError(l, w.Close(l.ctx))
		assert.Len(l, g.survey(l.open(rt, "w")).Tables["depot"], rows-999)
	})
}

func TestTimersAreLimitedInCountAndInBytes(t *testing.T) {
	for limit, adjust := range map[string]func(*runtime.Config){
		"Limits.Timers":     func(c *runtime.Config) { c.Limits.Timers = 10 },
		"Limits.WorldBytes": func(c *runtime.Config) { c.Limits.WorldBytes = 11_500 },
	} {
		inLab(t, func(l *lab) {
			g := newDepot(l)
			w := l.open(g.start(adjust), "w")
			set := g.work(func(_ *Depot, w *world.World) error {
				world.After(w, time.Millisecond, Ring{Padding: strings.Repeat("t", 1000)})
				return nil
			})
			for range 11 {
				ask[int](l, w, set)
			}
			_, err := runtime.Ask[int](l.ctx, w, set)
			require.ErrorIs(l, err, runtime.ErrNotRun)
			assert.ErrorContains(l, err, limit)
			l.step(w, 1)
			ask[int](l, w, set)
		})
	}
}

func TestTheOutboxIsLimitedInBytes(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		rt := g.start(tinyPieces, func(c *runtime.Config) { c.Limits.OutboxBytes = 50_000 })
		w := l.open(rt, "w")
		send := func(bytes int) error {
			_, err := runtime.Ask[int](l.ctx, w, g.work(func(_ *Depot, w *world.World) error {
				return world.Send(w, "late", Ring{Padding: strings.Repeat("l", bytes)})
			}))
			return err
		}
		require.ErrorIs(l, send(9000), saveload.ErrTooLarge)
		for range 12 {
			require.NoError(l, send(4000))
		}
		require.NoError(l, w.Close(l.ctx))
		w = l.open(rt, "w")
		err := send(4000)
		require.ErrorIs(l, err, runtime.ErrOverloaded)
		assert.ErrorContains(l, err, "Limits.OutboxBytes")

		late := l.open(rt, "late")
		time.Sleep(time.Minute)
		assert.Len(l, g.survey(late).Rung, 12)
		require.NoError(l, send(4000))
	})
}

func TestRepliesPastTheirLimitAreDroppedAndTheirKeysKept(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		rt := g.start(tinyPieces, func(c *runtime.Config) { c.Limits.ReplyBytes = 20_000 })
		w := l.open(rt, "w")
		ask[string](l, w, Echo{Bytes: 9000}, runtime.IdempotencyKey("huge"), runtime.Durable())
		for i := range 20 {
			ask[string](l, w, Echo{Bytes: 4000}, runtime.IdempotencyKey(fmt.Sprint(i)), runtime.Durable())
		}
		require.NoError(l, w.Close(l.ctx))
		w = l.open(rt, "w")
		for _, key := range []string{"huge", "0", "15"} {
			_, err := runtime.Ask[string](l.ctx, w, Echo{}, runtime.IdempotencyKey(key))
			assert.ErrorIs(l, err, runtime.ErrReplyLost, key)
		}
		assert.Len(l, ask[string](l, w, Echo{}, runtime.IdempotencyKey("16")), 4000)
		assert.Equal(l, 21, g.survey(w).Fed)
	})
}

func TestARememberedReplyIsMigrated(t *testing.T) {
	type till struct{}
	type oldReceipt struct{ Coins int }
	type receipt struct{ Gold int }
	inLab(t, func(l *lab) {
		buy := func(register func(*world.Registry)) (any, error) {
			rt := l.start(func(c *runtime.Config) {
				c.Registry = world.NewRegistry()
				c.Content = tree(`{kind: Experience, name: E, default: true, actions: [{type: AddComponents, world: [Till]}]}`)
				world.Component[till](c.Registry, "Till")
				register(c.Registry)
			})
			defer func() { require.NoError(l, rt.Stop(l.ctx)) }()
			return runtime.Ask[any](l.ctx, l.open(rt, "w"), Pay{}, runtime.IdempotencyKey("k"))
		}
		_, err := buy(func(r *world.Registry) {
			world.Handle(r, "Pay", func(*till, *world.World, Pay) (oldReceipt, error) { return oldReceipt{7}, nil })
		})
		require.NoError(l, err)

		again := func(*till, *world.World, Pay) (receipt, error) { return receipt{-1}, nil }
		_, err = buy(func(r *world.Registry) { world.Handle(r, "Pay", again) })
		require.ErrorIs(l, err, runtime.ErrReplyLost)
		require.ErrorIs(l, err, runtime.ErrOutcomeUnknown, "so it does not look like the handler's refusal")

		rename := saveload.Migrate(1, func(old oldReceipt) (receipt, error) { return receipt{old.Coins}, nil })
		reply, err := buy(func(r *world.Registry) { world.Handle(r, "Pay", again, world.ReplyVersion(2, rename)) })
		require.NoError(l, err)
		assert.Equal(l, receipt{7}, reply)
	})
}
