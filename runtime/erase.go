package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/messages"
)

type eraser = func(user string) *engine.Promise[struct{}]

// forgetThen has the open worlds forget a user before erase removes the user from the store, so that no world is left with
// a fenced profile. A world that cannot does not hold the erasure up, and is named in the error.
func (rt *Runtime) forgetThen(erase eraser) eraser {
	return func(user string) *engine.Promise[struct{}] {
		if driver.CheckName("user", user) != nil { // no world can know the user
			return erase(user)
		}
		done := engine.NewPromise[struct{}](rt.engine, "an erase")
		if rt.cfg.Edition.Get() == nil { // no world is open, so the erase keeps its place among the caller's saves
			erased := erase(user)
			engine.Job("erase", done, func() (struct{}, error) {
				if _, err := erased.Wait(context.Background()); err != nil {
					return struct{}{}, err
				}
				found, err := rt.eraseFromRecordings(user)
				if found && err == nil { // a second erasure clears the store's files of what the recordings held
					return erase(user).Wait(context.Background())
				}
				return struct{}{}, err
			})
			return done
		}
		engine.Job("erase", done, func() (struct{}, error) {
			forgetErr, recordingsErr := rt.forgetUntilFree(user)
			if _, err := erase(user).Wait(context.Background()); err != nil {
				return struct{}{}, err
			}
			if forgetErr != nil {
				forgetErr = fmt.Errorf("the user is erased from the store, but call Forget again for: %w", forgetErr)
			}
			return struct{}{}, errors.Join(recordingsErr, forgetErr)
		})
		return done
	}
}

// forgetRounds bounds how often an erasure has the worlds forget a user who keeps joining them.
const forgetRounds = 4

// forgetUntilFree takes a user out of the open worlds and the recordings. The user may join a world that has already answered, so
// it starts again while a world holds their profile.
func (rt *Runtime) forgetUntilFree(user string) (forgetErr, recordingsErr error) {
	for round := 1; ; round++ {
		forgetErr = rt.forgetEverywhere(user)
		_, recordingsErr = rt.eraseFromRecordings(user) // before the store clears its files of what has been overwritten
		if forgetErr != nil {
			return forgetErr, recordingsErr
		}
		world, held := rt.profileHolder(user)
		if !held {
			return nil, recordingsErr
		}
		if round == forgetRounds {
			return about(world, errors.New("the user keeps joining")), recordingsErr
		}
	}
}

// profileHolder returns the world that has claimed a user's profile, if that world says that it holds it. A claim that a crash has
// left does not count, and neither does one that cannot be checked, which must not hold the erasure up.
func (rt *Runtime) profileHolder(user string) (world string, held bool) {
	ctx, cancel := rt.engine.WithTimeout(context.Background(), rt.cfg.LoadTimeout)
	defer cancel()
	head, err := rt.stored().Stat(ctx, driver.ProfileKey(user))
	if err != nil || head.Holder == "" {
		return "", false
	}
	node, world, _ := strings.Cut(head.Holder, " ")
	if node == rt.cfg.Node {
		held, err = call(ctx, rt, rt.tree.GameInstance, "a world to say whether it holds a profile", func(ask messages.Ask[bool]) any {
			return &messages.Probe{Ask: ask, World: world, User: user}
		})
	} else {
		held, err = rt.holds(ctx, node, world, user)
	}
	return world, held && err == nil
}

func (rt *Runtime) eraseFromRecordings(user string) (found bool, err error) {
	found, err = recording.Erase(context.Background(), rt.recordings(), user)
	if err != nil {
		err = fmt.Errorf("the user's saves and profile are erased, but call Erase again for the recordings: %w", err)
	}
	return found, err
}

func (rt *Runtime) forgetEverywhere(user string) error {
	err := rt.forgetHere(user)
	if peers := rt.cfg.Peers.Get(); peers != nil {
		ctx, cancel := rt.engine.WithTimeout(context.Background(), rt.cfg.LoadTimeout)
		defer cancel()
		err = errors.Join(err, peers.Forget(ctx, user))
	}
	return err
}

// sleepersAtOnce is how many sleeping worlds an erasure reads or wakes at a time.
const sleepersAtOnce = 4

func (rt *Runtime) forgetHere(user string) error {
	ctx, cancel := rt.engine.WithTimeout(context.Background(), rt.cfg.LoadTimeout)
	defer cancel()
	worlds, errs := rt.openWorlds(ctx)
	var awake, asleep []*messages.World
	var replies []*engine.Promise[struct{}]
	for w := range worlds.Open {
		if w.Phase.Get().Asleep {
			asleep = append(asleep, w)
		} else {
			awake, replies = append(awake, w), append(replies, rt.tellToForget(w, user))
		}
	}
	for i, reply := range replies {
		_, err := reply.Wait(ctx)
		errs = errors.Join(errs, about(awake[i].Name, err))
	}
	errs = errors.Join(errs, rt.forgetAsleep(asleep, user))
	if err := rt.awaitArchive(context.Background()); err != nil { // a world hands over its entries when it forgets
		errs = errors.Join(errs, fmt.Errorf("the recordings, and then Erase: %w", err))
	}
	return errs
}

func (rt *Runtime) tellToForget(w *messages.World, user string) *engine.Promise[struct{}] {
	reply := engine.NewPromise[struct{}](rt.engine, "a world to forget a user")
	w.State.Tell(&messages.Forget{Ask: messages.Ask[struct{}]{Reply: reply}, User: user})
	return reply
}

// forgetAsleep gives each group of sleeping worlds its own time. It stops at a group that runs out of it, so that an outage
// costs one timeout.
func (rt *Runtime) forgetAsleep(worlds []*messages.World, user string) (errs error) {
	var overdue error
	for group := range slices.Chunk(worlds, sleepersAtOnce) {
		ctx, cancel := rt.engine.WithTimeout(context.Background(), rt.cfg.LoadTimeout)
		jobs := make([]*engine.Promise[struct{}], len(group))
		for i, w := range group {
			if overdue != nil {
				jobs[i] = engine.Failed[struct{}](rt.engine, overdue)
				continue
			}
			jobs[i] = engine.NewPromise[struct{}](rt.engine, "a sleeping world to forget a user")
			engine.Job("forget in "+w.Name, jobs[i], func() (struct{}, error) {
				if rt.sleepsWithout(ctx, w, user) {
					return struct{}{}, nil
				}
				return rt.tellToForget(w, user).Wait(ctx)
			})
		}
		for i, job := range jobs {
			_, err := job.Wait(ctx)
			errs = errors.Join(errs, about(group[i].Name, err))
		}
		overdue = cmp.Or(overdue, ctx.Err())
		cancel()
	}
	return errs
}

// sleepsWithout reports whether a world's checkpoint surely holds nothing of a user, and the world has slept on since.
func (rt *Runtime) sleepsWithout(ctx context.Context, w *messages.World, user string) bool {
	revision, mayHold := w.Status().Revision, true
	err := chain.Read(ctx, rt.worlds(), w.Name, 0, func(s *chain.Snapshot) (err error) {
		mayHold, err = rt.cfg.Game.MayHold(ctx, s, user)
		return err
	})
	now := w.Status()
	return err == nil && !mayHold && now.Asleep && now.Commands == 0 && now.Revision == revision
}
