package pebblestore_test

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

// liveWriter is a second process that runs writeUntilKilled.
type liveWriter struct {
	mu           sync.Mutex
	progress     sync.Cond
	acknowledged [writers]uint64
	saves        int
	ended        bool
}

func startWriter(t *testing.T, dir string) *liveWriter {
	w := &liveWriter{}
	w.progress.L = &w.mu
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), writerEnv+"="+dir), os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var reading sync.WaitGroup
	reading.Go(func() {
		for lines, more := bufio.NewScanner(out), true; more; {
			var writer int
			var revision uint64
			more = lines.Scan()
			w.mu.Lock()
			if _, err := fmt.Sscan(lines.Text(), &writer, &revision); err == nil {
				w.acknowledged[writer] = revision
				w.saves++
			}
			w.ended = !more
			w.mu.Unlock()
			w.progress.Broadcast()
		}
	})
	t.Cleanup(func() {
		reading.Wait()
		_ = cmd.Wait() // the end of the test has killed it
	})
	return w
}

// await waits for so many more saves, and returns the newest revision that each writer has had acknowledged.
func (w *liveWriter) await(t *testing.T, saves int) [writers]uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	for wanted := w.saves + saves; w.saves < wanted && !w.ended; {
		w.progress.Wait()
	}
	require.False(t, w.ended, "the writer has failed")
	return w.acknowledged
}

func TestASnapshotOfAFolderThatAnotherProcessWritesStaysAtOneInstant(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writer := startWriter(t, dir)
	for round := range 40 {
		acknowledged := writer.await(t, 10)
		snapshot, err := pebblestore.OpenSnapshot(dir)
		require.NoError(t, err)
		if round%10 == 0 {
			writer.await(t, 300) // which is several times what the folder holds, so its segments are reused or deleted
		}
		revisions := map[saveload.Key]uint64{}
		require.NoError(t, snapshot.Dump(t.Context(), func(e saveload.Entry) error {
			revisions[e.Key] = e.Head.Revision
			for i, record := range e.Records {
				require.Equal(t, payload(e.Head.Revision-uint64(i)), string(record))
			}
			return nil
		}))
		for number, least := range acknowledged {
			keys := pair(number)
			require.GreaterOrEqual(t, revisions[keys[0]], least)
			require.Equal(t, revisions[keys[0]], revisions[keys[1]], "half a transaction")
		}
		assert.ErrorIs(t, overwrite(t.Context(), snapshot, nil, slot("cy", "a")), saveload.ErrInvalid)
		require.NoError(t, snapshot.Close())
	}
	writer.await(t, 10)
}

func TestASnapshotChangesNoFileAndKeepsNobodyOut(t *testing.T) {
	dir, key := filepath.Join(t.TempDir(), "data"), slot("ana", "a")
	_, err := pebblestore.OpenSnapshot(dir)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.NoDirExists(t, dir)

	store := open(t, dir, small)
	require.NoError(t, overwrite(t.Context(), store, []byte("before"), key))
	require.NoError(t, store.Close())
	require.NoError(t, os.Remove(filepath.Join(dir, "LOCK")))
	before := files(t, dir)
	snapshot, err := pebblestore.OpenSnapshot(dir)
	require.NoError(t, err)
	defer func() { assert.NoError(t, snapshot.Close()) }()
	assert.Equal(t, before, files(t, dir))

	store = open(t, dir, small)
	require.NoError(t, store.Erase(t.Context(), "ana")) // which replaces every file
	assert.Equal(t, "before", load(t, snapshot, key))
}
