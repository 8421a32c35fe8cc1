// Package phases runs the slow parts of a load: reading assets, and the phases of actions before they are activated.
package phases

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Runner runs the phases. Its methods block, so actors call them in jobs.
type Runner struct {
	Game *driver.Game
	// Catch runs game code, and turns its panic into an error.
	Catch func(what string, fn func() error) error
	// CleanUp gives undo a context of its own, since that of the failed work may have ended.
	CleanUp func(undo func(context.Context) error) error
}

// pair is a phase of an action with its reverse.
type pair struct {
	name     string
	up, down func(driver.Phases, context.Context) error
}

func registering() pair {
	return pair{"registering", driver.Phases.Register, driver.Phases.Unregister}
}

func loadingWith(assets driver.Assets) pair {
	return pair{"loading", func(p driver.Phases, ctx context.Context) error { return p.Load(ctx, assets) }, driver.Phases.Unload}
}

// up runs a phase on each action. If one fails, or ctx ends, it undoes the earlier ones.
func (r Runner) up(ctx context.Context, p pair, actions []*driver.Action) error {
	for i, action := range actions {
		if action.Phases == nil {
			continue
		}
		err := ctx.Err()
		if err == nil {
			err = r.Catch(action.Label(), func() error { return p.up(action.Phases, ctx) })
		}
		if err != nil {
			undoErr := r.CleanUp(func(ctx context.Context) error { return r.down(ctx, p, actions[:i]) })
			return errors.Join(fmt.Errorf("%s %s: %w", p.name, action.Label(), err), undoErr)
		}
	}
	return nil
}

// down undoes a phase on each action, last first, whatever fails.
func (r Runner) down(ctx context.Context, p pair, actions []*driver.Action) (errs error) {
	for _, action := range slices.Backward(actions) {
		if action.Phases == nil {
			continue
		}
		if err := r.Catch(action.Label(), func() error { return p.down(action.Phases, ctx) }); err != nil {
			errs = errors.Join(errs, fmt.Errorf("undoing the %s of %s: %w", p.name, action.Label(), err))
		}
	}
	return errs
}

// Prepare makes an experience's own action, and registers and loads it.
func (r Runner) Prepare(ctx context.Context, p loading.Prepare) (*driver.Action, error) {
	action, err := r.Game.NewAction(p.Def)
	if err != nil {
		return nil, err
	}
	one := []*driver.Action{action}
	if err := r.up(ctx, registering(), one); err != nil {
		return nil, err
	}
	if err := r.up(ctx, loadingWith(p.Assets), one); err != nil {
		return nil, errors.Join(err, r.CleanUp(func(ctx context.Context) error { return r.down(ctx, registering(), one) }))
	}
	return action, nil
}

// Dispose undoes Prepare.
func (r Runner) Dispose(ctx context.Context, action *driver.Action) error {
	one := []*driver.Action{action}
	return errors.Join(r.down(ctx, loadingWith(nil), one), r.down(ctx, registering(), one))
}

// Raise reads an asset, or registers or loads a feature.
func (r Runner) Raise(ctx context.Context, raise loading.Raise) (value loading.Value, err error) {
	switch {
	case raise.Item.Feature == nil:
		value.Asset, err = r.readAsset(ctx, raise.Item)
		return value, err
	case raise.Item.Level == experience.Loaded:
		value.Actions = raise.Actions
		return value, r.up(ctx, loadingWith(raise.Assets), value.Actions)
	}
	for i := range raise.Item.Feature.Actions {
		action, err := r.Game.NewAction(&raise.Item.Feature.Actions[i])
		if err != nil {
			return value, err
		}
		value.Actions = append(value.Actions, action)
	}
	return value, r.up(ctx, registering(), value.Actions)
}

// Lower undoes Raise.
func (r Runner) Lower(ctx context.Context, l loading.Lower) error {
	if closer, ok := l.Value.Asset.(io.Closer); ok {
		return closer.Close()
	}
	if l.Item.Level == experience.Loaded {
		return r.down(ctx, loadingWith(nil), l.Value.Actions)
	}
	return r.down(ctx, registering(), l.Value.Actions)
}

func (r Runner) readAsset(ctx context.Context, item loading.Item) (any, error) {
	file, err := item.Edition.Files.Open(item.Asset.File)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	if loader, ok := r.Game.Loader(item.Asset.Path); ok {
		return loader.Load(ctx, item.Asset.Path, file)
	}
	return io.ReadAll(file)
}
