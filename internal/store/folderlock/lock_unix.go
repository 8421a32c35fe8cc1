//go:build darwin || dragonfly || freebsd || linux || netbsd || openbsd

package folderlock

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Lock locks the file, and also its folder, which stays locked if someone takes the file for stale and deletes it.
func (disk) Lock(name string) (io.Closer, error) {
	folder, err := os.Open(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	held := &lock{folder: folder}
	// Some file systems cannot lock a folder. The file's lock has to do there.
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errors.Join(err, held.Close())
	}
	held.file, err = os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666)
	if err == nil {
		err = lockFile(held.file)
	}
	if err != nil {
		return nil, errors.Join(err, held.Close())
	}
	return held, nil
}

type lock struct{ folder, file *os.File }

// Close unlocks first, because a child process that is being started shares the descriptors for a moment.
func (l *lock) Close() error {
	var err error
	if l.file != nil {
		unlockFile(l.file)
		err = l.file.Close()
	}
	_ = unix.Flock(int(l.folder.Fd()), unix.LOCK_UN) // closing unlocks it too
	return errors.Join(err, l.folder.Close())
}
