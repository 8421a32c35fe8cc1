package driver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/greenroom/greenroom/internal/text/suggest"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// Entrant is a player who comes to a world.
type Entrant struct {
	User     string
	Bot      bool
	PawnData string
	Profile  []byte // as it is stored; passed over if the world has a private one
	Dropped  bool   // as after a restart, for a player whose connection had gone before it
	Inbox    Inbox
	// Ticket, unless 0, must be that of the journey in the profile. With a Refusal, the player comes back from that journey.
	Ticket  uint64
	Refusal *Failure
}

// Arrival says how an Enter ended. A player who was refused has an unchanged profile, unless a Departure follows.
type Arrival struct {
	User string
	Bot  bool
	Err  error
}

// restoreSeats holds each saved seat for its player. Bots come back by themselves, once the world has loaded.
func (w *World) restoreSeats() {
	for _, seat := range w.stored.Seats {
		p := &Player{world: w, seat: seat}
		p.pawn.dormant, p.seat.Pawn = seat.Pawn, nil
		w.seat(p)
	}
	w.stored.Seats = nil
	w.records.restore(w)
	for _, p := range w.seats {
		if !p.Bot() && p.seat.Expires == 0 {
			p.seat.Expires = w.stored.Time + w.host.Limits.Grace
		}
	}
}

func (w *World) seatOf(user string) *Player { return w.byUser[user] }

// seat gives a player the user's seat, or a new one.
func (w *World) seat(p *Player) {
	if held := w.seatOf(p.User()); held != nil {
		p.seat.Number = held.seat.Number
		w.seats[slices.Index(w.seats, held)] = p
	} else {
		if p.seat.Number == 0 {
			p.seat.Number = w.lastSeat + 1
		}
		w.lastSeat = p.seat.Number
		w.seats = append(w.seats, p)
	}
	if w.byUser == nil {
		w.byUser = map[string]*Player{}
	}
	w.byUser[p.User()] = p
}

// Player returns a present player, or nil.
func (w *World) Player(user string) *Player {
	if p := w.byUser[user]; p != nil && p.present {
		return p
	}
	return nil
}

// Players returns the present players in the order in which they took their seats.
func (w *World) Players() []*Player { return w.players }

func (w *World) listPlayers() {
	w.players = slices.DeleteFunc(slices.Clone(w.seats), func(p *Player) bool { return !p.present })
}

// Private reports whether a user's profile would live in the checkpoint, and whether it is there already.
func (w *World) Private(user string) (private, held bool) {
	_, held = w.stored.Private[user]
	return w.stored.Fork, held
}

// HasRoom reports whether a user could sit down, given those who are on their way.
func (w *World) HasRoom(user string, coming []string) error {
	if w.seatOf(user) != nil {
		return nil
	}
	taken := len(w.seats)
	for _, other := range coming {
		if other != user && w.seatOf(other) == nil {
			taken++
		}
	}
	if taken >= w.stored.MaxPlayers {
		return fmt.Errorf("%w: all %d seats are taken", worlderr.ErrWorldFull, w.stored.MaxPlayers)
	}
	if err := w.checked(w.pastLimit(extent{}, extent{bytes: w.size()})); err != nil {
		return fmt.Errorf("%w: %w", worlderr.ErrWorldFull, err)
	}
	return nil
}

// seatWaiting seats the bots of a restored checkpoint, and then the players who have waited for the world to load.
func (w *World) seatWaiting(waiting []Entrant) {
	for _, p := range slices.Clone(w.seats) {
		joined := func(e Entrant) bool { return e.Bot && e.User == p.User() }
		if w.restoring && p.Bot() && !slices.ContainsFunc(waiting, joined) {
			w.arrive(Entrant{User: p.User(), Bot: true})
		}
	}
	for _, e := range waiting {
		w.arrive(e)
	}
}

func (w *World) arrive(e Entrant) {
	arrival := Arrival{User: e.User, Bot: e.Bot}
	// The host may join a bot that game code has already added, to get a handle to it.
	if p := w.Player(e.User); p == nil || !p.Bot() || !e.Bot {
		w.dirty, w.entering = true, e.User
		if !e.Bot || !w.restoring { // a stored bot would come back in every life, so it is the world's own fault
			w.deed = Deed{e.User, Visiting}
		}
		arrival.Err = w.spawn(e)
		w.entering, w.deed = "", Deed{}
	}
	w.effects.Arrivals = append(w.effects.Arrivals, arrival)
}

// Entering returns the user who was being seated when the world failed, or "".
func (w *World) Entering() string { return w.entering }

func (w *World) spawn(e Entrant) error {
	note := w.note(tape.Entry{Kind: tape.Join, User: e.User})
	return note.ended(w.seatAndStart(e))
}

func (w *World) seatAndStart(e Entrant) error {
	p, seated, err := w.prepare(e)
	if err != nil {
		return err
	}
	if seated {
		// Had the world never stopped, these components would not be starting again.
		defer func(source rand.PCG) { w.source = source }(w.source)
	}
	w.seat(p)
	w.stored.Visitors.add(e.User)
	p.present = true
	w.listPlayers()
	if err := p.grow(); err != nil {
		// Components that did start may have traded with the world, so the profile is saved as it is now.
		w.withdraw(p, err)
		if !seated {
			w.unseat(p)
		}
		return err
	}
	if !seated {
		for _, c := range w.components.live {
			if hook := c.kind.Hooks.Joined; hook != nil {
				w.within(c, nil, func() { hook(c.value, p) })
			}
		}
	}
	p.advance()
	p.settleIn(e)
	return nil
}

// prepare builds a player apart from the world, so that a refusal leaves no trace.
func (w *World) prepare(e Entrant) (p *Player, seated bool, err error) {
	p = &Player{world: w, seat: Seat{User: e.User, Bot: e.Bot, PawnData: e.PawnData}, private: e.Bot || w.stored.Fork}
	profile, private := w.stored.Private[e.User]
	if !private {
		if profile, err = ProfileFrom(e.Profile); err != nil {
			return nil, false, err
		}
	}
	p.profile.inProfile = !p.private
	p.profile.dormant, p.remaps = maps.Clone(profile.Components), profile.Remaps
	if !p.private {
		p.books = profile.Books
	}
	held := w.seatOf(e.User)
	switch {
	case e.Ticket != 0 && (p.private || private):
		err = ErrTakesNoTraveler
	case e.Ticket != 0 && e.Ticket != p.books.Journey.Ticket:
		err = errJourneyOver
	case held == nil:
		err = w.HasRoom(e.User, nil)
	case held.present || held.Bot() != e.Bot:
		err = fmt.Errorf("%w: the name %q is taken", worlderr.ErrRefused, e.User)
	default:
		p.seat.PawnData, p.pawn.dormant = cmp.Or(e.PawnData, held.seat.PawnData), maps.Clone(held.pawn.dormant)
	}
	if e.Dropped {
		p.seat.Expires = w.stored.Time + w.host.Limits.Grace
		if held != nil && held.seat.Expires != 0 {
			p.seat.Expires = held.seat.Expires
		}
	}
	if _, known := w.setup.Experience.Content.PawnData(e.PawnData); err == nil && e.PawnData != "" && !known {
		err = fmt.Errorf("%w: unknown pawn data %.64q%s", saveload.ErrInvalid, e.PawnData,
			suggest.Hint(e.PawnData, w.setup.Experience.Content.PawnDataNames()))
	}
	if err == nil {
		err = p.build()
	}
	if err == nil && held == nil && e.Refusal == nil {
		err = w.admit(p)
	}
	return p, held != nil, err
}

func (w *World) admit(p *Player) error {
	w.readOnly = true
	defer func() { w.readOnly = false }()
	for _, c := range w.components.live {
		if c.kind.Hooks.Admit != nil {
			if err := c.kind.Hooks.Admit(c.value, p); err != nil {
				return fmt.Errorf("%w: %w", worlderr.ErrRefused, err)
			}
		}
	}
	return nil
}

// AddBot seats a bot, or returns the one of that name.
func (w *World) AddBot(name string) (*Player, error) {
	w.mutate("add a bot")
	if p := w.Player(name); p != nil && p.Bot() {
		return p, nil
	}
	if err := CheckName("bot", name); err != nil {
		return nil, err
	}
	if !w.loaded {
		return nil, errors.New("players wait for the experience to load: add bots in OnLoaded")
	}
	if err := w.spawn(Entrant{User: name, Bot: true}); err != nil {
		return nil, err
	}
	return w.Player(name), nil
}
