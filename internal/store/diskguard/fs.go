// Package diskguard keeps failed writes away from Pebble, which answers some of them by ending the process and others
// by retrying for ever.
//
// At the first failure an FS trips. From then on it drops every change and reports success, so the folder stays as a
// crash at that instant would have left it, and Pebble can still be closed in good order. The owner must therefore
// call Fault after every sync, before it believes it, and must replace a tripped FS together with its database.
package diskguard

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FS guards one database from its opening to its closing.
type FS struct {
	vfs.FS
	onTrip func()
	fault  atomic.Pointer[error]

	mu        sync.Mutex
	opened    bool
	published bool     // a manifest of this opening is in force
	created   []string // while opening, until a manifest refers to them
	unsynced  []string
}

// New guards disk. OnTrip is called once, from any goroutine, and must not block.
func New(disk vfs.FS, onTrip func()) *FS { return &FS{FS: disk, onTrip: onTrip} }

// Fault returns the failure that tripped the FS, or nil.
func (g *FS) Fault() error {
	if err := g.fault.Load(); err != nil {
		return *err
	}
	return nil
}

// Trip records a failure, unless err is nil.
func (g *FS) Trip(err error) {
	if err == nil {
		return
	}
	if cause := err; g.fault.CompareAndSwap(nil, &cause) {
		g.onTrip()
	}
}

// Opened ends the opening, during which a failed read also trips the FS: recovery must never mistake one for the end
// of a log.
func (g *FS) Opened() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opened, g.created = true, nil
}

// OrphanedTables returns the tables that a failed opening wrote and nothing refers to.
func (g *FS) OrphanedTables() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.created
}

// Unsynced returns the files whose sync failed. The system may have marked their pages clean without writing them,
// so syncing them again proves nothing.
func (g *FS) Unsynced() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.unsynced
}

// try runs a change unless the FS has tripped, and reports whether it worked.
func (g *FS) try(change func() error) bool {
	if g.Fault() != nil {
		return false
	}
	err := change()
	g.Trip(err)
	return err == nil
}

func (g *FS) readFailed(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if !opened {
		g.Trip(err)
	}
	return err
}

func (g *FS) writable(name string, open func() (vfs.File, error)) (vfs.File, error) {
	f := &writeFile{guard: g, name: name}
	g.try(func() error {
		file, err := open()
		if err == nil {
			f.file = file
		}
		return err
	})
	return f, nil
}

// Create implements vfs.FS.
func (g *FS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return g.writable(name, func() (vfs.File, error) {
		if isManifestMarker(g.PathBase(name)) {
			// Pebble leaves it to the file system to store a manifest's name before the marker that points to it.
			dir, _ := g.OpenDir(g.PathDir(name))
			if err := errors.Join(dir.Sync(), dir.Close(), g.Fault()); err != nil {
				return nil, err
			}
		}
		g.noteCreated(name)
		file, err := g.FS.Create(name, category)
		if err == nil && IsTable(name) {
			file = buffer(file)
		}
		return file, err
	})
}

func isManifestMarker(name string) bool { return strings.HasPrefix(name, "marker.manifest.") }

func (g *FS) noteCreated(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch base := g.PathBase(name); {
	case isManifestMarker(base):
		g.published, g.created = true, nil
	case !g.opened && !g.published && (IsTable(base) || IsManifest(base)):
		g.created = append(g.created, name)
	}
}

// ReuseForWrite implements vfs.FS.
func (g *FS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return g.writable(to, func() (vfs.File, error) { return g.FS.ReuseForWrite(from, to, category) })
}

// OpenReadWrite implements vfs.FS.
func (g *FS) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	return g.writable(name, func() (vfs.File, error) { return g.FS.OpenReadWrite(name, category, opts...) })
}

// OpenDir implements vfs.FS.
func (g *FS) OpenDir(name string) (vfs.File, error) {
	return g.writable(name, func() (vfs.File, error) { return g.FS.OpenDir(name) })
}

// Open implements vfs.FS.
func (g *FS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := g.FS.Open(name, opts...)
	if err != nil {
		return nil, g.readFailed(err)
	}
	return readFile{file, g}, nil
}

// List implements vfs.FS. Pebble lists only while it opens, and leaks goroutines if that fails.
func (g *FS) List(dir string) ([]string, error) {
	names, err := g.FS.List(dir)
	g.Trip(err)
	return names, nil
}

// Stat implements vfs.FS.
func (g *FS) Stat(name string) (vfs.FileInfo, error) {
	info, err := g.FS.Stat(name)
	return info, g.readFailed(err)
}

// Link implements vfs.FS.
func (g *FS) Link(from, to string) error {
	g.try(func() error { return g.FS.Link(from, to) })
	return nil
}

// Rename implements vfs.FS.
func (g *FS) Rename(from, to string) error {
	g.try(func() error { return g.FS.Rename(from, to) })
	return nil
}

// MkdirAll implements vfs.FS.
func (g *FS) MkdirAll(dir string, perm os.FileMode) error {
	g.try(func() error { return g.FS.MkdirAll(dir, perm) })
	return nil
}

// Remove implements vfs.FS. A file that stays does no harm, so Pebble may see this error.
func (g *FS) Remove(name string) error {
	if g.Fault() == nil {
		return g.FS.Remove(name)
	}
	return nil
}

// RemoveAll implements vfs.FS.
func (g *FS) RemoveAll(name string) error {
	g.try(func() error { return g.FS.RemoveAll(name) })
	return nil
}

// Lock does nothing, since the owner holds the folder's lock from one database to the next.
func (g *FS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// Unwrap implements vfs.FS.
func (g *FS) Unwrap() vfs.FS { return g.FS }

// IsTable reports whether a file holds Pebble's sorted keys.
func IsTable(name string) bool { return strings.HasSuffix(name, ".sst") }

// IsLog reports whether a file is one of Pebble's write-ahead logs.
func IsLog(name string) bool { return strings.HasSuffix(name, ".log") }

// IsManifest reports whether a file is one of Pebble's lists of tables.
func IsManifest(name string) bool { return strings.HasPrefix(name, "MANIFEST-") }
