package runtime_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func TestWorldsAreListedResumedOnlyAndDeleted(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		_, err := rt.Open(l.ctx, "b", "", runtime.ResumeOnly())
		require.ErrorIs(l, err, saveload.ErrNotFound)
		b, a := l.open(rt, "b"), l.open(rt, "../a")
		ask[int](l, b, Note{})
		ana := l.join(b, "ana")
		require.NoError(l, a.Close(l.ctx))
		l.save(b)
		stored := func() (names []string) {
			for listing, err := range rt.StoredWorlds(l.ctx, "") {
				require.NoError(l, err)
				names = append(names, listing.Slot.Name)
			}
			return names
		}
		assert.Equal(l, []string{"../a", "b"}, stored())
		running, err := rt.Worlds(l.ctx)
		require.NoError(l, err)
		require.Len(l, running, 1)
		assert.Equal(l, "b", running[0].Name)

		assert.ErrorIs(l, rt.Delete(l.ctx, "b"), runtime.ErrOpen)
		require.NoError(l, b.Close(l.ctx))
		require.NoError(l, rt.Delete(l.ctx, "b"))
		assert.ErrorIs(l, rt.Delete(l.ctx, "b"), saveload.ErrNotFound)
		assert.Equal(l, []string{"../a"}, stored())
		assert.Empty(l, l.view(l.open(rt, "b")).Notes)

		_, err = runtime.Ask[View](l.ctx, b, Look{})
		assert.ErrorIs(l, err, runtime.ErrClosed)
		assert.ErrorIs(l, err, runtime.ErrNotRun)
		assert.NoError(l, ana.Drop(l.ctx))
		assert.NoError(l, ana.Leave(l.ctx))
	})
}

func TestAForkHasPrivateProfilesAndGoesItsOwnWay(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		base := l.open(rt, "base", runtime.Stepped)
		ana, bo := l.join(base, "ana"), l.join(l.open(rt, "elsewhere"), "bo")
		ask[int](l, ana, Take{Items: 5}, runtime.Durable())
		ask[int](l, bo, Take{Items: 2}, runtime.Durable())
		for name, seed := range map[string]*uint64{"same": nil, "other": new(uint64)} {
			require.NoError(l, rt.Fork(l.ctx, "base", name, runtime.ForkOptions{Seed: seed}))
		}
		assert.ErrorIs(l, rt.Fork(l.ctx, "base", "same", runtime.ForkOptions{}), runtime.ErrExists)
		ask[int](l, ana, Take{Items: 1}, runtime.Durable())

		same, other := l.open(rt, "same", runtime.Stepped), l.open(rt, "other", runtime.Stepped)
		for _, w := range []*runtime.World{base, same, other} {
			l.step(w, 10)
		}
		assert.Equal(l, l.view(base).Noise, l.view(same).Noise)
		assert.NotEqual(l, l.view(base).Noise, l.view(other).Noise)

		l.in(same, func(v *Vault, w *world.World) { assert.ErrorIs(l, v.send(w, "base", 1), saveload.ErrInvalid) })
		copied := l.join(same, "ana")
		assert.Equal(l, 55, ask[int](l, copied, Take{Items: 50}))
		assert.Equal(l, 3, ask[int](l, l.join(same, "bo"), Take{Items: 1}))
		require.NoError(l, copied.Leave(l.ctx))
		assert.Equal(l, 55, ask[int](l, l.join(same, "ana"), Take{}))
		assert.Equal(l, 6, ask[int](l, ana, Take{}, runtime.Durable()))
		assert.Equal(l, 2, ask[int](l, bo, Take{}, runtime.Durable()))
	})
}

func TestARollbackIsRefusedWhereTheOtherSideHasChanged(t *testing.T) {
	for name, entangle := range map[string]func(*lab, *runtime.World){
		"a profile": func(l *lab, w *runtime.World) { ask[int](l, l.join(w, "ana"), Take{Items: 5}) },
		"a world":   func(l *lab, w *runtime.World) { l.post(w, "other", 5) },
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab) {
				rt := l.start(func(c *runtime.Config) { c.Saves.History = 20 })
				w, other := l.open(rt, "w", runtime.Stepped), l.open(rt, "other")
				kept := l.save(w)
				l.step(w, 9)
				_, err := rt.Rollback(l.ctx, "w", kept, runtime.RollbackOptions{Force: true})
				require.ErrorIs(l, err, runtime.ErrOpen)
				require.NoError(l, w.Close(l.ctx))
				revision, err := rt.Rollback(l.ctx, "w", kept, runtime.RollbackOptions{})
				require.NoError(l, err)
				assert.Greater(l, revision, kept+1)

				w = l.open(rt, "w", runtime.Stepped)
				assert.Zero(l, l.view(w).Tick)
				entangle(l, w)
				synctest.Wait()
				require.NoError(l, w.Close(l.ctx))
				_, err = rt.Rollback(l.ctx, "w", kept, runtime.RollbackOptions{})
				require.ErrorIs(l, err, runtime.ErrEntangled)
				_, err = rt.Rollback(l.ctx, "w", kept, runtime.RollbackOptions{Force: true})
				require.NoError(l, err)

				w = l.open(rt, "w")
				before := l.view(other).Items
				assert.Equal(l, vaultItems, l.view(w).Items)
				l.post(w, "other", 1)
				synctest.Wait()
				assert.Equal(l, before+1, l.view(other).Items, "new letters are not taken for old ones")
			})
		})
	}
}

func TestABackupOfARunningRuntimeResumes(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	start := func(data string) (*runtime.Runtime, *runtime.Player) {
		rt, err := runtime.Start(ctx, runtime.Config{Content: tree(testContent), Registry: (&game{}).registry(), DataDir: dir + data})
		require.NoError(t, err)
		w, err := rt.Open(ctx, "w", "")
		require.NoError(t, err)
		ana, err := w.Join(ctx, "ana")
		require.NoError(t, err)
		return rt, ana
	}
	for i, data := range []string{"/live", "/live", "/backup"} {
		rt, ana := start(data)
		items, err := runtime.Ask[int](ctx, ana, Take{Items: 1}, runtime.Durable())
		require.NoError(t, err)
		assert.Equal(t, i+1, items)
		if i == 1 {
			require.NoError(t, rt.Backup(ctx, dir+"/backup"))
		}
		require.NoError(t, rt.Stop(ctx))
	}
}

// unreadableNewest fails each load of a newest revision.
type unreadableNewest struct {
	saveload.Store
	err error
}

func (s unreadableNewest) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	if revision == 0 {
		return saveload.Record{}, s.err
	}
	return s.Store.Load(ctx, key, revision)
}

func TestAForcedRollbackPassesOverDamageButNotOverAnOutage(t *testing.T) {
	for fault, want := range map[error]error{saveload.ErrCorrupt: nil, saveload.ErrUnavailable: saveload.ErrUnavailable} {
		inLab(t, func(l *lab) {
			rt := l.start(func(c *runtime.Config) { c.Store = unreadableNewest{l.store, fault} })
			w := l.open(rt, "w")
			kept := l.save(w)
			require.NoError(l, w.Close(l.ctx))
			_, err := rt.Rollback(l.ctx, "w", kept, runtime.RollbackOptions{Force: true})
			assert.ErrorIs(l, err, want)
		})
	}
}
