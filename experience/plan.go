package experience

import (
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/text/suggest"
)

// Plan is everything that loading one experience involves, in order. All callers share it.
type Plan struct {
	// Experience is spelt as it is declared.
	Experience string
	// PawnData is the experience's default, else the global default, else nil.
	PawnData *PawnData
	// Activation covers the features that start Active, then the experience's, then each action set's.
	Activation
	// Assets are those of the experience and its action sets, each path and bundle once. Features list their own.
	Assets []Asset
	// Actions are the experience's, then each action set's. Features list their own.
	Actions []Action
}

// Activation is the work of making some features active.
type Activation struct {
	// Features are in activation order: each once, in its first place, after those that it needs active.
	Features []*Feature
	// Registered are the other dependencies, which need only be Registered; each comes after its own.
	Registered []*Feature
}

// Plan returns the plan of an experience, which may be given by id or by a former name.
// Every call returns the same plan. The error wraps [ErrUnknown].
func (c *Content) Plan(experience string) (*Plan, error) {
	found, err := c.findExperience(experience, true, "")
	if err != nil {
		return nil, err
	}
	return found.plan(), nil
}

// Activation returns what switching one feature on involves. That feature is the last of Features.
// The error wraps [ErrUnknown].
func (c *Content) Activation(feature string) (Activation, error) {
	found, ok := c.features.get(feature)
	if !ok {
		return Activation{}, fmt.Errorf("%w game feature %q%s", ErrUnknown, feature, suggest.Hint(feature, c.features.names))
	}
	return activate([]*Feature{found}), nil
}

func (c *Content) buildPlan(experience *definition) *Plan {
	plan := &Plan{Experience: experience.name, PawnData: experience.pawn}
	if plan.PawnData == nil {
		plan.PawnData = c.defaultPawn
	}
	var wanted []*Feature
	for _, feature := range c.features.values {
		if feature.InitialState == Active {
			wanted = append(wanted, feature)
		}
	}
	for _, part := range append([]*definition{experience}, experience.sets...) {
		wanted = append(wanted, part.features...)
		plan.Assets = append(plan.Assets, part.assets...)
		plan.Actions = append(plan.Actions, part.actions...)
	}
	plan.Activation = activate(wanted)
	// Clipped, so that a caller's append cannot write into the shared plan.
	plan.Assets, plan.Actions = firstOfEach(plan.Assets), slices.Clip(plan.Actions)
	return plan
}

func activate(wanted []*Feature) Activation {
	active := dependenciesFirst(wanted, func(d Dependency) bool { return d.Activate })
	isActive := make(map[*Feature]bool, len(active))
	for _, feature := range active {
		isActive[feature] = true
	}
	needed := dependenciesFirst(active, func(Dependency) bool { return true })
	registered := slices.DeleteFunc(needed, func(f *Feature) bool { return isActive[f] })
	return Activation{Features: slices.Clip(active), Registered: slices.Clip(registered)}
}

func dependenciesFirst(roots []*Feature, follow func(Dependency) bool) []*Feature {
	var order []*Feature
	seen := map[*Feature]bool{}
	var visit func(*Feature)
	visit = func(feature *Feature) {
		if seen[feature] {
			return
		}
		seen[feature] = true
		for _, dependency := range feature.Dependencies {
			if follow(dependency) {
				visit(dependency.Feature)
			}
		}
		order = append(order, feature)
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}

func firstOfEach[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return slices.Clip(slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	}))
}
