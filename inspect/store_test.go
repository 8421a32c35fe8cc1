package inspect_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

type faultyStore struct {
	saveload.Store
	full, damaged atomic.Bool
	gate          atomic.Pointer[chan struct{}] // holds commits up until it is closed
	// loadErr, if set, says why a revision cannot be loaded, or returns nil.
	loadErr atomic.Pointer[func(key saveload.Key, revision uint64) error]
}

func startFaulty(t *testing.T) (*fixture, *faultyStore) {
	store := &faultyStore{}
	return start(t, inspect.Options{ShowData: true}, func(c *runtime.Config) { store.Store, c.Store = c.Store, store }), store
}

func (s *faultyStore) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	if gate := s.gate.Load(); gate != nil {
		<-*gate
	}
	if !s.full.Load() {
		return s.Store.Commit(ctx, txns)
	}
	outcomes := make([]saveload.Outcome, len(txns))
	for i := range outcomes {
		outcomes[i] = saveload.Outcome{Verdict: saveload.Refused, Err: saveload.ErrFull}
	}
	return outcomes
}

func (s *faultyStore) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	if s.damaged.Load() {
		return saveload.Record{}, saveload.ErrCorrupt
	}
	if loadErr := s.loadErr.Load(); loadErr != nil {
		if err := (*loadErr)(key, revision); err != nil {
			return saveload.Record{}, err
		}
	}
	return s.Store.Load(ctx, key, revision)
}

func (s *faultyStore) List(ctx context.Context, space saveload.Space, q saveload.Query) ([]saveload.Listing, error) {
	rows, err := s.Store.List(ctx, space, q)
	if s.damaged.Load() {
		rows[0] = saveload.Listing{Slot: rows[0].Slot, Err: saveload.ErrCorrupt}
	}
	return rows, err
}

func TestAWorldThatCannotSaveIsInTrouble(t *testing.T) {
	f, store := startFaulty(t)
	w := f.open("vale")
	store.full.Store(true)
	defer store.full.Store(false)
	_, err := runtime.Ask[bool](t.Context(), w, Hide{}, runtime.Durable())
	require.ErrorIs(t, err, saveload.ErrFull)
	assert.Regexp(t, "vale Not saving .*the store is full", f.get("?show=trouble").text())
}

func TestAStoreThatHangsLeavesTheRestOfAWorldsPage(t *testing.T) {
	f, store := startFaulty(t)
	w := f.open("vale")
	f.hide(w, "")
	gate := make(chan struct{})
	defer close(gate)
	store.gate.Store(&gate)
	inspect.SetPartTimeout(f.handler, 3*time.Second)
	runtime.AskAsync[bool](w, Hide{}, runtime.Durable())
	require.Eventually(t, func() bool { return strings.Contains(f.get("").text(), "and 1 save") }, 10*time.Second, time.Millisecond)
	assert.Regexp(t, "Vault version 1 Active .*The store has not answered", f.get(worldQuery("world", "vale")).text())
}

func TestDamageIsShownWhereItIs(t *testing.T) {
	f, store := startFaulty(t)
	f.hide(f.open("vale"), "")
	save(f, vaults, "ana", "box", Vault{})
	save(f, vaults, "ana", "chest", Vault{})
	store.damaged.Store(true)
	assert.Contains(t, f.get("?view=slots").text(), "ana box the stored data is corrupt ana chest vault")
	assert.Contains(t, f.get("?view=stored").text(), "vale the stored data is corrupt")
	assert.Regexp(t, "History .* 1 vault .*Payload .*corrupt", f.get("?view=slot&user=ana&name=box").text())
	assert.Equal(t, http.StatusInternalServerError, f.request("GET", worldQuery("checkpoint", "vale")).Code)
}

func TestAStoreThatHangsIsTroubleForSlotsAndForWorldsThatLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, store := startFaulty(t)
		gate := make(chan struct{})
		store.gate.Store(&gate)
		go func() { _, _ = vaults.Save(t.Context(), f.rt.Saves(), saveload.Slot{Name: "box"}, Vault{}) }()
		_, err := f.rt.OpenAsync(t.Context(), "vale", "")
		require.NoError(t, err)
		time.Sleep(time.Second)
		assert.NotRegexp(t, "not confirming|Not loading", f.get("").text())
		time.Sleep(10 * time.Second)
		assert.Regexp(t, "The store is not confirming saves.* In trouble 1 1 not loading .* vale Not loading", f.get("").text())
		close(gate)
		time.Sleep(10 * time.Second)
		assert.Regexp(t, "UTC Live In trouble 0 .* vale Loaded", f.get("").text())
	})
}
