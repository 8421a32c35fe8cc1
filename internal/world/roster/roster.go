// Package roster follows the players whom the host has joined to a world, from the join until their profile is free again.
// It does no I/O: an event goes in, and effects come out.
//
// The roster outlasts the world's lives, and holds what must outlast them: each player's session, the claim on the profile,
// and who waits for them. The seat is the world's own state, and only the driver has it.
package roster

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

// state is where one player stands.
type state uint8

const (
	fetching  state = iota // GameMode gets the profile
	entering               // the profile is here, and waits for a loaded world
	present                // every checkpoint covers the profile
	leaving                // the next checkpoint saves and releases the profile
	saving                 // the checkpoint in flight does that
	releasing              // the claim is being released, with the profile as it was last saved
)

type member struct {
	first   *messages.Join // says who the player is
	number  uint64         // in the order of joining
	state   state
	session uint64 // 0 while no handle is valid
	epoch   uint64 // of the claim; 0 for a private profile
	stored  []byte // the profile as it is durable
	saved   bool   // a checkpoint of this world has covered it
	inbox   driver.Inbox
	final   *driver.Profile
	joins   []*messages.Join // wait for the seat, or for the member to have gone
	waiting []engine.Request // for the member to have gone
	forgets []engine.Request // wait for the member to have a seat, or to have gone
	outcome error            // why the member goes
}

// Kind is something that GameState must do.
type Kind uint8

// The kinds of effect.
const (
	Fetch     Kind = iota // get User's profile, and call Fetched
	Seat                  // give the world User's Entrant, if it has loaded
	Reconnect             // end User's grace period
	Welcome               // answer the join in Request with Session
	Answer                // answer Request with Err, which is nil if its player has left in good order
	Resubmit              // serve Request as if it had just come
	Dismiss               // end User's subscriptions with Err
	Release               // release User's profile under Epoch, and call Released
)

// Effect is one thing to do.
type Effect struct {
	Kind           Kind
	User           string
	Request        engine.Request
	Session, Epoch uint64
	Err            error
}

// Roster holds one world's players. Its methods are events, and [Roster.Next] hands out what follows from them.
type Roster struct {
	members map[string]*member
	counter uint64
	effects []Effect
}

// Next takes the oldest effect that has not been carried out.
func (r *Roster) Next() (effect Effect, found bool) {
	if len(r.effects) == 0 {
		r.effects = nil
		return effect, false
	}
	effect, r.effects = r.effects[0], r.effects[1:]
	return effect, true
}

func (r *Roster) emit(effect Effect) { r.effects = append(r.effects, effect) }

// in returns the members that are in one of the states, in the order of their joining.
func (r *Roster) in(states ...state) []*member {
	found := slices.DeleteFunc(slices.Collect(maps.Values(r.members)), func(m *member) bool { return !slices.Contains(states, m.state) })
	slices.SortFunc(found, func(a, b *member) int { return cmp.Compare(a.number, b.number) })
	return found
}

// Has reports whether a user is on the roster.
func (r *Roster) Has(user string) bool { return r.members[user] != nil }

// Seated reports whether a user is in the world.
func (r *Roster) Seated(user string) bool { return r.Has(user) && r.members[user].state == present }

// Empty reports whether everyone has gone.
func (r *Roster) Empty() bool { return len(r.members) == 0 }

// Settled reports whether nobody is on the way in or out.
func (r *Roster) Settled() bool {
	return len(r.in(fetching, entering, leaving, saving, releasing)) == 0
}

// Releasing reports whether a claim is being released.
func (r *Roster) Releasing() bool { return len(r.in(releasing)) > 0 }

// Coming names the users who are on their way to a seat.
func (r *Roster) Coming() (users []string) {
	for _, m := range r.in(fetching, entering) {
		users = append(users, m.first.User)
	}
	return users
}

// Waiting returns the players who can take their seats as soon as the world has loaded.
func (r *Roster) Waiting() (entrants []driver.Entrant) {
	for _, m := range r.in(entering) {
		entrants = append(entrants, r.Entrant(m.first.User))
	}
	return entrants
}

// Entrant describes a member to the world.
func (r *Roster) Entrant(user string) driver.Entrant {
	m := r.members[user]
	e := driver.Entrant{User: user, Bot: m.first.Bot, PawnData: m.first.PawnData, Profile: m.stored, Inbox: m.inbox, Dropped: m.session == 0 && len(m.joins) == 0}
	if slices.Contains(m.joins, m.first) { // otherwise the player comes back after a restart
		e.Ticket, e.Refusal = m.first.Ticket, m.first.Refusal
	}
	return e
}

// NoteInbox takes a new reading of a user's inbox, and returns the newest one. Readings may overtake each other.
func (r *Roster) NoteInbox(user string, inbox driver.Inbox) driver.Inbox {
	m := r.members[user]
	if inbox.Last != 0 && (inbox.Origin != m.inbox.Origin || inbox.Last > m.inbox.Last) {
		m.inbox = inbox
	}
	return m.inbox
}

// Current reports whether a player's handle is valid, also while the world is between two lives.
func (r *Roster) Current(sender messages.Sender) bool {
	m := r.members[sender.User]
	return m != nil && m.session != 0 && m.session == sender.Session
}

// Check refuses a request from a handle that is stale.
func (r *Roster) Check(sender messages.Sender) error {
	if sender.User == "" {
		return nil
	}
	if m := r.members[sender.User]; m == nil || m.state != present || m.session != sender.Session {
		return worlderr.NotRun(worlderr.ErrStale)
	}
	return nil
}

// Join takes a join. fetch says whether a new player's profile has to come from the store.
func (r *Roster) Join(join *messages.Join, fetch bool) {
	m := r.members[join.User]
	switch {
	case m == nil:
		if r.members == nil {
			r.members = map[string]*member{}
		}
		r.counter++
		m = &member{first: join, number: r.counter, joins: []*messages.Join{join}}
		r.members[join.User] = m
		if fetch {
			r.emit(Effect{Kind: Fetch, User: join.User})
		} else {
			r.Fetched(join.User, messages.Admitted{}, nil)
		}
	case m.state < leaving && join.Ticket != 0 && !m.first.Bot:
		r.emit(Effect{Kind: Answer, Request: join, Err: worlderr.NotRun(fmt.Errorf("%w: the player has joined under another handle", worlderr.ErrStale))})
	case m.state < leaving && m.first.Bot != join.Bot:
		r.emit(Effect{Kind: Answer, Request: join, Err: fmt.Errorf("%w: the name %q is taken", worlderr.ErrRefused, join.User)})
	default:
		m.joins = append(m.joins, join)
		if m.state == present {
			if m.session == 0 {
				r.emit(Effect{Kind: Reconnect, User: join.User})
			}
			r.welcome(m)
		}
	}
}

// Fetched brings a profile, or why the player cannot come. A claim that was made is released after an error too.
func (r *Roster) Fetched(user string, admitted messages.Admitted, err error) {
	m := r.members[user]
	m.state, m.epoch, m.stored = entering, admitted.Epoch, admitted.Stored
	r.NoteInbox(user, admitted.Inbox)
	if err != nil {
		r.refuseJoins(m, err)
		r.release(m, nil)
		return
	}
	r.emit(Effect{Kind: Seat, User: user})
}

// Arrived says how the world took a player.
func (r *Roster) Arrived(a driver.Arrival) {
	m := r.members[a.User]
	switch {
	case m == nil || m.first.Bot != a.Bot || m.state == fetching:
	case a.Err != nil:
		r.refuseJoins(m, a.Err)
		r.Expel(a.User, a.Err)
	case m.state == entering:
		m.state = present
		r.welcome(m)
	default:
		r.refuseJoins(m, fmt.Errorf("%w: %w", worlderr.ErrRefused, m.outcome)) // kicked in the turn in which it joined
	}
	if m != nil && m.state >= present && m.state != releasing {
		r.resubmitForgets(m)
	}
}

// Forget takes a request to forget a user who is on the way to a seat, and resubmits it once they have one or have gone. For any
// other user it reports false and keeps nothing. Joins that wait for such a user to have gone are refused.
func (r *Roster) Forget(user string, request engine.Request) (taken bool) {
	m := r.members[user]
	if m == nil {
		return false
	}
	if m.state < present {
		m.forgets = append(m.forgets, request)
		return true
	}
	r.refuseJoins(m, worlderr.NotRun(fmt.Errorf("%w: the user was erased", worlderr.ErrStale)))
	return false
}

func (r *Roster) resubmitForgets(m *member) {
	for _, request := range m.forgets {
		r.emit(Effect{Kind: Resubmit, Request: request})
	}
	m.forgets = nil
}

// welcome answers the waiting joins. Each makes the handle from the one before it stale.
func (r *Roster) welcome(m *member) {
	for _, join := range m.joins {
		r.disconnect(m, worlderr.ErrJoinedAgain)
		r.counter++
		m.session = r.counter
		r.emit(Effect{Kind: Welcome, Request: join, Session: m.session})
	}
	m.joins = nil
}

// Drop makes a present player's handle stale.
func (r *Roster) Drop(user string) { r.disconnect(r.members[user], errors.New("the player dropped")) }

// AwaitGone has a request answered once a member's profile is free, or could not be saved.
func (r *Roster) AwaitGone(user string, request engine.Request) {
	m := r.members[user]
	m.waiting = append(m.waiting, request)
}

// Evict takes another world's request for a profile. It reports false, and keeps nothing, if the player has a seat to
// leave first. A world that is closing lets everyone go by itself.
func (r *Roster) Evict(e *messages.Evict, closing bool) (taken bool) {
	switch m := r.members[e.User]; {
	case m.state == fetching:
		r.emit(Effect{Kind: Answer, Request: e})
	case m.state >= leaving || closing:
		r.AwaitGone(e.User, e)
	case m.state == entering && m.session == 0 && len(m.joins) > 0:
		r.refuseJoins(m, worlderr.NotRun(fmt.Errorf("%w: %w", worlderr.ErrStale, worlderr.ErrMovedOn)))
		r.AwaitGone(e.User, e)
		r.release(m, nil)
	default:
		return false
	}
	return true
}

// Peek answers a world that wants to see a profile before it evicts the player. If the player is seated, the world has the
// newest profile. Otherwise it is stored, or nil if the player has no place here to lose.
func (r *Roster) Peek(user string, closing bool) (stored []byte, seated bool) {
	m := r.members[user]
	if m == nil || closing || m.epoch == 0 || m.state != present && m.state != entering {
		return nil, false
	}
	return m.stored, m.state == present
}

// Holds reports whether the world holds, or is about to hold, a user's profile.
func (r *Roster) Holds(user string) bool { return r.Has(user) && !r.members[user].first.Bot }

// Departed says that a player has left the world.
func (r *Roster) Departed(d driver.Departure) (needsCheckpoint bool) {
	m := r.members[d.User]
	if m == nil || m.first.Bot != d.Bot || m.state != present && m.state != entering {
		return false
	}
	m.state, m.final, m.outcome = leaving, d.Profile, d.Cause
	r.disconnect(m, cmp.Or(d.Cause, errors.New("the player left")))
	return true
}

// Expel lets a user go who waits for a seat, with the profile as it was last saved.
func (r *Roster) Expel(user string, cause error) {
	if m := r.members[user]; m != nil && m.state == entering {
		r.release(m, cause)
	}
}

// Blame is Expel for the user whose arrival has made the world fail. Seating them again would only fail the next life too.
func (r *Roster) Blame(user string, cause error) {
	if m := r.members[user]; m != nil && m.state == entering {
		r.refuseJoins(m, cause)
		r.release(m, cause)
	}
}

// Fenced says that someone else has taken a user's profile.
func (r *Roster) Fenced(user string, cause error) {
	if m := r.members[user]; m != nil && m.state != releasing && m.state != fetching {
		m.epoch = 0
		r.release(m, cause)
	}
}

// LifeEnded makes the present players wait for the next life. Those who were leaving go as they were last saved.
func (r *Roster) LifeEnded(cause error) {
	for _, m := range r.in(present, leaving) {
		if m.state == present {
			m.state = entering
		} else {
			r.release(m, cause)
		}
	}
}

// Close lets everyone go from a world that is ending for good. Those who are being fetched go when their profile comes.
func (r *Roster) Close(cause error) {
	for _, m := range r.in(entering, leaving) {
		r.refuseJoins(m, worlderr.NotRun(cause))
		r.release(m, cause)
	}
}

// Abandon answers everyone who waits, and leaves the claims behind.
func (r *Roster) Abandon(cause error) {
	for _, m := range r.in(fetching, entering, present, leaving, saving, releasing) {
		r.refuseJoins(m, cause)
		m.waiting, m.forgets = append(m.waiting, m.forgets...), nil
		r.forget(m, cause)
	}
}

// Released says that a Release has ended, whether it worked or not.
func (r *Roster) Released(user string) { r.forget(r.members[user], r.members[user].outcome) }

// Profile is one player's part in a checkpoint.
type Profile struct {
	User    string
	Epoch   uint64
	Leaving bool
	First   bool // no checkpoint of this world has covered it since the player came
	Value   driver.Profile
	Stored  []byte // what is durable; the checkpoint replaces it with what it writes

	member *member
}

// Checkpoint says that one has started, and returns the profiles that it covers. captured has the present players'.
func (r *Roster) Checkpoint(captured map[string]driver.Profile) (profiles []Profile) {
	for _, m := range r.in(present, leaving) {
		profile := Profile{User: m.first.User, Epoch: m.epoch, First: !m.saved, Value: captured[m.first.User], Stored: m.stored, member: m}
		if m.state == leaving {
			m.state, profile.Leaving, profile.Value = saving, true, *cmp.Or(m.final, new(driver.Profile))
		}
		profiles = append(profiles, profile)
	}
	return profiles
}

// Saved says that a checkpoint is durable. The last one of a world releases every profile.
func (r *Roster) Saved(profiles []Profile, last bool) {
	for _, profile := range profiles {
		profile.member.stored, profile.member.saved = profile.Stored, true
		if profile.Leaving || last {
			r.forget(profile.member, nil)
		}
	}
}

// SaveFailed says that a checkpoint has failed. Those who were leaving with it wait for the next, if there will be one.
func (r *Roster) SaveFailed(cause error, retrying bool) {
	for _, m := range r.in(saving) {
		m.state = leaving
		r.answerWaiting(m, cause)
		if !retrying {
			r.release(m, cause)
		}
	}
}

// SaveOverdue says that a checkpoint has had no outcome for too long. Those who are leaving still go, but nobody waits for that.
func (r *Roster) SaveOverdue(cause error) {
	for _, m := range r.in(leaving, saving, releasing) {
		r.answerWaiting(m, cause)
		r.refuseJoins(m, worlderr.NotRun(cause))
	}
}

func (r *Roster) disconnect(m *member, cause error) {
	if m.session != 0 {
		m.session = 0
		r.emit(Effect{Kind: Dismiss, User: m.first.User, Err: fmt.Errorf("%w: %w", worlderr.ErrStale, cause)})
	}
}

// release lets a member go without saving the profile. Those who wait for that are told outcome.
func (r *Roster) release(m *member, outcome error) {
	r.disconnect(m, cmp.Or(outcome, worlderr.ErrMovedOn))
	m.state, m.outcome = releasing, outcome
	if m.epoch == 0 {
		r.forget(m, outcome)
		return
	}
	r.emit(Effect{Kind: Release, User: m.first.User, Epoch: m.epoch})
}

// forget ends a membership, and lets the joins that waited for that start afresh.
func (r *Roster) forget(m *member, outcome error) {
	delete(r.members, m.first.User)
	r.answerWaiting(m, outcome)
	for _, join := range m.joins {
		r.emit(Effect{Kind: Resubmit, Request: join})
	}
	r.resubmitForgets(m)
}

func (r *Roster) answerWaiting(m *member, outcome error) {
	for _, request := range m.waiting {
		r.emit(Effect{Kind: Answer, Request: request, Err: outcome})
	}
	m.waiting = nil
}

func (r *Roster) refuseJoins(m *member, err error) {
	for _, join := range m.joins {
		r.emit(Effect{Kind: Answer, Request: join, Err: err})
	}
	m.joins = nil
}
