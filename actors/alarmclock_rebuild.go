package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// rebuildPage is how many worlds a rebuild lists at a time.
const rebuildPage = 1000

// recoverBucket returns what a bucket that was read as damaged should hold. It also returns the serial that the write of it must
// make, so that the write fails if another runtime has changed the bucket meanwhile.
//
// Each read has a deadline, but the whole has none, since a large store would miss it at every try.
func (r ringer) recoverBucket(number alarmindex.Number) (bucket alarmindex.Bucket, serial uint64, err error) {
	ctx := context.Background()
	head, err := r.store.Stat(ctx, number.Key())
	if err != nil {
		return nil, 0, err
	}
	// The damage may have been in the read alone, or another runtime may have mended it.
	loaded, unread := r.store.Load(ctx, number.Key(), 0)
	if errors.Is(unread, saveload.ErrNotFound) {
		unread = nil
	}
	bucket, err = alarmindex.Decode(loaded.Info, loaded.Value)
	damage := cmp.Or(unread, err)
	if !errors.Is(damage, saveload.ErrCorrupt) {
		return bucket, head.Serial + 1, damage
	}
	r.store.Engine.Log().Error("a part of the index of alarms is damaged, and is being rebuilt from the stored worlds", "part", number, "error", damage)
	bucket, err = r.rebuild(ctx, number)
	return bucket, head.Serial + 1, err
}

// rebuild makes a bucket from its worlds. It holds one page of names and one world in memory at a time.
func (r ringer) rebuild(ctx context.Context, number alarmindex.Number) (bucket alarmindex.Bucket, err error) {
	add := func(world string) error {
		if alarmindex.NumberOf(world) != number {
			return nil
		}
		change, err := r.entryOf(ctx, world)
		if err != nil {
			return fmt.Errorf("world %s: %w", world, err)
		}
		bucket.Apply(change)
		return nil
	}
	// A new world has its entry before its first checkpoint, and no listing shows it until then. The open worlds come first, so
	// that one which closes meanwhile is not missed.
	list := &messages.ListWorlds{}
	list.Reply = engine.NewPromise[messages.WorldList](r.store.Engine, "the open worlds")
	r.GameInstance.Tell(list)
	open, err := list.Reply.Wait(ctx)
	if err != nil {
		return nil, err
	}
	for world := range open.Open {
		if err := add(world.Name); err != nil {
			return nil, err
		}
	}
	for query := (saveload.Query{Limit: rebuildPage}); ; {
		page, err := savecall.Worlds{Worker: r.store}.List(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, listing := range page {
			if chain.IsPiece(chain.RootKey(listing.Slot.Name)) {
				return bucket, nil // only pieces follow
			}
			if err := add(listing.Slot.Name); err != nil {
				return nil, err
			}
		}
		if len(page) < rebuildPage {
			return bucket, nil
		}
		query.After = &page[len(page)-1].Slot
	}
}

// entryOf returns the change that gives a world its entry again. Where the store cannot say when the world is due, it is due at
// once: the ring then puts the entry right, or reports why the world cannot be opened.
func (r ringer) entryOf(ctx context.Context, world string) (alarmindex.Change, error) {
	due := driver.InstantOf(r.store.Engine.Now())
	head, err := r.store.Stat(ctx, chain.RootKey(world))
	// A holder may count on an entry that is earlier than its checkpoint shows, and would not write that again.
	if err == nil && head.Holder == "" {
		if len(head.Kept) == 0 {
			return alarmindex.ForClosedWorld(world, driver.Never, &head), nil
		}
		err = chain.Read(ctx, savecall.Worlds{Worker: r.store}, world, 0, func(s *chain.Snapshot) error {
			outline, err := driver.ReadOutline(ctx, s)
			if err == nil && len(outline.Mail.Outbox) == 0 {
				due = outline.NextAlarm()
			}
			return err
		})
	}
	if errors.Is(err, saveload.ErrUnavailable) || errors.Is(err, saveload.ErrStopped) {
		return alarmindex.Change{}, err
	}
	// Any other error is about this world alone. It may be damaged, or be the remains of an ephemeral world.
	return alarmindex.ForClosedWorld(world, due, &head), nil
}
