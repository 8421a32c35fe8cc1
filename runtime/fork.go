package runtime

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// ForkOptions adjust a fork.
type ForkOptions struct {
	// Revision is the checkpoint to copy. Zero means the newest.
	Revision uint64
	// Seed, unless nil, restarts the fork's random source, so that forks of one checkpoint go different ways.
	Seed *uint64
}

// Fork stores a copy of a checkpoint under a new name, for Open to resume. The original may be running.
//
// Nothing in a fork reaches a real profile: it has private copies of its seated players' newest profiles, and makes one
// for whoever joins later. As after any resume, a player is absent until Join, and the seat is held for Timeouts.Grace.
// A fork cannot send commands to other worlds, and has none of the original's unsent ones. Its save slots are the real ones.
func (rt *Runtime) Fork(ctx context.Context, from, to string, options ForkOptions) error {
	if err := driver.CheckName("world", to); err != nil {
		return err
	}
	c, err := rt.readWithProfiles(ctx, from, options.Revision)
	if err != nil {
		return err
	}
	c.Fork, c.Mail = true, driver.Mail{Origin: rt.engine.Random()}
	if options.Seed != nil {
		c.Reseed(*options.Seed)
	}
	_, err = rt.writeWorld(ctx, to, c, messages.Change{IfAbsent: true})
	if errors.Is(err, saveload.ErrConflict) || errors.Is(err, ErrOpen) {
		return about(to, ErrExists)
	}
	return err
}

// readWithProfiles reads again if the world traded with its players in between, so that both sides are of one instant.
func (rt *Runtime) readWithProfiles(ctx context.Context, name string, revision uint64) (*driver.Checkpoint, error) {
	const attempts = 20
	for range attempts {
		c, _, err := rt.readWorld(ctx, name, revision)
		if err != nil {
			return nil, err
		}
		copied, err := rt.copyProfiles(ctx, c)
		if err != nil || !copied || revision != 0 {
			return c, err
		}
		if after, _, err := rt.readWorld(ctx, name, 0); err != nil || after.Exchanges == c.Exchanges {
			return c, err
		}
	}
	return nil, about(name, fmt.Errorf("%w each of %d times that it was read; pause it", saveload.ErrConflict, attempts))
}

func (rt *Runtime) copyProfiles(ctx context.Context, c *driver.Checkpoint) (copied bool, err error) {
	for _, seat := range c.Seats {
		if _, private := c.Private[seat.User]; private {
			continue
		}
		profile, err := rt.readProfile(ctx, seat.User)
		if err != nil && !errors.Is(err, saveload.ErrNotFound) {
			return false, err
		}
		if c.Private == nil {
			c.Private = map[string]driver.Profile{}
		}
		c.Private[seat.User], copied = profile, true
	}
	return copied, nil
}
