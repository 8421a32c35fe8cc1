package diskguard

import (
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// writeFile is a file or folder whose changes never fail.
type writeFile struct {
	guard *FS
	name  string
	file  vfs.File // nil if the FS had tripped before it could be opened
}

var errWriteOnly = errors.New("the file is open for writing only")

func (f *writeFile) Read([]byte) (int, error)          { return 0, errWriteOnly }
func (f *writeFile) ReadAt([]byte, int64) (int, error) { return 0, errWriteOnly }
func (f *writeFile) Prefetch(int64, int64) error       { return nil }

func (f *writeFile) Write(p []byte) (int, error) {
	f.guard.try(func() error {
		_, err := f.file.Write(p)
		return err
	})
	return len(p), nil
}

func (f *writeFile) WriteAt(p []byte, offset int64) (int, error) {
	f.guard.try(func() error {
		_, err := f.file.WriteAt(p, offset)
		return err
	})
	return len(p), nil
}

// Preallocate does nothing. Pebble would set aside the size of a memtable for each log, however little it writes there.
func (f *writeFile) Preallocate(int64, int64) error { return nil }

func (f *writeFile) Sync() error     { return f.sync(vfs.File.Sync) }
func (f *writeFile) SyncData() error { return f.sync(vfs.File.SyncData) }

func (f *writeFile) SyncTo(length int64) (full bool, err error) {
	err = f.sync(func(file vfs.File) (err error) {
		full, err = file.SyncTo(length)
		return err
	})
	return full, err
}

func (f *writeFile) sync(how func(vfs.File) error) error {
	f.guard.try(func() error {
		err := how(f.file)
		if err != nil {
			f.guard.mu.Lock()
			defer f.guard.mu.Unlock()
			f.guard.unsynced = append(f.guard.unsynced, f.name)
		}
		return err
	})
	return nil
}

func (f *writeFile) Stat() (info vfs.FileInfo, err error) {
	if f.guard.try(func() (err error) { info, err = f.file.Stat(); return err }) {
		return info, nil
	}
	return vfs.NewMem().Stat("/")
}

func (f *writeFile) Fd() uintptr {
	if f.file == nil {
		return vfs.InvalidFd
	}
	return f.file.Fd()
}

func (f *writeFile) Close() error {
	if f.file != nil {
		f.guard.Trip(f.file.Close())
	}
	return nil
}

// readFile passes its errors on, after the FS has seen them.
type readFile struct {
	vfs.File
	guard *FS
}

func (f readFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	return n, f.guard.readFailed(err)
}

func (f readFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	return n, f.guard.readFailed(err)
}
