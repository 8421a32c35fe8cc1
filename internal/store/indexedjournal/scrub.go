package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/store/diskguard"
	"github.com/greenroom/greenroom/saveload"
)

// scrub replaces every file that could hold the bytes or the name of a user erased so far. Old values lie in
// segments where no key refers to them, so there is no smaller set than all of them. Saves go on meanwhile.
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
	if err := s.replaceSegments(ctx); err != nil {
		return err
	}
	if err := s.replaceFiles(ctx); err != nil {
		return err
	}
	err := s.withDatabase(ctx, func(d *database, _ context.Context) error {
		s.writeMu.Lock()
		defer s.writeMu.Unlock()
		if erasures != s.erasures.Load() {
			return nil
		}
		if err := s.folder.forgetErasures(); err != nil {
			return err
		}
		batch := d.newIndexBatch(0)
		defer batch.close()
		d.guard.Trip(batch.Delete([]byte(scrubKey), nil))
		return d.apply(batch.Batch)
	})
	if err == nil {
		s.scrubbed.Store(erasures)
	}
	return err
}

// whenAlone runs work at a moment when nothing else uses the database, dumps included.
func (s *Store) whenAlone(ctx context.Context, work func() error) error {
	for {
		if !s.dumping() {
			if s.databaseMu.Lock(); !s.dumping() {
				defer s.databaseMu.Unlock()
				return work()
			}
			s.databaseMu.Unlock()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
			s.sweepIfDue(ctx)
		}
	}
}

// replaceSegments moves every record to a new segment, and removes the old ones.
func (s *Store) replaceSegments(ctx context.Context) error {
	var swept *database
	err := s.withDatabase(ctx, func(d *database, ctx context.Context) (err error) {
		swept = d
		err = s.writeAlone(d, 0, func(*view, *flight, *indexBatch) error {
			d.journal.Condemn()
			return nil
		})
		for _, inUse := d.journal.Condemned(); inUse > 0 && err == nil; {
			if _, err = s.sweep(ctx, d, relaxed); err == nil {
				err = diskError(d.journal.Trim(0))
			}
			before := inUse
			if _, inUse = d.journal.Condemned(); inUse == before && err == nil {
				err = fmt.Errorf("%w: there is no room to move the other users' records", saveload.ErrFull)
			}
		}
		return err
	})
	if err == nil {
		err = s.whenAlone(ctx, func() error { return nil }) // earlier views keep the old segments
	}
	if err != nil {
		return err
	}
	return s.withDatabase(ctx, func(d *database, _ context.Context) error {
		if d != swept {
			return fmt.Errorf("%w: the store was reopened after a fault", saveload.ErrUnavailable)
		}
		if err := d.journal.Trim(0); err != nil {
			return diskError(err)
		}
		if present, _ := d.journal.Condemned(); present > 0 {
			return fmt.Errorf("%w: old segments are still in the folder", saveload.ErrUnavailable)
		}
		return nil
	})
}

// replaceFiles checks its work, since Pebble's own compactions can carry a table past ours.
func (s *Store) replaceFiles(ctx context.Context) error {
	const attempts = 5
	for range attempts {
		before, err := s.replaceTables(ctx)
		if err != nil {
			return err
		}
		after, err := s.restart(ctx)
		if err != nil {
			return err
		}
		slices.Sort(before)
		if !slices.ContainsFunc(after, func(name string) bool {
			_, stayed := slices.BinarySearch(before, name)
			return stayed && diskguard.IsTable(name)
		}) {
			return s.removeLogs(ctx, after)
		}
	}
	return fmt.Errorf("%w: old tables are still in the folder", saveload.ErrUnavailable)
}

// replaceTables compacts the tombstones down to the last level, and then rewrites every table.
// It returns the files from before the rewriting.
func (s *Store) replaceTables(ctx context.Context) (before []string, err error) {
	err = s.withDatabase(ctx, func(d *database, ctx context.Context) (err error) {
		if int64(d.db.Metrics().DiskSpaceUsage()) > s.freeBytes() {
			return fmt.Errorf("%w: rewriting needs as much free space as the index takes", saveload.ErrFull)
		}
		if err := d.compact(ctx); err != nil {
			return err
		}
		if before, err = s.folder.fs.List(s.folder.dir); err != nil {
			return diskError(err)
		}
		// A compaction takes in every table between its first and last key.
		if err := d.mark(lowestKey, highestKey); err != nil {
			return err
		}
		return d.compact(ctx)
	})
	return before, err
}

func (d *database) mark(keys ...string) error {
	batch := d.newIndexBatch(0)
	defer batch.close()
	for _, key := range keys {
		batch.mark(key)
	}
	return d.apply(batch.Batch)
}

// restart is the only way to make Pebble let go of the logs that it keeps for reuse, and of a manifest that names old
// tables. It returns the files that the old database left.
func (s *Store) restart(ctx context.Context) (left []string, err error) {
	err = s.whenAlone(ctx, func() (err error) {
		s.closeDatabase()
		left, err = s.folder.fs.List(s.folder.dir)
		s.reopen()
		return diskError(err)
	})
	return left, err
}

// removeLogs removes the logs and manifests from before a restart.
func (s *Store) removeLogs(ctx context.Context, old []string) error {
	old = slices.DeleteFunc(old, func(name string) bool { return !diskguard.IsLog(name) && !diskguard.IsManifest(name) })
	return s.withDatabase(ctx, func(d *database, _ context.Context) error {
		// The first flush after an opening starts a manifest, and needs something to write.
		if err := d.mark(scrubKey); err != nil {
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
