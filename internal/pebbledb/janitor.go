package pebbledb

import (
	"context"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

const (
	janitorInterval = time.Second
	scrubRetryDelay = time.Minute
)

func (s *Store) wake() {
	select {
	case s.wakeup <- struct{}{}:
	default:
	}
}

// janitor does the work that must not wait for a caller: it replaces a failed database, finishes erasures, and turns
// deleted saves into free space when the disk is full.
func (s *Store) janitor(ctx context.Context) {
	defer close(s.janitorDone)
	ticker := time.NewTicker(janitorInterval)
	defer ticker.Stop()
	var scrubAt time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case reply := <-s.scrubRequests:
			err := s.scrub(ctx)
			if err != nil && ctx.Err() != nil {
				err = saveload.ErrStoreClosed
			}
			reply <- err
		case <-s.wakeup:
		case now := <-ticker.C:
			if !s.config.ReadOnly && !now.Before(scrubAt) && !s.tidy(ctx) {
				scrubAt = time.Now().Add(scrubRetryDelay)
			}
		}
		s.life.RLock()
		due := s.recoveryDue()
		s.life.RUnlock()
		if due {
			s.recover()
		}
	}
}

func (s *Store) tidy(ctx context.Context) (ok bool) {
	var err error
	if s.reclaim.Swap(false) {
		err = s.withDatabase(ctx, (*database).compact)
	}
	if err == nil {
		err = s.scrub(ctx)
	}
	if err != nil && ctx.Err() == nil {
		s.config.Logger.Warn("the store could not rewrite its files", "dir", s.folder.dir, "error", err)
	}
	return err == nil
}

// withDatabase runs long work, and cancels it at a fault so that recovery need not wait.
func (s *Store) withDatabase(ctx context.Context, work func(*database, context.Context) error) error {
	d, err := s.enter(ctx, toWrite)
	if err != nil {
		return err
	}
	defer s.leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-d.tripped:
			cancel()
		case <-ctx.Done():
		}
	}()
	err = work(d, ctx)
	if fault := d.guard.Fault(); fault != nil {
		return diskError(fault)
	}
	return err
}

// compact flushes the memtables and pushes every key down to the last level.
func (d *database) compact(ctx context.Context) error {
	if err := d.db.Flush(); err != nil {
		return diskError(err)
	}
	return diskError(d.db.Compact(ctx, []byte(lowestKey), []byte(highestKey+"\x00"), false))
}
