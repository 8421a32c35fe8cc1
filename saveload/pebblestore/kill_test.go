package pebblestore_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

const (
	writerEnv = "PEBBLESTORE_TEST_WRITER"
	writers   = 4
)

func pair(writer int) []saveload.Key {
	return []saveload.Key{slot("ana", fmt.Sprint(writer)), slot("bo", fmt.Sprint(writer))}
}

func payload(revision uint64) string { return strings.Repeat(fmt.Sprint(revision, ";"), 1500) }

// writeUntilKilled overwrites pairs of slots and prints each revision that is acknowledged.
func writeUntilKilled(dir string) {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	store, err := pebblestore.Open(dir, small)
	check(err)
	for writer := range writers {
		go func() {
			heads, err := store.Heads(ctx, pair(writer))
			check(err)
			for revision := heads[0].Revision + 1; ; revision++ {
				check(overwrite(ctx, store, []byte(payload(revision)), pair(writer)...))
				fmt.Println(writer, revision)
			}
		}()
	}
	time.Sleep(time.Minute)
	panic("nobody killed the writer")
}

func killAfter(t *testing.T, dir string, saves int) (acknowledged [writers]uint64) {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), writerEnv+"="+dir), os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		var writer int
		var revision uint64
		_, err := fmt.Sscan(lines.Text(), &writer, &revision)
		require.NoError(t, err)
		acknowledged[writer] = revision
		if saves--; saves == 0 {
			_, err := pebblestore.Open(dir, small)
			assert.ErrorContains(t, err, "in use")
			require.NoError(t, cmd.Process.Kill())
		}
	}
	require.Error(t, cmd.Wait())
	require.LessOrEqual(t, saves, 0, "the writer ended by itself")
	return acknowledged
}

func TestAKilledProcessLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for round := range 8 {
		acknowledged := killAfter(t, dir, 20+round*37)
		// Read-only, so that the next writer is the one that recovers.
		store := open(t, dir, pebblestore.Options{ReadOnly: true})
		for writer, revision := range acknowledged {
			heads, err := store.Heads(t.Context(), pair(writer))
			require.NoError(t, err)
			require.GreaterOrEqual(t, heads[0].Revision, revision)
			require.Equal(t, heads[0], heads[1], "half a transaction")
			for _, key := range pair(writer) {
				if heads[0].Revision > 0 {
					require.Equal(t, payload(heads[0].Revision), load(t, store, key))
				}
			}
		}
		require.NoError(t, store.Close())
	}
}
