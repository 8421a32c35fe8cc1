package pebblestore_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/saveload/pebblestore"
	"github.com/greenroom/greenroom/saveload/storetest"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerEnv); dir != "" {
		writeUntilKilled(dir)
	}
	goleak.VerifyTestMain(m)
}

var small = pebblestore.Options{Memory: 1 << 20}

func open(t testing.TB, dir string, opts pebblestore.Options) saveload.Store {
	store, err := pebblestore.Open(dir, opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func slot(user, name string) saveload.Key {
	return saveload.Key{Slot: saveload.Slot{User: user, Name: name}}
}

// overwrite puts data in every key, in one transaction.
func overwrite(ctx context.Context, store saveload.Store, data []byte, keys ...saveload.Key) error {
	heads, err := store.Heads(ctx, keys)
	if err != nil {
		return err
	}
	txn := saveload.Txn{ID: saveload.WriteID([]byte(rand.Text()))}
	for i, key := range keys {
		txn.Writes = append(txn.Writes, saveload.Write{Key: key, Expect: heads[i].Serial, Record: saveload.Record{Data: data}})
	}
	return store.Commit(ctx, []saveload.Txn{txn})[0].Err
}

func load(t *testing.T, store saveload.Store, key saveload.Key) string {
	record, err := store.Load(t.Context(), key, 0)
	require.NoError(t, err)
	return string(record.Data)
}

// files returns the content of each file under dir. One that Pebble removes meanwhile is left out.
func files(t *testing.T, dir string) map[string][]byte {
	found := map[string][]byte{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[path], err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return found
}

func TestKeepsTheStoreContract(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	storetest.Run(t, storetest.Config{
		Open:        func(place string) (saveload.Store, error) { return pebblestore.Open(filepath.Join(root, place), small) },
		Persistent:  true,
		VoidsClaims: true,
	})
}

func TestAnUnfitFolderIsRefusedAndLeftAlone(t *testing.T) {
	storeWith := func(name, content string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			require.NoError(t, open(t, dir, small).Close())
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
	}
	for name, c := range map[string]struct {
		prepare func(t *testing.T, dir string)
		opts    pebblestore.Options
		want    error
		says    string
	}{
		"missing":            {opts: pebblestore.Options{MustExist: true}, want: fs.ErrNotExist, says: "no store"},
		"missing, read-only": {opts: pebblestore.Options{ReadOnly: true}, want: fs.ErrNotExist, says: "no store"},
		"too little memory":  {opts: pebblestore.Options{Memory: 128}, want: saveload.ErrInvalid, says: "Memory"},
		"newer":              {prepare: storeWith("GREENROOM", "greenroom store, format 2\nmore"), want: saveload.ErrTooNew, says: "format 2"},
		"damaged marker":     {prepare: storeWith("GREENROOM", "\x00\x00"), want: saveload.ErrCorrupt, says: "GREENROOM"},
		"a file": {want: saveload.ErrInvalid, says: "is a file", prepare: func(t *testing.T, dir string) {
			require.NoError(t, os.WriteFile(dir, []byte("mine"), 0o600))
		}},
		"other files": {want: saveload.ErrInvalid, says: "000001.log", prepare: func(t *testing.T, dir string) {
			require.NoError(t, os.Mkdir(dir, 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "000001.log"), []byte("mine"), 0o600))
		}},
		"lost manifest marker": {want: saveload.ErrCorrupt, says: "does not exist", prepare: func(t *testing.T, dir string) {
			require.NoError(t, open(t, dir, small).Close())
			markers, _ := filepath.Glob(filepath.Join(dir, "marker.manifest.*"))
			require.NoError(t, os.Remove(markers[0]))
		}},
		"open under another name": {want: saveload.ErrUnavailable, says: "in use", prepare: func(t *testing.T, dir string) {
			link := filepath.Join(t.TempDir(), "link")
			require.NoError(t, os.Symlink(filepath.Dir(dir), link))
			require.NoError(t, open(t, dir, small).Close())
			// A holder that writes would be tidying its own files while they are compared.
			open(t, filepath.Join(link, filepath.Base(dir)), pebblestore.Options{ReadOnly: true})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			dir := filepath.Join(root, "data")
			if c.prepare != nil {
				c.prepare(t, dir)
			}
			before := files(t, root)
			_, err := pebblestore.Open(dir, c.opts)
			assert.ErrorIs(t, err, c.want)
			assert.ErrorContains(t, err, c.says)
			assert.ErrorContains(t, err, dir)
			assert.Equal(t, before, files(t, root))
			if c.prepare == nil {
				assert.NoDirExists(t, dir)
			}
		})
	}
}

func TestReadOnlyChangesNoFile(t *testing.T) {
	dir, key := t.TempDir(), slot("ana", "a")
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".gitkeep"), nil, 0o600))
	store := open(t, dir, small)
	require.NoError(t, overwrite(t.Context(), store, []byte("one"), key))
	require.NoError(t, store.Close())
	before := files(t, dir)

	store = open(t, dir, pebblestore.Options{ReadOnly: true})
	assert.Equal(t, "one", load(t, store, key))
	assert.ErrorContains(t, overwrite(t.Context(), store, nil, key), "read-only")
	assert.ErrorContains(t, store.Erase(t.Context(), "ana"), "read-only")
	require.NoError(t, store.Close())
	assert.Equal(t, before, files(t, dir))
}

func TestErasedBytesAndNameLeaveTheFiles(t *testing.T) {
	// The name sorts first or last, so that it bounds tables and reaches the manifest.
	for _, c := range []struct {
		user   string
		rounds int
	}{{"Aurelia-Private", 1}, {"Aurelia-Private", 40}, {"zinnia-private", 40}, {"m3-private", 40}} {
		t.Run(fmt.Sprint(c.user, c.rounds), func(t *testing.T) {
			dir := t.TempDir()
			store := open(t, dir, small)
			filler := bytes.Repeat([]byte("public "), 3000)
			for i := range c.rounds {
				secret := bytes.Repeat([]byte("top secret "), 1+i%2*200)
				require.NoError(t, overwrite(t.Context(), store, secret, slot(c.user, fmt.Sprint(i%5))))
				require.NoError(t, overwrite(t.Context(), store, filler, slot(fmt.Sprint("m", i%7), "a"), slot("n", fmt.Sprint(i))))
			}
			holding := func(text string) (names []string) {
				for name, content := range files(t, dir) {
					if bytes.Contains(content, []byte(text)) {
						names = append(names, filepath.Base(name))
					}
				}
				return names
			}
			require.NotEmpty(t, holding("top secret"))
			require.NotEmpty(t, holding(c.user[3:]))

			require.NoError(t, store.Erase(t.Context(), c.user))
			assert.Empty(t, holding("top secret"))
			assert.Empty(t, holding(c.user[3:]))
			assert.Equal(t, string(filler), load(t, store, slot("n", "0")))
		})
	}
}

// failingDump fails after its first entry, having called midway.
type failingDump struct {
	saveload.Store
	midway func()
}

func (s failingDump) Dump(ctx context.Context, visit func(saveload.Entry) error) error {
	return s.Store.Dump(ctx, func(e saveload.Entry) error {
		err := visit(e)
		s.midway()
		return errors.Join(err, saveload.ErrUnavailable)
	})
}

func TestABackupIsWholeOrAbsent(t *testing.T) {
	from, root := memstore.New(), t.TempDir()
	dir, big := filepath.Join(root, "backup"), make([]byte, 9<<20)
	require.NoError(t, overwrite(t.Context(), from, big, slot("ana", "a"), slot("bo", "a")))

	err := pebblestore.Backup(t.Context(), failingDump{from, func() { assert.NoDirExists(t, dir) }}, dir, nil)
	assert.ErrorIs(t, err, saveload.ErrUnavailable)
	assert.Empty(t, files(t, root))

	var progress []int64
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, pebblestore.Backup(t.Context(), from, dir, func(keys int, bytes int64) { progress = append(progress, int64(keys), bytes) }))
	assert.Equal(t, []int64{1, 9 << 20, 2, 18 << 20}, progress)
	assert.ErrorContains(t, pebblestore.Backup(t.Context(), from, dir, nil), "not empty")
	assert.Len(t, load(t, open(t, dir, pebblestore.Options{ReadOnly: true}), slot("bo", "a")), len(big))
}
