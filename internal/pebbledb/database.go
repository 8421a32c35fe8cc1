package pebbledb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/diskguard"
	"github.com/greenroom/greenroom/saveload"
)

// database is one opening of Pebble. A Store replaces it after a fault and after an erasure.
type database struct {
	db       *pebble.DB
	guard    *diskguard.FS
	session  uint64
	writable bool
	tripped  chan struct{}

	anyFloors atomic.Bool
	reshaped  atomic.Bool // a flush or a compaction has ended
	scrubbing atomic.Bool

	// Under Store.writeMu.
	backlog int
	flights []*flight // oldest first; some may have landed
	pending map[saveload.Key]*change
	scratch struct{ key, value []byte }
}

// openDatabase leaves s.unsynced up to date, whether or not it fails.
func (s *Store) openDatabase(writable, create bool) (*database, error) {
	if err := s.folder.settle(s.unsynced); err != nil && (!s.config.ReadOnly || !cannotWrite(err)) {
		return nil, diskError(err)
	}
	d := &database{
		session: s.session, writable: writable,
		tripped: make(chan struct{}), pending: map[saveload.Key]*change{},
	}
	d.guard = diskguard.New(aheadFS{s.folder.fs}, func() {
		close(d.tripped)
		s.wake()
	})
	opts := d.options(s.config)
	opts.ReadOnly, opts.ErrorIfNotExists = !writable, !create
	err := d.open(s.folder.dir, opts)
	if err != nil && d.db != nil {
		_ = d.db.Close() // err says more
	}
	if s.unsynced = d.guard.Unsynced(); err != nil {
		for _, path := range d.guard.Litter() {
			_ = s.folder.fs.Remove(path) // the next good opening removes what stays
		}
		return nil, err
	}
	return d, nil
}

func (d *database) open(dir string, opts *pebble.Options) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%w: %v", saveload.ErrCorrupt, r)
		}
		if fault := d.guard.Fault(); fault != nil {
			err = diskError(fault)
		}
	}()
	if d.db, err = pebble.Open(dir, opts); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s", saveload.ErrCorrupt, err.Error()) // a file is missing, not the store
	} else if err != nil {
		return diskError(err)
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
	for more := it.First(); more; more = more && err == nil && it.Next() {
		if err = ctx.Err(); err == nil {
			more, err = visit(it)
		}
	}
	if closeErr := it.Close(); err == nil {
		return d.readError(closeErr)
	}
	return err
}

// scanHeads passes visit each head, or what is wrong with it.
func (d *database) scanHeads(
	ctx context.Context, from pebble.Reader, keys span, visit func(saveload.Key, *storedHead, error) (bool, error),
) error {
	return d.scan(ctx, from, keys, func(it *pebble.Iterator) (bool, error) {
		key, isHead, err := parseKey(it.Key())
		if !isHead {
			return true, err
		}
		value, err := it.ValueAndErr()
		if err != nil {
			return false, about(key, d.readError(err))
		}
		head, err := decodeHead(it.Key(), value, d.session)
		return visit(key, head, err)
	})
}
