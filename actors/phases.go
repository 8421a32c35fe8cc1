package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// jobTools holds what the jobs that run the game's actions and loaders need.
type jobTools struct {
	engine          *engine.Engine
	game            *driver.Game
	teardownTimeout time.Duration
}

func newJobTools(c *engine.Context, cfg *settings.Runtime) jobTools {
	return jobTools{engine: c.Engine, game: cfg.Game, teardownTimeout: cfg.TeardownTimeout}
}

// cleanUp gives undo a context of its own, since that of the job has failed or ended.
func (tools jobTools) cleanUp(undo func(context.Context) error) error {
	ctx, cancel := tools.engine.WithTimeout(context.Background(), tools.teardownTimeout)
	defer cancel()
	return undo(ctx)
}

// phasePair is a phase of an action with its reverse.
type phasePair struct {
	name     string
	up, down func(driver.Phases, context.Context) error
}

func registering() phasePair {
	return phasePair{"registering", driver.Phases.Register, driver.Phases.Unregister}
}

func loadingWith(assets driver.Assets) phasePair {
	return phasePair{"loading", func(p driver.Phases, ctx context.Context) error { return p.Load(ctx, assets) }, driver.Phases.Unload}
}

// raise runs the phase on each action. If one fails, or ctx ends, it undoes the earlier ones.
func (p phasePair) raise(ctx context.Context, tools jobTools, actions []*driver.Action) error {
	for i, action := range actions {
		if action.Phases == nil {
			continue
		}
		err := ctx.Err()
		if err == nil {
			err = catchLogged(tools.engine, action.Label(), func() error { return p.up(action.Phases, ctx) })
		}
		if err != nil {
			undoErr := tools.cleanUp(func(ctx context.Context) error { return p.lower(ctx, tools, actions[:i]) })
			return errors.Join(fmt.Errorf("%s %s: %w", p.name, action.Label(), err), undoErr)
		}
	}
	return nil
}

// lower undoes the phase on each action, last first, whatever fails.
func (p phasePair) lower(ctx context.Context, tools jobTools, actions []*driver.Action) (errs error) {
	for _, action := range slices.Backward(actions) {
		if action.Phases == nil {
			continue
		}
		if err := catchLogged(tools.engine, action.Label(), func() error { return p.down(action.Phases, ctx) }); err != nil {
			errs = errors.Join(errs, fmt.Errorf("undoing the %s of %s: %w", p.name, action.Label(), err))
		}
	}
	return errs
}
