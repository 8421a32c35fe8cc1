package driver

import (
	"errors"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
)

// CanRehearseResume reports whether a resume at this instant would lose nothing that the runtime has promised to drop.
func (w *World) CanRehearseResume() bool {
	return w.Running() && w.setup.Experience != nil && w.switching == nil && len(w.work) == 0 &&
		!slices.ContainsFunc(w.players, func(p *Player) bool { return !p.fullyAdvanced() })
}

// RehearseResume is for a test, between two inputs. It takes game code through what a crash and a resume would: every component is
// made anew from its saved state, with no Stop, the actions are activated again, and the players come back to their seats. The
// runtime's own state stays, and no observer is told.
//
// It fails if the world cannot go on as if nothing had happened, and the world is then unusable.
func (w *World) RehearseResume() error {
	observe, dirty, players := w.host.Observe, w.dirty, w.players
	w.host.Observe = nil
	defer func() { w.host.Observe, w.dirty, w.effects, w.running = observe, dirty, Effects{}, running{} }()
	return engine.Catch(func() error {
		problems := w.components.putAway()
		for _, p := range players {
			problems = errors.Join(problems, p.profile.putAway(), p.pawn.putAway())
			p.present = p.Bot() // the load would seat an absent bot anew
		}
		w.players, w.actions, w.loaded, w.restoring, w.savedSource = nil, actionSet{}, false, true, w.source
		w.callbacks[Normal] = []func(){func() { problems = errors.Join(problems, w.bringBack(players)) }}
		if err := w.load(w.setup, nil); err != nil || problems != nil {
			return errors.Join(err, problems)
		}
		if !w.CanRehearseResume() || len(w.kicked) > 0 || len(w.players) != len(players) {
			return errors.New("the resume has started work, or has moved a player")
		}
		return nil
	})
}

// putAway makes every component dormant without stopping it.
func (s *set) putAway() error {
	for _, c := range s.live {
		saved, err := c.save()
		if err != nil {
			return err
		}
		setIn(&s.dormant, c.kind.Name, saved)
	}
	s.live = nil
	return nil
}

func (w *World) bringBack(players []*Player) error {
	for _, p := range players {
		p.present = true
		w.players = append(slices.Clip(w.players), p)
		if err := p.build(); err != nil {
			return err
		}
		if err := p.grow(); err != nil {
			return err
		}
		p.advance()
	}
	return nil
}
