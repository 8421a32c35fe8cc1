package actors

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

var errNotRunning = worlderr.NotRun(fmt.Errorf("its state is %w in memory, since it is not running", saveload.ErrNotFound))

// onlooker answers those who only look at a world. That changes nothing, wakes nothing, and does not count as a use of the world.
type onlooker struct{ state *gameState }

func (o onlooker) look(m *messages.Look) {
	s := o.state
	if !s.phase.Serves() {
		m.Refuse(errNotRunning)
		return
	}
	views := map[string]int{}
	if desk := s.audience.views; desk != nil {
		for _, stream := range desk.open {
			views[stream.User]++
		}
	}
	details := s.world.Details(m.Query)
	details.Watching = len(views)
	for i := range details.Seats.Items {
		seat := &details.Seats.Items[i]
		seat.Views = views[seat.User]
		for _, subscription := range s.audience.byUser[seat.User] {
			if !subscription.Ended() {
				seat.Subscriptions++
			}
		}
	}
	m.Reply.Resolve(details, nil)
}

// readRows answers with a panic of the game's marshalers. The world has only been read, so it goes on.
func (o onlooker) readRows(m *messages.ReadRows) {
	if !o.state.phase.Serves() {
		m.Refuse(errNotRunning)
		return
	}
	var page driver.RowPage
	err := engine.Isolate(func() (err error) {
		page, err = o.state.world.ReadRows(m.Query)
		return err
	})
	m.Reply.Resolve(page, err)
}
