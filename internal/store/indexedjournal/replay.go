package indexedjournal

import (
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// replay finds the writes that the index lacks. A writable database indexes them, and any other leaves them in
// d.replayed, for the cache.
func (s *Store) replay(d *database) (err error) {
	var indexed journal.Position
	_, err = d.get(d.db, []byte(positionKey), func(value []byte) (err error) {
		indexed, err = decodePosition(value)
		return err
	})
	if err != nil {
		return err
	}
	d.journal, err = journal.Open(d.guard, s.folder.dir, s.config.segmentBytes())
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
	d.landed, err = d.journal.Replay(recovery)
	if err != nil {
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

// mayBeReadOnly passes over a failure to sync a folder that nothing can have been left unsynced in.
func (s *Store) mayBeReadOnly(err error) error {
	if s.config.ReadOnly && cannotWrite(err) {
		return nil
	}
	return err
}
