//go:build linux

package inspect_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

func onPostgres(t *testing.T, server *testservers.Postgres) func(*runtime.Config) {
	store, err := pgstore.Open(t.Context(), server.URL, pgstore.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return func(c *runtime.Config) { c.Store = store }
}

// stall locks all of a server's tables, so that each read and write of a store hangs.
func stall(t *testing.T, server *testservers.Postgres) (resume func()) {
	conn, err := pgx.Connect(t.Context(), server.URL)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), `BEGIN; DO $$ BEGIN EXECUTE (
		SELECT 'LOCK TABLE ' || string_agg(relid::regclass::text, ', ') FROM pg_stat_user_tables); END $$`)
	require.NoError(t, err)
	return sync.OnceFunc(func() { assert.NoError(t, conn.Close(t.Context())) })
}

func TestWorldsAreInTroubleWhilePostgreSQLHangs(t *testing.T) {
	t.Parallel()
	server := testservers.StartPostgres(t)
	f := start(t, inspect.Options{ShowData: true}, onPostgres(t, server))
	inspect.SetPartTimeout(f.handler, time.Second)
	w := f.open("vale")
	f.join(w, "ana")
	f.hide(w, "")
	f.open("quiet")
	resume := stall(t, server)
	defer resume()
	saved := runtime.AskAsync[bool](w, Hide{"rubies"}, runtime.Durable())

	f.await("?show=trouble", "In trouble 1 1 not saving")
	assert.Regexp(t, "1 world not saving .* vale Not saving", f.get("").text())
	f.await(worldQuery("world", "vale"), "ana Connected")
	assert.Regexp(t, "vale Not saving .*The store has not answered", f.get(worldQuery("world", "vale")).text())
	var pages sync.WaitGroup
	for _, query := range []string{"?view=user&name=ana", "?view=slots", worldQuery("history", "vale")} {
		pages.Go(func() {
			assert.Regexp(t, "Not available .*store.* All open worlds", document(f.request("GET", query).Body.String()).text())
		})
	}
	pages.Wait()

	resume()
	_, _ = saved.Wait(t.Context()) // a very slow machine has given up on its outcome by now
	f.await("", "In trouble 0")
	f.await(worldQuery("checkpoint", "vale"), "rubies")
}

func TestANodeShowsItsOwnWorldsAndSaysWhereTheOthersAre(t *testing.T) {
	t.Parallel()
	server, etcd := testservers.StartPostgres(t), testservers.StartEtcd(t)
	join := func() (*fixture, *cluster.Cluster) {
		node := cluster.New(cluster.Config{Etcd: []string{etcd.Endpoint}, Lease: 30 * time.Second})
		return start(t, inspect.Options{ShowData: true, Cluster: node}, onPostgres(t, server), func(c *runtime.Config) { c.Cluster = node }), node
	}
	here, hereNode := join()
	there, thereNode := join()
	require.Eventually(t, func() bool { return len(hereNode.Members()) == 2 && len(thereNode.Members()) == 2 }, 40*time.Second, 20*time.Millisecond)
	nameOn := func(node *cluster.Cluster) string {
		for i := 0; ; i++ {
			if name := fmt.Sprint("vale-", i); node.Locate(name) == node.Address() {
				return name
			}
		}
	}
	near, far := nameOn(hereNode), nameOn(thereNode)
	here.hide(here.open(near), "")
	w := here.open(far, runtime.Record(time.Hour))
	here.join(w, "ana")
	here.hide(w, "rubies")

	assert.Equal(t, []string{near}, here.get("").names())
	assert.Equal(t, []string{far}, there.get("").names())
	assert.ElementsMatch(t, []string{near, far}, here.get("?view=stored").names())
	assert.Regexp(t, "Not open here .*holds this world.* belongs on the node "+thereNode.Address(), here.get(worldQuery("world", far)).text())
	assert.Contains(t, here.get(worldQuery("checkpoint", far)).text(), "rubies")
	here.await(worldQuery("history", far), "rubies")
	assert.Contains(t, here.get("?view=user&name=ana").text(), "In world "+far)
	assert.Regexp(t, "ana Connected .*In world "+far, there.get("?view=user&name=ana").text())

	// A handle's calls cross nodes, though the inspector never makes one for a world elsewhere.
	details, err := w.Details(t.Context(), runtime.DetailsQuery{})
	require.NoError(t, err)
	assert.Equal(t, []runtime.SeatInfo{{User: "ana", Connected: true}}, details.Seats.Items)

	// A world that hangs on the other node takes only the user's whereabouts from their page.
	runtime.AskAsync[bool](w, Hang{})
	<-there.hanging
	defer there.release()
	inspect.SetPartTimeout(here.handler, time.Second)
	here.await("?view=user&name=ana", "join "+far)
	here.await("?view=user&name=ana", "because their world or its node does not answer")
}
