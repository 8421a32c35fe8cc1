package pebbledb

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/crashfs"
	"github.com/greenroom/greenroom/internal/diskguard"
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
		// With no new tables, the store can only reopen for reading, from the log.
		newTable := op.Kind == errorfs.OpCreate && diskguard.IsTable(op.Path)
		if failing.Load() && (newTable || op.Kind == errorfs.OpFileSyncData && diskguard.IsLog(op.Path)) {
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
