package indexedjournal

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// replay finds the writes that the index lacks. A writable database indexes them, and any other leaves them in
// d.replayed, for the cache.
func (s *Store) replay(d *database) (err error) {
	indexed, err := d.position()
	if err != nil {
		return err
	}
	d.indexedAtOpening = indexed
	d.journal, err = journal.Open(d.guard, s.folder.dir, s.config.segmentSizes())
	if err != nil {
		return diskError(err)
	}
	states := map[saveload.Key]*state{}
	recovery := journal.Recovery{
		Indexed: indexed,
		Rewrite: func(name string, offset int64, bytes []byte) error {
			return s.mayBeReadOnly(s.folder.overwrite(name, offset, bytes))
		},
		Redo: func(summary []byte) error { return decodeSummary(summary, d.session, states) },
	}
	if !d.writable {
		recovery.Limit = s.lastVisible // so that loads need no write
	}
	if s.snapshot != nil {
		s.snapshot.limit(&recovery)
	}
	d.landed, err = d.journal.Replay(recovery)
	if errors.Is(err, journal.ErrDamaged) {
		return fmt.Errorf("%w; `greenroom saves repair` keeps what can be read", diskError(err))
	} else if err != nil {
		return diskError(err)
	}
	d.durable.Store(d.landed.Stamp)
	for key, state := range states {
		d.replayed = append(d.replayed, keyState{key, state})
	}
	if !d.writable {
		return nil
	}
	batch := d.newIndexBatch(len(states))
	defer batch.close()
	err, d.replayed = batch.commit(d.replayed, d.landed), nil
	return err
}

// position returns how far the index is complete, or zero if the index is new.
func (d *database) position() (indexed journal.Position, err error) {
	_, err = d.get(d.db, []byte(positionKey), func(value []byte) (err error) {
		indexed, err = decodePosition(value)
		return err
	})
	return indexed, err
}

// mayBeReadOnly passes over a failure to sync a folder that nothing can have been left unsynced in.
func (s *Store) mayBeReadOnly(err error) error {
	if s.config.ReadOnly && cannotWrite(err) {
		return nil
	}
	return err
}
