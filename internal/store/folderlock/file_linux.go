package folderlock

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lockFile takes a lock that belongs to this one descriptor, and conflicts with POSIX record locks, as flock does not.
func lockFile(file *os.File) error {
	err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	if errors.Is(err, unix.EINVAL) { // the kernel has no such locks, which leaves the folder's
		return unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	return err
}

func unlockFile(file *os.File) {
	_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}) // closing unlocks it too
}
