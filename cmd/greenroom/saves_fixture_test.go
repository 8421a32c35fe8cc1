package main

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/saveload"
)

type commandResult struct {
	code           int
	stdout, stderr string
}

func runCommand(ctx context.Context, stdin string, args ...string) commandResult {
	var stdout, stderr strings.Builder
	code := run(ctx, args, strings.NewReader(stdin), &stdout, &stderr)
	return commandResult{code, stdout.String(), stderr.String()}
}

// savesFixture runs `greenroom saves` on a directory store, which does not exist at first.
type savesFixture struct {
	*testing.T
	dir string
}

func newSavesFixture(t *testing.T) savesFixture { return savesFixture{t, vacantPath(t)} }

func vacantPath(t *testing.T) string { return filepath.Join(t.TempDir(), "new") }

func (f savesFixture) run(stdin string, args ...string) commandResult {
	return runCommand(f.Context(), stdin, append([]string{"saves", "--store", f.dir}, args...)...)
}

// ok returns the standard output of a verb that must succeed.
func (f savesFixture) ok(args ...string) string {
	f.Helper()
	result := f.run("", args...)
	require.Equal(f, exitOK, result.code, result.stderr)
	return result.stdout
}

// fails requires exit code 1 and a message, and returns the standard output.
func (f savesFixture) fails(message string, args ...string) string {
	f.Helper()
	result := f.run("", args...)
	require.Equal(f, exitFailure, result.code, result.stderr)
	require.Contains(f, result.stderr, message)
	return result.stdout
}

func (f savesFixture) put(user, name, payload string) {
	f.Helper()
	result := f.run(payload, "put", "--", user, name, "-")
	require.Equal(f, exitOK, result.code, result.stderr)
}

func (f savesFixture) withStore(use func(saveload.Store)) {
	store, err := openStore(f.Context(), f.dir, storeCreate)
	require.NoError(f, err)
	defer func() { require.NoError(f, store.Close()) }()
	use(store)
}

// seeded is a revision that a test writes to the store itself.
type seeded struct {
	key     saveload.Key
	schema  string
	version int
	payload string
	zeroed  bool
}

func (f savesFixture) seed(revisions ...seeded) {
	f.withStore(func(store saveload.Store) {
		for _, r := range revisions {
			head, err := headOf(f.Context(), store, r.key)
			require.NoError(f, err)
			write := putWrite(r.key, head, contents{saveload.Info{Schema: r.schema, Version: r.version}, []byte(r.payload)}, false)
			if r.zeroed {
				clear(write.Record.Data)
			}
			require.NoError(f, outcomeError(commitEach(f.Context(), store, write)[0]))
		}
	})
}

// newest returns the newest revision of every key.
func (f savesFixture) newest() (all []seeded) {
	f.withStore(func(store saveload.Store) {
		for _, space := range allSpaces {
			require.NoError(f, eachListing(f.Context(), store, space, saveload.Query{AllUsers: true}, func(key saveload.Key, _ saveload.Listing) error {
				c, err := load(f.Context(), store, key, 0)
				all = append(all, seeded{key: key, schema: c.info.Schema, version: c.info.Version, payload: string(c.payload)})
				return err
			}))
		}
	})
	return all
}

func saveKey(user, name string) saveload.Key {
	return saveload.Key{Slot: saveload.Slot{User: user, Name: name}}
}

var (
	valleyKey  = saveload.Key{Space: saveload.SpaceWorlds, Slot: saveload.Slot{Name: "valley"}}
	profileKey = saveload.Key{Space: saveload.SpaceProfiles, Slot: saveload.Slot{User: "ana"}}
)

func cborOf(t *testing.T, v any) string {
	data, err := codec.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

// jsonColumn returns one field of each line of JSON.
func jsonColumn(t *testing.T, lines, field string) (column []any) {
	for line := range strings.Lines(lines) {
		var object map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &object))
		column = append(column, object[field])
	}
	return column
}

func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}
