// Package readaround warms the system's cache of files that are read in small pieces at random. Just after a start,
// each such read waits for the disk, which delivers a few hundred KiB in little more time than it takes for one page.
package readaround

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	chunkBytes = 128 << 10 // Linux reads no more than this for one hint, unless it is set up otherwise
	// A file that is read only this often is left alone, so that one load does not pay for many.
	plainReads = 4
)

// New returns a file system on which the first read in each chunk of a file fetches the whole chunk. It stops doing so
// once it has fetched budgetBytes, since files that are larger than the cache would only push each other out.
func New(disk vfs.FS, budgetBytes int64) vfs.FS {
	f := &fileSystem{FS: disk}
	f.budget.Store(budgetBytes)
	return f
}

type fileSystem struct {
	vfs.FS
	budget atomic.Int64
}

func (f *fileSystem) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	opened, err := f.FS.Open(name, opts...)
	if err != nil {
		return nil, err
	}
	return &file{File: opened, budget: &f.budget, fetched: map[int64]bool{}}, nil
}

func (f *fileSystem) Unwrap() vfs.FS { return f.FS }

type file struct {
	vfs.File
	budget *atomic.Int64

	mu      sync.Mutex
	reads   int
	fetched map[int64]bool
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	chunk := offset / chunkBytes
	if len(p) < chunkBytes && f.budget.Load() > 0 && f.firstReadOf(chunk) {
		f.budget.Add(-chunkBytes)
		_ = f.Prefetch(chunk*chunkBytes, chunkBytes) // only a hint
	}
	return f.File.ReadAt(p, offset)
}

func (f *file) firstReadOf(chunk int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reads++
	if f.reads <= plainReads || f.fetched[chunk] {
		return false
	}
	f.fetched[chunk] = true
	return true
}
