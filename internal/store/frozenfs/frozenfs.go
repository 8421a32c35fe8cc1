// Package frozenfs is a folder in memory that stands in for one on the disk. Its small files are copies, and its large
// ones are read from elsewhere. Whatever is written to it stays in memory, so a store can be opened on it while another
// process has the real folder.
package frozenfs

import (
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FS must have all its files before anything reads from it.
type FS struct {
	*vfs.MemFS
	dir      string
	borrowed map[string]source // by path; MemFS has an empty file for each
}

type source struct {
	io.ReaderAt
	size int64
}

// New returns a file system with one empty folder.
func New(dir string) (*FS, error) {
	f := &FS{MemFS: vfs.NewMem(), dir: dir, borrowed: map[string]source{}}
	return f, f.MkdirAll(dir, 0o700)
}

// Put adds a file.
func (f *FS) Put(name string, content []byte) error {
	file, err := f.Create(f.PathJoin(f.dir, name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// Borrow adds a file whose bytes are read from content when they are needed.
func (f *FS) Borrow(name string, content io.ReaderAt, size int64) error {
	f.borrowed[f.PathJoin(f.dir, name)] = source{content, size}
	return f.Put(name, nil)
}

// Open implements vfs.FS.
func (f *FS) Open(path string, opts ...vfs.OpenOption) (vfs.File, error) {
	empty, err := f.MemFS.Open(path, opts...)
	if from, borrowed := f.borrowed[path]; borrowed && err == nil {
		return &borrowedFile{File: empty, content: io.NewSectionReader(from, 0, from.size)}, nil
	}
	return empty, err
}

// Stat implements vfs.FS.
func (f *FS) Stat(path string) (vfs.FileInfo, error) {
	info, err := f.MemFS.Stat(path)
	if from, borrowed := f.borrowed[path]; borrowed && err == nil {
		return sizedInfo{info, from.size}, nil
	}
	return info, err
}

// Unwrap implements vfs.FS.
func (f *FS) Unwrap() vfs.FS { return f.MemFS }

type borrowedFile struct {
	vfs.File
	content *io.SectionReader
}

func (f *borrowedFile) Read(p []byte) (int, error) { return f.content.Read(p) }

func (f *borrowedFile) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 { // a SectionReader takes this for an error at the end of the file
		return 0, nil
	}
	return f.content.ReadAt(p, offset)
}

func (f *borrowedFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	return sizedInfo{info, f.content.Size()}, err
}

type sizedInfo struct {
	vfs.FileInfo
	size int64
}

func (i sizedInfo) Size() int64 { return i.size }
