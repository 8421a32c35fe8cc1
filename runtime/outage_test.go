package runtime_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

func TestAHolderThatIsTryingToSaveKeepsTheProfile(t *testing.T) {
	for name, fault := range map[string]func() error{"stall": taking(6 * time.Second), "full": func() error { return saveload.ErrFull }} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab) {
				rt := l.start()
				old, next := l.open(rt, "old", runtime.Stepped), l.open(rt, "next", runtime.Stepped)
				ana, bo := l.join(old, "ana"), l.join(old, "bo")
				l.save(old)
				ask[int](l, ana, Take{Items: 3})
				ask[int](l, bo, Take{Items: 4})
				l.store.onCheckpoint("old", fault)
				time.AfterFunc(12*time.Second, func() { l.store.set(nil) })
				l.join(next, "ana")
				time.Sleep(time.Minute)
				assert.Equal(l, 3, l.view(next).Bags["ana"])
				assert.Equal(l, 4, l.view(old).Bags["bo"])
				assert.Zero(l, l.status(old).Restarts)
			})
		})
	}
}

func TestAJoinFailsWhileTheHolderCannotSave(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		old, next := l.open(rt, "old", runtime.Stepped), l.open(rt, "next", runtime.Stepped)
		ask[int](l, l.join(old, "ana"), Take{Items: 3})
		l.store.onCheckpoint("old", func() error { return saveload.ErrFull })
		_, err := next.Join(l.ctx, "ana")
		require.ErrorIs(l, err, saveload.ErrClaimed)
		l.store.set(nil)
		l.join(next, "ana")
		assert.Equal(l, 3, l.view(next).Bags["ana"])
	})
}

func TestNobodyWaitsForEverOnACheckpointInDoubt(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Limits.Commands = 4 })
		w := l.open(rt, "w", runtime.Stepped)
		ana := l.join(w, "ana")
		l.save(w)
		watcher := rt.Watch()
		l.store.onCheckpoint("w", func() error {
			l.store.set(func(saveload.Txn) error { return saveload.ErrUnavailable })
			time.Sleep(20 * time.Minute)
			return nil
		})
		ctx, cancel := context.WithTimeout(l.ctx, 2*time.Minute)
		defer cancel()
		for range 10 {
			_, err := runtime.Ask[int](ctx, ana, Take{Items: 1}, runtime.Durable())
			require.ErrorIs(l, err, runtime.ErrOutcomeUnknown)
		}
		require.ErrorIs(l, ana.Leave(ctx), runtime.ErrOutcomeUnknown)
		require.NoError(l, ctx.Err())
		assert.Equal(l, vaultItems-10, l.view(w).Items)
		require.ErrorIs(l, l.status(w).SaveErr, runtime.ErrOutcomeUnknown)
		assert.Len(l, l.notices(watcher, runtime.NoticeSaveFailed), 1)

		l.store.set(nil)
		time.Sleep(time.Minute)
		require.NoError(l, l.status(w).SaveErr)
		require.Error(l, l.crash(w))
		assert.Equal(l, vaultItems-10, l.view(w).Items)
	})
}

func TestClosingASleepingWorldOutlastsAnOutage(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		w := l.open(rt, "w", runtime.SleepAfter(time.Second))
		l.join(w, "ana")
		time.Sleep(time.Minute)
		l.store.set(func(saveload.Txn) error { return saveload.ErrUnavailable })
		time.AfterFunc(time.Minute, func() { l.store.set(nil) })
		require.NoError(l, w.Close(l.ctx))
		heads, err := l.store.Heads(l.ctx, []saveload.Key{{Space: saveload.SpaceProfiles, Slot: saveload.Slot{User: "ana"}}})
		require.NoError(l, err)
		assert.Empty(l, heads[0].Holder)
		require.NoError(l, rt.Delete(l.ctx, "w"))
	})
}

func TestTheLogSaysWhatAPanicAndACrashHaveUndone(t *testing.T) {
	inLab(t, func(l *lab) {
		first := l.start()
		require.NoError(l, l.open(first, "w", runtime.Stepped).Close(l.ctx))
		w := l.open(first, "w", runtime.Stepped)
		l.step(w, 7)
		l.save(w)
		l.step(w, 5)
		require.Error(l, l.crash(w))
		assert.Contains(l, l.log.String(), "tick=12 ticks_undone=5 command=Script")
		assert.NotContains(l, l.log.String(), "was not closed")

		time.Sleep(time.Minute)
		l.open(l.start(), "w", runtime.Stepped)
		assert.Regexp(l, `level=WARN msg="a world that was not closed.* world=w tick=7 age=1m5`, l.log.String())
	})
}

// slowHeads takes a second to describe a world.
type slowHeads struct{ saveload.Store }

func (s slowHeads) Heads(ctx context.Context, keys []saveload.Key) ([]saveload.Head, error) {
	if keys[0].Space == saveload.SpaceWorlds {
		time.Sleep(time.Second)
	}
	return s.Store.Heads(ctx, keys)
}

func TestAPlayerRejoinsATakenOverWorldThoughTheStoreIsSlowerThanClaimWait(t *testing.T) {
	inLab(t, func(l *lab) {
		l.join(l.open(l.start(), "w", runtime.Stepped), "ana")
		successor := l.start(func(c *runtime.Config) { c.Store, c.Saves.ClaimWait = slowHeads{l.store}, time.Millisecond })
		_, err := l.open(successor, "w", runtime.Stepped).Join(l.ctx, "ana")
		assert.NoError(l, err)
	})
}
