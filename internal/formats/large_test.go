package formats_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/testyard"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/saveload/pebblestore"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

var built = testyard.TotalAt(testyard.Deltas)

func startYard(t *testing.T, store saveload.Store) *runtime.Runtime {
	rt := must(runtime.Start(t.Context(), testyard.Config(store)))(t)
	t.Cleanup(func() { _ = rt.Stop(context.Background()) }) // a test may have fenced one of its worlds
	return rt
}

func put(t *testing.T, w *runtime.World, first, count int, parcel testyard.Parcel) {
	t.Helper()
	must(runtime.Ask[int](t.Context(), w, testyard.Put{First: first, Count: count, Parcel: parcel}, runtime.Durable()))(t)
}

func newest(t *testing.T, rt *runtime.Runtime, name string) uint64 {
	return must(rt.Revisions(t.Context(), name))(t)[0].Revision
}

func TestLargeWorldsOnEachStore(t *testing.T) {
	for name, open := range map[string]func(*testing.T) saveload.Store{
		"memory": func(*testing.T) saveload.Store { return memstore.New() },
		"pebble": func(t *testing.T) saveload.Store {
			return must(pebblestore.Open(t.TempDir(), pebblestore.Options{}))(t)
		},
		"postgres": func(t *testing.T) saveload.Store {
			return must(pgstore.Open(t.Context(), testservers.StartPostgres(t).URL, pgstore.Options{}))(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := open(t)
			t.Cleanup(func() { assert.NoError(t, store.Close()) })
			rt := startYard(t, store)
			t.Run("is read, copied and deleted", func(t *testing.T) { checkReaders(t, rt, store) })
			t.Run("is forked while it runs", func(t *testing.T) { checkForksOfARunningWorld(t, rt) })
			t.Run("is damaged", func(t *testing.T) { checkDamage(t, rt, store) })
		})
	}
}

func checkReaders(t *testing.T, rt *runtime.Runtime, store saveload.Store) {
	ctx := t.Context()
	testyard.Build(ctx, t, rt, "yard")
	pieces := testyard.Pieces(ctx, t, store, "yard")
	require.Greater(t, len(pieces), 20)
	require.NoError(t, rt.Fork(ctx, "yard", "yard 2", runtime.ForkOptions{}))
	require.ErrorIs(t, rt.Fork(ctx, "yard", "yard 2", runtime.ForkOptions{}), runtime.ErrExists)

	var names []string
	for listing, err := range rt.StoredWorlds(ctx, "") {
		require.NoError(t, err)
		names = append(names, listing.Slot.Name)
	}
	assert.Equal(t, []string{"yard", "yard 2"}, names)
	assert.Empty(t, must(rt.CheckStored(ctx))(t))

	contents := must(rt.StoredContents(ctx, "yard", 0))(t)
	assert.Greater(t, contents.Bytes, int64(testyard.MaxPayloadBytes))
	assert.Equal(t, []runtime.TableInfo{{Field: "Parcels", Rows: testyard.Parcels, Shown: 1000}}, contents.Components[0].Tables)
	var shown struct{ Parcels map[int]testyard.Parcel }
	require.NoError(t, json.Unmarshal(contents.Components[0].State, &shown))
	assert.Len(t, shown.Parcels, 1000)
	assert.Equal(t, 2, shown.Parcels[0].Weight, "a delta has changed it")

	dir := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, rt.Backup(ctx, dir))
	backup := must(pebblestore.Open(dir, pebblestore.Options{MustExist: true}))(t)
	t.Cleanup(func() { assert.NoError(t, backup.Close()) })
	assert.Equal(t, built, testyard.Resume(ctx, t, startYard(t, backup), "yard"))

	w := must(rt.Open(ctx, "yard", ""))(t)
	before := newest(t, rt, "yard")
	must(runtime.Ask[int](ctx, w, testyard.Put{Count: testyard.Parcels}))(t)
	_, err := rt.Rollback(ctx, "yard", before, runtime.RollbackOptions{})
	require.ErrorIs(t, err, runtime.ErrOpen)
	require.ErrorIs(t, rt.Delete(ctx, "yard"), runtime.ErrOpen)
	require.NoError(t, w.Close(ctx))
	must(rt.Rollback(ctx, "yard", before, runtime.RollbackOptions{}))(t)
	must(rt.StoredContents(ctx, "yard", before+1))(t)
	assert.Equal(t, built, testyard.Resume(ctx, t, rt, "yard"))

	require.NoError(t, rt.Delete(ctx, "yard"))
	assert.Empty(t, testyard.Pieces(ctx, t, store, "yard"))
	assert.Equal(t, built, testyard.Resume(ctx, t, rt, "yard 2"))
}

func checkForksOfARunningWorld(t *testing.T, rt *runtime.Runtime) {
	ctx := t.Context()
	w := must(rt.Open(ctx, "busy", ""))(t)
	must(w.Join(ctx, "ana"))(t)
	put(t, w, 0, 300, testyard.Parcel{Weight: 1})
	done := make(chan error)
	go func() {
		var errs error
		for i := range 40 {
			_, err := runtime.Ask[int](ctx, w, testyard.Put{First: i * 30 % 300, Count: 30, Parcel: testyard.Parcel{Weight: i}}, runtime.Durable())
			errs = errors.Join(errs, err)
		}
		done <- errs
	}()
	for i := range 4 {
		name := fmt.Sprint("fork ", i)
		if assert.NoError(t, rt.Fork(ctx, "busy", name, runtime.ForkOptions{})) {
			assert.Equal(t, 300, testyard.Resume(ctx, t, rt, name).Parcels)
		}
	}
	require.NoError(t, <-done)
}

func checkDamage(t *testing.T, rt *runtime.Runtime, store saveload.Store) {
	ctx := t.Context()
	damaged := func(name string, key func() saveload.Key, data []byte) {
		testyard.Build(ctx, t, rt, name)
		testyard.Overwrite(ctx, t, store, key(), data)
		_, err := rt.Open(ctx, name, "")
		require.ErrorIs(t, err, saveload.ErrCorrupt)
		_, err = rt.StoredContents(ctx, name, 0)
		require.ErrorIs(t, err, saveload.ErrCorrupt)
		require.ErrorIs(t, rt.Fork(ctx, name, "never", runtime.ForkOptions{}), saveload.ErrCorrupt)
		problems := must(rt.CheckStored(ctx))(t)
		require.Len(t, problems, 1)
		require.ErrorIs(t, problems[0], saveload.ErrCorrupt)
	}
	force := runtime.RollbackOptions{Force: true}
	for name, data := range map[string][]byte{"a missing delta": nil, "a garbled delta": []byte("garbage")} {
		damaged(name, func() saveload.Key { return testyard.DeltaAt(ctx, t, store, name, 4) }, data)
		_, err := rt.Rollback(ctx, name, newest(t, rt, name), runtime.RollbackOptions{})
		require.ErrorIs(t, err, saveload.ErrCorrupt)
		require.ErrorContains(t, err, "the last whole checkpoint, at tick 3")
		must(rt.Rollback(ctx, name, newest(t, rt, name), force))(t)
		assert.Equal(t, testyard.TotalAt(3), testyard.Resume(ctx, t, rt, name))
	}

	damaged("root", func() saveload.Key { return chain.RootKey("root") }, []byte("garbage"))
	must(rt.Rollback(ctx, "root", newest(t, rt, "root")-1, force))(t)
	assert.Equal(t, built, testyard.Resume(ctx, t, rt, "root"))

	damaged("base", func() saveload.Key { return testyard.Pieces(ctx, t, store, "base")[3] }, nil)
	_, err := rt.Rollback(ctx, "base", newest(t, rt, "base"), force)
	require.ErrorIs(t, err, saveload.ErrCorrupt)
	require.ErrorContains(t, err, "of its base")
	require.NoError(t, rt.Delete(ctx, "base"))
	assert.Empty(t, testyard.Pieces(ctx, t, store, "base"))
}

func TestAForgottenUsersRowsLeaveTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memstore.New()
		stored := func(text string) (found bool) {
			for _, key := range append(testyard.Pieces(ctx, t, store, "yard"), chain.RootKey("yard")) {
				found = found || bytes.Contains(must(chain.Direct{Store: store}.StartLoad(ctx, key, 0)())(t).Value, []byte(text))
			}
			return found
		}
		w := must(startYard(t, store).Open(ctx, "yard", ""))(t)
		put(t, w, 0, 1000, testyard.Parcel{Owner: "bo"})
		put(t, w, 500, 20, testyard.Parcel{Owner: "anastasia"})
		require.NoError(t, w.Forget(ctx, "anastasia"))
		synctest.Wait()
		require.True(t, stored("anastasia"), "the revision before the new base still needs the old one")
		put(t, w, 0, 1, testyard.Parcel{})
		synctest.Wait()
		require.False(t, stored("anastasia"))
	})
}

// gatedStore shows each transaction to a test, which may hold it up or refuse it.
type gatedStore struct {
	saveload.Store
	before func(saveload.Txn) error
}

func (s *gatedStore) Commit(ctx context.Context, txns []saveload.Txn) (outcomes []saveload.Outcome) {
	for i, txn := range txns {
		if err := s.before(txn); err != nil {
			outcomes = append(outcomes, saveload.Outcome{Verdict: saveload.Refused, Err: err})
		} else {
			outcomes = append(outcomes, s.Store.Commit(ctx, txns[i:i+1])...)
		}
	}
	return outcomes
}

func TestATinyCommandInALargeWorldIsOneSmallTransaction(t *testing.T) {
	var sent []saveload.Txn
	rt := startYard(t, &gatedStore{memstore.New(), func(txn saveload.Txn) error {
		sent = append(sent, txn)
		return nil
	}})
	testyard.Build(t.Context(), t, rt, "yard")
	w := must(rt.Open(t.Context(), "yard", ""))(t)
	sent = nil
	put(t, w, 7, 1, testyard.Parcel{Weight: 9})
	require.Len(t, sent, 1)
	require.Len(t, sent[0].Writes, 1)
	require.Less(t, sent[0].Writes[0].Record.Info.Size, int64(512))
}

func TestAForkThatFailsOrIsOvertakenLeavesNoPiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memstore.New()
		other := startYard(t, store)
		testyard.Build(ctx, t, other, "yard")
		sent, third := 0, func() error { return saveload.ErrFull }
		rt := startYard(t, &gatedStore{store, func(saveload.Txn) error {
			if sent++; sent == 3 {
				return third()
			}
			return nil
		}})
		require.ErrorIs(t, rt.Fork(ctx, "yard", "fork", runtime.ForkOptions{}), saveload.ErrFull)
		require.Empty(t, testyard.Pieces(ctx, t, store, "fork"))

		sent, third = 0, func() error {
			w, err := other.Open(ctx, "fork", "")
			if err != nil {
				return err
			}
			return w.Close(ctx)
		}
		require.ErrorIs(t, rt.Fork(ctx, "yard", "fork", runtime.ForkOptions{}), runtime.ErrExists)
		require.Zero(t, testyard.Resume(ctx, t, other, "fork"))
		require.Empty(t, testyard.Pieces(ctx, t, store, "fork"))
	})
}

func TestAnOwnerWhoHasLostTheWorldChangesNoPiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memstore.New()
		stale, owner := startYard(t, store), startYard(t, store)
		testyard.Build(ctx, t, stale, "yard")
		lost := must(stale.Open(ctx, "yard", ""))(t)
		w := must(owner.Open(ctx, "yard", ""))(t)
		put(t, w, 0, testyard.Parcels, testyard.Parcel{Weight: 3})

		_, err := runtime.Ask[int](ctx, lost, testyard.Put{Count: testyard.Parcels, Parcel: testyard.Parcel{Weight: 4}}, runtime.Durable())
		require.ErrorIs(t, err, saveload.ErrFenced)
		require.NoError(t, w.Close(ctx))
		require.Equal(t, 3*testyard.Parcels, testyard.Resume(ctx, t, owner, "yard").Weight)
	})
}

func TestARowThatNoRecordCanHoldIsNamed(t *testing.T) {
	w := must(startYard(t, memstore.New()).Open(t.Context(), "yard", ""))(t)
	huge := testyard.Put{Count: 1, Parcel: testyard.Parcel{Owner: string(make([]byte, testyard.MaxPayloadBytes))}}
	_, err := runtime.Ask[int](t.Context(), w, huge, runtime.Durable())
	require.ErrorIs(t, err, saveload.ErrTooLarge)
	require.ErrorContains(t, err, "a row of table Parcels of component Yard is too large")
	require.ErrorContains(t, err, "MaxPayloadBytes is 16384")
	put(t, w, 0, 1, testyard.Parcel{})
}
