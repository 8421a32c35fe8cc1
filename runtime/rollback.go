package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

// RollbackOptions adjust a rollback.
type RollbackOptions struct {
	// Force rolls back although that may duplicate or lose items, and although the newest checkpoint cannot be read.
	// If one of the revision's own deltas is damaged, it goes further back, to the last whole checkpoint before the damage. It
	// logs that checkpoint's tick, which the error also gives without Force.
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
	head, err := rt.stored().Stat(ctx, driver.WorldKey(name))
	if err != nil {
		return 0, err
	}
	w := closedWorld{name: name, head: chain.HeadOf(&head)}
	c, cutBecause, err := rt.readWhole(ctx, name, revision)
	if err != nil {
		return 0, about(name, err)
	}
	if cutBecause != nil && !options.Force {
		return 0, about(name, fmt.Errorf("revision %d: %w; Force goes back to the last whole checkpoint, at tick %d", revision, cutBecause, c.Tick))
	}
	var newest *driver.Checkpoint
	w.newest, err = chain.Open(ctx, rt.worlds(), name, 0)
	if err == nil {
		newest, err = driver.ReadWithoutRows(ctx, w.newest)
	}
	unreadable := slices.ContainsFunc(unreadableCheckpoint, func(cause error) bool { return errors.Is(err, cause) })
	switch {
	case err != nil && (!options.Force || !unreadable):
		return 0, about(name, err)
	case !options.Force && c.EntangledWith(newest):
		return 0, about(name, fmt.Errorf("%w revision %d; rolling back would duplicate or lose items, so it must be forced", ErrEntangled, revision))
	}
	c.Supersede(newest, rt.engine.Random, tape.TimeOf(rt.engine.Now()))
	written, err := rt.replace(ctx, w, c)
	if err == nil && cutBecause != nil {
		rt.engine.Log().Warn("rolled back to the last whole checkpoint before the damage", "world", name, "tick", c.Tick, "damage", cutBecause)
	}
	return written, about(name, err)
}

func (rt *Runtime) readWhole(ctx context.Context, name string, revision uint64) (c *driver.Outline, cutBecause, err error) {
	s, err := chain.Open(ctx, rt.worlds(), name, revision)
	if err != nil {
		return nil, nil, err
	}
	return driver.ReadLastWhole(ctx, s)
}
