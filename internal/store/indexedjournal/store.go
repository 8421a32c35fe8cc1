// Package indexedjournal is a journal with an index, and is the store behind package pebblestore.
//
// A commit appends its heads and records to the journal, and is durable once that is synced. The index, a Pebble database,
// holds each key's head and the places of its records in the journal. It is brought up to date in the background: a cache
// covers what it does not have yet, and opening the store replays that part of the journal. A background goroutine, the
// janitor, frees segments by moving the records that are still needed (a sweep), and removes the bytes of erased users
// from the disk (a scrub).
//
// The store takes its file system as an argument, so that tests can give it one that loses power, fills up or fails.
package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/greenroom/greenroom/saveload"
)

// Config is pebblestore.Options, which describes the fields.
type Config struct {
	MustExist   bool
	ReadOnly    bool
	Memory      int64
	DiskReserve int64
	Logger      *slog.Logger
}

// Store is a saveload.Store on a journal, with Pebble as its index.
//
// A write is staged when it has been decided, and has landed once it is durable and readers can see it. A flight is the
// writes that go to the disk in one frame of the journal.
//
// Invariant: the cache and, behind it, the view of the index show every write that has landed. Only writers see the writes
// that are staged and have not landed.
//
// Locks are taken in the order of the fields.
type Store struct {
	folder   folder
	config   Config
	lock     io.Closer
	session  uint64
	passOver func(Damage) // nil if damage stops a list or a dump
	snapshot *snapshot    // nil if the store holds its folder

	// Every use of the database holds databaseMu for reading. Replacing or closing the database holds it for writing.
	databaseMu         sync.RWMutex
	current            *database // nil while it cannot be opened
	openErr            error     // why current is nil or takes no writes
	retryAt            time.Time
	unsynced           []string
	lastVisible        uint64 // the last stamp that readers could see before the database was closed, or 0
	closed             bool
	tombstonesComplete bool // the journal has one for every key that holds no value

	writeMu sync.Mutex
	indexMu sync.Mutex

	mu    sync.RWMutex
	view  *view
	cache cache
	dumps map[*view]int

	erasures, scrubbed    atomic.Uint64 // erased bytes may be on disk while these differ
	lowOnDisk             atomic.Bool   // a write has found the disk down to its reserve
	tableBytes            atomic.Int64  // the size of the index, as of its last batch
	sweepAt               time.Time     // the earliest time for the next sweep; only the janitor uses it
	scrubRequests         chan chan error
	roomRequests          chan chan bool // for a tight sweep; the answer is whether it left work
	wakeup, indexRequests chan struct{}
	stopJanitor           context.CancelFunc
	janitorDone           chan struct{} // closed once the janitor and the indexer have ended
}

var _ saveload.Store = (*Store)(nil)

// Open opens or creates the store in dir.
func Open(disk vfs.FS, dir string, config Config) (*Store, error) {
	s, err := newStore(disk, dir, config)
	if err != nil {
		return nil, err
	}
	return s.open()
}

func newStore(disk vfs.FS, dir string, config Config) (*Store, error) {
	config, err := config.withDefaults()
	return &Store{
		folder: folder{disk, dir}, config: config, session: rand.Uint64(), dumps: map[*view]int{},
		scrubRequests: make(chan chan error), roomRequests: make(chan chan bool), janitorDone: make(chan struct{}),
		wakeup: make(chan struct{}, 1), indexRequests: make(chan struct{}, 1),
	}, err
}

func (s *Store) open() (*Store, error) {
	if err := s.takeFolder(); err != nil {
		return nil, err
	}
	if err := s.openFirst(); err != nil {
		s.closeDatabase()
		return nil, errors.Join(err, s.lock.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stopJanitor = cancel
	go func() {
		defer close(s.janitorDone)
		var indexer sync.WaitGroup
		if !s.config.ReadOnly {
			indexer.Go(func() { s.indexer(ctx) })
		}
		s.janitor(ctx)
		indexer.Wait()
	}()
	return s, nil
}

func (c Config) withDefaults() (Config, error) {
	if c.Memory == 0 {
		c.Memory = defaultMemory
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.Memory < minimumMemory {
		return c, fmt.Errorf("%w: Memory is %d bytes, and must be at least %d", saveload.ErrInvalid, c.Memory, minimumMemory)
	}
	if c.DiskReserve < 0 {
		return c, fmt.Errorf("%w: DiskReserve is negative", saveload.ErrInvalid)
	}
	return c, nil
}

func (s *Store) takeFolder() error {
	exists, err := s.folder.inspect()
	if err != nil {
		return err
	}
	if !exists && (s.config.MustExist || s.config.ReadOnly) {
		return fmt.Errorf("no store is there: %w", fs.ErrNotExist)
	}
	if err := s.folder.fs.MkdirAll(s.folder.dir, 0o700); err != nil {
		return fmt.Errorf("the folder cannot be made: %w", err)
	}
	s.lock, err = s.folder.lock(s.config.ReadOnly)
	return err
}

func (s *Store) openFirst() error {
	exists, err := s.folder.inspect() // again, now that no other process can change it
	if err != nil {
		return err
	}
	if !exists {
		if err := s.create(); err != nil {
			return err
		}
	}
	if err := s.folder.checkManifest(); err != nil {
		return err
	}
	// On a full disk the store opens for reading, and takes writes once there is room.
	if s.reopen(); s.current == nil || s.openErr != nil && !errors.Is(s.openErr, saveload.ErrFull) {
		return s.openErr
	}
	// If the mark cannot be read, one scrub too many does no harm.
	if found, err := s.current.get(s.current.db, []byte(scrubKey), func([]byte) error { return nil }); found || err != nil {
		s.erasures.Add(1)
	}
	s.completeTombstones()
	return nil
}

// create leaves the store to be reopened, because Pebble writes its first log in an old format that hides damage.
func (s *Store) create() error {
	if err := s.folder.draftMarker(); err != nil {
		return diskError(err)
	}
	d, err := s.openDatabase(true, true)
	if err != nil {
		return err
	}
	s.install(d)
	return diskError(s.folder.rename(draftMarkerFile, markerFile))
}

// Close implements saveload.Store.
func (s *Store) Close() error {
	s.stopJanitor()
	<-s.janitorDone
	s.databaseMu.Lock()
	defer s.databaseMu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	// Pebble takes damage at the end of a log or a manifest for a write cut short by a crash. After a good close
	// there is no such doubt, so index the journal, empty the logs and pin the manifest. If that fails, the next opening
	// is as after a crash.
	d := s.current
	sound := func() bool { return d != nil && d.writable && d.guard.Fault() == nil }
	if sound() {
		if s.mergeThreshold(d) > 0 { // short openings leave the janitor no time
			_, _ = s.sweep(context.Background(), d, relaxed)
		}
		_, _ = s.index(d), d.journal.Trim(0)
		d.guard.Trip(d.db.Flush())
	}
	if s.closeDatabase(); sound() {
		_ = s.folder.pinManifest()
	}
	if s.snapshot != nil {
		s.snapshot.close()
	}
	return s.lock.Close()
}
