package pebbledb

import (
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/greenroom/greenroom/internal/diskguard"
)

const (
	smallWriteBytes = 16 << 10 // larger writes spread the cost of growing over many saves
	aheadBytes      = 256 << 10
)

// zeros is never written to.
var zeros [aheadBytes]byte

// aheadFS writes zeros ahead of a log's small writes. A sync within a file's size writes the data alone, while one
// that grows the file also waits for the file system's journal, which takes twice as long. Pebble reads zeros, like
// the old tail of a log that it reuses, as the end.
type aheadFS struct{ vfs.FS }

func (a aheadFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := a.FS.Create(name, category)
	if err != nil || !diskguard.IsLog(name) {
		return file, err
	}
	return &logFile{File: file}, nil
}

func (a aheadFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := a.FS.ReuseForWrite(from, to, category)
	if err != nil || !diskguard.IsLog(to) {
		return file, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close() // err says more
		return nil, err
	}
	return &logFile{File: file, size: info.Size()}, nil
}

type logFile struct {
	vfs.File
	offset, size int64
	small        int // how many writes in a row were small
}

func (f *logFile) Write(p []byte) (int, error) {
	const patience = 16 // a short-lived log, or the last piece of a large batch, is not worth it
	n, err := f.File.Write(p)
	f.offset += int64(n)
	if f.small++; len(p) > smallWriteBytes {
		f.small = 0
	}
	if err == nil && f.offset >= f.size && f.small > patience {
		ahead, _ := f.WriteAt(zeros[:], f.offset) // a disk with no room for these may still have room for the log
		f.size = f.offset + int64(ahead)
	}
	return n, err
}
