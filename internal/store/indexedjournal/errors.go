package indexedjournal

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// ErrInUse means that someone else holds the folder.
var ErrInUse = fmt.Errorf("%w: it is in use, and only one process can have it open, once", saveload.ErrUnavailable)

var (
	errReadOnly = fmt.Errorf("%w: the store was opened read-only", saveload.ErrInvalid)
	errReserve  = fmt.Errorf("%w: the disk is down to its reserve; free some space or delete saves", saveload.ErrFull)
)

// diskError says what a failure of Pebble or of the disk means to a caller.
func diskError(err error) error {
	switch {
	case err == nil:
		return nil
	case isNoSpace(err):
		return fmt.Errorf("%w: %w", saveload.ErrFull, err)
	case errors.Is(err, journal.ErrDamaged):
		return fmt.Errorf("%w: %w", saveload.ErrCorrupt, err)
	case pebble.IsCorruptionError(err), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // a table was cut short
		return indexDamage(err)
	}
	return fmt.Errorf("%w: %w", saveload.ErrUnavailable, err)
}

// indexDamage does not wrap the cause, which may say that a file is missing, and would then pass for a missing store.
func indexDamage(cause error) error {
	return fmt.Errorf("%w: the index is damaged, and `greenroom saves repair` rebuilds it: %s", saveload.ErrCorrupt, describe(cause))
}

// describe gives an error of Pebble's in one line, without the placeholder that carries the details of damage.
func describe(err error) string {
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return filepath.Base(info.Path) + " cannot be read"
	}
	return strings.ReplaceAll(err.Error(), "\n", "; ")
}

func isNoSpace(err error) bool {
	const windowsHandleDiskFull, windowsDiskFull = 39, 112
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return false
	}
	return errno == syscall.ENOSPC || errno == syscall.EDQUOT ||
		runtime.GOOS == "windows" && (errno == windowsHandleDiskFull || errno == windowsDiskFull)
}

func about(key saveload.Key, err error) error { return fmt.Errorf("%s: %w", key, err) }
