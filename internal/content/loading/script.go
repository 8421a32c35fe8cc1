package loading

import (
	"slices"

	"github.com/greenroom/greenroom/internal/world/driver"
)

// holding is what one experience has taken so far.
type holding struct {
	assets, features held
	actions          []*driver.Action // the experience's own, in order
	applied          bool             // the world may have some of it active
	// listed holds the features' actions and then the experience's, as far as a setup has needed them.
	listed []*driver.Action
}

type held struct {
	lease uint64 // 0 for none
	grant Grant
}

// setup returns the features' actions and the first n of the experience's. A holding's setups share one array, which
// spares a copy for each, and shows the world at a glance which actions are new.
func (h *holding) setup(n int) driver.Setup {
	features := h.features.grant.Actions
	if h.listed == nil {
		h.listed = slices.Clone(features)
	}
	total := len(features) + n
	if len(h.listed) < total {
		h.listed = append(h.listed, h.actions[len(h.listed)-len(features):n]...)
	}
	return driver.Setup{Actions: h.listed[:total:total], Assets: h.allAssets()}
}

func (h *holding) allAssets() driver.Assets {
	return driver.Assets{h.assets.grant.Assets, h.features.grant.Assets}
}

// loadScript follows Lyra's order. In a switch nothing touches the world before the last step, which swaps it whole.
func (m *Machine) loadScript(goal Goal, switching bool) []step {
	h, x := m.next, goal.Experience
	script := append(m.enter(Loading, switching), m.acquire(&h.assets, goal.Edition.AssetItems(x.Plan.Assets)))
	activate := func() {
		if !switching {
			script = append(script, step{start: func() Effect {
				h.applied = true
				return Apply{Setup: h.setup(len(h.actions))}
			}})
		}
	}
	if len(x.Features.Features) > 0 {
		script = append(script, m.enter(LoadingGameFeatures, switching)...)
		script = append(script, m.acquire(&h.features, goal.Edition.FeatureItems(x.Features.Features)))
		activate()
	}
	if goal.Chaos > 0 {
		script = append(script, m.enter(LoadingChaosTestingDelay, switching)...)
		script = append(script, step{start: func() Effect { return Delay{For: goal.Chaos} }})
	}
	script = append(script, m.enter(ExecutingActions, switching)...)
	for i := range x.Plan.Actions {
		// A stock action has no Registering or Loading to wait for, so it is activated together with the one before it.
		if i > 0 && x.Plan.Actions[i].Stock == nil {
			activate()
		}
		script = append(script, h.prepare(i, x))
	}
	return append(script, m.swap(x, switching, func(old *holding) *holding { return old }))
}

func (h *holding) prepare(i int, x *driver.Experience) step {
	def := &x.Plan.Actions[i]
	return step{
		start: func() Effect {
			if def.Stock == nil {
				return Prepare{Def: def, Assets: h.allAssets()}
			}
			h.actions = append(h.actions, &driver.Action{Def: def})
			return nil
		},
		done: func(r Result) { h.actions = append(h.actions, r.Action) },
	}
}

// toggleScript changes only the features. The rest passes from the old holding to the new one when the swap has worked.
func (m *Machine) toggleScript(goal Goal) []step {
	h := m.next
	swap := m.swap(goal.Experience, true, func(old *holding) *holding {
		h.assets, h.actions = old.assets, old.actions
		return &holding{features: old.features}
	})
	swap.start = func() Effect {
		whole := holding{assets: m.current.assets, features: h.features, actions: m.current.actions}
		setup := whole.setup(len(whole.actions))
		setup.Experience = goal.Experience
		return Apply{Setup: setup}
	}
	return append(m.enter(LoadingGameFeatures, true), m.acquire(&h.features, goal.Edition.FeatureItems(goal.Experience.Features.Features)), swap)
}

// swap is a load's point of no return. toUndo returns the part of the old holding that must then be given up.
func (m *Machine) swap(x *driver.Experience, switching bool, toUndo func(old *holding) *holding) step {
	h := m.next
	return step{
		start: func() Effect {
			h.applied = true
			setup := h.setup(len(h.actions))
			setup.Experience = x
			return Apply{Setup: setup}
		},
		done: func(Result) {
			old := m.current
			h.applied = true
			m.current, m.next, m.failure = h, nil, nil
			m.script = m.enter(Loaded, switching)
			if old != nil {
				m.script = append(m.script, toUndo(old).undo(false)...)
			}
		},
	}
}

func (m *Machine) acquire(into *held, items []Item) step {
	return step{
		start: func() Effect {
			if len(items) == 0 {
				return nil
			}
			m.leases++
			into.lease = m.leases
			return Acquire{Lease: into.lease, Items: items}
		},
		done: func(r Result) { into.grant = r.Grant },
	}
}

// undo returns the exact reverse of what took the holding. Unless active, the world has none of it.
func (h *holding) undo(active bool) (script []step) {
	active = active && h.applied
	add := func(effect Effect) {
		script = append(script, step{start: func() Effect { return effect }, undoes: true})
	}
	for i, action := range slices.Backward(h.actions) {
		if action.Phases == nil {
			continue
		}
		if active {
			add(Apply{Setup: h.setup(i), Undo: true})
		}
		add(Dispose{Action: action})
	}
	if active {
		add(Apply{Setup: driver.Setup{Assets: h.allAssets()}, Undo: true})
	}
	for _, lease := range []uint64{h.features.lease, h.assets.lease} {
		if lease != 0 {
			add(Release{Lease: lease})
		}
	}
	return script
}
