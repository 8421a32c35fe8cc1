// Package pebblestore is the default [saveload.Store]: a folder on a local disk, held by one process. Saves go to a
// journal, which the Pebble key-value store indexes.
//
// Concurrent commits share their syncs, and only durable data is ever returned. A full disk, an I/O error or damage
// to the files is an error for the calls that meet it and never ends the process; the store recovers by itself when
// the fault passes. Opening a store voids the claims of whoever had it open before.
package pebblestore

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/greenroom/greenroom/internal/store/folderlock"
	"github.com/greenroom/greenroom/internal/store/indexedjournal"
	"github.com/greenroom/greenroom/saveload"
)

// Options adjusts [Open]. The zero value opens or creates a store with the defaults.
type Options struct {
	// MustExist makes Open fail with [fs.ErrNotExist], and create nothing, unless the folder holds a store.
	MustExist bool
	// ReadOnly is MustExist, and also refuses every write. The folder is held all the same; [OpenSnapshot] does not hold it.
	ReadOnly bool
	// Memory is the budget in bytes for write buffers and caches, which fill as they are used. The default is
	// 128 MiB, and the least is 1 MiB.
	Memory int64
	// DiskReserve is how many bytes of the disk to leave free: a save that would take them is refused with
	// [saveload.ErrFull], while deletes and claims still work. The default is 256 MiB. On a smaller disk it is a tenth
	// of that disk, or twice the index if that is more.
	DiskReserve int64
	// Logger is told about faults and recoveries. With nil, nothing is logged.
	Logger *slog.Logger
}

// Store is an open folder of saves. It has the methods of [saveload.Store].
//
// Erase rewrites the store's files while saves go on, and returns nil only when none of them holds the user's bytes
// or name. If it is interrupted, the store finishes the rewriting by itself, also after a restart.
type Store struct{ store }

type store = saveload.Store

// Open opens the store in dir, creating the folder and the store if need be.
//
// It changes nothing and fails if dir is a file or holds other files ([saveload.ErrInvalid]), is open in this or
// another process ([saveload.ErrUnavailable]), cannot be written ([fs.ErrPermission]), or holds a store of a newer
// format ([saveload.ErrTooNew]).
func Open(dir string, opts Options) (*Store, error) {
	return openWith(dir, func(path string) (*indexedjournal.Store, error) {
		return indexedjournal.Open(folderlock.Disk(), path, indexedjournal.Config(opts))
	})
}

// OpenSnapshot opens the store in dir for reading, as it is at this instant, whether or not a server has it open. It
// takes no lock and writes nothing, so the server never notices. The snapshot has every write that was acknowledged
// before the call, and each transaction wholly or not at all. Claims show as held while a server has the store open.
//
// The newest 256 MiB of the store's journal are copied into memory. Older records are read when they are asked for. If the
// server has dropped such a revision by then, and reused its room, the read fails with [saveload.ErrUnavailable].
func OpenSnapshot(dir string) (*Store, error) {
	return openWith(dir, func(path string) (*indexedjournal.Store, error) {
		return indexedjournal.OpenSnapshot(vfs.Default, path, nil)
	})
}

func openWith(dir string, open func(path string) (*indexedjournal.Store, error)) (*Store, error) {
	if dir == "" {
		return nil, fmt.Errorf("%w: a store needs a folder, and none was given", saveload.ErrInvalid)
	}
	path, err := resolve(dir)
	if err == nil {
		var s *indexedjournal.Store
		if s, err = open(path); err == nil {
			return &Store{s}, nil
		}
	}
	return nil, fmt.Errorf("opening the store in %q: %w", dir, err)
}

// resolve gives a folder a name that holds when the working directory or a link changes.
func resolve(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		resolved, err = resolve(parent)
		return filepath.Join(resolved, filepath.Base(dir)), err
	}
	return resolved, err
}
