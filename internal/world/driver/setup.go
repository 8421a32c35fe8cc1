package driver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/keymap"
	"github.com/greenroom/greenroom/saveload"
)

// Action is an action that is ready to be activated. Its address is its identity.
type Action struct {
	Def    *experience.Action
	Phases Phases // nil for a stock action
}

// Label names the action in errors and reports.
func (a *Action) Label() string { return fmt.Sprintf("action %s of %s", a.Def.Type, a.Def.From) }

// NewAction makes an action from its definition. It runs the game's constructor.
func (g *Game) NewAction(def *experience.Action) (*Action, error) {
	a := &Action{Def: def}
	if def.Stock != nil {
		return a, nil
	}
	kind := g.actions[def.Type]
	value, err := kind.Make.New(def.Settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.Label(), err)
	}
	a.Phases = kind.Bind(value)
	return a, nil
}

// Setup is what should be active in a world.
type Setup struct {
	Actions []*Action
	Assets  Assets
	// Experience is set when the setup is whole, and nil part-way through loading or teardown.
	Experience *Experience

	pending bool // the world is still on its way to it
}

// Experience describes a whole setup. It never changes.
type Experience struct {
	Content *experience.Content
	Plan    *experience.Plan
	Choice  experience.Choice
	// Features are those in effect, given the host's Overrides.
	Features  experience.Activation
	Overrides map[string]bool
	// MaxPlayers replaces the world's cap, unless it is 0.
	MaxPlayers int
	// FeaturesOnly says that it differs from the setup before in its features alone.
	FeaturesOnly bool
}

// load makes the world match a setup. If it fails, the world has the setup from before.
//
// Actions that go are deactivated before those that come are activated, so that an old one cannot undo a new one's
// work. Components go last, so those that both setups want live through it.
func (w *World) load(next Setup, waiting []Entrant) error {
	w.dirty = true
	before, returned := w.setup, false
	defer func() {
		if !returned {
			w.retract(before)
		}
	}()
	if next.Experience == nil {
		w.unload()
	}
	err := w.become(next)
	if err != nil {
		clear(w.callbacks[:])
		if undoErr := w.become(before); undoErr != nil {
			panic(fmt.Errorf("%w; and going back failed: %w", err, undoErr))
		}
	}
	if w.setup.Experience != nil {
		w.finishLoading(waiting)
		w.awaited = append(w.awaited, w.players...) // the components that their commands wait for may have come
	}
	returned = true
	return err
}

// retract follows a panic, which ends the world's life. The new actions are about to be unloaded, so they go first.
func (w *World) retract(before Setup) {
	w.ending, w.readOnly = true, false
	w.unload()
	_ = w.become(Setup{Actions: before.Actions, Assets: before.Assets}) // only activating can fail
}

func (w *World) become(next Setup) error {
	w.setup.pending = true
	for _, action := range w.actions.missingFrom(next.Actions) {
		w.deactivate(action)
		if next.Experience == nil {
			w.sweep()
		}
	}
	oldAssets := w.setup.Assets
	w.setup, w.setup.pending = next, true
	for _, action := range w.actions.list(next.Actions) {
		// What a broken switch has deactivated stays so through the teardown.
		if w.ending || w.actions.isActive(action) {
			continue
		}
		if err := w.activate(action); err != nil {
			return fmt.Errorf("%s: %w", action.Label(), err)
		}
	}
	if next.Experience != nil {
		if err := w.complete(); err != nil {
			return err
		}
	}
	w.setup.Assets = slices.Concat(next.Assets, oldAssets) // for the Stop of the components that go
	w.sweep()
	w.setup = next
	return nil
}

func (w *World) activate(action *Action) (err error) {
	var deactivate func()
	if action.Phases != nil {
		if deactivate, err = action.Phases.Activate(w); err != nil {
			return err
		}
	}
	w.actions.add(action, deactivate)
	w.trace("activate", action.Label(), nil)
	if _, adds := action.Def.Stock.(experience.AddComponents); adds {
		return w.grow()
	}
	return nil
}

func (w *World) deactivate(action *Action) {
	deactivate := w.actions.remove(action)
	w.trace("deactivate", action.Label(), nil)
	if deactivate != nil {
		w.undo(deactivate)
	}
}

// undo runs a Stop or a Deactivate. In a world that is ending, one that panics does not keep the others from running.
func (w *World) undo(fn func()) {
	if !w.ending {
		fn()
		return
	}
	if err := engine.Isolate(func() error { fn(); return nil }); err != nil {
		w.effects.Panics = append(w.effects.Panics, err.(*engine.PanicError)) //nolint:errorlint // Isolate has no other error here
	}
}

func (w *World) wants(scope Scope, pawn *experience.PawnData) []want {
	return w.actions.wants(w.game, scope, pawn)
}

func (w *World) grow() error {
	if err := w.components.grow(w.owner(), w.wants(ScopeWorld, nil)); err != nil {
		return err
	}
	for _, p := range w.players {
		err := p.grow()
		if named, ok := errors.AsType[*saveload.Error](err); ok && named.Key == ProfileKey(p.User()) {
			return err
		} else if err != nil {
			return fmt.Errorf("player %q: %w", p.User(), err)
		}
	}
	return nil
}

// sweep retires the components that nothing asks for any more, and before them those that need them.
func (w *World) sweep() {
	for _, p := range slices.Backward(w.players) {
		keep := among(w.allWants(p.pawnData()))
		p.pawn.shrink(p.owner(), keep)
		p.profile.shrink(p.owner(), keep)
	}
	w.components.shrink(w.owner(), among(w.wants(ScopeWorld, nil)))
}

func (w *World) allWants(pawn *experience.PawnData) []want {
	return slices.Concat(w.wants(ScopeWorld, nil), w.wants(ScopePlayer, nil), w.wants(ScopePawn, pawn))
}

// among accepts the components that are wanted along with all that they need.
func among(wants []want) func(*instance) bool {
	var lacks func(kind *ComponentType) bool
	lacks = func(kind *ComponentType) bool {
		return !slices.ContainsFunc(wants, func(w want) bool { return w.kind == kind }) || slices.ContainsFunc(kind.needs, lacks)
	}
	return func(c *instance) bool { return !lacks(c.kind) }
}

// complete checks a whole setup and brings the pawns and the input in line with it.
func (w *World) complete() error {
	if err := w.checkNeeds(w.setup.Experience.Plan.PawnData); err != nil {
		return err
	}
	for _, p := range w.players {
		if err := w.checkNeeds(p.pawnData()); err != nil {
			return fmt.Errorf("player %q: %w", p.User(), err)
		}
	}
	w.input = keymap.Table{}
	for _, action := range w.setup.Actions {
		w.input.Add(action.Def.Stock)
	}
	return w.grow()
}

func (w *World) checkNeeds(pawn *experience.PawnData) error {
	wants := w.allWants(pawn)
	for _, user := range wants {
		for _, need := range user.kind.needs {
			if !slices.ContainsFunc(wants, func(other want) bool { return other.kind == need }) {
				return fmt.Errorf("component %s needs %s, which %s does not add", user.kind.Name, need.Name, w.Experience())
			}
		}
	}
	return nil
}
