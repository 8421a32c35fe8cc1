package indexedjournal

import (
	"context"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

// roomFor returns how many bytes may be written before the disk is down to its reserve. If the saves do not fit and a
// sweep may change that, it first waits a little for the janitor, so that a save which follows a delete finds the room.
//
// Deletes and claims may use the reserve. They wait in the same way once half of it is gone, since sweeps need room to free any.
func (s *Store) roomFor(ctx context.Context, txns []saveload.Txn) int64 {
	const patience = 2 * time.Second
	room := s.folder.room(s.config.DiskReserve)
	var needed int64
	for _, txn := range txns {
		if has(txn, saveload.WritePut) {
			needed += sizeOf(txn)
		}
	}
	if needed == 0 && room < 0 {
		_, reserve := s.folder.space(s.config.DiskReserve)
		needed = -reserve / 2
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
		room = s.folder.room(s.config.DiskReserve)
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
