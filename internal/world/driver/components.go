package driver

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/text/names"
)

// instance is one component of a world, a player or a pawn.
type instance struct {
	kind    *ComponentType
	value   any
	config  string // the digest of its settings
	fresh   bool   // it had no saved state, and has not started yet
	started uint64 // its place in the world's order of starts; 0 before
	state   InitState
	encoded *part // from the last capture, for a component that can say it is unchanged

	tables     []*trackedTable
	generation *generation
	inProfile  bool // it is stored whole, in a profile of its own, and not in the world's checkpoint
}

// set holds the components of one owner in one scope.
//
// Invariant: a component's state is in live or in dormant, never in both.
type set struct {
	live      []*instance // by rank
	dormant   map[string]Saved
	inProfile bool
}

// want is a component that the content asks for.
type want struct {
	kind   *ComponentType
	config experience.Settings
}

func (s *set) find(t reflect.Type) *instance {
	for _, c := range s.live {
		if c.kind.GoType == t {
			return c
		}
	}
	return nil
}

// build makes a component from its settings and its dormant state, without starting it.
func (s *set) build(w want) (*instance, error) {
	value, err := w.kind.Make.New(w.config)
	if err != nil {
		return nil, fmt.Errorf("component %s: %w", w.kind.Name, err)
	}
	name, saved, found := w.kind.savedIn(s.dormant)
	c := &instance{kind: w.kind, value: value, config: w.config.Digest(), fresh: !found, inProfile: s.inProfile}
	if found {
		asStored, err := c.restore(saved)
		if err != nil {
			return nil, err
		}
		if asStored {
			c.generation = saved.generation
		}
		delete(s.dormant, name)
	}
	if c.generation == nil {
		c.generation = new(generation)
	}
	c.tables = trackTables(value, saved)
	at, _ := slices.BinarySearchFunc(s.live, w.kind.rank, func(c *instance, rank int) int { return cmp.Compare(c.kind.rank, rank) })
	s.live = slices.Insert(s.live, at, c)
	return c, nil
}

func (t *ComponentType) savedIn(stored map[string]Saved) (string, Saved, bool) {
	if saved, ok := stored[t.Name]; ok {
		return t.Name, saved, true
	}
	// Names ignore case, so a change of spelling must not orphan the data. The least match keeps this deterministic.
	for _, known := range append([]string{t.Name}, t.Formerly...) {
		match := ""
		for name := range stored {
			if names.Same(name, known) && (match == "" || name < match) {
				match = name
			}
		}
		if match != "" {
			return match, stored[match], true
		}
	}
	return "", Saved{}, false
}

func (t *ComponentType) decode(saved Saved, into any) error {
	if err := t.upgrade(saved, into); err != nil {
		return fmt.Errorf("component %s: %w", t.Name, err)
	}
	return nil
}

func (c *instance) start(o Owner) (err error) {
	o.World.within(c, o.Player, func() {
		if c.fresh && c.kind.Hooks.Init != nil {
			c.kind.Hooks.Init(c.value, o)
		}
		c.fresh = false
		if c.kind.Hooks.Start != nil {
			err = c.kind.Hooks.Start(c.value, o)
		}
	})
	if err != nil {
		return fmt.Errorf("starting component %s: %w", c.kind.Name, err)
	}
	o.World.starts++
	c.started = o.World.starts
	o.World.trace("start", c.kind.Name, o.Player)
	return nil
}

// retire stops a component and keeps its state. The state is that from after Stop, which may have traded with the rest
// of the world.
func (s *set) retire(c *instance, o Owner) {
	if c.started != 0 {
		c.started = 0
		o.World.trace("stop", c.kind.Name, o.Player)
		if stop := c.kind.Hooks.Stop; stop != nil {
			o.World.within(c, o.Player, func() { o.World.undo(func() { stop(c.value, o) }) })
		}
	}
	s.live = slices.DeleteFunc(s.live, func(other *instance) bool { return other == c })
	if c.fresh || o.World.ending {
		return
	}
	saved, err := c.save()
	if err != nil {
		// Going on would lose the state; failing goes back to the last checkpoint, which has it.
		panic(err)
	}
	if s.dormant == nil {
		s.dormant = map[string]Saved{}
	}
	s.dormant[c.kind.Name] = saved
}

// shrink retires, last started first, the components that keep does not accept.
func (s *set) shrink(o Owner, keep func(*instance) bool) {
	leaving := slices.DeleteFunc(slices.Clone(s.live), keep)
	slices.SortStableFunc(leaving, func(a, b *instance) int { return cmp.Compare(b.started, a.started) })
	for _, c := range leaving {
		s.retire(c, o)
	}
}

// grow starts each wanted component whose needs have started. One whose settings have changed is made anew around its
// state, and so are those that need it, since they may hold on to it.
func (s *set) grow(o Owner, wants []want) error {
	for _, w := range wants {
		c := s.find(w.kind.GoType)
		if c != nil && c.config != w.config.Digest() {
			o.World.retireWithUsers(s, c, o)
		}
	}
	for _, w := range wants {
		c := s.find(w.kind.GoType)
		if c != nil && c.started != 0 || o.unmet(w.kind) != nil {
			continue
		}
		var err error
		if c == nil {
			if c, err = s.build(w); err != nil {
				return err
			}
		}
		if err = c.start(o); err != nil {
			s.retire(c, o)
			return err
		}
	}
	return nil
}

// retireWithUsers retires c after every component that depends on it.
func (w *World) retireWithUsers(s *set, c *instance, o Owner) {
	spared := func(other *instance) bool { return other != c && !other.kind.dependsOn(c.kind) }
	for _, p := range slices.Backward(w.players) {
		if o.Player == nil || o.Player == p {
			p.pawn.shrink(p.owner(), spared)
			p.profile.shrink(p.owner(), spared)
		}
	}
	s.shrink(o, spared)
}

func (t *ComponentType) dependsOn(other *ComponentType) bool {
	return slices.ContainsFunc(t.needs, func(need *ComponentType) bool { return need == other || need.dependsOn(other) })
}

// unmet returns a component that t needs and that has not started, or nil.
func (o Owner) unmet(t *ComponentType) *ComponentType {
	for _, need := range t.needs {
		if c := o.setOf(need.Scope).find(need.GoType); c == nil || c.started == 0 {
			return need
		}
	}
	return nil
}

func (o Owner) setOf(scope Scope) *set {
	switch scope {
	case ScopePlayer:
		return &o.Player.profile
	case ScopePawn:
		return &o.Player.pawn
	default:
		return &o.World.components
	}
}

// Find returns the owner's component of a type, or nil. A player has its pawn's components too.
func (o Owner) Find(t reflect.Type) any {
	var c *instance
	if o.Player == nil {
		c = o.World.components.find(t)
	} else if c = o.Player.profile.find(t); c == nil {
		c = o.Player.pawn.find(t)
	}
	if c == nil {
		return nil
	}
	return c.value
}

// Component describes one of a world's components, for people.
type Component struct {
	Name    string
	Version int
	Active  bool
}

// Describe lists the world's components, the dormant ones last.
func (w *World) Describe() (components []Component) {
	for _, c := range w.components.live {
		components = append(components, Component{Name: c.kind.Name, Version: c.kind.Version, Active: true})
	}
	for _, name := range slices.Sorted(maps.Keys(w.components.dormant)) {
		components = append(components, Component{Name: name, Version: w.components.dormant[name].Version})
	}
	return components
}
