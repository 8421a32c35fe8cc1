//go:build darwin || dragonfly || freebsd || linux || netbsd || openbsd

package folderlock

import (
	"os"

	"golang.org/x/sys/unix"
)

// Held reports whether anyone holds the lock of a file. It only asks, so it keeps nobody from taking the lock.
func Held(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it was only asked about
	probe := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_GETLK, &probe) == nil && probe.Type != unix.F_UNLCK
}
