package simtest

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simtape"
)

// Action is one thing that a client may do.
type Action struct {
	// Name stands in traces, and counts as a state that is reached once Do has returned.
	Name string
	Do   func()
}

// Play has the calling client take count actions, each chosen by the seed. Shrinking takes whole actions away. What an action
// draws with [Sim.IntN] is its own, so the actions that are left keep their values.
func (s *Sim) Play(count int, actions ...Action) {
	if len(actions) == 0 {
		panic("simtest: Play needs at least one action")
	}
	for range count {
		s.mu.Lock()
		stream := s.stream(simtape.Action)
		chosen := s.drawn(stream, len(actions), s.chooser.Rarely(stream, 1, len(actions)))
		if s.movesMade == nil {
			s.movesMade = map[simtape.Stream]int{}
		}
		s.movesMade[stream]++
		move := fmt.Sprintf("%s, move %d", stream.Of, s.movesMade[stream])
		s.mu.Unlock()
		if chosen > 0 {
			s.act(actions[chosen-1], move)
		}
	}
}

// act runs an action, whose draws go to the stream of its move.
func (s *Sim) act(action Action, move string) {
	if s.core != nil {
		if s.moves == nil {
			s.moves = map[*engine.Task]string{}
		}
		task := s.core.Current()
		outer := s.moves[task]
		s.moves[task] = move
		defer func() { s.moves[task] = outer }()
	}
	s.Logf("%s", action.Name)
	action.Do()
	s.Reached(action.Name)
}
