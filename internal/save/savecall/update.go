package savecall

import (
	"context"
	"errors"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// maxUpdatePause bounds the random pause after an update has lost a race, which keeps two nodes from racing in step.
const maxUpdatePause = 20 * time.Millisecond

// Update reads a key that nobody claims, and commits the change that decide makes of it. If someone else writes first, it starts
// again, until ctx ends. decide gets a zero value for a key that holds none, or why the value cannot be read. It returns nil to
// change nothing.
func (w Worker) Update(ctx context.Context, key saveload.Key, decide func(messages.Loaded, error) (*messages.Change, error)) error {
	for {
		loaded, unread := w.Load(ctx, key, 0)
		absent := errors.Is(unread, saveload.ErrNotFound)
		if absent {
			unread = nil
		}
		change, err := decide(loaded, unread)
		if change == nil || err != nil {
			return err
		}
		change.Key, change.IfAbsent, change.IfRevision, change.Replace = key, absent, loaded.Info.Revision, true
		m := &messages.Commit{Changes: []messages.Change{*change}, Reply: engine.NewPromise[messages.Committed](w.Engine, "an update")}
		w.Ref.Tell(m)
		if _, err = m.Reply.Wait(context.WithoutCancel(ctx)); !errors.Is(err, saveload.ErrConflict) || errors.Is(err, saveload.ErrOutcomeUnknown) {
			return err
		}
		if w.Engine.Sleep(ctx, time.Duration(w.Engine.Random()%uint64(maxUpdatePause))) != nil {
			return err
		}
	}
}

// ReadProfile returns a user's profile as it was last saved.
func (w Worker) ReadProfile(ctx context.Context, user string) (driver.Profile, error) {
	return readRecord(ctx, w, driver.ProfileKey(user), driver.DecodeProfile)
}

// ReadInbox returns a user's inbox, which is empty if there is none.
func (w Worker) ReadInbox(ctx context.Context, user string) (driver.Inbox, error) {
	inbox, err := readRecord(ctx, w, driver.InboxKey(user), driver.DecodeInbox)
	if errors.Is(err, saveload.ErrNotFound) {
		err = nil
	}
	return inbox, err
}

func readRecord[T any](ctx context.Context, w Worker, key saveload.Key, decode func(saveload.Info, []byte) (T, error)) (value T, err error) {
	loaded, err := w.Load(ctx, key, 0)
	if err != nil {
		return value, err
	}
	if value, err = decode(loaded.Info, loaded.Value); err != nil {
		err = &saveload.Error{Key: key, Err: err}
	}
	return value, err
}
