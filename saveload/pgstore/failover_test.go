package pgstore_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

func holds(t *testing.T, conn *pgx.Conn, condition string) (yes bool) {
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT "+condition).Scan(&yes))
	return yes
}

func await(t *testing.T, conn *pgx.Conn, condition string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(t, conn, condition); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "still not true: %s", condition)
	}
}

// requireSynchronousStandby makes commits wait for a standby that is there. It returns once they do.
func requireSynchronousStandby(t *testing.T, admin *pgx.Conn) {
	exec(t, admin, "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()")
	await(t, admin, "EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')")
	exec(t, admin, "CHECKPOINT") // it is the checkpointer that tells the other processes
}

func TestTheStoreFollowsASwitchover(t *testing.T) {
	t.Parallel()
	ctx, old := t.Context(), testservers.StartPostgres(t)
	next, admin := old.StartStandby(), connect(t, old.URL)
	requireSynchronousStandby(t, admin)
	url := old.URLAt(old.Address, next.Address)
	writer, reader, eraser := open(t, url, pgstore.Options{}), open(t, url, pgstore.Options{}), open(t, url, pgstore.Options{})
	oldOnly := open(t, old.URL, pgstore.Options{})
	require.NoError(t, commit(ctx, writer, put(slot("a"), 0, "before")).Err)
	fillPool(t, writer, 4)
	fillPool(t, reader, 4)

	// The old primary first stops taking writes, and keeps its connections.
	exec(t, admin, "ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
	for _, store := range []*pgstore.Store{writer, reader, eraser, oldOnly} {
		for _, conn := range store.Pool().AcquireAllIdle(ctx) {
			await(t, conn.Conn(), "current_setting('transaction_read_only') = 'on'")
			conn.Release()
		}
	}
	next.Promote()
	require.NoError(t, commit(ctx, writer, put(slot("b"), 0, "during")).Err)
	assert.EqualValues(t, 1, writer.Pool().Stat().IdleConns(), "the connections to the old primary have gone")
	assert.Equal(t, "during", load(t, reader, "b"))
	assert.NoError(t, eraser.Erase(ctx, "bo"))
	_, err := oldOnly.Load(ctx, slot("b"), 0)
	assert.ErrorIs(t, err, saveload.ErrUnavailable)

	// It then comes back as a standby, and is still the first in the URL.
	old.Demote()
	late := open(t, url, pgstore.Options{})
	require.NoError(t, commit(ctx, late, put(slot("c"), 0, "after")).Err)
	assert.Equal(t, "before", load(t, late, "a"))
	assert.Equal(t, "after", load(t, reader, "c"))
	_, err = oldOnly.Load(ctx, slot("c"), 0)
	assert.ErrorIs(t, err, saveload.ErrUnavailable)
	assert.ErrorIs(t, oldOnly.Dump(ctx, func(saveload.Entry) error { return nil }), saveload.ErrUnavailable)
	_, err = pgstore.Open(ctx, old.URL, pgstore.Options{})
	assert.ErrorContains(t, err, "target_session_attrs=read-only")

	onPurpose := open(t, url+"&target_session_attrs=read-only", pgstore.Options{})
	assert.Equal(t, "before", load(t, onPurpose, "a"))
	assert.Equal(t, saveload.Refused, commit(ctx, onPurpose, put(slot("d"), 0, "x")).Verdict)
}

// A pooler keeps its clients' connections while the server behind them changes.
func TestAStandbyBehindPgBouncerIsNotRead(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), testservers.StartPostgres(t)
	pooler := testservers.StartPgBouncer(t, server, 2)
	store := open(t, pooler.URL, pgstore.Options{})
	require.NoError(t, commit(ctx, store, put(slot("a"), 0, "x")).Err)
	server.Demote()
	_, err := store.Load(ctx, slot("saved elsewhere since"), 0)
	assert.ErrorIs(t, err, saveload.ErrUnavailable)
	assert.ErrorContains(t, err, "takes no writes")
	server.Promote()
	require.NoError(t, commit(ctx, store, put(slot("a"), 1, "y")).Err)
}

func TestAWriteThatNoSynchronousStandbyHasIsUnknown(t *testing.T) {
	t.Parallel()
	ctx, primary := t.Context(), testservers.StartPostgres(t)
	standby, admin := primary.StartStandby(), connect(t, primary.URL)
	requireSynchronousStandby(t, admin)
	exec(t, admin, "ALTER DATABASE postgres SET client_min_messages = error") // which would hide the only sign
	stores := map[string]*pgstore.Store{
		"direct": open(t, primary.URL, pgstore.Options{}),
		"pooled": open(t, testservers.StartPgBouncer(t, primary, 2).URL, pgstore.Options{}),
	}
	var unknown []saveload.Txn
	for name, store := range stores {
		users := saveload.Key{Slot: saveload.Slot{User: name, Name: "x"}}
		for _, key := range []saveload.Key{slot(name), users} {
			require.NoError(t, commit(ctx, store, put(key, 0, "first")).Err)
		}
	}
	standby.Stop()

	// cancelled runs a write, and cancels its wait for the standby, as an operator would.
	cancelled := func(write func()) {
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			write()
		}()
		for {
			select {
			case <-ended:
				return
			case <-time.After(5 * time.Millisecond):
				exec(t, admin, `SELECT pg_cancel_backend(pid) FROM pg_stat_activity
					WHERE wait_event = 'SyncRep' AND backend_type = 'client backend'`)
			}
		}
	}
	for name, store := range stores {
		for _, txn := range []saveload.Txn{put(slot(name), 1, "second"), put(slot(name+" new"), 0, "second")} {
			for attempt := range 2 { // the second finds the write there, and must not take that for proof
				var out saveload.Outcome
				cancelled(func() { out = commit(ctx, store, txn) })
				assert.Equal(t, saveload.Unknown, out.Verdict, "%s, attempt %d", name, attempt)
				assert.ErrorContains(t, out.Err, "synchronous standby")
			}
			unknown = append(unknown, txn)
		}
		assert.Equal(t, "second", load(t, store, name), "reads show the primary")
		for attempt := range 2 {
			var err error
			cancelled(func() { err = store.Erase(ctx, name) })
			assert.ErrorIs(t, err, saveload.ErrUnavailable, "%s, attempt %d", name, attempt)
		}
	}

	standby.Start()
	store := open(t, primary.URLAt(primary.Address, standby.Address), pgstore.Options{})
	for _, out := range store.Commit(ctx, unknown) {
		require.NoError(t, out.Err)
	}
	primary.Kill()
	standby.Promote()
	for _, txn := range unknown {
		assert.Equal(t, "second", load(t, store, txn.Writes[0].Key.Name))
	}
}
