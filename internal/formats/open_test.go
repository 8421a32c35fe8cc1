package formats_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/testyard"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/saveload/pebblestore"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	dirs := must(filepath.Glob("testdata/format*"))(t)
	require.NotEmpty(t, dirs)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir)+"/pebble", func(t *testing.T) { checkPebble(t, dir) })
		t.Run(filepath.Base(dir)+"/postgres", func(t *testing.T) { checkPostgres(t, dir) })
		if dir != firstFormat {
			t.Run(filepath.Base(dir)+"/incident", func(t *testing.T) { checkIncident(t, dir) })
		}
	}
}

// firstFormat has only slots, small worlds and plain profiles.
var firstFormat = filepath.Join("testdata", "format1")

func checkPebble(t *testing.T, dir string) {
	for _, name := range []string{"pebble", "pebble-killed"} {
		copied := t.TempDir()
		require.NoError(t, os.CopyFS(copied, os.DirFS(filepath.Join(dir, name))))
		checkNowAndLater(t, dir, must(pebblestore.Open(copied, pebblestore.Options{MustExist: true}))(t))
	}
}

func checkPostgres(t *testing.T, dir string) {
	server := testservers.StartPostgres(t)
	conn := must(pgx.Connect(t.Context(), server.URL))(t)
	must(conn.Exec(t.Context(), string(must(os.ReadFile(filepath.Join(dir, "postgres.sql")))(t))))(t)
	require.NoError(t, conn.Close(t.Context()))
	checkNowAndLater(t, dir, must(pgstore.Open(t.Context(), server.URL, pgstore.Options{MustExist: true}))(t))
}

// checkNowAndLater checks the store itself, and copies of it on a virtual clock that stands decades after their writing.
func checkNowAndLater(t *testing.T, dir string, store saveload.Store) {
	entries := entriesOf(t, store)
	check(t, dir, store)
	synctest.Test(t, func(t *testing.T) {
		copied := func() saveload.Store {
			store := memstore.New()
			require.NoError(t, store.Fill(t.Context(), entries))
			return store
		}
		time.Sleep(time.Until(alarmTime))
		check(t, dir, copied())
		if dir != firstFormat {
			checkWhatFallsDue(t, copied())
		}
	})
}

func entriesOf(t *testing.T, store saveload.Store) (entries []saveload.Entry) {
	require.NoError(t, store.Dump(t.Context(), func(entry saveload.Entry) error {
		entries = append(entries, entry)
		return nil
	}))
	return entries
}

// schemasIn names the kinds of record that the runtime has stored. It leaves out what some schemas carry behind a slash.
func schemasIn(t *testing.T, store saveload.Store) []string {
	found := map[string]bool{}
	for _, entry := range entriesOf(t, store) {
		if len(entry.Head.Kept) > 0 && entry.Key.Space != saveload.SpaceSaves {
			schema, _, _ := strings.Cut(entry.Head.Kept[0].Schema, "/")
			found[strings.TrimPrefix(schema, "greenroom.")] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// largeWorld is stored as a base and deltas, in the stores of every format but the first.
const largeWorld = "yard"

func check(t *testing.T, dir string, store saveload.Store) {
	if dir != firstFormat {
		assert.Equal(t, []string{"alarms", "inbox", "piece", "profile", "recording", "remains", "sample", "world"}, schemasIn(t, store))
		checkRecorded(t, store)
		cfg := testyard.Config(store)
		cfg.NoOpenForAlarms = true
		yards := must(runtime.Start(t.Context(), cfg))(t)
		assert.Equal(t, built, testyard.Resume(t.Context(), t, yards, largeWorld))
		require.NoError(t, yards.Delete(t.Context(), largeWorld)) // it is of another game than the rest
		require.NoError(t, yards.Stop(t.Context()))
	}
	rt := start(t, store)
	defer func() {
		assert.NoError(t, rt.Stop(t.Context()))
		assert.NoError(t, store.Close())
	}()
	assert.Empty(t, must(rt.CheckStored(t.Context()))(t))
	checkSaves(t, rt.Saves())
	checkWorlds(t, rt)
	if dir != firstFormat {
		checkSamples(t, rt)
		checkJourney(t, rt)
	}
	assert.Equal(t, driver.CheckpointVersion, must(rt.Revisions(t.Context(), "farm"))(t)[0].Version, "its next checkpoint has upgraded it")
	assert.Empty(t, must(rt.CheckStored(t.Context()))(t))
}

func checkSaves(t *testing.T, saves saveload.Saves) {
	ctx := t.Context()
	var names []string
	for _, listing := range must(saveload.List(ctx, saves, saveload.Query{AllUsers: true}))(t) {
		names = append(names, listing.Slot.Name)
	}
	assert.Equal(t, []string{oddName, "history", "options"}, names)

	read := func(name string, options ...saveload.LoadOption) string {
		data, _, err := saveload.Raw.Load(ctx, saves, slot(name), options...)
		require.NoError(t, err)
		return string(data)
	}
	assert.Equal(t, "third", read("history"))
	assert.Equal(t, "second", read("history", saveload.AtRevision(2)))
	assert.Len(t, must(saveload.History(ctx, saves, slot("history")))(t), 2)
	assert.Equal(t, string(compressible()), read(oddName))

	assert.EqualValues(t, 3, must(saveload.Raw.Save(ctx, saves, slot("deleted"), []byte("back"), saveload.IfAbsent()))(t))
	assert.EqualValues(t, 3, must(saveload.Raw.Save(ctx, saves, saveload.Slot{User: "erased", Name: "x"}, []byte("x")))(t))

	options, info, err := saveload.Schema[OptionsV2]{Name: "options", Version: 2, Migrations: []saveload.Migration{
		saveload.Migrate(1, func(old OptionsV1) (OptionsV2, error) { return OptionsV2{Old: old, Muted: old.Volume < 0}, nil }),
	}}.Load(ctx, saves, slot("options"))
	require.NoError(t, err)
	assert.Equal(t, OptionsV2{Old: storedOptions(), Muted: true}, options)
	assert.Equal(t, 1, info.Version)
	assert.Greater(t, info.SavedAt.Year(), 2025)
}

func checkWorlds(t *testing.T, rt *runtime.Runtime) {
	ctx := t.Context()
	look := func(w *runtime.World) View { return must(runtime.Ask[View](ctx, w, Look{}))(t) }
	watcher := rt.Watch()
	harbour := must(rt.Open(ctx, "harbour", ""))(t)
	farm := must(rt.Open(ctx, "farm", "", runtime.ResumeOnly()))(t)
	awaitApples(t, watcher, harbour, 120)

	ana := must(farm.Join(ctx, "ana"))(t)
	assert.Equal(t, 5, must(runtime.Ask[int](ctx, ana, Pick{5}, runtime.IdempotencyKey("order")))(t))
	assert.Equal(t, map[string]string{"Use": "F"}, must(ana.Keys(ctx))(t))
	must(farm.Join(ctx, "bo"))(t)
	_, err := farm.Join(ctx, "one too many")
	assert.ErrorIs(t, err, runtime.ErrWorldFull)
	assert.Equal(t, -1, look(farm).Ice)
	require.NoError(t, farm.SetFeature(ctx, "Frost", true))
	assert.EqualValues(t, 8, must(farm.Step(ctx, 3))(t))
	assert.Equal(t, View{
		Field:  Field{Apples: 62, Bells: 2, Rolls: []uint64{983, 76, 687, 345, 561, 773, 452, 786}},
		Clouds: 8, Ice: 5, Time: 800 * time.Millisecond, Season: "Autumn",
		Players: map[string]PlayerView{"ana": {5, 8, "Guest"}, "bo": {2, 3, "Farmer"}, "scarecrow": {1, 8, "Farmer"}},
	}, look(farm))

	// Letters go in order, so one that is sent again would be there before this one.
	watcher = rt.Watch()
	market := must(rt.Open(ctx, "market", "", runtime.ResumeOnly()))(t)
	must(runtime.Ask[int](ctx, farm, Ship{To: "market", Apples: 1}))(t)
	awaitApples(t, watcher, market, 111)
	assert.Equal(t, 111, look(market).Field.Apples)

	fork := must(rt.Open(ctx, "fork", "", runtime.ResumeOnly()))(t)
	assert.Equal(t, 6, must(runtime.Ask[int](ctx, must(fork.Join(ctx, "ana"))(t), Pick{1}))(t))
	assert.Equal(t, 5, must(runtime.Ask[int](ctx, ana, Pick{}, runtime.Durable()))(t))
}

func TestACheckpointOrAProfileOfANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	ctx, store := t.Context(), memstore.New()
	keys := []saveload.Key{driver.WorldKey("future"), driver.ProfileKey("ana")}
	versions := []int{driver.CheckpointVersion, driver.ProfileVersion}
	for i, schema := range []string{driver.CheckpointSchema, driver.ProfileSchema} {
		newer := versions[i] + 1
		stored := saveload.Record{Info: saveload.Info{Schema: schema, Version: newer, Size: 1}, Data: record.Seal(keys[i], schema, newer, []byte("?"))}
		txn := saveload.Txn{ID: saveload.WriteID{1, byte(i)}, Writes: []saveload.Write{{Key: keys[i], Record: stored}}}
		require.NoError(t, store.Commit(ctx, []saveload.Txn{txn})[0].Err)
	}
	rt := start(t, store)
	_, openErr := rt.Open(ctx, "future", "")
	_, joinErr := must(rt.Open(ctx, "present", ""))(t).Join(ctx, "ana")
	require.NoError(t, rt.Stop(ctx))
	for i, err := range []error{openErr, joinErr} {
		assert.ErrorIs(t, err, saveload.ErrTooNew)
		assert.ErrorContains(t, err, keys[i].String())
		assert.ErrorContains(t, err, fmt.Sprint("format ", versions[i]+1))
		assert.EqualValues(t, 1, must(store.Heads(ctx, keys))(t)[i].Revision)
	}
}
