package actors

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// travelDesk is a world's side of journeys. The players' handles carry them out: see runtime/journey.go.
type travelDesk struct {
	state   *gameState
	handles map[string]*messages.AwaitJourney // wait to hear of a journey, by user
}

// await needs no running world, so it wakes none.
func (d *travelDesk) await(m *messages.AwaitJourney) {
	s := d.state
	if s.refusal != nil || !s.players.roster.Current(m.Sender) {
		m.Refuse(worlderr.NotRun(cmp.Or(s.refusal, worlderr.ErrStale)))
		return
	}
	if d.handles == nil {
		d.handles = map[string]*messages.AwaitJourney{}
	}
	d.dismiss(m.User, worlderr.ErrStale)
	d.handles[m.User] = m
	delete(s.audience.backlogs, m.User)
	if s.phase.Serves() {
		d.begin(m.User)
	}
}

// begin tells a user's handle of their journey, if there are both.
func (d *travelDesk) begin(user string) {
	if m := d.handles[user]; m != nil && d.state.world.Traveling(user) {
		delete(d.handles, user)
		m.Reply.Resolve(struct{}{}, nil)
	}
}

func (d *travelDesk) dismiss(user string, cause error) {
	if m := d.handles[user]; m != nil {
		delete(d.handles, user)
		m.Refuse(worlderr.NotRun(cause))
	}
}

func (d *travelDesk) dismissAll(cause error) {
	for _, user := range slices.Sorted(maps.Keys(d.handles)) {
		d.dismiss(user, cause)
	}
}

// turnsAway hands a request back to its handle if the player is traveling, so that it runs where the journey ends.
func (d *travelDesk) turnsAway(request engine.Request) bool {
	s := d.state
	if !s.world.HasTravelers() {
		return false
	}
	switch m := request.(type) {
	case *messages.Depart, *messages.TurnBack, *messages.CatchUp, *messages.Leave, *messages.Drop:
	case interface {
		messages.Request
		SenderPart() *messages.Sender
	}:
		if sender := *m.SenderPart(); s.world.Traveling(sender.User) && s.players.roster.Check(sender) == nil {
			messages.TurnAway(m)
			return true
		}
	}
	return false
}

func (d *travelDesk) depart(m *messages.Depart) {
	s := d.state
	if err := s.players.roster.Check(m.Sender); err != nil {
		m.Refuse(err)
		return
	}
	destination, _ := s.apply(driver.Depart{User: m.User, Ticket: m.Ticket}).Reply.(driver.Destination)
	s.saver.await(func(_ uint64, err error) {
		if err != nil {
			err = fmt.Errorf("%w: the journey is not durable: %w", engine.ErrOutcomeUnknown, err)
		}
		m.Reply.Resolve(destination, err)
	})
}

func (d *travelDesk) turnBack(m *messages.TurnBack) {
	s := d.state
	err := s.players.roster.Check(m.Sender)
	if err == nil && m.Refusal != nil {
		err = s.apply(driver.TurnBack{User: m.User, Ticket: m.Ticket, Cause: *m.Refusal}).Err
	}
	m.Reply.Resolve(struct{}{}, err)
}

func (d *travelDesk) catchUp(m *messages.CatchUp) {
	s := d.state
	err := s.subscribe(m.Sender, m.Subscriber)
	if err == nil {
		s.audience.catchUp(m.User, m.Subscriber)
	}
	m.Reply.Resolve(struct{}{}, err)
}
