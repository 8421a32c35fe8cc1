// Package crashfs is Pebble's crashable file system, for tests that cut the power while a store is at work.
package crashfs

import (
	"io"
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

// NewSteady returns an empty file system that cannot lose power, and so has cheaper syncs.
func NewSteady() *FS { return &FS{MemFS: vfs.NewMem()} }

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

// OpenReadWrite implements vfs.FS.
func (f *FS) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := f.MemFS.OpenReadWrite(name, category, opts...)
	if err != nil {
		return nil, err
	}
	return &growingFile{File: file}, nil
}

// growingFile grows in one step. Pebble's WriteAt adds one byte at a time, which the race detector makes very slow.
type growingFile struct {
	vfs.File
	growing sync.Mutex
}

// WriteAt moves the offset of Read and Write, which the store never uses on the same file.
func (f *growingFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.growTo(offset + int64(len(p))); err != nil {
		return 0, err
	}
	return f.File.WriteAt(p, offset)
}

func (f *growingFile) growTo(size int64) error {
	f.growing.Lock()
	defer f.growing.Unlock()
	info, err := f.Stat()
	if err != nil || info.Size() >= size {
		return err
	}
	missing := size - info.Size()
	if _, err := io.Copy(io.Discard, f.File); err != nil { // it has no Seek
		return err
	}
	_, err = f.Write(make([]byte, missing))
	return err
}
