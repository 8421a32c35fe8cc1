//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package folderlock

import (
	"os"

	"golang.org/x/sys/unix"
)

// lockFile takes a lock that belongs to this one descriptor. On these systems it conflicts with POSIX record locks.
func lockFile(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

func unlockFile(file *os.File) {
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // closing unlocks it too
}
