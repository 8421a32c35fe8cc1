package actors

import (
	"context"

	"github.com/greenroom/greenroom/internal/content/phases"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/settings"
)

// newRunner returns what jobs run the game's actions and loaders with.
func newRunner(c *engine.Context, cfg *settings.Runtime) phases.Runner {
	e := c.Engine
	return phases.Runner{
		Game:  cfg.Game,
		Catch: func(what string, fn func() error) error { return catchLogged(e, what, fn) },
		CleanUp: func(undo func(context.Context) error) error {
			ctx, cancel := e.WithTimeout(context.Background(), cfg.TeardownTimeout)
			defer cancel()
			return undo(ctx)
		},
	}
}
