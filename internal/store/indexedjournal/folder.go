package indexedjournal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/greenroom/greenroom/internal/store/diskguard"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

const (
	formatVersion = 1
	markerText    = "greenroom store, format %d\n"
	markerFile    = "GREENROOM"
	// The marker has this name until Pebble's files are complete. So a crash while a store is created leaves a folder
	// that is still ours, and a finished store that loses Pebble's files is not mistaken for a new one.
	draftMarkerFile = "GREENROOM.new"
	lockFile        = "LOCK"
	spareFile       = "REWRITE" // a copy that is about to replace a file
)

var errMarkerDamaged = fmt.Errorf("%w: the file %s is damaged or missing; `greenroom saves repair` writes it anew", saveload.ErrCorrupt, markerFile)

// folder is the directory of one store.
type folder struct {
	fs  vfs.FS
	dir string
}

func (f folder) path(name string) string { return f.fs.PathJoin(f.dir, name) }

// inspect reports whether the folder holds a store, and fails if it holds anything else. It changes nothing.
func (f folder) inspect() (exists bool, err error) {
	info, err := f.fs.Stat(f.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.IsDir():
		return false, fmt.Errorf("%w: it is a file, and a store needs a folder", saveload.ErrInvalid)
	}
	names, err := f.fs.List(f.dir)
	if err != nil || slices.Contains(names, draftMarkerFile) && !slices.Contains(names, markerFile) {
		return false, err
	}
	if slices.Contains(names, markerFile) {
		return true, f.checkFormat()
	}
	if slices.Contains(names, repairFolder) {
		return false, errRepairInterrupted
	}
	if slices.ContainsFunc(names, journal.IsSegment) && slices.ContainsFunc(names, diskguard.IsManifest) {
		return true, errMarkerDamaged
	}
	slices.Sort(names)
	for _, name := range names {
		if name != lockFile && name != "lost+found" && !strings.HasPrefix(name, ".") {
			return false, fmt.Errorf("%w: the folder holds other files, such as %q, and no store; give the store a folder of its own",
				saveload.ErrInvalid, name)
		}
	}
	return false, nil
}

func (f folder) read(name string, limit int64) ([]byte, error) {
	file, err := f.fs.Open(f.path(name))
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(file, limit))
	return content, errors.Join(err, file.Close())
}

func (f folder) checkFormat() error {
	text, err := f.read(markerFile, 256)
	if err != nil {
		return err
	}
	var version int
	if _, err := fmt.Sscanf(string(text), markerText, &version); err != nil || version < 1 {
		return errMarkerDamaged
	}
	if version > formatVersion {
		return fmt.Errorf("%w: the store has format %d, and this program knows formats up to %d",
			saveload.ErrTooNew, version, formatVersion)
	}
	return nil
}

// syncAncestors makes the way to the folder durable. It skips a folder that it may not open or sync, since the
// store cannot have created that one.
func (f folder) syncAncestors() error {
	for parent := f.fs.PathDir(f.dir); parent != f.dir; f.dir, parent = parent, f.fs.PathDir(parent) {
		if err := (folder{f.fs, parent}).sync(); err != nil && !cannotWrite(err) {
			return err
		}
	}
	return nil
}

// cannotWrite includes EINVAL, with which a read-only image answers a sync.
func cannotWrite(err error) bool {
	return errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrPermission)
}

func (f folder) lock(readOnly bool) (io.Closer, error) {
	lock, err := f.fs.Lock(f.path(lockFile))
	var pathErr *fs.PathError
	switch {
	case err == nil:
		return lock, nil
	case readOnly && errors.Is(err, syscall.EROFS):
		return io.NopCloser(nil), nil
	case errors.As(err, &pathErr):
		return nil, fmt.Errorf("the folder is not writable: %w", err)
	}
	return nil, fmt.Errorf("%w (%w)", ErrInUse, err)
}

func (f folder) sync() error {
	dir, err := f.fs.OpenDir(f.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f folder) write(name string, content io.Reader) error {
	file, err := f.fs.Create(f.path(name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = io.Copy(struct{ io.Writer }{file}, content)
	return errors.Join(err, file.Sync(), file.Close())
}

func (f folder) draftMarker() error {
	if err := f.write(draftMarkerFile, strings.NewReader(fmt.Sprintf(markerText, formatVersion))); err != nil {
		return err
	}
	return errors.Join(f.sync(), f.syncAncestors())
}

// rewriteMarker does not go by way of the draft, which after a crash would make the store pass for one that is being created.
func (f folder) rewriteMarker() error {
	if err := f.write(spareFile, strings.NewReader(fmt.Sprintf(markerText, formatVersion))); err != nil {
		return err
	}
	return f.rename(spareFile, markerFile)
}

func (f folder) rename(from, to string) error {
	if err := f.fs.Rename(f.path(from), f.path(to)); err != nil {
		return err
	}
	return f.sync()
}

// settle makes durable whatever a killed process or a tripped database left in the logs and manifests, before Pebble
// reads it and acts on it. Those whose sync once failed are written anew, and one whose sync fails now is added to them.
func (f folder) settle(unsynced *[]string) error {
	names, err := f.fs.List(f.dir)
	if err != nil {
		return err
	}
	if slices.Contains(names, spareFile) { // it may hold the name of a user who is erased later
		if err := f.fs.Remove(f.path(spareFile)); err != nil {
			return err
		}
	}
	for _, name := range names {
		if !diskguard.IsLog(name) && !diskguard.IsManifest(name) {
			continue
		}
		failed := slices.Contains(*unsynced, f.path(name))
		if err := f.settleFile(name, failed); err != nil {
			if !failed && !cannotWrite(err) {
				*unsynced = append(*unsynced, f.path(name))
			}
			return err
		}
	}
	return f.sync()
}

func (f folder) overwrite(name string, offset int64, bytes []byte) error {
	file, err := f.fs.OpenReadWrite(f.path(name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(bytes, offset)
	return errors.Join(err, file.Sync(), file.Close())
}

func (f folder) settleFile(name string, rewrite bool) error {
	file, err := f.fs.OpenReadWrite(f.path(name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if !rewrite {
		return errors.Join(file.Sync(), file.Close())
	}
	if err := errors.Join(f.write(spareFile, file), file.Close()); err != nil {
		_ = f.fs.Remove(f.path(spareFile)) // the next attempt replaces it anyway
		return err
	}
	return f.fs.Rename(f.path(spareFile), f.path(name))
}
