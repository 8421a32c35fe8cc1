package driver

import (
	"cmp"
	"slices"

	"github.com/greenroom/greenroom/experience"
)

// actionSet knows which of a setup's actions are active, and which components they ask for. A load hands the world one
// setup for each of its steps, so every method does work in proportion to what differs from the setup before.
//
// Invariant: every active action is listed.
type actionSet struct {
	listed      []*Action
	active      map[*Action]activation
	activations uint64
	demands     map[string]*demand // by the component's registered name
}

type activation struct {
	order      uint64
	deactivate func() // nil for a stock action
}

// demand is what the listed actions say about one component.
type demand struct {
	// askers counts the active actions that add it.
	askers int
	// config is the first that a listed action gives, active or not, so that a component that two actions add is not made
	// twice. It follows the setup's order, not that of activation, so that a resumed world agrees with one that switched.
	config experience.Settings
	// configuredBy is the place of that action in the list.
	configuredBy int
}

// shared returns how many actions at the start of next are known to be those at the start of the list. The setups of one
// load are slices of one array.
func (s *actionSet) shared(next []*Action) int {
	if len(s.listed) == 0 || len(next) == 0 || &s.listed[0] != &next[0] {
		return 0
	}
	return min(len(s.listed), len(next))
}

// missingFrom returns the active actions that next lacks, the last activated first.
func (s *actionSet) missingFrom(next []*Action) (missing []*Action) {
	shared := s.shared(next)
	kept := make(map[*Action]bool, len(next)-shared)
	for _, action := range next[shared:] {
		kept[action] = true
	}
	for _, action := range s.listed[shared:] {
		if s.isActive(action) && !kept[action] {
			missing = append(missing, action)
		}
	}
	slices.SortFunc(missing, func(a, b *Action) int { return cmp.Compare(s.active[b].order, s.active[a].order) })
	return missing
}

// list replaces the list, once the actions that next lacks have been removed. It returns the part that may be new.
func (s *actionSet) list(next []*Action) []*Action {
	if s.active == nil {
		s.active, s.demands = map[*Action]activation{}, map[string]*demand{}
	}
	shared := s.shared(next)
	s.listed = next
	for _, d := range s.demands {
		if d.configuredBy >= shared {
			d.config = experience.Settings{}
		}
	}
	for place := shared; place < len(next); place++ {
		for _, c := range addedBy(next[place]) {
			if s.demands[c.Name] == nil {
				s.demands[c.Name] = &demand{}
			}
			if d := s.demands[c.Name]; d.config.IsZero() {
				d.config, d.configuredBy = c.Config, place
			}
		}
	}
	return next[shared:]
}

func addedBy(action *Action) []experience.Component {
	add, _ := action.Def.Stock.(experience.AddComponents)
	return slices.Concat(add.World, add.Player, add.Pawn)
}

func (s *actionSet) isActive(action *Action) bool {
	_, active := s.active[action]
	return active
}

// add records that a listed action has been activated.
func (s *actionSet) add(action *Action, deactivate func()) {
	s.activations++
	s.active[action] = activation{order: s.activations, deactivate: deactivate}
	for _, c := range addedBy(action) {
		s.demands[c.Name].askers++
	}
}

// remove records that an action is not active any more, and returns what deactivates it.
func (s *actionSet) remove(action *Action) (deactivate func()) {
	deactivate = s.active[action].deactivate
	delete(s.active, action)
	for _, c := range addedBy(action) {
		s.demands[c.Name].askers--
	}
	return deactivate
}

// wants returns, by rank, the components that the active actions ask for in a scope, with those of a pawn, which may be
// nil. A pawn's own settings come before an action's.
func (s *actionSet) wants(game *Game, scope Scope, pawn *experience.PawnData) []want {
	var wants []want
	if pawn != nil {
		for _, c := range pawn.Components {
			wants = append(wants, want{game.components[c.Name], c.Config})
		}
	}
	ofPawn := len(wants)
	for name, d := range s.demands {
		kind := game.components[name]
		i := slices.IndexFunc(wants[:ofPawn], func(w want) bool { return w.kind == kind })
		switch {
		case i >= 0 && wants[i].config.IsZero():
			wants[i].config = d.config
		case i < 0 && d.askers > 0 && kind.Scope == scope:
			wants = append(wants, want{kind, d.config})
		}
	}
	slices.SortFunc(wants, func(a, b want) int { return cmp.Compare(a.kind.rank, b.kind.rank) })
	return wants
}
