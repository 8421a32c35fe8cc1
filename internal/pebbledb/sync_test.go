package pebbledb

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/crashfs"
	"github.com/greenroom/greenroom/internal/journal"
	"github.com/greenroom/greenroom/saveload"
)

// forgetfulDisk reports success for syncing an existing file and writes nothing, as Linux does after a failed sync.
type forgetfulDisk struct{ vfs.FS }

type neverSynced struct{ vfs.File }

func (neverSynced) Sync() error { return nil }

func (d forgetfulDisk) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := d.FS.OpenReadWrite(name, category, opts...)
	return neverSynced{file}, err
}

func TestAWriteWhoseSyncFailedIsMadeDurableBeforeItIsShown(t *testing.T) {
	var failing atomic.Bool
	mem, key := crashfs.New(), slot("ana", "a")
	s := open(t, errorfs.Wrap(forgetfulDisk{mem}, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if failing.Load() && op.Kind == errorfs.OpFileSyncData && journal.IsSegment(op.Path) {
			return syscall.EIO
		}
		return nil
	})))
	require.NoError(t, commit(t.Context(), s, put(key, 0, "one")).Err)
	failing.Store(true)
	require.Equal(t, saveload.Unknown, commit(t.Context(), s, put(key, 1, "two")).Verdict)
	holds(t, s, key, 0, "two")
	holds(t, open(t, mem.CrashClone(vfs.CrashCloneCfg{})), key, 0, "two")
}

func TestAWriteThatAKilledProcessLeftUnsyncedIsMadeDurableBeforeItIsShown(t *testing.T) {
	mem, key := crashfs.New(), slot("ana", "a")
	killed := open(t, forgetfulSegments{mem})
	stopUpkeep(killed)
	require.NoError(t, commit(t.Context(), killed, put(key, 0, "one")).Err)
	killed.current.guard.Trip(syscall.EIO)
	require.NoError(t, killed.Close())

	holds(t, open(t, mem), key, 0, "one")
	holds(t, open(t, mem.CrashClone(vfs.CrashCloneCfg{})), key, 0, "one")
}

// forgetfulSegments never syncs a frame.
type forgetfulSegments struct{ vfs.FS }

type dataNeverSynced struct{ vfs.File }

func (dataNeverSynced) SyncData() error { return nil }

func (d forgetfulSegments) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := d.FS.OpenReadWrite(name, category, opts...)
	return dataNeverSynced{file}, err
}
