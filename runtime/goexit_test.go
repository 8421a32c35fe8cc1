package runtime_test

import (
	"context"
	"io"
	goruntime "runtime"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

// trapdoor calls runtime.Goexit the next time that game code passes one place.
type trapdoor struct{ place atomic.Value }

func (d *trapdoor) pass(place string) {
	if d.place.CompareAndSwap(place, "") {
		goruntime.Goexit()
	}
}

type (
	Cellar struct{ door *trapdoor }
	Ladder struct {
		world.NoPhases
		door *trapdoor
	}
	Descend struct{}
)

func (c *Cellar) Start(*world.World) error  { c.door.pass("Start"); return nil }
func (c *Cellar) Tick(*world.World)         { c.door.pass("Tick") }
func (c *Cellar) Stop(*world.World)         { c.door.pass("Stop") }
func (c *Cellar) Admit(*world.Player) error { c.door.pass("Admit"); return nil }
func (c *Cellar) Leaving(*world.Player)     { c.door.pass("Leaving") }
func (c *Cellar) Changed() bool             { c.door.pass("Changed"); return true }

func (a *Ladder) Load(context.Context, world.Assets) error { a.door.pass("Load"); return nil }
func (a *Ladder) Activate(*world.World) error              { a.door.pass("Activate"); return nil }
func (a *Ladder) Deactivate(*world.World)                  { a.door.pass("Deactivate") }
func (a *Ladder) Unload(context.Context) error             { a.door.pass("Unload"); return nil }

func (d *trapdoor) config(cfg *runtime.Config) {
	reg := world.NewRegistry()
	world.Component[Cellar](reg, "Cellar", world.Construct(func(struct{}) (*Cellar, error) { return &Cellar{d}, nil }))
	world.ActionType[Ladder](reg, "Ladder", world.Construct(func(struct{}) (*Ladder, error) { return &Ladder{door: d}, nil }))
	world.AssetLoader(reg, ".txt", func(context.Context, string, io.Reader) (int, error) { d.pass("loader"); return 0, nil })
	world.Handle(reg, "Descend", func(_ *Cellar, w *world.World, _ Descend) (int, error) {
		d.pass("handler")
		return world.Later(w,
			func(context.Context) (int, error) { d.pass("work"); return 1, nil },
			func(n int, err error) (int, error) { d.pass("then"); return n, err })
	})
	content := tree(`{kind: Experience, name: Deep, default: true, assets: [a.txt], actions: [{type: Ladder}, {type: AddComponents, world: [Cellar]}]}`)
	content["assets/a.txt"] = &fstest.MapFile{}
	cfg.Content, cfg.Registry, cfg.Worlds = content, reg, []runtime.WorldOption{runtime.Stepped}
}

// visitCellar passes every place of a trapdoor, and returns the first error.
func visitCellar(ctx context.Context, rt *runtime.Runtime) error {
	w, err := rt.Open(ctx, "w", "")
	if err != nil {
		return err
	}
	if _, err := runtime.Ask[int](ctx, w, Descend{}, runtime.Durable()); err != nil {
		return err
	}
	if _, err := w.Step(ctx, 1); err != nil {
		return err
	}
	p, err := w.Join(ctx, "ana")
	if err != nil {
		return err
	}
	if err := p.Leave(ctx); err != nil {
		return err
	}
	return w.Close(ctx)
}

func TestGoexitInGameCodeCountsAsAPanic(t *testing.T) {
	for place, callerIsTold := range map[string]bool{
		"loader": true, "Load": true, "Activate": true, "Start": true, "handler": true, "work": true, "then": true, "Tick": true,
		"Admit": true, "Leaving": true, "Changed": false, "Stop": false, "Deactivate": false, "Unload": false,
	} {
		t.Run(place, func(t *testing.T) {
			inLab(t, func(l *lab) {
				var door trapdoor
				door.place.Store(place)
				rt, began := l.start(door.config), time.Now()
				ctx, cancel := context.WithTimeout(l.ctx, time.Minute)
				defer cancel()
				if err := visitCellar(ctx, rt); callerIsTold {
					assert.ErrorContains(l, err, "runtime.Goexit")
				}
				require.NoError(l, visitCellar(ctx, rt))
				assert.Less(l, time.Since(began), time.Second, "nothing waited for a timeout")
				assert.Contains(l, l.log.String(), "(*trapdoor).pass", "the log has the stack")
			})
			report, err := simtest.Explore(func(s *simtest.Sim) {
				var door trapdoor
				var cfg runtime.Config
				door.place.Store(place)
				door.config(&cfg)
				_ = visitCellar(s.Context(), s.Start(cfg).Runtime())
			}, simtest.Seeds(1))
			require.NoError(t, err)
			require.NotNil(t, report.Failure)
			assert.Equal(t, "nothing panics", report.Failure.Check)
			assert.Contains(t, report.Failure.Message, "runtime.Goexit")
		})
	}
}
