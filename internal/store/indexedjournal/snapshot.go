package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/greenroom/greenroom/internal/store/folderlock"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

const (
	// snapshotBytes is how much of the journal a snapshot copies into memory.
	snapshotBytes = 256 << 20
	// snapshotPatience bounds the attempts to capture a folder that keeps changing.
	snapshotPatience = time.Minute
	// clockTick is more than a file system's clock takes to move on.
	clockTick = 20 * time.Millisecond
)

// ownersSession stands, in a snapshot, for the unknown session of the process that has the folder open. No claim is void in it.
const ownersSession = 1

var errOvertaken = fmt.Errorf("%w: the process that writes the store has dropped it since the snapshot was opened; try again", saveload.ErrUnavailable)

// OpenSnapshot opens the store in dir for reading, as it is now. It takes no lock and writes nothing, so another process
// may have the store open.
//
// Unless passOver is nil, lists and dumps pass over what is damaged and tell passOver, maybe more than once. A dump then
// gives a damaged record as no bytes.
func OpenSnapshot(disk vfs.FS, dir string, passOver func(Damage)) (*Store, error) {
	return openSnapshot(folder{disk, dir}, snapshotBytes, passOver)
}

func openSnapshot(from folder, budgetBytes int64, passOver func(Damage)) (*Store, error) {
	if exists, err := from.inspect(); err != nil {
		return nil, err
	} else if !exists {
		return nil, fmt.Errorf("no store is there: %w", fs.ErrNotExist)
	}
	n := &snapshot{capture: capture{from: from, mirror: journal.NewMirror(from.fs, from.dir, budgetBytes)}}
	for deadline := time.Now().Add(snapshotPatience); ; {
		n.fingerprint = from.fingerprint()
		s, err := n.open(passOver)
		if err == nil {
			return s, nil
		}
		n.release()
		// Files that are read while they change look damaged. Only the failure of a folder that stands still is believed.
		if !n.folderHasChanged() {
			time.Sleep(clockTick)
			if !n.folderHasChanged() && n.failedBefore == n.fingerprint {
				return nil, err
			}
			n.failedBefore = n.fingerprint
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%w: the store is being written, and no attempt to read it worked for %v; the last said: %s",
				saveload.ErrUnavailable, snapshotPatience, err.Error())
		}
	}
}

// snapshot is the part of a Store that reads a folder which it does not hold.
type snapshot struct {
	capture
	fingerprint  string // of the folder, just before the capture
	failedBefore string // the fingerprint at the last capture that failed while the folder stood still

	mu    sync.Mutex
	later *Store // a newer snapshot, which knows where records have moved; nil until one is needed
}

func (n *snapshot) open(passOver func(Damage)) (*Store, error) {
	if err := n.take(); err != nil {
		return nil, fmt.Errorf("%w: %w", saveload.ErrUnavailable, err)
	}
	s, err := newStore(n.files, n.from.dir, Config{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	s.snapshot, s.passOver = n, passOver
	if folderlock.Held(n.from.path(lockFile)) {
		s.session = ownersSession
	}
	return s.open()
}

func (n *snapshot) folderHasChanged() bool { return n.from.fingerprint() != n.fingerprint }

// limit keeps a replay to reading, and within the frames that the capture has.
func (n *snapshot) limit(r *journal.Recovery) {
	r.Rewrite = func(string, int64, []byte) error { return nil }
	r.Unfinished = n.mirror.CopyEndsAt
	if n.horizon == 0 {
		return
	}
	r.Horizon = n.horizon
	redo := r.Redo
	r.Redo = func(summary []byte) error {
		if len(summary) == 0 { // an erasure, which only a newer index has
			return errChanged
		}
		return redo(summary)
	}
}

// findMoved is for a record that is not where the snapshot expects it. The folder's owner may have moved it and reused its
// segment. A revision's bytes never change, so a newer snapshot can give them, as long as the revision is kept.
func (n *snapshot) findMoved(key saveload.Key, revision uint64, damage error) (record saveload.Record, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.later == nil && !n.folderHasChanged() {
		return record, damage
	}
	var failedAt journal.Location
	for {
		fresh := n.later == nil
		if fresh {
			n.later, err = openSnapshot(n.from, 0, nil)
			if err != nil {
				return record, err
			}
		}
		record, at, err := n.later.recordInPlace(key, revision)
		// A record that two snapshots in a row find in one place, and cannot read, has not moved. It is damaged.
		if !errors.Is(err, saveload.ErrCorrupt) || fresh && at == failedAt {
			return record, err
		}
		failedAt = at
		n.closeLater()
	}
}

// recordInPlace reads a revision from where the store has it, and looks nowhere else.
func (s *Store) recordInPlace(key saveload.Key, revision uint64) (record saveload.Record, at journal.Location, _ error) {
	d, err := s.enter(context.Background(), toRead)
	if err != nil {
		return record, at, err
	}
	defer s.leave()
	s.mu.RLock()
	v, replayed := s.view.hold(), s.cache.entries[key]
	s.mu.RUnlock()
	defer v.release()
	var state *state
	if replayed != nil {
		state = replayed.durable
	} else if state, err = d.state(v, key); err != nil {
		return record, at, err
	}
	at, known := state.placeOf(revision)
	if state.damage == nil && (state.Revision-revision >= uint64(len(state.Kept))) {
		return record, at, errOvertaken
	} else if !known {
		return record, at, errLost
	}
	record, err = d.recordAt(key, revision, at)
	return record, at, err
}

func (n *snapshot) closeLater() {
	if n.later != nil {
		_ = n.later.Close() // nothing was written
		n.later = nil
	}
}

func (n *snapshot) close() {
	n.closeLater()
	n.release()
}
