package pgstore_test

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

func commitIsOneRoundTrip(t *testing.T, server *testservers.Postgres) {
	r := startRelay(t, server)
	store := open(t, r.url+"&pool_max_conns=1&pool_health_check_period=1h", pgstore.Options{Scratch: true})
	fewest := int32(99) // the first use prepares the statements, and the pool pings a connection after a pause
	for round := range uint64(3) {
		var txns, plain []saveload.Txn
		var keys []saveload.Key
		for i := range 100 {
			keys = append(keys, slot(fmt.Sprint(i)))
			txns = append(txns, put(keys[i], 3*round, "x"), put(keys[i], 3*round+1, "y"))
			plain = append(plain, put(keys[i], 3*round+2, "z"))
		}
		r.roundTrips.Store(0)
		require.NoError(t, store.Commit(t.Context(), txns)[199].Err)
		require.NoError(t, store.Commit(t.Context(), plain)[99].Err)
		_, err := store.Heads(t.Context(), keys)
		require.NoError(t, err)
		fewest = min(fewest, r.roundTrips.Load())
	}
	assert.Equal(t, int32(3), fewest)
}

func lostAnswerIsUnknown(t *testing.T, server *testservers.Postgres) {
	r := startRelay(t, server)
	store := open(t, r.url+"&pool_max_conns=1", pgstore.Options{Scratch: true})
	for serial := range uint64(2) { // so that each statement is prepared, and the lost answer is the commit's
		require.NoError(t, commit(t.Context(), store, put(slot("a"), serial, "one")).Err)
	}
	txn := put(slot("a"), 2, "two")
	r.dropAnswer.Store(true)
	out := commit(t.Context(), store, txn)
	assert.Equal(t, saveload.Unknown, out.Verdict)
	assert.ErrorIs(t, out.Err, saveload.ErrUnavailable)

	record, err := store.Load(t.Context(), slot("a"), 0)
	require.NoError(t, err)
	assert.Equal(t, "two", string(record.Data), "the write landed")
	out = commit(t.Context(), store, txn)
	require.NoError(t, out.Err)
	assert.Equal(t, uint64(3), out.Heads[0].Revision)
}

func ridesOutRestarts(t *testing.T, server *testservers.Postgres) {
	// With these settings, a commit that the store did not make durable itself would be lost in the crash.
	ctx, store := t.Context(), open(t, server.URL+"&synchronous_commit=off", pgstore.Options{Schema: "restarts"})
	run(t, store, "CHECKPOINT")
	for i, end := range []func(){server.Stop, server.Kill} {
		serial := uint64(2 * i)
		require.NoError(t, commit(ctx, store, put(slot("a"), serial, "before")).Err)
		end()
		_, err := store.Load(ctx, slot("a"), 0)
		assert.ErrorIs(t, err, saveload.ErrUnavailable)
		assert.NotContains(t, err.Error(), server.Password)
		txn := put(slot("a"), serial+1, "after")
		assert.Equal(t, saveload.Refused, commit(ctx, store, txn).Verdict)
		server.Start()
		require.NoError(t, commit(ctx, store, txn).Err)
	}
	server.Restart()
	_, err := store.Load(ctx, slot("a"), 4)
	assert.NoError(t, err, "a read should not notice")
}

// fillPool has a store open so many connections, and leaves them unused.
func fillPool(t *testing.T, store *pgstore.Store, connections int) {
	for range connections {
		conn, err := store.Pool().Acquire(t.Context())
		require.NoError(t, err)
		defer conn.Release()
	}
}

func silentConnectionsFailTogether(t *testing.T, server *testservers.Postgres) {
	const connections = 16
	for name, callers := range map[string]int{"one is in use": 1, "all are in use": connections} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startRelay(t, server)
			store := open(t, r.url+"&pool_ping_timeout=200ms", pgstore.Options{Scratch: true})
			require.NoError(t, commit(t.Context(), store, put(slot("a"), 0, "x")).Err)
			fillPool(t, store, connections)
			for _, conn := range store.Pool().AcquireAllIdle(t.Context()) {
				pgstore.MarkUsed(conn.Conn())
				conn.Release()
			}
			r.silenceOpenConnections()

			impatient, cancel := context.WithTimeout(t.Context(), 1100*time.Millisecond)
			defer cancel()
			var calling sync.WaitGroup
			for range callers {
				calling.Go(func() { _, _ = store.Load(impatient, slot("a"), 0) })
			}
			calling.Wait()
			<-impatient.Done()

			// pgx takes 15 s to close a silent connection, and this call must not wait for that.
			patient, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			require.NoError(t, commit(patient, store, put(slot("a"), 1, "y")).Err)
			assert.EqualValues(t, 1, store.Pool().Stat().IdleConns(), "no silent connection is left")
		})
	}
}

// A message holds a gigabyte at most, which a key's records together may exceed.
func noMessageHoldsAWholeHistory(t *testing.T, server *testservers.Postgres) {
	const revisions, recordBytes = 5, 700 << 10
	ctx, r := t.Context(), startRelay(t, server)
	store := open(t, r.url, pgstore.Options{Scratch: true})
	var newestFirst [][]byte
	for i := range revisions {
		data := bytes.Repeat([]byte{byte(i)}, recordBytes)
		txn := put(slot("a"), uint64(i), string(data))
		txn.Writes[0].History = revisions
		require.NoError(t, commit(ctx, store, txn).Err)
		newestFirst = append([][]byte{data}, newestFirst...)
	}
	require.NoError(t, commit(ctx, store, put(slot("b"), 0, "small")).Err)
	dump := func(from *pgstore.Store) (entries []saveload.Entry) {
		require.NoError(t, from.Dump(ctx, func(e saveload.Entry) error {
			entries = append(entries, e)
			return nil
		}))
		require.Len(t, entries, 2)
		assert.True(t, assert.ObjectsAreEqual(newestFirst, entries[0].Records))
		assert.Equal(t, [][]byte{[]byte("small")}, entries[1].Records)
		return entries
	}
	copied := open(t, r.url, pgstore.Options{Scratch: true})
	require.NoError(t, copied.Fill(ctx, dump(store)))
	dump(copied)
	assert.InDelta(t, recordBytes, r.largestMessage(), 4<<10)
}
