package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/testyard"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

var yardMaxSize = fmt.Sprint("--max-size=", testyard.MaxPayloadBytes)

func (f savesFixture) withYard(use func(*runtime.Runtime, saveload.Store)) {
	f.withStore(func(store saveload.Store) {
		rt, err := runtime.Start(f.Context(), testyard.Config(store))
		require.NoError(f, err)
		defer func() { require.NoError(f, rt.Stop(f.Context())) }()
		use(rt, store)
	})
}

func newLargeWorld(t *testing.T) savesFixture {
	f := newSavesFixture(t)
	f.withYard(func(rt *runtime.Runtime, _ saveload.Store) { testyard.Build(t.Context(), t, rt, "yard") })
	return f
}

func (f savesFixture) requireYardAt(tick int) {
	f.Helper()
	f.withYard(func(rt *runtime.Runtime, _ saveload.Store) {
		require.Equal(f, testyard.TotalAt(tick), testyard.Resume(f.Context(), f, rt, "yard"))
	})
}

func (f savesFixture) yardRevision(age int) string {
	return fmt.Sprint("--revision=", jsonColumn(f.T, f.ok("history", "yard", "--space=worlds", "--json"), "revision")[age])
}

func TestALargeWorldIsListedShownAndRemovedAsOneValue(t *testing.T) {
	f := newLargeWorld(t)
	require.Equal(t, []any{"yard"}, jsonColumn(t, f.ok("ls", "--space=worlds", "--json"), "name"))
	var shown struct {
		Tick       int
		Components map[string]struct{ Data testyard.Yard }
	}
	require.NoError(t, json.Unmarshal([]byte(f.ok("get", "yard", "--space=worlds", "--json")), &shown))
	yard := shown.Components["Yard"].Data
	total, err := yard.Total()
	require.NoError(t, err)
	require.Equal(t, testyard.TotalAt(shown.Tick), total)

	var pieces []saveload.Key
	list := func(store saveload.Store) { pieces = testyard.Pieces(t.Context(), t, store, "yard") }
	f.withStore(list)
	verified := f.ok("verify", "--json")
	require.Equal(t, []any{1.0}, jsonColumn(t, verified, "slots"))
	require.Equal(t, []any{float64(2 + len(pieces))}, jsonColumn(t, verified, "records"), "two roots, and each piece once")
	f.fails("UTF-8", "rm", pieces[0].Name, "--space=worlds", "--force")

	f.ok("restore", "yard", f.yardRevision(1), "--space=worlds", "--force", yardMaxSize)
	f.ok("verify")
	f.requireYardAt(testyard.Deltas)
	f.ok("rm", "yard", "--space=worlds", "--force")
	f.withStore(list)
	require.Empty(t, pieces)
}

func TestALargeWorldMovesBetweenStores(t *testing.T) {
	f := newLargeWorld(t)
	for _, verb := range []string{"backup", "copy"} {
		other := newSavesFixture(t)
		f.ok(verb, other.dir)
		other.requireYardAt(testyard.Deltas)
	}

	dir, imported := vacantPath(t), newSavesFixture(t)
	f.ok("export", dir, "--space=worlds")
	file := f.ok("get", "yard", "--space=worlds")
	require.Greater(t, len(file), testyard.MaxPayloadBytes)
	require.Len(t, filesIn(t, dir), 2)
	require.Equal(t, file, filesIn(t, dir)["yard"])
	require.Contains(t, imported.ok("import", dir, yardMaxSize), "imported 1 slot")
	require.Contains(t, imported.ok("import", dir, yardMaxSize), "1 unchanged")
	imported.requireYardAt(testyard.Deltas)

	put := func(to savesFixture, file string) commandResult {
		return to.run(file, "put", "yard", "-", "--space=worlds", "--schema=greenroom.world", "--schema-version=2", "--force")
	}
	other := newSavesFixture(t)
	require.Equal(t, exitOK, put(other, file).code)
	require.Contains(t, put(other, file[:len(file)/2]).stderr, "cut short")
	require.Contains(t, put(other, file+"x").stderr, "past its end")
	require.Equal(t, file, other.ok("get", "yard", "--space=worlds"))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "yard"), []byte(file[:len(file)-1]), 0o600))
	newSavesFixture(t).fails("nothing was imported", "import", dir)
}

func TestADamagedDeltaIsFoundAndTheWorldIsRestoredToBeforeIt(t *testing.T) {
	f := newLargeWorld(t)
	f.withStore(func(store saveload.Store) {
		testyard.Overwrite(t.Context(), t, store, testyard.DeltaAt(t.Context(), t, store, "yard", 3), []byte("garbage"))
	})
	report := f.fails("", "verify")
	require.Contains(t, report, "the last whole checkpoint, at tick 2")
	require.Contains(t, report, "2 damaged")
	f.fails("corrupt", "get", "yard", "--space=worlds")
	f.fails("corrupt", "get", "yard", "--space=worlds", "--json")
	dir := vacantPath(t)
	f.fails("the export lacks 1 damaged slot", "export", dir, "--space=worlds")
	require.NotContains(t, filesIn(t, dir), "yard")

	restored := f.ok("restore", "yard", f.yardRevision(0), "--space=worlds", "--force", "--json", yardMaxSize)
	require.Equal(t, []any{2.0}, jsonColumn(t, restored, "tick"))
	require.Contains(t, jsonColumn(t, restored, "damage")[0], "of its deltas")
	f.requireYardAt(2)
	f.ok("verify")
}
