package actors

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/life"
	"github.com/greenroom/greenroom/internal/world/roster"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// playerDesk serves the requests that bring players in and out, and carries out the roster's effects.
type playerDesk struct {
	state  *gameState
	roster roster.Roster
	bars   roster.Bars
}

type (
	profileFetched struct {
		user     string
		admitted messages.Admitted
		err      error
	}
)

func (d *playerDesk) join(m *messages.Join) {
	world := d.state.world
	private, held := world.Private(m.User)
	if private && m.Ticket != 0 {
		m.Refuse(driver.ErrTakesNoTraveler)
		return
	}
	if !d.roster.Has(m.User) {
		if err := cmp.Or(d.barred(m.User, driver.Visiting), world.HasRoom(m.User, d.roster.Coming())); err != nil {
			m.Refuse(err)
			return
		}
	}
	if d.state.Peers.Get() != nil && d.roster.Seated(m.User) {
		// A node that has written to the player's inbox may have died before it could say so.
		inboxReader{d.state}.start(inboxDue{CheckInbox: &messages.CheckInbox{User: m.User}})
	}
	d.roster.Join(m, !m.Bot && (!private || !held))
	d.carryOut()
}

func (d *playerDesk) screen(m *messages.Screen) {
	entrant := d.roster.Entrant(m.User)
	entrant.Profile = m.Profile
	m.Reply.Resolve(struct{}{}, d.state.apply(driver.Screen{Entrant: entrant}).Err)
}

// peek needs no running world, so it wakes none.
func (d *playerDesk) peek(m *messages.Peek) {
	s := d.state
	profile, seated := d.roster.Peek(m.User, s.refusal != nil)
	var err error
	if seated {
		err = catchLogged(s.c.Engine, "world "+s.link.Name, func() (err error) {
			profile, err = s.world.Player(m.User).EncodeProfile()
			return err
		})
	}
	m.Reply.Resolve(profile, err)
}

// blame puts a panic on the record of the player who caused it, if one did, and returns the cause of the life's end.
func (d *playerDesk) blame(panicked error) error {
	s := d.state
	deed := s.world.Deed()
	if deed.User == "" || !s.phase.Alive() {
		return panicked
	}
	if bar := d.bars.Panicked(deed, s.c.Now()); bar > 0 {
		s.c.Log().Warn("a player is barred from what made the world panic", "world", s.link.Name, "user", deed.User, "from", deed.What, "for", bar)
	}
	return life.PlayersFault{Cause: panicked}
}

// barred refuses a user who is barred from any of the deeds.
func (d *playerDesk) barred(user string, deeds ...string) (err error) {
	if d.bars.Empty() {
		return nil
	}
	for _, what := range deeds {
		err = cmp.Or(err, d.bars.Check(driver.Deed{User: user, What: what}, d.state.c.Now()))
	}
	return err
}

func (d *playerDesk) fetched(m profileFetched) {
	s, err := d.state, m.err
	if s.refusal != nil {
		err = worlderr.NotRun(s.refusal)
	} else if ended := s.link.Phase.Get().Ended; ended != nil && err != nil {
		err = worlderr.NotRun(ended) // GameMode cancels its jobs before its halt arrives here
	}
	d.roster.Fetched(m.user, m.admitted, err)
	if s.phase.Serves() && errors.Is(m.err, worlderr.ErrLost) {
		s.lives.breakLife(m.err)
	}
}

// moved tells the roster who has left and taken a seat during one input.
func (d *playerDesk) moved(departures []driver.Departure, arrivals []driver.Arrival) {
	for _, departure := range departures {
		d.state.saver.wantIf(d.roster.Departed(departure))
	}
	for _, arrival := range arrivals {
		d.roster.Arrived(arrival)
	}
	d.carryOut()
}

func (d *playerDesk) drop(m *messages.Drop) {
	if d.roster.Check(m.Sender) == nil {
		d.roster.Drop(m.User)
		d.state.apply(driver.Connection{User: m.User, Connected: false})
		d.carryOut()
	}
	m.Reply.Resolve(struct{}{}, nil)
}

func (d *playerDesk) leave(m *messages.Leave) {
	if d.roster.Check(m.Sender) != nil {
		m.Reply.Resolve(struct{}{}, nil)
		return
	}
	d.showOut(m.User, nil, m)
}

// showOut makes a present player leave. The request is answered when the profile is free, or could not be saved.
func (d *playerDesk) showOut(user string, cause error, request engine.Request) {
	d.roster.AwaitGone(user, request)
	if outcome := d.state.apply(driver.Leave{User: user, Cause: cause}); outcome.Panic != nil {
		d.roster.Expel(user, outcome.Err)
	}
}

func (d *playerDesk) evict(m *messages.Evict) {
	cause := worlderr.ErrMovedOn
	if d.state.world.Traveling(m.User) {
		cause = fmt.Errorf("%w: %w", cause, worlderr.ErrTraveling)
	}
	d.showOut(m.User, cause, m)
}

// evictWithoutWorld takes an eviction that needs no game code, and reports whether it did.
func (d *playerDesk) evictWithoutWorld(m *messages.Evict) bool {
	if !d.roster.Holds(m.User) {
		m.Reply.Resolve(true, nil)
		return true
	}
	return d.roster.Evict(m, d.state.refusal != nil)
}

// forget waits for a join of the user that is under way, which would otherwise seat them afterwards.
func (d *playerDesk) forget(m *messages.Forget) {
	s := d.state
	if d.roster.Forget(m.User, m) {
		return
	}
	s.saver.writer.AskForRebase() // so that the user's rows leave the store
	d.bars.Forget(m.User)
	s.recording.flush() // so that an erasure finds all the user's entries in the store
	s.applyDurably(driver.Forget{User: m.User}, m.Ask)
}

func (d *playerDesk) remap(m *messages.Remap) {
	err := d.roster.Check(m.Sender)
	if err == nil && m.Mapping != "" {
		err = d.state.apply(driver.Remap{User: m.User, Mapping: m.Mapping, Key: m.Key}).Err
	}
	if err != nil {
		m.Refuse(err)
		return
	}
	m.Reply.Resolve(d.state.world.Player(m.User).Keys(), nil)
}

// carryOut does what the roster has asked for since the last call.
func (d *playerDesk) carryOut() {
	s := d.state
	for e, found := d.roster.Next(); found; e, found = d.roster.Next() {
		user := e.User
		switch e.Kind {
		case roster.Fetch:
			private, _ := s.world.Private(user)
			fetched := func(admitted messages.Admitted, err error) any { return profileFetched{user, admitted, err} }
			s.link.Mode.Tell(&messages.Admit{Ask: askThen(s.c, fetched), User: user, Private: private})
		case roster.Seat:
			s.audience.backlogs.start(user)
			if s.phase.Serves() {
				s.apply(driver.Enter{Entrant: d.roster.Entrant(user)})
			}
		case roster.Reconnect:
			s.audience.backlogs.start(user)
			s.apply(driver.Connection{User: user, Connected: true})
		case roster.Welcome:
			e.Request.(*messages.Join).Reply.Resolve(e.Session, nil)
		case roster.Answer:
			if join, refused := e.Request.(*messages.Join); refused && !d.roster.Seated(join.User) {
				delete(s.audience.backlogs, join.User)
			}
			e.Request.Refuse(e.Err) // a Leave and an Evict have nothing but the error to say
		case roster.Resubmit:
			s.request(e.Request)
		case roster.Dismiss:
			s.audience.dismiss(user, e.Err)
			s.travel.dismiss(user, e.Err)
		case roster.Release:
			s.releases.start(driver.ProfileKey(user), e.Epoch)
		}
	}
}
