// Package crashfs is Pebble's crashable file system, for tests that cut the power while a store is at work.
package crashfs

import (
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FS keeps CrashClone away from ReuseForWrite. That takes a read lock twice, so a clone that asks for the write lock in
// between deadlocks them both.
type FS struct {
	*vfs.MemFS
	cloning sync.Mutex
}

// New returns an empty file system.
func New() *FS { return &FS{MemFS: vfs.NewCrashableMem()} }

// CrashClone returns what a loss of power would leave now.
func (f *FS) CrashClone(cfg vfs.CrashCloneCfg) *vfs.MemFS {
	f.cloning.Lock()
	defer f.cloning.Unlock()
	return f.MemFS.CrashClone(cfg)
}

// ReuseForWrite implements vfs.FS.
func (f *FS) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f.cloning.Lock()
	defer f.cloning.Unlock()
	return f.MemFS.ReuseForWrite(oldName, newName, category)
}
