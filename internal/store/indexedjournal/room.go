package indexedjournal

import (
	"cmp"
	"context"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

// space returns the disk's free bytes, and how many of them are the reserve.
func (s *Store) space() (free, reserve int64) {
	const unknown, mostByDefault = 1 << 62, 256 << 20
	usage, err := s.folder.fs.GetDiskUsage(s.folder.dir)
	if err != nil || usage.TotalBytes == 0 {
		return unknown, 0
	}
	// A compaction may write the whole index anew before it frees any of it, while a sweep moves records.
	byDefault := min(mostByDefault, max(int64(usage.TotalBytes/10), 2*s.tableBytes.Load()))
	return int64(min(usage.AvailBytes, unknown)), cmp.Or(s.config.DiskReserve, byDefault)
}

func (s *Store) freeBytes() int64 {
	free, _ := s.space()
	return free
}

// room returns how many bytes may be written before the disk is down to its reserve.
func (s *Store) room() int64 {
	free, reserve := s.space()
	return free - reserve
}

// roomFor is room for a commit. If the saves do not fit and a sweep may change that, it first waits a little for the
// janitor, so that a save which follows a delete finds the room.
//
// Deletes and claims may use the reserve. They wait in the same way once a quarter of it is gone, since sweeps need room to free any.
func (s *Store) roomFor(ctx context.Context, txns []saveload.Txn) int64 {
	const patience = 2 * time.Second
	room := s.room()
	var needed int64
	for _, txn := range txns {
		if has(txn, saveload.WritePut) {
			needed += sizeOf(txn)
		}
	}
	if needed == 0 && room < 0 {
		_, reserve := s.space()
		needed = -reserve / 4
	}
	if needed <= room {
		return room
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for needed > room && s.mayFree(ctx, needed-room) {
		freed := make(chan bool, 1)
		select {
		case s.roomRequests <- freed:
		case <-s.janitorDone:
			return room
		case <-ctx.Done():
			return room
		}
		var more bool
		select {
		case more = <-freed:
		case <-ctx.Done():
		}
		room = s.room()
		if !more {
			break
		}
	}
	return room
}

// mayFree is false once sweeps have freed all that they can, until enough has been deleted or overwritten.
func (s *Store) mayFree(ctx context.Context, bytes int64) bool {
	d, err := s.enter(ctx, toWrite)
	if err != nil {
		return false
	}
	defer s.leave()
	return !d.plan.exhausted.Load() || d.plan.garbage.Load() >= bytes/2
}
