package pgstore_test

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

// relay passes connections on to the server, counts round trips, and can cut one off at its answer.
type relay struct {
	url        string
	roundTrips atomic.Int32
	asked      atomic.Bool
	dropAnswer atomic.Bool
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func startRelay(t *testing.T, server *testservers.Postgres) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	through := *target
	through.Host = listener.Addr().String()
	r := &relay{url: through.String() + "&pool_max_conns=1"}
	var running sync.WaitGroup
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		running.Wait()
	})
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if upstream, err := net.Dial("tcp", target.Host); assert.NoError(t, err) {
				running.Go(func() { pass(client, upstream, func() bool { r.asked.Store(true); return true }) })
				running.Go(func() { pass(upstream, client, r.answer) })
			}
		}
	})
	return r
}

func (r *relay) answer() bool {
	if r.asked.Swap(false) {
		r.roundTrips.Add(1)
	}
	return !r.dropAnswer.Swap(false)
}

func pass(from, to net.Conn, allow func() bool) {
	_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
		if !allow() {
			return 0, net.ErrClosed
		}
		return to.Write(p)
	}), from)
	_, _ = from.Close(), to.Close()
}

func commitIsOneRoundTrip(t *testing.T, server *testservers.Postgres) {
	r := startRelay(t, server)
	store := open(t, r.url+"&pool_health_check_period=1h", pgstore.Options{Scratch: true})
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
	store := open(t, r.url, pgstore.Options{Scratch: true})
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
