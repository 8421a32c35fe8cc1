package diskguard

import (
	"bufio"
	"cmp"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// bufferedFile gathers a table's writes. Pebble makes a system call for every 4 KiB, which costs a fifth of a busy
// store's CPU. Close does not flush: Pebble syncs every table that it keeps, and nothing may be written after a trip.
type bufferedFile struct {
	vfs.File
	writer *bufio.Writer
}

func buffer(file vfs.File) vfs.File {
	const bufferBytes = 128 << 10
	return bufferedFile{file, bufio.NewWriterSize(file, bufferBytes)}
}

func (f bufferedFile) Write(p []byte) (int, error) { return f.writer.Write(p) }

func (f bufferedFile) Sync() error     { return cmp.Or(f.writer.Flush(), f.File.Sync()) }
func (f bufferedFile) SyncData() error { return cmp.Or(f.writer.Flush(), f.File.SyncData()) }

func (f bufferedFile) SyncTo(length int64) (full bool, err error) {
	if err := f.writer.Flush(); err != nil {
		return false, err
	}
	return f.File.SyncTo(length)
}
