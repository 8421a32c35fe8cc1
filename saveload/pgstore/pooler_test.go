package pgstore_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
	"github.com/greenroom/greenroom/saveload/storetest"
)

// connect returns another client of a server, which prepares nothing.
func connect(t *testing.T, url string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), url+"&default_query_exec_mode=exec")
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return conn
}

func exec(t *testing.T, conn *pgx.Conn, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		_, err := conn.Exec(t.Context(), sql)
		require.NoError(t, err)
	}
}

func worksBehindPgBouncer(t *testing.T, server *testservers.Postgres) {
	// The store's writes need read committed, so it must bring that too.
	admin := connect(t, server.URL)
	exec(t, admin, "ALTER DATABASE postgres SET default_transaction_isolation = serializable")
	defer exec(t, admin, "ALTER DATABASE postgres RESET default_transaction_isolation")
	const serverConnections = 3
	pooler := testservers.StartPgBouncer(t, server, serverConnections)

	t.Run("keeps the store contract", func(t *testing.T) {
		storetest.Run(t, storetest.Config{
			Open: func(place string) (saveload.Store, error) {
				return pgstore.Open(t.Context(), pooler.URL, pgstore.Options{Schema: "pooled " + place})
			},
			Persistent: true,
		})
	})

	t.Run("more clients than connections", func(t *testing.T) {
		store := open(t, pooler.URL, pgstore.Options{Scratch: true})
		var running sync.WaitGroup
		for client := range 8 {
			running.Go(func() {
				for round := range uint64(25) {
					own, text := slot(fmt.Sprint(client)), fmt.Sprint(round)
					outs := store.Commit(t.Context(), []saveload.Txn{put(own, round, text), put(slot("shared"), round, text)})
					record, err := store.Load(t.Context(), own, 0)
					assert.NoError(t, outs[0].Err)
					assert.Contains(t, []saveload.Verdict{saveload.Committed, saveload.Conflicted}, outs[1].Verdict, outs[1].Err)
					assert.NoError(t, err)
					assert.Equal(t, text, string(record.Data))
				}
			})
		}
		running.Wait()
	})

	t.Run("leaves nothing behind for other clients", func(t *testing.T) {
		for range serverConnections { // an open transaction holds a connection, so that each client gets another
			other := connect(t, pooler.URL)
			exec(t, other, "BEGIN")
			rows, _ := other.Query(t.Context(), `SELECT name FROM pg_prepared_statements UNION ALL
				SELECT name FROM pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction%'`)
			left, err := pgx.CollectRows(rows, pgx.RowTo[string])
			require.NoError(t, err)
			assert.Empty(t, left)
		}
	})

	t.Run("a parameter that it refuses is invalid", func(t *testing.T) {
		_, err := pgstore.Open(t.Context(), pooler.URL+"&work_mem=1MB", pgstore.Options{})
		assert.ErrorIs(t, err, saveload.ErrInvalid)
		assert.ErrorContains(t, err, "work_mem")
	})
}
