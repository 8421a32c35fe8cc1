package indexedjournal

import (
	"context"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// Fill implements saveload.Store. Its records may exceed maxBatchBytes, since one key's history can, and must be stored whole.
func (s *Store) Fill(ctx context.Context, entries []saveload.Entry) error {
	d, err := s.enter(ctx, toWrite)
	if err != nil {
		return err
	}
	defer s.leave()
	if err := headrules.ValidateFill(entries); err != nil {
		return err
	}
	var bytes int64
	for i := range entries {
		for _, record := range entries[i].Records {
			bytes += int64(bytesPerWrite + len(record))
		}
	}
	if bytes > 0 && bytes > s.room() {
		return errReserve
	}
	return s.writeAlone(d, int(bytes), func(v *view, f *flight, batch *indexBatch) error {
		raised := map[uint32]uint64{}
		for _, e := range entries {
			if e.Floor != nil {
				raised[e.Floor.Bucket] = max(raised[e.Floor.Bucket], e.Floor.Level)
			} else if err := batch.fill(v, f, e); err != nil {
				return err
			}
		}
		for bucket, level := range raised {
			old, err := d.floor(v, bucket)
			if err != nil {
				return err
			}
			batch.setFloor(bucket, max(old, level))
		}
		return nil
	})
}

func (b *indexBatch) fill(v *view, f *flight, e saveload.Entry) error {
	if old, err := b.d.state(v, e.Key); err != nil {
		return about(e.Key, err)
	} else if !old.blank {
		return headrules.Occupied(e.Key)
	} else if b.Len() > maxBatchBytes {
		return errTooLarge
	}
	s := &state{Head: e.Head}
	s.Holder = ""
	for i, data := range e.Records {
		s.places = append(s.places, f.addRecord(e.Key, s.Kept[i], data))
	}
	if len(s.Kept) == 0 {
		s.places = []place{f.addTombstone(s.Head)}
	}
	f.summarise(e.Key, s)
	b.setState(keyState{e.Key, s})
	return nil
}
