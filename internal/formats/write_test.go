package formats_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/internal/world/testyard"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

// With GREENROOM_WRITE_FORMAT, it keeps what it wrote.
func TestWriteStoresThatOpenWhole(t *testing.T) {
	dir := t.TempDir()
	if name := os.Getenv("GREENROOM_WRITE_FORMAT"); name != "" {
		dir = filepath.Join("testdata", name)
		require.NoError(t, os.Mkdir(dir, 0o755), "a recorded format is never written again")
	}
	t.Run("pebble", func(t *testing.T) {
		store := must(pebblestore.Open(filepath.Join(dir, "pebble"), pebblestore.Options{}))(t)
		fill(t, store)
		// What a killed process leaves: the last writes are in the journal, and not in its index.
		require.NoError(t, os.CopyFS(filepath.Join(dir, "pebble-killed"), os.DirFS(filepath.Join(dir, "pebble"))))
		exportIncident(t, store, dir)
		require.NoError(t, store.Close())
		checkPebble(t, dir)
		checkIncident(t, dir)
	})
	t.Run("postgres", func(t *testing.T) {
		server := testservers.StartPostgres(t)
		store := must(pgstore.Open(t.Context(), server.URL, pgstore.Options{}))(t)
		fill(t, store)
		require.NoError(t, store.Close())
		dump := must(exec.Command("pg_dump", "--inserts", "--no-owner", "--schema", "greenroom", server.URL).Output())(t)
		// Comments name versions, and backslash commands are psql's own.
		dump = regexp.MustCompile(`(?m)^(--|\\|SET transaction_timeout).*\n+`).ReplaceAll(dump, nil)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "postgres.sql"), dump, 0o644))
		checkPostgres(t, dir)
	})
}

func fill(t *testing.T, store saveload.Store) {
	rt := start(t, store)
	fillSaves(t, rt.Saves())
	fillWorlds(t, rt)
	require.NoError(t, rt.Stop(t.Context()))
	yards := startYard(t, store)
	testyard.Build(t.Context(), t, yards, largeWorld)
	require.NoError(t, yards.Stop(t.Context()))
	fillRecorded(t, store)
	fillSamples(t, store)
	fillUnfinished(t, store)
}

func fillSaves(t *testing.T, saves saveload.Saves) {
	ctx := t.Context()
	must(saveload.Raw.Save(ctx, saves, saveload.Slot{User: "erased", Name: "x"}, []byte("x")))(t)
	require.NoError(t, saveload.Erase(ctx, saves, "erased"))
	for _, text := range []string{"first", "second", "third"} {
		must(saveload.Raw.Save(ctx, saves, slot("history"), []byte(text)))(t)
	}
	must(saveload.Raw.Save(ctx, saves, slot("deleted"), []byte("gone")))(t)
	require.NoError(t, saveload.Delete(ctx, saves, slot("deleted")))
	must(saveload.Raw.Save(ctx, saves, slot(oddName), compressible()))(t)
	must(saveload.Schema[OptionsV1]{Name: "options", Version: 1}.Save(ctx, saves, slot("options"), storedOptions()))(t)
}

func fillWorlds(t *testing.T, rt *runtime.Runtime) {
	ctx := t.Context()
	market := must(rt.Open(ctx, "market", ""))(t)
	farm := must(rt.Open(ctx, "farm", "?Season=Autumn", runtime.Seed(42), runtime.TickRate(10), runtime.MaxPlayers(3)))(t)
	ana, bo := must(farm.Join(ctx, "ana", runtime.WithPawn("Guest")))(t), must(farm.Join(ctx, "bo"))(t)
	must(runtime.Ask[int](ctx, ana, Pick{5}, runtime.IdempotencyKey("order")))(t)
	require.NoError(t, ana.Remap(ctx, "Use", "F"))
	must(runtime.Ask[int](ctx, bo, Pick{2}))(t)
	require.NoError(t, bo.Leave(ctx))
	must(runtime.Ask[int](ctx, must(farm.Join(ctx, "scarecrow", runtime.AsBot()))(t), Pick{1}))(t)

	require.NoError(t, farm.SetFeature(ctx, "Rain", true))
	require.NoError(t, farm.SetFeature(ctx, "Frost", true))
	must(farm.Step(ctx, 2))(t)
	require.NoError(t, farm.SetFeature(ctx, "Frost", false))
	must(farm.Step(ctx, 3))(t)

	watcher := rt.Watch()
	must(runtime.Ask[int](ctx, farm, Ship{To: "market", Apples: 10}))(t)
	must(runtime.Ask[int](ctx, farm, Ship{To: "harbour", Apples: 20}))(t)
	awaitApples(t, watcher, market, 110)
	must(farm.Save(ctx))(t)
	require.NoError(t, rt.Fork(ctx, "farm", "fork", runtime.ForkOptions{}))
}

func awaitApples(t *testing.T, watcher *runtime.Watcher, w *runtime.World, apples int) {
	defer watcher.Close()
	for must(runtime.Ask[View](t.Context(), w, Look{}))(t).Field.Apples < apples {
		must(watcher.Next(t.Context()))(t)
	}
}
