package driver

import (
	"errors"
	"slices"

	"github.com/greenroom/greenroom/internal/world/tape"
)

// Departure is a player who has left, with the profile to save.
type Departure struct {
	User    string
	Bot     bool
	Profile *Profile // nil for a private one
	Cause   error    // nil when the host asked for it
}

var errGraceOver = errors.New("the player dropped and did not come back in time")

func (w *World) connect(user string, connected bool) {
	p := w.Player(user)
	w.dirty, p.seat.Expires = true, 0
	kind := tape.Reconnect
	if !connected {
		kind, p.seat.Expires = tape.Drop, w.stored.Time+w.host.Limits.Grace
	}
	w.note(tape.Entry{Kind: kind, User: user})
}

// Kick makes a player leave when the turn ends, so that game code never loses a player halfway through its work.
func (p *Player) Kick(cause error) {
	p.world.mutate("kick a player")
	if p.kick == nil {
		p.kick, p.books.Journey.Ticket = cause, 0 // so that the journey does not bring the handle back to life
		p.world.kicked = append(p.world.kicked, p)
	}
}

func (w *World) expireSeats() {
	for _, p := range w.seats {
		if p.seat.Expires != 0 && p.seat.Expires <= w.stored.Time {
			p.Kick(errGraceOver)
		}
	}
}

// settle ends an input: the commands that wait for players run, and the players whom game code has kicked leave.
func (w *World) settle() {
	for len(w.awaited) > 0 {
		p := w.awaited[0]
		w.awaited = w.awaited[1:]
		p.runWaiting()
	}
	for len(w.kicked) > 0 {
		p := w.kicked[0]
		w.kicked = w.kicked[1:]
		if w.seatOf(p.User()) == p {
			w.leave(p.User(), p.kick)
		}
	}
	w.scratch, w.running, w.deed, w.clockRead = nil, running{}, Deed{}, false
}

func (w *World) leave(user string, cause error) {
	p := w.seatOf(user)
	if p == nil {
		return
	}
	w.dirty = true
	_ = w.note(tape.Entry{Kind: tape.Leave, User: user}).ended(cause) // it returns what it is given
	if p.present {
		for _, c := range w.components.live {
			if hook := c.kind.Hooks.Leaving; hook != nil {
				w.within(c, nil, func() { hook(c.value, p) })
			}
		}
		w.withdraw(p, cause)
	}
	w.unseat(p)
	for _, c := range w.components.live {
		if hook := c.kind.Hooks.Left; hook != nil {
			w.within(c, nil, func() { hook(c.value, w, p.User()) })
		}
	}
}

// withdraw takes a player's components out of the world, and leaves the seat.
func (w *World) withdraw(p *Player, cause error) {
	p.despawn()
	p.noteUnfinished()
	w.listPlayers()
	if p.seat.Expires == 0 {
		p.seat.Expires = w.stored.Time + w.host.Limits.Grace
	}
	departure := Departure{User: p.User(), Bot: p.Bot(), Cause: cause, Profile: new(p.profileWith(p.profile.dormant))}
	if p.private {
		if w.stored.Private == nil {
			w.stored.Private = map[string]Profile{}
		}
		w.stored.Private[p.User()], departure.Profile = *departure.Profile, nil
	}
	w.effects.Departures = append(w.effects.Departures, departure)
}

func (w *World) unseat(p *Player) {
	w.seats = slices.DeleteFunc(w.seats, func(other *Player) bool { return other == p })
	delete(w.byUser, p.User())
	if p.Bot() {
		delete(w.stored.Private, p.User())
	} else {
		w.visits++
	}
}

func (w *World) forget(user string) {
	w.dirty = true
	if p := w.Player(user); p != nil {
		p.books.Journey.Ticket = 0 // so that a journey that is under way does not seat the user elsewhere
	}
	w.leave(user, errors.New("the user was erased"))
	w.settle()
	delete(w.stored.Private, user)
	w.replies.forget(user)
	w.dropLetters(func(l Letter) bool { return l.ToPlayer && l.To == user })
	for _, work := range w.work {
		if work.request != nil && work.request.User == user {
			work.request.forgotten = true
		}
	}
	for _, c := range w.components.live {
		if hook := c.kind.Hooks.Forget; hook != nil {
			w.within(c, nil, func() { hook(c.value, w, user) })
		}
	}
}
