package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/testyard"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// give has a world send coins to ana, and closes it, which delivers them.
func (f savesFixture) give(from string, coins int) {
	f.withBelfry(func(rt *runtime.Runtime, _ <-chan string) {
		w, err := rt.Open(f.Context(), from, "")
		require.NoError(f, err)
		_, err = runtime.Ask[struct{}](f.Context(), w, gift{coins}, runtime.Durable())
		require.NoError(f, err)
		require.NoError(f, w.Close(f.Context()))
	})
}

func (f savesFixture) putWorld(name, file string) {
	result := f.run(file, "put", name, "-", "--space=worlds", "--schema=greenroom.world", "--schema-version=2", "--force")
	require.Equal(f, exitOK, result.code, result.stderr)
}

func TestAWorldThatIsTakenBackLosesNoLaterLetter(t *testing.T) {
	for verb, prepare := range map[string]func(f savesFixture) (takeBack func()){
		"restore": func(f savesFixture) func() {
			revision := jsonColumn(f.T, f.ok("history", "mint", "--space=worlds", "--json"), "revision")[0]
			return func() { f.ok("restore", "mint", "--space=worlds", "--force", fmt.Sprint("--revision=", revision)) }
		},
		"import": func(f savesFixture) func() {
			dir := vacantPath(f.T)
			f.ok("export", dir, "--space=worlds")
			return func() { f.ok("import", dir, "--force") }
		},
		"put": func(f savesFixture) func() {
			file := f.ok("get", "mint", "--space=worlds")
			return func() { f.putWorld("mint", file) }
		},
		"rm and put": func(f savesFixture) func() {
			file := f.ok("get", "mint", "--space=worlds")
			return func() { f.ok("rm", "mint", "--space=worlds", "--force"); f.putWorld("mint", file) }
		},
	} {
		t.Run(verb, func(t *testing.T) {
			f := newSavesFixture(t)
			f.give("mint", 1)
			takeBack := prepare(f)
			f.give("mint", 10)
			takeBack()
			f.give("mint", 100)
			require.Equal(t, 111, f.coinsOfAna())
		})
	}
}

func TestACopyOfAWorldAndItsOriginalLoseNoLetters(t *testing.T) {
	f := newSavesFixture(t)
	f.give("mint", 1)
	f.putWorld("copy", f.ok("get", "mint", "--space=worlds"))
	f.give("copy", 10)
	f.give("mint", 100)
	require.Equal(t, 111, f.coinsOfAna())
}

func TestAFileInFormat1GetsANewOriginOverAnUpgradedWorld(t *testing.T) {
	f, dir := newSavesFixture(t), vacantPath(t)
	require.NoError(t, os.CopyFS(f.dir, os.DirFS("../../internal/formats/testdata/format1/pebble")))
	type shown struct {
		Tick       uint64
		Components json.RawMessage
		Mail       struct{ Origin json.Number }
	}
	show := func() (farm shown) {
		require.NoError(t, json.Unmarshal([]byte(f.ok("get", "farm", "--space=worlds", "--json")), &farm))
		return farm
	}
	original, file := show(), f.ok("get", "farm", "--space=worlds")
	f.ok("export", dir, "--space=worlds", "--prefix=farm")
	f.withBelfry(func(rt *runtime.Runtime, _ <-chan string) {
		kept, err := rt.Revisions(t.Context(), "farm")
		require.NoError(t, err)
		_, err = rt.Rollback(t.Context(), "farm", kept[0].Revision, runtime.RollbackOptions{}) // which stores it in the present format
		require.NoError(t, err)
	})
	upgraded := show()
	require.Equal(t, original.Mail, upgraded.Mail)

	for _, args := range [][]string{
		{"put", "farm", "-", "--space=worlds", "--schema=greenroom.world", "--schema-version=1", "--force"},
		{"import", dir, "--force"},
	} {
		result := f.run(file, args...)
		require.Equal(t, exitOK, result.code, result.stderr)
		farm := show()
		require.NotEqual(t, original.Mail, farm.Mail)
		require.Equal(t, original.Tick, farm.Tick)
		require.JSONEq(t, string(upgraded.Components), string(farm.Components))
	}
}

func TestAWorldThatIsPutWithALetterIsOpenedToDeliverIt(t *testing.T) {
	f, other := newSavesFixture(t), newSavesFixture(t)
	f.give("mint", 9)
	for _, revision := range jsonColumn(t, f.ok("history", "mint", "--space=worlds", "--json"), "revision") {
		chosen := fmt.Sprint("--revision=", revision)
		if strings.Contains(f.ok("get", "mint", "--space=worlds", "--json", chosen), `"ToPlayer":true`) { // it is from before the delivery
			other.putWorld("mint", f.ok("get", "mint", "--space=worlds", chosen))
		}
	}
	other.withBelfry(func(rt *runtime.Runtime, _ <-chan string) {
		town, err := rt.Open(t.Context(), "town", "")
		require.NoError(t, err)
		ana, err := town.Join(t.Context(), "ana")
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			coins, err := runtime.Ask[int](t.Context(), ana, pay{})
			return err == nil && coins == 9
		}, 30*time.Second, 10*time.Millisecond)
	})
}

// withAlarm returns a store with a recorded world that has an alarm.
func withAlarm(t *testing.T) savesFixture {
	f := newSavesFixture(t)
	f.withBelfry(func(rt *runtime.Runtime, _ <-chan string) {
		town, err := rt.Open(t.Context(), "town", "", runtime.Record(time.Hour))
		require.NoError(t, err)
		_, err = runtime.Ask[world.Timer](t.Context(), town, time.Hour)
		require.NoError(t, err)
	})
	return f
}

func TestAnImportThatStoppedBeforeTheIndexOfAlarmsIsFinishedByTheNext(t *testing.T) {
	dir, other, bucket := vacantPath(t), newSavesFixture(t), alarmindex.NumberOf("town").Key()
	withAlarm(t).ok("export", dir, "--space=worlds")
	other.ok("import", dir)
	other.withStore(func(store saveload.Store) {
		head, err := headOf(t.Context(), store, bucket)
		require.NoError(t, err)
		require.NoError(t, outcomeError(commitEach(t.Context(), store, saveload.Write{Key: bucket, Kind: saveload.WriteDelete, Expect: head.Serial})[0]))
	})
	require.Contains(t, other.ok("import", dir), "1 unchanged")
	other.withStore(func(store saveload.Store) {
		_, err := load(t.Context(), store, bucket, 0)
		require.NoError(t, err)
	})
}

func TestVerifyReadsRecordingsAndTheIndexOfAlarms(t *testing.T) {
	f := withAlarm(t)
	f.ok("verify")
	f.withStore(func(store saveload.Store) {
		all, err := store.List(t.Context(), saveload.SpaceWorlds, saveload.Query{Limit: 100})
		require.NoError(t, err)
		for _, listing := range all[1:] {
			testyard.Overwrite(t.Context(), t, store, saveload.Key{Space: saveload.SpaceWorlds, Slot: listing.Slot}, []byte("garbage"))
		}
	})
	result := f.run("", "verify")
	require.Equal(t, exitFailure, result.code)
	require.Contains(t, result.stdout, "the index of alarms")
	require.Contains(t, result.stdout, "world town: its recording")
}

func TestEraseWarnsOfAPlayerWhoIsInAWorld(t *testing.T) {
	f := savesFixture{t, testservers.StartPostgres(t).URL}
	require.Zero(t, f.coinsOfAna())
	require.Empty(t, f.run("", "erase", "ana").stderr)
	f.withStore(func(store saveload.Store) {
		key := driver.ProfileKey("ana")
		head, err := headOf(t.Context(), store, key)
		require.NoError(t, err)
		claim := saveload.Write{Key: key, Kind: saveload.WriteClaim, Expect: head.Serial, Holder: "a server"}
		require.NoError(t, outcomeError(commitEach(t.Context(), store, claim)[0]))
		require.Contains(t, f.run("", "erase", "ana").stderr, "that world will restart")
	})
}
