package indexedjournal

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/store/diskguard"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// A repair works in a folder inside the store's, so that files can be renamed between the two.
const (
	repairFolder  = "REPAIR"
	draftFolder   = "draft"  // the new store, until the damaged files have left
	readyFolder   = "ready"  // the new store, while its files move in
	damagedFolder = "files"  // the damaged files
	unsureFolder  = "unsure" // the store of the keys that may have been deleted
	reportFile    = "report" // for a repair that has to finish another's work
	asidePrefix   = "damaged-"
)

var errRepairInterrupted = fmt.Errorf("%w: a repair was interrupted; run `greenroom saves repair` again", saveload.ErrCorrupt)

// replacement puts a new store in the place of a damaged one. The marker is the first file to leave and the last to
// arrive, so no version opens the folder while it holds a part of either store.
type replacement struct{ store folder }

func (r replacement) path(name string) string { return r.work().path(name) }
func (r replacement) work() folder            { return r.store.sub(repairFolder) }

func (f folder) sub(name string) folder { return folder{f.fs, f.path(name)} }

func (f folder) has(name string) (bool, error) {
	_, err := f.fs.Stat(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// begunOrDiscarded reports whether the damaged store's marker has left. If not, the store may have been written to since
// the work was done, so that is removed.
func (r replacement) begunOrDiscarded() (bool, error) {
	inPlace, err1 := r.store.has(markerFile)
	drafted, err2 := r.work().has(draftFolder)
	left, err3 := r.work().sub(damagedFolder).has(markerFile)
	if err := errors.Join(err1, err2, err3); err != nil {
		return false, err
	}
	if !inPlace || left && !drafted {
		return true, nil
	}
	return false, r.store.fs.RemoveAll(r.work().dir)
}

func (r replacement) begin(report *Repaired) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(report); err != nil {
		return err
	}
	work := r.work()
	if err := errors.Join(work.write(reportFile, &encoded), work.fs.MkdirAll(work.path(damagedFolder), 0o700)); err != nil {
		return err
	}
	if err := errors.Join(work.sync(), r.store.sync()); err != nil {
		return err
	}
	return moveFiles(r.store, work.sub(damagedFolder), func(name string) bool { return name == markerFile })
}

// finish goes on from wherever an earlier call was interrupted.
func (r replacement) finish() (*Repaired, error) {
	work := r.work()
	encoded, err := work.read(reportFile, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	var report Repaired
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&report); err != nil {
		return nil, err
	}
	if err := r.moveOut(); err != nil {
		return nil, err
	}
	if err := r.moveIn(); err != nil {
		return nil, err
	}
	aside, err := r.setAside()
	if err != nil {
		return nil, err
	}
	report.DamagedFiles = aside.path(damagedFolder)
	if len(report.Unsure) > 0 {
		report.UnsureStore = aside.path(unsureFolder)
	}
	return &report, nil
}

func (r replacement) moveOut() error {
	work := r.work()
	if due, err := work.has(draftFolder); !due {
		return err
	}
	if err := moveFiles(r.store, work.sub(damagedFolder), isStoreFile); err != nil {
		return err
	}
	return work.rename(draftFolder, readyFolder)
}

func (r replacement) moveIn() error {
	if due, err := r.work().has(readyFolder); !due {
		return err
	}
	ready := r.work().sub(readyFolder)
	if err := moveFiles(ready, r.store, isStoreFile); err != nil {
		return err
	}
	if err := moveFiles(ready, r.store, func(name string) bool { return name == markerFile }); err != nil {
		return err
	}
	return ready.fs.RemoveAll(ready.dir)
}

// setAside moves what is left beside the store's folder. It stays inside if that folder is a file system of its own, or
// if its parent cannot be written.
func (r replacement) setAside() (aside folder, err error) {
	disk := r.store.fs
	parent := folder{disk, disk.PathDir(r.store.dir)}
	for _, place := range []struct {
		in     folder
		prefix string
	}{{parent, disk.PathBase(r.store.dir) + "." + asidePrefix}, {r.store, asidePrefix}} {
		var name string
		if name, err = place.in.vacantName(place.prefix); err == nil {
			err = disk.Rename(r.work().dir, place.in.path(name))
		}
		if err == nil {
			_, _ = place.in.sync(), r.store.sync() // the store is whole wherever a crash leaves the rest
			return place.in.sub(name), nil
		}
	}
	return folder{}, err
}

func (f folder) vacantName(prefix string) (string, error) {
	for n := 1; ; n++ {
		name := fmt.Sprint(prefix, n)
		if taken, err := f.has(name); !taken {
			return name, err
		}
	}
}

// isStoreFile leaves out the marker, the lock, and whatever someone else keeps in the folder.
func isStoreFile(name string) bool {
	prefixed := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return journal.IsSegment(name) || diskguard.IsTable(name) || diskguard.IsLog(name) || diskguard.IsManifest(name) ||
		slices.Contains([]string{pinFile, spareFile, tombstonesFile}, name) ||
		slices.ContainsFunc([]string{erasingPrefix, "OPTIONS-", "marker.", "temporary."}, prefixed)
}

func moveFiles(from, to folder, chosen func(name string) bool) error {
	names, err := from.fs.List(from.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !chosen(name) {
			continue
		}
		if err := from.fs.Rename(from.path(name), to.path(name)); err != nil {
			return err
		}
	}
	return errors.Join(to.sync(), from.sync())
}

// checkNoRepairLeftovers keeps an erasure from claiming that the folder is free of a user while it holds copies.
func (f folder) checkNoRepairLeftovers() error {
	names, err := f.fs.List(f.dir)
	for _, name := range names {
		if name == repairFolder || strings.HasPrefix(name, asidePrefix) {
			return fmt.Errorf("%w: the user is erased, but their bytes may be in %s, which a repair has left; move it away or delete it",
				saveload.ErrInvalid, f.path(name))
		}
	}
	return diskError(err)
}
