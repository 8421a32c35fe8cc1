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
	active      []activation    // one for each listed action
	places      map[*Action]int // in the list, once that has been longer than longestSearchedList
	activations uint64
	demands     []demand // by name
}

// longestSearchedList spares most worlds a map, which would take more memory than all else that they know of their actions.
const longestSearchedList = 32

type activation struct {
	order      uint64 // 0 while the action is not active
	deactivate func() // nil for a stock action
}

// demand is what the listed actions say about one component.
type demand struct {
	name string // as registered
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
	var places []int
	for place := shared; place < len(s.listed); place++ {
		if s.active[place].order != 0 && !kept[s.listed[place]] {
			places = append(places, place)
		}
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Compare(s.active[b].order, s.active[a].order) })
	for _, place := range places {
		missing = append(missing, s.listed[place])
	}
	return missing
}

// list replaces the list, once the actions that next lacks have been removed. It returns the part that may be new.
func (s *actionSet) list(next []*Action) []*Action {
	shared := s.shared(next)
	s.replaceFrom(shared, next)
	for i := range s.demands {
		if d := &s.demands[i]; d.configuredBy >= shared {
			d.config = experience.Settings{}
		}
	}
	for place := shared; place < len(next); place++ {
		for _, c := range addedBy(next[place]) {
			if d := s.demandFor(c.Name); d.config.IsZero() {
				d.config, d.configuredBy = c.Config, place
			}
		}
	}
	return next[shared:]
}

// replaceFrom makes next the list, whose first actions are the same. An action that has moved keeps its activation.
func (s *actionSet) replaceFrom(shared int, next []*Action) {
	moved := make([]activation, len(next)-shared)
	for i, action := range next[shared:] {
		if place, listed := s.placeOf(action); listed {
			moved[i] = s.active[place]
		}
	}
	for _, action := range s.listed[shared:] {
		delete(s.places, action)
	}
	s.listed, s.active = next, append(s.active[:shared], moved...)
	if s.places != nil || len(next) > longestSearchedList {
		for place := len(s.places); place < len(next); place++ {
			setIn(&s.places, next[place], place)
		}
	}
}

func (s *actionSet) placeOf(action *Action) (place int, listed bool) {
	if s.places != nil {
		place, listed = s.places[action]
		return place, listed
	}
	place = slices.Index(s.listed, action)
	return place, place >= 0
}

// activationOf is for a listed action.
func (s *actionSet) activationOf(action *Action) *activation {
	place, _ := s.placeOf(action)
	return &s.active[place]
}

// demandFor returns a component's demand, which it adds if there is none. The next call may move it.
func (s *actionSet) demandFor(name string) *demand {
	i, found := slices.BinarySearchFunc(s.demands, name, func(d demand, name string) int { return cmp.Compare(d.name, name) })
	if !found {
		s.demands = slices.Insert(s.demands, i, demand{name: name})
	}
	return &s.demands[i]
}

func addedBy(action *Action) []experience.Component {
	add, _ := action.Def.Stock.(experience.AddComponents)
	return slices.Concat(add.World, add.Player, add.Pawn)
}

// isActive is for a listed action.
func (s *actionSet) isActive(action *Action) bool { return s.activationOf(action).order != 0 }

// add records that a listed action has been activated.
func (s *actionSet) add(action *Action, deactivate func()) {
	s.activations++
	*s.activationOf(action) = activation{order: s.activations, deactivate: deactivate}
	for _, c := range addedBy(action) {
		s.demandFor(c.Name).askers++
	}
}

// remove records that an action is not active any more, and returns what deactivates it.
func (s *actionSet) remove(action *Action) (deactivate func()) {
	ended := s.activationOf(action)
	deactivate, *ended = ended.deactivate, activation{}
	for _, c := range addedBy(action) {
		s.demandFor(c.Name).askers--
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
	for _, d := range s.demands {
		kind := game.components[d.name]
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
