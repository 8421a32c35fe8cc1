package indexedjournal

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/crashfs"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// forgetfulDisk is Linux after a failed sync: it fails the syncs of segments while failing is set, and a later sync
// reports success and stores nothing, unless the bytes have been written again.
type forgetfulDisk struct {
	vfs.FS
	failing *atomic.Bool
}

type forgetfulFile struct {
	vfs.File
	failing *atomic.Bool
	written bool
}

func (d forgetfulDisk) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := d.FS.OpenReadWrite(name, category, opts...)
	if err != nil || !journal.IsSegment(name) {
		return file, err
	}
	return &forgetfulFile{File: file, failing: d.failing}, nil
}

func (f *forgetfulFile) WriteAt(p []byte, offset int64) (int, error) {
	f.written = true
	return f.File.WriteAt(p, offset)
}

func (f *forgetfulFile) SyncData() error { return f.Sync() }

func (f *forgetfulFile) Sync() error {
	switch {
	case f.failing.Load():
		return syscall.ENOSPC
	case f.written:
		return f.File.Sync()
	}
	return nil
}

func TestAWriteWhoseSyncFailedIsMadeDurableBeforeItIsShown(t *testing.T) {
	for name, restarts := range map[string]bool{"by the same store": false, "by the next process": true} {
		t.Run(name, func(t *testing.T) {
			mem, key := crashfs.New(), slot("ana", "a")
			disk := forgetfulDisk{mem, new(atomic.Bool)}
			s := open(t, disk)
			require.NoError(t, commit(t.Context(), s, put(key, 0, "one")).Err)
			disk.failing.Store(true)
			require.Equal(t, saveload.Unknown, commit(t.Context(), s, put(key, 1, "two")).Verdict)
			holds(t, s, key, 0, "one")
			if restarts {
				require.NoError(t, s.Close())
			}
			if disk.failing.Store(false); restarts {
				s = open(t, disk)
			}
			eventually(t, func() bool {
				record, _ := s.Load(t.Context(), key, 0)
				return string(record.Data) == "two"
			})
			holds(t, open(t, mem.CrashClone(vfs.CrashCloneCfg{})), key, 0, "two")
		})
	}
}
