package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Delete removes a closed world with its older checkpoints and its recording. Its players' profiles stay. If it fails after a large world has gone, call it
// again to remove the rest of its data.
//
// If commands to other worlds wait in its outbox, Delete opens the world to deliver them. If some are left after Timeouts.Flush,
// it fails with [ErrUndelivered] and keeps the world. A world that only such a command has opened counts as closed.
func (rt *Runtime) Delete(ctx context.Context, name string) error {
	const attempts = 5 // a letter may open the world again at any time
	var undelivered bool
	for attempt := 1; ; attempt++ {
		err := rt.deleteIfSettled(ctx, name)
		waiting := errors.Is(err, ErrUndelivered)
		if !waiting && !errors.Is(err, ErrOpen) && !errors.Is(err, saveload.ErrConflict) || waiting && undelivered || attempt == attempts {
			return err
		}
		undelivered = waiting
		if cause := rt.deliverAndClose(ctx, name); cause != nil {
			if waiting && !errors.Is(cause, ErrOpen) {
				return fmt.Errorf("%w: %w", err, cause)
			}
			if !errors.Is(cause, saveload.ErrNotFound) {
				return err
			}
		}
	}
}

// ForceDelete is [Runtime.Delete] for a world whose outbox cannot be delivered. The commands in it are lost.
func (rt *Runtime) ForceDelete(ctx context.Context, name string) error {
	return rt.remove(ctx, name, 0)
}

// deleteIfSettled deletes a world whose outbox is empty, or cannot be read.
func (rt *Runtime) deleteIfSettled(ctx context.Context, name string) error {
	head, err := rt.stored().Stat(ctx, driver.WorldKey(name))
	if err != nil || head.Holder != "" || len(head.Kept) == 0 {
		if err == nil && head.Holder != "" {
			return errOpen(name)
		}
		if err != nil && !errors.Is(err, saveload.ErrCorrupt) {
			return err
		}
		return rt.remove(ctx, name, 0)
	}
	if isRemains(head.Kept[0]) {
		return about(name, saveload.ErrNotFound)
	}
	var outbox []driver.Letter
	err = chain.Read(ctx, rt.worlds(), name, 0, func(s *chain.Snapshot) error {
		outline, err := driver.ReadOutline(ctx, s)
		if err == nil {
			outbox = outline.Mail.Outbox
		}
		return err
	})
	if err != nil && !slices.ContainsFunc(unreadableCheckpoint, func(cause error) bool { return errors.Is(err, cause) }) {
		return about(name, err)
	}
	if len(outbox) > 0 {
		return about(name, fmt.Errorf("it is kept, since %d of its commands are %w, the first to world %q; ForceDelete drops them", len(outbox), ErrUndelivered, outbox[0].To))
	}
	return rt.remove(ctx, name, head.Revision)
}

// deliverAndClose opens a world as a letter would, and closes it unless the host has it open. That also frees a claim which
// an earlier opening in this runtime could not release.
func (rt *Runtime) deliverAndClose(ctx context.Context, name string) error {
	forMail := setting(func(o *messages.WorldOptions) {
		o.ResumeOnly, o.Polite, o.ForMail, o.Ephemeral = true, true, true, false
	}, nil)
	w, err := rt.OpenAsync(ctx, name, "", forMail)
	if err != nil {
		return err
	}
	status, err := askWorld(ctx, w, &messages.Inspect{})
	if err == nil && (!status.ForMail || status.Players > 0) {
		return ErrOpen
	}
	loadErr := w.Wait(ctx)
	if err := w.Close(ctx); err != nil {
		return err
	}
	return loadErr
}

// remove deletes a world that holds a revision, or any if that is 0.
func (rt *Runtime) remove(ctx context.Context, name string, revision uint64) error {
	_, err := rt.commit(ctx, []messages.Change{{Key: driver.WorldKey(name), Kind: saveload.WriteDelete, IfPresent: true, IfRevision: revision}})
	if err != nil && !errors.Is(err, saveload.ErrNotFound) {
		return err
	}
	if piecesErr := errors.Join(rt.deletePieces(ctx, name), rt.deleteRecording(ctx, name)); piecesErr != nil {
		return about(name, fmt.Errorf("it is deleted, but call Delete again for the rest of its data: %w", piecesErr))
	}
	return err
}
