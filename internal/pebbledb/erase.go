package pebbledb

import (
	"context"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/headrules"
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
	return nil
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
	return s.writeAlone(d, func(f *flight) error {
		bucket := headrules.Bucket(user)
		highest, err := d.floor(d.db, bucket)
		if err != nil {
			return err
		}
		for _, space := range headrules.Spaces() {
			if err := f.removeSpan(ctx, under(appendUser(nil, space, user)...), &highest); err != nil {
				return err
			}
		}
		if !f.batch.Empty() {
			f.sweeps = true
			f.setFloor(bucket, highest+1)
			f.check(f.batch.Set([]byte(scrubKey), nil, nil))
			s.erasures.Add(1)
		}
		return nil
	})
}

// removeSpan deletes the keys, and raises highest to the numbers in their heads.
func (f *flight) removeSpan(ctx context.Context, keys span, highest *uint64) error {
	const moreWritesThanAnyKey = 1 << 40
	floor := *highest
	err := f.d.scanHeads(ctx, f.d.db, keys, func(_ saveload.Key, head *storedHead, _ error) (bool, error) {
		if head == nil {
			*highest = max(*highest, floor+moreWritesThanAnyKey)
		} else {
			*highest = max(*highest, headrules.Highest(head.Head))
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	return f.d.scan(ctx, f.d.db, keys, func(it *pebble.Iterator) (bool, error) {
		if f.batch.Len() > maxBatchBytes {
			return false, errTooLarge
		}
		return true, f.batch.Delete(it.Key(), nil)
	})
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
