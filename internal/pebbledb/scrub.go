package pebbledb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/diskguard"
	"github.com/greenroom/greenroom/saveload"
)

// scrub replaces every file that could hold the bytes or the name of a user erased so far. Old values lie in blob
// files that no key refers to any more, so there is no smaller set than all of them. Saves go on meanwhile.
func (s *Store) scrub(ctx context.Context) error {
	s.writeMu.Lock() // an erasure is counted before it lands, under this lock
	erasures := s.erasures.Load()
	s.writeMu.Unlock()
	if erasures == s.scrubbed.Load() {
		return nil
	}
	// A view from before the erasure would keep the user through every compaction.
	if err := s.whenAlone(ctx, func() error { return nil }); err != nil {
		return err
	}
	if err := s.replaceTables(ctx); err != nil {
		return err
	}
	if err := s.replaceLogs(ctx); err != nil {
		return err
	}
	err := s.withDatabase(ctx, func(d *database, _ context.Context) error {
		return s.writeAlone(d, func(f *flight) error {
			if erasures == s.erasures.Load() {
				f.check(f.batch.Delete([]byte(scrubKey), nil))
			}
			return nil
		})
	})
	if err == nil {
		s.scrubbed.Store(erasures)
	}
	return err
}

// whenAlone runs work at a moment when nothing else uses the database, dumps included.
func (s *Store) whenAlone(ctx context.Context, work func() error) error {
	dumping := func() bool {
		s.mu.RLock()
		defer s.mu.RUnlock()
		return len(s.dumps) > 0
	}
	for {
		if !dumping() {
			if s.life.Lock(); !dumping() {
				defer s.life.Unlock()
				return work()
			}
			s.life.Unlock()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// replaceTables first sinks the tombstones, and then rewrites every table with its values inline, which frees every
// blob file. The deletion of range keys deletes nothing: it is there to overlap every table.
func (s *Store) replaceTables(ctx context.Context) error {
	return s.withDatabase(ctx, func(d *database, ctx context.Context) error {
		if int64(d.db.Metrics().DiskSpaceUsage()) > s.folder.room(1) {
			return fmt.Errorf("%w: rewriting needs as much free space as the store takes", saveload.ErrFull)
		}
		d.scrubbing.Store(true)
		defer d.scrubbing.Store(false)
		if err := d.compact(ctx); err != nil {
			return err
		}
		err := s.writeAlone(d, func(f *flight) error {
			return f.batch.RangeKeyDelete([]byte(lowestKey), []byte(highestKey), nil)
		})
		if err != nil {
			return err
		}
		return d.compact(ctx)
	})
}

// replaceLogs reopens the database, which is the only way to make Pebble drop the logs that it keeps for reuse and
// start a manifest that lists no old table.
func (s *Store) replaceLogs(ctx context.Context) error {
	var old []string
	err := s.whenAlone(ctx, func() (err error) {
		s.closeDatabase()
		old, err = s.folder.fs.List(s.folder.dir)
		s.reopen()
		return diskError(err)
	})
	if err != nil {
		return err
	}
	old = slices.DeleteFunc(old, func(name string) bool { return !diskguard.IsLog(name) && !diskguard.IsManifest(name) })
	return s.withDatabase(ctx, func(d *database, _ context.Context) error {
		// The first flush after an opening starts a manifest, and needs something to write.
		if err := s.writeAlone(d, func(f *flight) error { return f.batch.Set([]byte(scrubKey), nil, nil) }); err != nil {
			return err
		}
		if err := d.db.Flush(); err != nil {
			return diskError(err)
		}
		for _, name := range old {
			if err := d.guard.Remove(s.folder.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return diskError(err)
			}
		}
		return diskError(s.folder.sync())
	})
}
