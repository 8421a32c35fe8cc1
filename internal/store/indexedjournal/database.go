package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/store/diskguard"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/internal/store/readaround"
	"github.com/greenroom/greenroom/saveload"
)

// database is one opening of the journal and its index. A Store replaces it after a fault and after an erasure.
type database struct {
	journal          *journal.Journal
	db               *pebble.DB
	guard            *diskguard.FS
	session          uint64
	writable         bool
	tolerant         bool      // it opens even if a table is missing or cut short
	snapshot         *snapshot // nil if the store holds its folder
	tripped          chan struct{}
	replayed         []keyState
	indexedAtOpening journal.Position

	durable       atomic.Uint64 // the stamp of landed
	plan          sweepPlan
	anyFloors     atomic.Bool
	levelsChanged atomic.Bool // a flush or a compaction has ended

	// Under Store.writeMu.
	flights []*flight // oldest first; some may have landed
	scratch struct{ key, value, summary []byte }

	// Under Store.indexMu.
	backlog     int
	loggedBytes int64 // since the last flush that index asked for

	// Under Store.mu.
	landed         journal.Position
	unindexedBytes int64
}

func (s *Store) newDatabase(writable bool) *database {
	d := &database{session: s.session, writable: writable, tolerant: s.passOver != nil, snapshot: s.snapshot, tripped: make(chan struct{})}
	d.guard = diskguard.New(readaround.New(s.folder.fs, s.config.readAroundBytes()), func() {
		close(d.tripped)
		nudge(s.wakeup)
	})
	return d
}

// openDatabase leaves s.unsynced up to date, whether or not it fails.
func (s *Store) openDatabase(writable, create bool) (*database, error) {
	if err := s.mayBeReadOnly(s.folder.settle(&s.unsynced)); err != nil {
		return nil, diskError(err)
	}
	d := s.newDatabase(writable)
	opts := d.options(s.config)
	opts.ReadOnly, opts.ErrorIfNotExists = !writable, !create
	err := d.open(s.folder.dir, opts)
	if err == nil {
		err = s.replay(d)
	}
	if err != nil && d.db != nil {
		_ = d.close() // err says more
	}
	s.unsynced = d.guard.Unsynced()
	if err != nil {
		for _, path := range d.guard.OrphanedTables() {
			_ = s.folder.fs.Remove(path) // the next good opening removes what stays
		}
		return nil, err
	}
	return d, nil
}

func (d *database) open(dir string, opts *pebble.Options) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = indexDamage(fmt.Errorf("%v", r))
		}
		if fault := d.guard.Fault(); fault != nil {
			err = diskError(fault)
		}
	}()
	d.db, err = pebble.Open(dir, opts)
	if err != nil {
		return indexDamage(err) // had the disk failed, the guard would have tripped
	}
	d.guard.Opened()
	// If the floors cannot be read, every lookup of one will say so.
	err = d.scan(context.Background(), d.db, under(floorPrefix), func(*pebble.Iterator) (bool, error) {
		d.anyFloors.Store(true)
		return false, nil
	})
	if err != nil {
		d.anyFloors.Store(true)
	}
	return nil
}

func (d *database) close() error {
	if d.journal != nil {
		d.journal.Close()
	}
	if d.db == nil {
		return nil
	}
	return d.db.Close()
}

// readError blames the fault if there is one, since after a trip files only seem to be damaged.
func (d *database) readError(err error) error {
	if fault := d.guard.Fault(); err != nil && fault != nil {
		return fmt.Errorf("%w: %w", saveload.ErrUnavailable, fault)
	}
	return diskError(err)
}

// get lends a key's value to use, if there is one.
func (d *database) get(from pebble.Reader, key []byte, use func(value []byte) error) (found bool, err error) {
	value, closer, err := from.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, d.readError(err)
	}
	return true, errors.Join(use(value), d.readError(closer.Close()))
}

// scan calls visit at each key in order, until it returns false or an error.
func (d *database) scan(ctx context.Context, from pebble.Reader, keys span, visit func(*pebble.Iterator) (bool, error)) error {
	it, err := from.NewIter(&pebble.IterOptions{LowerBound: keys.start, UpperBound: keys.end})
	if err != nil {
		return d.readError(err)
	}
	var loop longLoop
	for more := it.First(); more; more = more && err == nil && it.Next() {
		loop.step()
		if err = ctx.Err(); err == nil {
			more, err = visit(it)
		}
	}
	if closeErr := it.Close(); err == nil {
		return d.readError(closeErr)
	}
	return err
}
