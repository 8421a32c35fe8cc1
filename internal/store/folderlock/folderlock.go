// Package folderlock is the local disk, with a lock that a process cannot lose by accident.
//
// Pebble's own lock is a POSIX record lock, which ends when the process closes any descriptor of the file, as a copy of
// the folder does. Earlier versions of the store take that lock, so this one must still conflict with it.
package folderlock

import "github.com/cockroachdb/pebble/v2/vfs"

// Disk returns the local disk. Its Lock fails with a *fs.PathError if it cannot open the file, and with another error
// if the lock is held.
func Disk() vfs.FS { return disk{vfs.Default} }

type disk struct{ vfs.FS }

func (d disk) Unwrap() vfs.FS { return d.FS }
