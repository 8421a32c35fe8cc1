//go:build !(darwin || dragonfly || freebsd || linux || netbsd || openbsd)

package folderlock

import (
	"errors"
	"io/fs"
	"os"
)

// Held reports whether anyone holds the lock of a file. Here a lock keeps others from opening the file.
func Held(name string) bool {
	file, err := os.Open(name)
	if err == nil {
		_ = file.Close() // it was only opened
	}
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}
