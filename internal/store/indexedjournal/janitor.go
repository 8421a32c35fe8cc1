package indexedjournal

import (
	"context"
	"errors"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

const (
	janitorInterval = time.Second
	scrubRetryDelay = time.Minute
	sweepRetryDelay = 5 * time.Second
)

func nudge(wakeup chan struct{}) {
	select {
	case wakeup <- struct{}{}:
	default:
	}
}

// janitor does the work that must not wait for a caller: it replaces a failed database, finishes erasures, and turns
// garbage into free space.
func (s *Store) janitor(ctx context.Context) {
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
		case more := <-s.roomRequests:
			s.lowOnDisk.Store(true)
			more <- s.sweepIfDue(ctx)
		case <-s.wakeup:
		case now := <-ticker.C:
			if !s.config.ReadOnly && !now.Before(scrubAt) && !s.tidy(ctx) {
				scrubAt = time.Now().Add(scrubRetryDelay)
			}
		}
		s.databaseMu.RLock()
		due := s.recoveryDue()
		s.databaseMu.RUnlock()
		if due {
			s.recover()
		}
		s.sweepIfDue(ctx)
	}
}

// sweepIfDue also gives the disk back the segments that will not be reused soon. It reports whether it left work.
func (s *Store) sweepIfDue(ctx context.Context) (more bool) {
	if s.config.ReadOnly || time.Now().Before(s.sweepAt) {
		return false
	}
	_ = s.withDatabase(ctx, func(d *database, ctx context.Context) (err error) { // a store that has failed says so itself
		how := strictness(s.lowOnDisk.Swap(false))
		if how == tight && (!d.plan.exhausted.Load() || d.plan.garbage.Load() > 0) {
			s.writeMu.Lock()
			d.journal.EndSegment()
			s.writeMu.Unlock()
			more, err = s.sweep(ctx, d, tight)
		} else if d.plan.due() {
			more, err = s.sweep(ctx, d, relaxed)
		}
		if more {
			if how == tight {
				s.lowOnDisk.Store(true)
			}
			d.plan.garbage.Add(d.plan.dueAt.Load())
			nudge(s.wakeup)
		}
		if err = errors.Join(err, d.journal.Trim(d.plan.spareBytes(how))); err != nil && ctx.Err() == nil {
			s.sweepAt = time.Now().Add(sweepRetryDelay)
			s.config.Logger.Warn("the store could not free the room of old saves", "dir", s.folder.dir, "error", err)
		}
		return nil
	})
	return more
}

func (s *Store) tidy(ctx context.Context) (ok bool) {
	err := s.scrub(ctx)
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
