package runtime

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
)

type eraser = func(user string) *engine.Promise[struct{}]

// forgetThen has the open worlds forget a user before erase removes the user from the store, so that no world is left with
// a fenced profile. A world that cannot does not hold the erasure up, and is named in the error.
func (rt *Runtime) forgetThen(erase eraser) eraser {
	return func(user string) *engine.Promise[struct{}] {
		if rt.cfg.Edition.Get() == nil || driver.CheckName("user", user) != nil { // no world can know the user
			return erase(user)
		}
		done := engine.NewPromise[struct{}](rt.engine, "an erase")
		engine.Job("erase", done, func() (struct{}, error) {
			forgetErr := rt.forgetEverywhere(user)
			if _, err := erase(user).Wait(context.Background()); err != nil || forgetErr == nil {
				return struct{}{}, err
			}
			return struct{}{}, fmt.Errorf("the user is erased from the store, but call Forget again for: %w", forgetErr)
		})
		return done
	}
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

func (rt *Runtime) forgetHere(user string) error {
	ctx, cancel := rt.engine.WithTimeout(context.Background(), rt.cfg.LoadTimeout)
	defer cancel()
	worlds, errs := rt.openWorlds(ctx)
	replies := make([]*engine.Promise[struct{}], len(worlds))
	for i, w := range worlds {
		replies[i] = engine.NewPromise[struct{}](rt.engine, "a world to forget a user")
		w.State.Tell(&messages.Forget{Ask: messages.Ask[struct{}]{Reply: replies[i]}, User: user})
	}
	for i, reply := range replies {
		_, err := reply.Wait(ctx)
		errs = errors.Join(errs, about(worlds[i].Name, err))
	}
	return errs
}
