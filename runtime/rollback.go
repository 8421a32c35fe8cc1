package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// RollbackOptions adjust a rollback.
type RollbackOptions struct {
	// Force rolls back although that may duplicate or lose items, and although the newest checkpoint cannot be read.
	Force bool
}

// unreadableCheckpoint holds the errors that another try would give again.
var unreadableCheckpoint = []error{saveload.ErrCorrupt, saveload.ErrTooNew, saveload.ErrWrongSchema, saveload.ErrTooLarge}

// Rollback makes a kept checkpoint of a closed world its newest again, under a new revision, which it returns. If the world
// has changed a profile, or exchanged a command with another world, since then, it fails with [ErrEntangled].
func (rt *Runtime) Rollback(ctx context.Context, name string, revision uint64, options RollbackOptions) (uint64, error) {
	if err := invalidUnless(revision != 0, "a rollback needs a revision"); err != nil {
		return 0, err
	}
	c, _, err := rt.readWorld(ctx, name, revision)
	if err != nil {
		return 0, err
	}
	newest, newestRevision, err := rt.readWorld(ctx, name, 0)
	unreadable := slices.ContainsFunc(unreadableCheckpoint, func(cause error) bool { return errors.Is(err, cause) })
	switch {
	case err != nil && (!options.Force || !unreadable):
		return 0, err
	case err != nil:
		// Numbers that the lost checkpoint used must not be used again.
		c.Mail.Origin = rt.engine.Random()
		c.Exchanges++
	case newest.Exchanges != c.Exchanges && !options.Force:
		return 0, about(name, fmt.Errorf("%w revision %d; rolling back would duplicate or lose items, so it must be forced", ErrEntangled, revision))
	case newest.Exchanges != c.Exchanges:
		c.Mail, c.Exchanges = newest.Mail, newest.Exchanges+1
	}
	return rt.writeWorld(ctx, name, c, messages.Change{IfRevision: newestRevision, IfPresent: true, Replace: options.Force})
}
