//go:build unix

package pebblestore_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

const (
	holderEnv = "PEBBLESTORE_TEST_HOLDER"
	// An earlier version of the store takes Pebble's own lock.
	earlierVersion, thisVersion = "earlier", "this"
)

// TestHolder is the other process of the tests below. It says whether it got the folder, and holds it until its input ends.
func TestHolder(t *testing.T) {
	version, dir, isChild := strings.Cut(os.Getenv(holderEnv), ":")
	if !isChild {
		t.Skip("it runs as a child process")
	}
	var held io.Closer
	var err error
	if version == earlierVersion {
		held, err = vfs.Default.Lock(filepath.Join(dir, "LOCK"))
	} else {
		held, err = pebblestore.Open(dir, small)
	}
	fmt.Println(err == nil)
	_, _ = io.Copy(io.Discard, os.Stdin)
	if err == nil {
		require.NoError(t, held.Close())
	}
}

func otherProcessGets(t *testing.T, version, dir string) bool {
	cmd := exec.Command(os.Args[0], "-test.run=^TestHolder$")
	cmd.Env = append(os.Environ(), holderEnv+"="+version+":"+dir)
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { assert.NoError(t, errors.Join(in.Close(), cmd.Wait())) })
	var got bool
	_, err = fmt.Fscan(bufio.NewReader(out), &got)
	require.NoError(t, err)
	return got
}

func TestTheLockOutlastsACopyOfTheFolder(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir, small)
	_, err := os.ReadFile(filepath.Join(dir, "LOCK")) // as os.CopyFS does
	require.NoError(t, err)
	_, err = pebblestore.Open(dir, small)
	assert.ErrorIs(t, err, saveload.ErrUnavailable)
	assert.False(t, otherProcessGets(t, thisVersion, dir))
	assert.False(t, otherProcessGets(t, earlierVersion, dir))

	require.NoError(t, os.Remove(filepath.Join(dir, "LOCK")))
	assert.False(t, otherProcessGets(t, thisVersion, dir))
	require.NoError(t, store.Close())
	assert.True(t, otherProcessGets(t, thisVersion, dir))
}

func TestAnEarlierVersionKeepsThisOneOut(t *testing.T) {
	dir := t.TempDir()
	require.True(t, otherProcessGets(t, earlierVersion, dir))
	_, err := pebblestore.Open(dir, small)
	assert.ErrorIs(t, err, saveload.ErrUnavailable)
}
