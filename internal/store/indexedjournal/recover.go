package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

type access bool

const (
	toRead  access = false
	toWrite access = true
)

// enter returns the database, first replacing one that has failed. Unless it fails, the caller must call leave, and
// must not enter again before that.
func (s *Store) enter(ctx context.Context, need access) (*database, error) {
	for recovered := false; ; recovered = true {
		s.databaseMu.RLock()
		err := s.refusal(need)
		if err == nil {
			if err = ctx.Err(); err == nil {
				return s.current, nil
			}
		}
		due := s.recoveryDue()
		s.databaseMu.RUnlock()
		if recovered || !due || ctx.Err() != nil {
			return nil, err
		}
		s.recover()
	}
}

func (s *Store) leave() { s.databaseMu.RUnlock() }

func (s *Store) refusal(need access) error {
	switch {
	case s.closed:
		return saveload.ErrStoreClosed
	case need == toWrite && s.config.ReadOnly:
		return errReadOnly
	case need == toWrite && s.openErr != nil:
		return s.openErr
	case s.current == nil && errors.Is(s.openErr, saveload.ErrFull):
		return fmt.Errorf("%w: %w", saveload.ErrUnavailable, s.openErr)
	case s.current == nil:
		return s.openErr
	case need == toWrite:
		return diskError(s.current.guard.Fault())
	}
	return s.current.readError(s.current.guard.Fault())
}

func (s *Store) recoveryDue() bool {
	if s.current != nil && s.current.guard.Fault() != nil {
		return true
	}
	return !s.closed && s.openErr != nil && !time.Now().Before(s.retryAt)
}

func (s *Store) recover() {
	s.databaseMu.Lock()
	defer s.databaseMu.Unlock()
	if !s.recoveryDue() {
		return
	}
	if s.openErr == nil {
		s.config.Logger.Error("the store's disk failed; reopening", "dir", s.folder.dir, "error", s.current.guard.Fault())
	}
	if s.reopen(); s.openErr == nil {
		s.config.Logger.Info("the store has recovered", "dir", s.folder.dir)
	}
}

// reopen replaces the database: with one that takes writes if it can, or else with one to read from. The caller holds
// databaseMu for writing.
func (s *Store) reopen() {
	start := time.Now()
	s.closeDatabase()
	d, err := s.openDatabase(!s.config.ReadOnly, false)
	s.openErr = err
	if err != nil && !s.config.ReadOnly {
		d, _ = s.openDatabase(false, false) // s.openErr already has the cause
	}
	if d != nil {
		s.install(d)
		s.vouchForTombstones()
	}
	// Attempts hold up readers, so they get a fifth of the time at most.
	s.retryAt = time.Now().Add(4 * time.Since(start))
}

func (s *Store) install(d *database) {
	s.tableBytes.Store(d.tableBytes())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current, s.view, s.cache = d, newView(d, d.landed.Stamp), newCache(s.config.cacheBytes())
	for _, ks := range d.replayed {
		s.cache.apply(&change{entry: s.cache.add(ks.key, ks.state), state: ks.state})
	}
	d.replayed = nil
}

// closeDatabase cuts off running dumps. Whatever was acknowledged is durable, so a failure here loses nothing.
func (s *Store) closeDatabase() {
	d := s.current
	if d == nil {
		return
	}
	s.mu.Lock()
	for v, n := range s.dumps {
		for range n {
			v.release()
		}
	}
	clear(s.dumps)
	s.view.release()
	s.current, s.view, s.cache = nil, nil, cache{}
	s.mu.Unlock()
	if err := d.close(); err != nil && d.guard.Fault() == nil {
		s.config.Logger.Warn("closing the store's database", "dir", s.folder.dir, "error", err)
	}
	s.unsynced, s.lastVisible = d.guard.Unsynced(), d.durable.Load()
}
