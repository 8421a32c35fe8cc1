package driver

import (
	"fmt"
	"maps"
	"reflect"
	"unicode/utf8"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/text/suggest"
	"github.com/greenroom/greenroom/internal/world/keymap"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// InitState is how far a pawn has come.
type InitState uint8

// The init states, in order.
const (
	Spawned InitState = iota
	DataAvailable
	DataInitialized
	GameplayReady
)

func (s InitState) String() string {
	return [...]string{"Spawned", "DataAvailable", "DataInitialized", "GameplayReady"}[s]
}

// Player is a seat, and while its player is present, the profile and the pawn.
type Player struct {
	world   *World
	seat    Seat
	profile set
	pawn    set
	remaps  map[string]string
	books   Books
	inbox   Inbox // as last read; books says how much of it has run
	state   InitState
	present bool
	private bool  // the profile lives in the world's checkpoint
	kick    error // why game code removed the player
}

func (p *Player) owner() Owner { return Owner{World: p.world, Player: p} }

// profileWith returns the player's profile, given the state of its components.
func (p *Player) profileWith(components map[string]Saved) Profile {
	return Profile{Components: components, Remaps: p.remaps, Books: p.books}
}

// World returns the player's world.
func (p *Player) World() *World { return p.world }

// User returns the player's name.
func (p *Player) User() string { return p.seat.User }

// Bot reports whether the player is a bot.
func (p *Player) Bot() bool { return p.seat.Bot }

// Present reports whether the player's components are in the world.
func (p *Player) Present() bool { return p.present }

// Connected reports whether the player is present and has not dropped.
func (p *Player) Connected() bool { return p.present && p.seat.Expires == 0 }

// State returns the init state that all of the pawn's components have reached.
func (p *Player) State() InitState { return p.state }

// PawnData returns the name of the pawn's data, or "".
func (p *Player) PawnData() string {
	if data := p.pawnData(); data != nil {
		return data.Name
	}
	return ""
}

func (p *Player) pawnData() *experience.PawnData {
	loaded := p.world.setup.Experience
	if loaded == nil {
		return nil
	}
	if p.seat.PawnData != "" {
		if own, ok := loaded.Content.PawnData(p.seat.PawnData); ok {
			return own
		}
	}
	return loaded.Plan.PawnData
}

// build makes the player's components without starting them, so that Admit can read them.
func (p *Player) build() error {
	for _, want := range p.world.wants(ScopePlayer, nil) {
		if _, err := p.profile.build(want); err != nil {
			return p.aboutProfile(err)
		}
	}
	return p.world.checkNeeds(p.pawnData())
}

func (p *Player) grow() error {
	w := p.world
	if err := p.profile.grow(p.owner(), w.wants(ScopePlayer, nil)); err != nil {
		return p.aboutProfile(err)
	}
	return p.pawn.grow(p.owner(), w.wants(ScopePawn, p.pawnData()))
}

func (p *Player) despawn() {
	none := func(*instance) bool { return false }
	p.pawn.shrink(p.owner(), none)
	p.profile.shrink(p.owner(), none)
	p.present = false
}

// advance moves the pawn's components on as far as they agree to go. None enters DataInitialized before all have their data.
func (p *Player) advance() {
	for {
		p.state = GameplayReady
		for _, c := range p.pawn.live {
			p.state = min(p.state, c.state)
		}
		moved := false
		for _, c := range p.pawn.live {
			next := c.state + 1
			if c.state == GameplayReady || next == DataInitialized && p.state < DataAvailable {
				continue
			}
			entered := true
			if hook := c.kind.Hooks.Advance; hook != nil {
				p.world.within(c, p, func() { entered = hook(c.value, p, next) })
			}
			if entered {
				c.state, moved = next, true
			}
		}
		if !moved {
			return
		}
	}
}

// Commands names the commands that a key stands for.
func (p *Player) Commands(key string) []string {
	return p.world.input.Commands(key, p.pawnData(), p.remaps)
}

// Press runs the commands that a key stands for, and returns the names of those that ran. It stops at the first error.
func (p *Player) Press(key string) (ran []string, err error) {
	w := p.world
	w.mutate("press a key")
	w.dirty = true
	fromOutside := w.deed == Deed{User: p.User()}
	for _, name := range p.Commands(key) {
		t := w.game.commands[name]
		if fromOutside {
			w.deed.What = t.Name
		}
		if _, err := p.owner().Do(t, reflect.Zero(t.GoType).Interface()); err != nil {
			return ran, worlderr.After(ran, err)
		}
		ran = append(ran, name)
	}
	return ran, nil
}

// remappable returns the mappings of every context that is registered with the settings, live or not.
func (w *World) remappable() []experience.Mapping {
	var known keymap.Table
	for _, action := range w.setup.Actions {
		known.Add(action.Def.Stock)
	}
	register := func(feature *experience.Feature) {
		for _, action := range feature.Actions {
			known.Add(action.Stock)
		}
	}
	for _, feature := range w.setup.Experience.Features.Registered {
		register(feature)
	}
	for _, feature := range w.setup.Experience.Content.Features() {
		if feature.InitialState >= experience.Registered {
			register(feature)
		}
	}
	return known.Remappable()
}

// Keys returns the player's key for each mapping that can be remapped.
func (p *Player) Keys() map[string]string {
	keys := map[string]string{}
	for _, mapping := range p.world.remappable() {
		keys[mapping.Name] = mapping.Key
		if key, ok := p.remaps[names.Fold(mapping.Name)]; ok {
			keys[mapping.Name] = key
		}
	}
	return keys
}

// remap gives a mapping another key. The mapping's own key, or none, removes the remap.
func (p *Player) remap(name, key string) error {
	if !utf8.ValidString(key) {
		return fmt.Errorf("%w: the key %q is not UTF-8", saveload.ErrInvalid, key)
	}
	var known []string
	for _, mapping := range p.world.remappable() {
		known = append(known, mapping.Name)
		if !names.Same(mapping.Name, name) {
			continue
		}
		// A capture may still refer to the old map.
		remaps := map[string]string{}
		maps.Copy(remaps, p.remaps)
		remaps[names.Fold(mapping.Name)] = key
		if key == "" || names.Same(key, mapping.Key) {
			delete(remaps, names.Fold(mapping.Name))
		}
		p.remaps, p.world.dirty = remaps, true
		return nil
	}
	return fmt.Errorf("%w: no mapping %.64q can be remapped%s", saveload.ErrInvalid, name, suggest.Hint(name, known))
}
