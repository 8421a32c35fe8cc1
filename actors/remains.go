package actors

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/outbox"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// errNoWorld ends the opening of a world that was only to be resumed for its alarms.
var errNoWorld = fmt.Errorf("the world is %w", saveload.ErrNotFound)

// remains is what the store holds of an ephemeral world: nothing, or its mail.
type remains struct {
	stored  bool
	payload []byte // as this life last wrote it
}

// needsRemains reports whether a world's mail must be stored: for the letters that have not gone, and while the world lives, to
// know those that have come.
func needsRemains(mail *driver.Mail, last bool) bool {
	return len(mail.Outbox) > 0 || !last && len(mail.Received) > 0
}

// change returns what a checkpoint does to the world's key, and notes that it has.
func (r *remains) change(mail *driver.Mail, last bool) (messages.Change, error) {
	before := take(r)
	if !needsRemains(mail, last) {
		if before.stored {
			return messages.Change{Kind: saveload.WriteDelete}, nil
		}
		return messages.Change{Kind: saveload.WriteTouch}, nil
	}
	payload, err := codec.Marshal(mail)
	*r = remains{stored: true, payload: slices.Clone(payload)}
	if bytes.Equal(payload, before.payload) {
		return messages.Change{Kind: saveload.WriteTouch}, err
	}
	return messages.Change{Schema: driver.RemainsSchema, Version: driver.RemainsVersion, Payload: payload}, err
}

// windUp delivers the letters of an ephemeral world that has ended, and then deletes its remains. It runs under the world's claim.
func (k claimant) windUp(ctx context.Context, stored storedWorld) error {
	letters := stored.remains.Outbox
	for i := range letters {
		letters[i].Parked = 0
	}
	overdue := k.engine.Now().Sub(stored.savedAt) >= k.MailTimeout
	box := outbox.Outbox{Durable: stored.remains.Last}
	var undelivered error
	for batches := box.Send(letters); len(batches) > 0; batches = box.Send(letters) {
		for _, batch := range batches {
			if err := k.deliverLast(ctx, batch, overdue); err != nil {
				// The cause is only told, since it is about the receiver.
				undelivered = fmt.Errorf("the world has ended, and its commands to %s are %w yet: %s", driver.ShowAddress(batch.To), worlderr.ErrUndelivered, err.Error())
				continue
			}
			box.Confirmed(batch.To)
			letters = slices.DeleteFunc(letters, func(l driver.Letter) bool { return l.Address() == batch.To && l.Number <= batch.UpTo() })
		}
	}
	if undelivered != nil {
		return undelivered
	}
	_, err := k.try(ctx, messages.Change{Key: driver.WorldKey(k.world), Kind: saveload.WriteDelete, Epoch: stored.epoch})
	return err
}

// deliverLast delivers a batch whose sender has ended. What would go back to the sender is dropped, and logged.
func (k claimant) deliverLast(ctx context.Context, batch outbox.Batch, overdue bool) (err error) {
	lost := batch.Letters
	if batch.To != k.world {
		ctx, cancel := k.engine.WithTimeout(ctx, k.LoadTimeout)
		defer cancel()
		reply := engine.NewPromise[[]uint64](k.engine, "the last letters of a world")
		k.deliver(k.world, batch, reply)
		refused, err := reply.Wait(ctx)
		switch {
		case err == nil:
			lost = slices.DeleteFunc(slices.Clone(lost), func(l driver.Letter) bool { return !slices.Contains(refused, l.Number) })
		case !overdue || !errors.Is(err, saveload.ErrNotFound) && !errors.Is(err, worlderr.ErrFailed):
			return err
		}
	}
	for _, letter := range lost {
		k.engine.Log().Error("a command is dropped, since it was not taken and its ephemeral world has ended", "world", k.world, "to", letter.To, "command", letter.Command.Name)
	}
	return nil
}
