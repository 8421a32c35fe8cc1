package actors

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// roster holds the players whom the host has joined, with their sessions and their profiles' claims.
type roster struct {
	members  map[string]*member
	sessions uint64
	releases int // in flight
}

type memberPhase uint8

const (
	fetching  memberPhase = iota // GameMode gets the profile
	entering                     // the profile is here, and waits for a loaded world
	present                      // every checkpoint covers the profile
	leaving                      // the next checkpoint saves and releases the profile
	releasing                    // the claim is being released with the profile as it was last saved
)

type member struct {
	driver.Entrant
	number  uint64
	phase   memberPhase
	session uint64 // 0 while no handle is valid
	epoch   uint64 // 0 for a private profile
	stored  []byte // the profile as it is durable
	final   *driver.Profile

	joins   []*messages.Join // wait for the seat, or for the member to have gone
	whenOut []func(error)
	outcome error // for whenOut, once released
}

type (
	profileFetched struct {
		member   *member
		admitted messages.Admitted
		err      error
	}
	claimReleased struct{ member *member }
)

func (r *roster) inOrder() []*member {
	return slices.SortedFunc(maps.Values(r.members), func(a, b *member) int { return cmp.Compare(a.number, b.number) })
}

func (r *roster) inTransit() bool {
	for _, m := range r.members {
		if m.phase != present {
			return true
		}
	}
	return false
}

func (r *roster) checkSender(sender messages.Sender) error {
	if sender.User == "" {
		return nil
	}
	if m := r.members[sender.User]; m == nil || m.phase != present || m.session != sender.Session {
		return worlderr.NotRun(worlderr.ErrStale)
	}
	return nil
}

func (s *gameState) join(c *engine.Context, join *messages.Join) {
	s.used = true
	m := s.members[join.User]
	switch {
	case m == nil:
		s.enrol(c, join)
	case m.phase < leaving && m.Bot != join.Bot:
		join.Refuse(fmt.Errorf("%w: the name %q is taken", worlderr.ErrRefused, join.User))
	default:
		if m.joins = append(m.joins, join); m.phase == present {
			s.welcome(m)
		}
	}
}

func (s *gameState) enrol(c *engine.Context, join *messages.Join) {
	var coming []string
	for user, m := range s.members {
		if m.phase < present {
			coming = append(coming, user)
		}
	}
	if err := s.world.HasRoom(join.User, coming); err != nil {
		join.Refuse(err)
		return
	}
	s.sessions++
	m := &member{Entrant: driver.Entrant{User: join.User, Bot: join.Bot, PawnData: join.PawnData}, number: s.sessions, joins: []*messages.Join{join}}
	if s.members == nil {
		s.members = map[string]*member{}
	}
	s.members[m.User] = m
	if private, held := s.world.Private(m.User); !m.Bot && (!private || !held) {
		s.link.Mode.Tell(&messages.Admit{
			Ask:  askThen(c, func(admitted messages.Admitted, err error) any { return profileFetched{m, admitted, err} }),
			User: m.User, Private: private,
		})
		return
	}
	m.phase = entering
	s.enter(c, m, driver.Profile{})
}

func (s *gameState) fetched(c *engine.Context, f profileFetched) {
	m := f.member
	m.phase, m.epoch, m.stored = entering, f.admitted.Epoch, f.admitted.Stored
	switch {
	case s.refusal != nil:
		s.refuseJoins(m, worlderr.NotRun(s.refusal))
		s.release(c, m, nil)
	case f.err != nil:
		s.refuseJoins(m, f.err)
		if s.release(c, m, nil); s.live && errors.Is(f.err, worlderr.ErrLost) {
			s.breakLife(c, f.err)
		}
	case s.world != nil && !s.ended && s.halt == nil:
		s.enter(c, m, f.admitted.Profile)
	}
}

func (s *gameState) enter(c *engine.Context, m *member, profile driver.Profile) {
	if bot := s.world.Player(m.User); m.Bot && bot != nil && bot.Bot() {
		s.arrived(c, driver.Arrival{User: m.User, Bot: true})
		return
	}
	entrant := m.Entrant
	entrant.Profile = profile
	s.play(c, nil, func() { s.world.Enter(entrant) })
}

// reseat brings the members into a new life, with their profiles as they are durable.
func (s *gameState) reseat(c *engine.Context) {
	for _, m := range s.inOrder() {
		if m.phase != entering {
			continue
		}
		profile, err := driver.ProfileFrom(m.stored)
		if err != nil {
			s.arrived(c, driver.Arrival{User: m.User, Bot: m.Bot, Err: err})
			continue
		}
		s.enter(c, m, profile)
	}
}

// unseat takes the members out of a life that has ended. Those who were leaving go as they were last saved.
func (s *gameState) unseat(c *engine.Context) {
	for _, m := range s.inOrder() {
		switch {
		case m.phase == present:
			m.phase = entering
		case m.phase == leaving && !s.flight.releases(m):
			s.release(c, m, s.unknown())
		}
	}
}

func (s *gameState) arrived(c *engine.Context, a driver.Arrival) {
	m := s.members[a.User]
	switch {
	case m == nil || m.Bot != a.Bot || m.phase == fetching:
	case a.Err != nil:
		if s.refuseJoins(m, a.Err); m.phase == entering {
			s.release(c, m, a.Err)
		}
	case m.phase == entering:
		m.phase = present
		s.welcome(m)
	default:
		s.refuseJoins(m, fmt.Errorf("%w: %w", worlderr.ErrRefused, m.outcome)) // kicked in the turn in which it joined
	}
}

// welcome answers the waiting joins. Each makes the handle from the one before it stale.
func (s *gameState) welcome(m *member) {
	for _, join := range m.joins {
		s.disconnect(m, errors.New("the player joined again"))
		s.sessions++
		m.session = s.sessions
		if m.Dropped {
			m.Dropped = false
			s.world.SetConnected(m.User, true)
		}
		join.Reply.Resolve(m.session, nil)
	}
	m.joins = nil
}

func (s *gameState) refuseJoins(m *member, err error) {
	for _, join := range m.joins {
		join.Refuse(err)
	}
	m.joins = nil
}
