package crashfs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Digest stands for the names and bytes of all the files of a file system. Most operations change nothing that a loss of
// power would leave, so a test can skip a crash whose digest it has seen.
type Digest [sha256.Size]byte

// DigestOf reads all the files.
func DigestOf(disk vfs.FS) (Digest, error) {
	sum := sha256.New()
	err := addTo(sum, disk, "/")
	return Digest(sum.Sum(nil)), err
}

func addTo(sum hash.Hash, disk vfs.FS, path string) error {
	info, err := disk.Stat(path)
	if err != nil {
		return err
	}
	fmt.Fprintln(sum, path, info.IsDir(), info.Size())
	if !info.IsDir() {
		file, err := disk.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(sum, file)
		return errors.Join(err, file.Close())
	}
	names, err := disk.List(path)
	slices.Sort(names)
	for _, name := range names {
		err = errors.Join(err, addTo(sum, disk, disk.PathJoin(path, name)))
	}
	return err
}
