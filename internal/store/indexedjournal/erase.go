package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// Erase implements saveload.Store. It returns nil only when the user's bytes have left the files.
func (s *Store) Erase(ctx context.Context, user string) error {
	if err := s.removeUser(ctx, user); err != nil {
		return err
	}
	if err := s.awaitScrub(ctx); err != nil {
		return fmt.Errorf("the user is erased, but their bytes are in the files until the store has rewritten them: %w", err)
	}
	return s.folder.checkNoRepairLeftovers()
}

func (s *Store) removeUser(ctx context.Context, user string) error {
	d, err := s.enter(ctx, toWrite)
	if err != nil {
		return err
	}
	defer s.leave()
	if err := headrules.ValidateErase(user); err != nil {
		return err
	}
	return s.writeAlone(d, 0, func(v *view, f *flight, batch *indexBatch) error {
		bucket := headrules.Bucket(user)
		highest, err := d.floor(v, bucket)
		if err != nil {
			return err
		}
		for _, space := range headrules.Spaces() {
			if highest, err = batch.removeSpan(ctx, v, under(appendUser(nil, space, user)...), highest); err != nil {
				return err
			}
		}
		if !batch.Empty() {
			batch.setFloor(bucket, highest+1)
		}
		if err := s.noteErasure(d, bucket); err != nil {
			return err
		}
		// Even a user with no keys may have bytes in a frame that a crash cut short.
		batch.mark(scrubKey)
		s.erasures.Add(1)
		f.begin() // pins go by stamps, so the views before and after must not share one
		return nil
	})
}

// erasingPrefix begins the name of an empty file for each bucket with an unfinished erasure. Until the scrub has ended,
// the journal still has the user's keys, and a repair that has lost the index must not take them from there.
const erasingPrefix = "ERASING-"

func erasingFile(bucket uint32) string { return fmt.Sprintf("%s%08x", erasingPrefix, bucket) }

func (s *Store) noteErasure(d *database, bucket uint32) error {
	guarded := folder{d.guard, s.folder.dir}
	return diskError(errors.Join(guarded.write(erasingFile(bucket), strings.NewReader("")), guarded.sync(), d.guard.Fault()))
}

func (f folder) forgetErasures() error {
	names, err := f.fs.List(f.dir)
	for _, name := range names {
		if strings.HasPrefix(name, erasingPrefix) {
			err = errors.Join(err, f.fs.Remove(f.path(name)))
		}
	}
	return diskError(err)
}

// removeSpan deletes the keys, and returns the highest of floor and the numbers in their heads.
func (b *indexBatch) removeSpan(ctx context.Context, v *view, keys span, floor uint64) (highest uint64, err error) {
	const moreWritesThanAnyKey = 1 << 40
	highest = floor
	err = b.d.scan(ctx, v, keys, func(it *pebble.Iterator) (bool, error) {
		if b.Len() > maxBatchBytes {
			return false, errTooLarge
		}
		key := it.Key()
		if key[len(key)-1] == headTag {
			value, err := it.ValueAndErr()
			if err != nil {
				return false, b.d.readError(err)
			}
			if s := decodeHead(key, value, b.d.session); s.damage != nil {
				highest = max(highest, floor+moreWritesThanAnyKey)
			} else {
				highest = max(highest, headrules.Highest(s.Head))
			}
		}
		return true, b.Delete(key, nil)
	})
	return highest, err
}

func (s *Store) awaitScrub(ctx context.Context) error {
	if s.scrubbed.Load() == s.erasures.Load() {
		return nil
	}
	reply := make(chan error, 1)
	select {
	case s.scrubRequests <- reply:
	case <-s.janitorDone:
		return saveload.ErrStoreClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-reply:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
