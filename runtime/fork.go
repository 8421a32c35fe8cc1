package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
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
	f := forking{rt: rt, from: from, to: to, options: options}
	err := f.read(ctx, func(_ *chain.Snapshot, c *driver.Outline) error { return f.write(ctx, c) })
	if errors.Is(err, ErrExists) {
		return about(to, err)
	}
	if err != nil && f.wrote && !errors.Is(err, saveload.ErrOutcomeUnknown) {
		_ = rt.deletePieces(ctx, to) // otherwise they go when the name is next used or deleted
	}
	if _, named := errors.AsType[*saveload.Error](err); named {
		return err
	}
	return about(from, err)
}

// errTraded means that a world has traded with its players since a checkpoint, so their profiles are of a later instant.
var errTraded = errors.New("the world has changed a profile")

// forking is one call of Fork, through all its attempts.
type forking struct {
	rt       *Runtime
	from, to string
	options  ForkOptions
	// users are those whose profiles the last attempt needed. Reading them before a large world's pieces leaves the world the
	// least time to trade.
	users []string
	wrote bool
}

// read passes the fork's state to use. It starts again if the world trades with its players or replaces its base meanwhile.
func (f *forking) read(ctx context.Context, use func(*chain.Snapshot, *driver.Outline) error) error {
	const attempts = 20
	for range attempts {
		err := chain.Read(ctx, f.rt.worlds(), f.from, f.options.Revision, func(s *chain.Snapshot) error { return f.readOnce(ctx, s, use) })
		if !errors.Is(err, errTraded) {
			return err
		}
	}
	return fmt.Errorf("%w each of %d times that it was read; pause it", saveload.ErrConflict, attempts)
}

func (f *forking) readOnce(ctx context.Context, s *chain.Snapshot, use func(*chain.Snapshot, *driver.Outline) error) error {
	profiles, err := f.readProfiles(ctx, s)
	if err != nil {
		return err
	}
	c, err := driver.ReadOutline(ctx, s)
	if err != nil {
		return err
	}
	var users []string
	for _, seat := range c.Seats {
		if _, private := c.Private[seat.User]; !private {
			users = append(users, seat.User)
		}
	}
	if !slices.Equal(users, f.users) {
		f.users = users
		if profiles, err = f.readProfiles(ctx, s); err != nil {
			return err
		}
	}
	maps.Copy(profiles, c.Private)
	c.Private, c.Fork, c.Mail = profiles, true, driver.Mail{Origin: f.rt.engine.Random()}
	if f.options.Seed != nil {
		c.Reseed(*f.options.Seed)
	}
	return use(s, c)
}

// readProfiles makes sure that the profiles are of the same instant as the newest checkpoint, if that is what s was.
func (f *forking) readProfiles(ctx context.Context, s *chain.Snapshot) (map[string]driver.Profile, error) {
	profiles := map[string]driver.Profile{}
	for _, user := range f.users {
		profile, err := f.rt.stored().ReadProfile(ctx, user)
		if err != nil && !errors.Is(err, saveload.ErrNotFound) {
			return nil, err
		}
		profile.Books = driver.Books{}
		profiles[user] = profile
	}
	if len(profiles) == 0 || f.options.Revision != 0 {
		return profiles, nil
	}
	newest, err := chain.Open(ctx, f.rt.worlds(), f.from, 0)
	if err != nil {
		return nil, err
	}
	before, beforeErr := driver.ReadHeader(s)
	after, afterErr := driver.ReadHeader(newest)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return nil, err
	}
	if after.Exchanges != before.Exchanges {
		return nil, errTraded
	}
	return profiles, nil
}

func (f *forking) write(ctx context.Context, c *driver.Outline) error {
	head, err := f.rt.stored().Stat(ctx, driver.WorldKey(f.to))
	if err != nil {
		return err
	}
	if len(head.Kept) > 0 || head.Holder != "" {
		return ErrExists
	}
	f.wrote = true
	_, err = f.rt.replace(ctx, closedWorld{name: f.to, head: chain.HeadOf(&head)}, c)
	if errors.Is(err, saveload.ErrConflict) || errors.Is(err, ErrOpen) {
		return ErrExists
	}
	return err
}
