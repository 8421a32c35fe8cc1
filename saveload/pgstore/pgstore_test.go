package pgstore_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
	"github.com/greenroom/greenroom/saveload/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t testing.TB, url string, opts pgstore.Options) *pgstore.Store {
	store, err := pgstore.Open(t.Context(), url, opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func slot(name string) saveload.Key {
	return saveload.Key{Slot: saveload.Slot{User: "ana", Name: name}}
}

func put(key saveload.Key, expect uint64, data string) saveload.Txn {
	return saveload.Txn{
		ID:     saveload.WriteID([]byte(rand.Text())),
		Writes: []saveload.Write{{Key: key, Expect: expect, Record: saveload.Record{Data: []byte(data)}}},
	}
}

func commit(ctx context.Context, store saveload.Store, txn saveload.Txn) saveload.Outcome {
	return store.Commit(ctx, []saveload.Txn{txn})[0]
}

func load(t *testing.T, store saveload.Store, name string) string {
	t.Helper()
	record, err := store.Load(t.Context(), slot(name), 0)
	require.NoError(t, err)
	return string(record.Data)
}

func run(t testing.TB, store *pgstore.Store, sql string) {
	_, err := store.Pool().Exec(t.Context(), sql)
	require.NoError(t, err)
}

func count(t *testing.T, store *pgstore.Store, from string) (n int) {
	require.NoError(t, store.Pool().QueryRow(t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

// The tests share a server, since making one is slow. Each has a schema of its own.
func TestOnPostgres(t *testing.T) {
	t.Parallel()
	server := testservers.StartPostgres(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *testservers.Postgres)
	}{
		{"keeps the store contract", keepsTheStoreContract},
		{"nodes start at once and never deadlock", nodesStartAtOnceAndNeverDeadlock},
		{"keys are locked in their order, whatever the statistics say", keysAreLockedInOrder},
		{"a newer format is refused and left alone", newerFormatIsRefused},
		{"only the chosen schema is touched", onlyTheChosenSchemaIsTouched},
		{"no error shows the password", noErrorShowsThePassword},
		{"an overlong key fails alone", overlongKeyFailsAlone},
		{"a lost record is corrupt and dropped ones are gone", lostRecordIsCorrupt},
		{"a commit is one round trip", commitIsOneRoundTrip},
		{"a lost answer is unknown until it is sent again", lostAnswerIsUnknown},
		{"silent connections fail together", silentConnectionsFailTogether},
		{"no message holds a whole history", noMessageHoldsAWholeHistory},
		{"a renamed schema keeps to itself", renamedSchemaKeepsToItself},
		{"libpq's parameters are taken", libpqParametersAreTaken},
		{"a wrong parameter is invalid, and named", wrongParameterIsInvalid},
		{"it works behind PgBouncer", worksBehindPgBouncer},
		{"it rides out a restart and a crash", ridesOutRestarts},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, server) })
	}
}

func keepsTheStoreContract(t *testing.T, server *testservers.Postgres) {
	storetest.Run(t, storetest.Config{
		Open: func(place string) (saveload.Store, error) {
			return pgstore.Open(t.Context(), server.URL, pgstore.Options{Schema: place})
		},
		Persistent: true,
	})
}

func nodesStartAtOnceAndNeverDeadlock(t *testing.T, server *testservers.Postgres) {
	const nodes, rounds, keys = 6, 20, 30
	var committed [nodes]int
	var running sync.WaitGroup
	for node := range nodes {
		running.Go(func() {
			store, err := pgstore.Open(t.Context(), server.URL, pgstore.Options{Schema: "shared"})
			if !assert.NoError(t, err) {
				return
			}
			defer func() { assert.NoError(t, store.Close()) }()
			random := mathrand.New(mathrand.NewPCG(uint64(node), 0))
			for round := range uint64(rounds) {
				var txns []saveload.Txn
				for _, i := range random.Perm(keys) {
					txns = append(txns, put(slot(fmt.Sprint(round/2, " ", i)), round%2, "x"))
				}
				for _, out := range store.Commit(t.Context(), txns) {
					if out.Verdict == saveload.Committed {
						committed[node]++
					} else if !assert.Equal(t, saveload.Conflicted, out.Verdict, out.Err) {
						return
					}
				}
			}
		})
	}
	running.Wait()
	total := 0
	for _, n := range committed {
		total += n
	}
	assert.Equal(t, rounds*keys, total, "each serial of each key has one winner")
}

func keysAreLockedInOrder(t *testing.T, server *testservers.Postgres) {
	ctx, store := t.Context(), open(t, server.URL, pgstore.Options{Schema: "ordered"})
	for _, name := range []string{"z", "m", "a"} {
		require.NoError(t, commit(ctx, store, put(slot(name), 0, "x")).Err)
	}
	run(t, store, "VACUUM ANALYZE")                  // so small a table tempts the planner to scan it
	for serial, force := range []bool{false, true} { // a forced put is not plain
		blocker, err := store.Pool().Begin(ctx)
		require.NoError(t, err)
		_, err = blocker.Exec(ctx, "SELECT FROM ordered.heads WHERE name = 'm' FOR UPDATE")
		require.NoError(t, err)
		var txns []saveload.Txn
		for i, name := range []string{"z", "m", "a"} {
			txns = append(txns, put(slot(name), uint64(serial+1), "y"))
			txns[i].Writes[0].Force = force
		}
		outs := make(chan []saveload.Outcome)
		go func() { outs <- store.Commit(ctx, txns) }()
		assert.Eventually(t, func() bool { return count(t, store, "pg_locks WHERE NOT granted") > 0 }, time.Minute, time.Millisecond)
		var free string
		assert.NoError(t, store.Pool().QueryRow(ctx, "SELECT encode(name, 'escape') FROM ordered.heads FOR UPDATE SKIP LOCKED").Scan(&free))
		assert.Equal(t, "z", free)
		require.NoError(t, blocker.Rollback(ctx))
		for _, out := range <-outs {
			assert.NoError(t, out.Err)
		}
	}
}

func newerFormatIsRefused(t *testing.T, server *testservers.Postgres) {
	store := open(t, server.URL, pgstore.Options{Schema: "newer"})
	run(t, store, "UPDATE newer.format SET version = 2")
	_, err := pgstore.Open(t.Context(), server.URL, pgstore.Options{Schema: "newer"})
	assert.ErrorIs(t, err, saveload.ErrTooNew)
	assert.ErrorContains(t, err, "format 2")
	out := commit(t.Context(), store, put(slot("a"), 0, "x"))
	assert.Equal(t, saveload.Refused, out.Verdict)
	assert.ErrorIs(t, out.Err, saveload.ErrTooNew)
	assert.Equal(t, 1, count(t, store, "newer.format WHERE version = 2"))
	assert.Zero(t, count(t, store, "newer.heads"))
}

func onlyTheChosenSchemaIsTouched(t *testing.T, server *testservers.Postgres) {
	const odd = `My "saves"; @ $1`
	store := open(t, server.URL, pgstore.Options{Schema: odd})
	require.NoError(t, commit(t.Context(), store, put(slot("a"), 0, "x")).Err)
	schemas := count(t, store, "pg_namespace")

	_, err := pgstore.Open(t.Context(), server.URL+"&schema=typo", pgstore.Options{MustExist: true})
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, "typo")
	_, err = pgstore.Open(t.Context(), server.URL, pgstore.Options{Schema: strings.Repeat("x", 64)})
	assert.ErrorIs(t, err, saveload.ErrInvalid)
	_, err = pgstore.Open(t.Context(), server.URL, pgstore.Options{Schema: odd, Scratch: true})
	assert.ErrorIs(t, err, saveload.ErrInvalid)

	scratch := open(t, server.URL, pgstore.Options{Scratch: true})
	require.NoError(t, commit(t.Context(), scratch, put(slot("a"), 0, "y")).Err)
	assert.Equal(t, schemas+1, count(t, store, "pg_namespace"))
	require.NoError(t, scratch.Close())
	assert.Equal(t, schemas, count(t, store, "pg_namespace"))
	record, err := open(t, server.URL, pgstore.Options{Schema: odd, MustExist: true}).Load(t.Context(), slot("a"), 0)
	require.NoError(t, err)
	assert.Equal(t, "x", string(record.Data))
}

func renamedSchemaKeepsToItself(t *testing.T, server *testservers.Postgres) {
	ctx, live := t.Context(), open(t, server.URL, pgstore.Options{Schema: "live"})
	require.NoError(t, commit(ctx, live, put(slot("a"), 0, "old")).Err)
	run(t, live, "ALTER SCHEMA live RENAME TO archive")
	live = open(t, server.URL, pgstore.Options{Schema: "live"})
	require.NoError(t, commit(ctx, live, put(slot("a"), 0, "live")).Err)

	archive := open(t, server.URL, pgstore.Options{Schema: "archive"})
	require.NoError(t, commit(ctx, archive, put(slot("a"), 1, "archived")).Err)
	require.NoError(t, commit(ctx, archive, put(slot("b"), 0, "archived")).Err)
	assert.Equal(t, "archived", load(t, archive, "a"))
	assert.Equal(t, "archived", load(t, archive, "b"))
	require.NoError(t, archive.Erase(ctx, "ana"))
	assert.Zero(t, count(t, archive, "archive.heads"))
	assert.Equal(t, "live", load(t, live, "a"))
	assert.Equal(t, 1, count(t, live, "live.heads"))
}

func noErrorShowsThePassword(t *testing.T, server *testservers.Postgres) {
	for _, password := range []string{"s3cret", "x@s3cret", "1/s3cret", "1?s3cret", "1?a=s3cret", "1#s3cret", "s3cret%zz", "s3cret x"} {
		_, err := pgstore.Open(t.Context(), strings.Replace(server.URL, server.Password, password, 1), pgstore.Options{})
		require.Error(t, err)
		assert.NotContains(t, fmt.Sprintf("%v %+v", err, err), "s3cret")
	}
	for _, url := range []string{server.URL + "&pool_max_conns=many", strings.Replace(server.URL, "/postgres?", "/typo?", 1)} {
		_, err := pgstore.Open(t.Context(), url, pgstore.Options{})
		require.Error(t, err)
		assert.NotContains(t, err.Error(), server.Password)
	}
}

func overlongKeyFailsAlone(t *testing.T, server *testservers.Postgres) {
	name := make([]byte, 2600-len("ana")+1)
	_, _ = rand.Read(name)
	outs := open(t, server.URL, pgstore.Options{Scratch: true}).Commit(t.Context(),
		[]saveload.Txn{put(slot(string(name)), 0, "x"), put(slot(string(name[1:])), 0, "x")})
	assert.ErrorIs(t, outs[0].Err, saveload.ErrTooLarge)
	assert.NoError(t, outs[1].Err)
}

func lostRecordIsCorrupt(t *testing.T, server *testservers.Postgres) {
	ctx, store := t.Context(), open(t, server.URL, pgstore.Options{Schema: "lossy"})
	for i, history := range []int{4, 0, 0, 0, 2, 0} {
		txn := put(slot("a"), uint64(i), fmt.Sprint(i+1))
		txn.Writes[0].History = history
		require.NoError(t, commit(ctx, store, txn).Err)
	}
	assert.Equal(t, 2, count(t, store, "lossy.records"))
	run(t, store, "DELETE FROM lossy.records WHERE data = '6'")
	_, err := store.Load(ctx, slot("a"), 0)
	assert.ErrorIs(t, err, saveload.ErrCorrupt)
	assert.ErrorIs(t, store.Dump(ctx, func(saveload.Entry) error { return nil }), saveload.ErrCorrupt)
	_, err = store.Load(ctx, slot("a"), 5)
	assert.NoError(t, err)
	for serial := range uint64(2) { // the second takes the place of the lost row
		require.NoError(t, commit(ctx, store, put(slot("a"), 6+serial, "new")).Err)
		record, err := store.Load(ctx, slot("a"), 0)
		require.NoError(t, err)
		assert.Equal(t, "new", string(record.Data))
	}
	require.NoError(t, store.Erase(ctx, "ana"))
	assert.Zero(t, count(t, store, "lossy.records"))
}
