package driver

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/keymap"
	"github.com/greenroom/greenroom/saveload"
)

// Limits bound what one world holds.
type Limits struct {
	Grace           time.Duration
	Outbox          int
	Background      int
	IdempotencyKeys int
	Timers          int
	Receipts        int
	Inbox           int

	WorldBytes, OutboxBytes, ReplyBytes, PayloadBytes int64
}

// entryBytes bounds a command or a reply that waits in a checkpoint, which must fit in one record with all that is stored beside it.
func (l *Limits) entryBytes() int64 { return l.PayloadBytes - min(l.PayloadBytes/4, 64<<10) }

// Host is what a world gets from its runtime.
type Host struct {
	Name   string
	Game   *Game
	Limits Limits
	Log    *slog.Logger
	Saves  saveload.Saves
	Now    func() time.Time
	// Ephemeral says that nothing of the world is stored but its mail.
	Ephemeral bool
	// Observe, if set, sees each Trace and each Captured.
	Observe func(event any)

	// fatal counts, across lives, how often each stored command has ended one.
	fatal map[commandID]int
}

// Trace is one step of a world's set-up or teardown.
type Trace struct{ World, Verb, Subject string }

// World is one life of a world: from a checkpoint until it closes, sleeps or fails.
type World struct {
	// What every tick touches comes first, so that it shares few lines of the processor's cache.
	host *Host
	// stored holds what is saved as it is. Its components, seats, timers, replies and random state live in the fields below.
	stored                    *Checkpoint
	components                set
	seats                     []*Player  // present, dropped, or known only from the checkpoint
	players                   []*Player  // the present ones; replaced, never changed, so game code may range over it
	running                   running    // the component whose code is running, as far as background work needs to know
	scratch                   *rand.Rand // for the queries of one turn
	inputs                    uint64     // applied in this life
	recorder                  *Recorder  // nil unless the world is recorded
	urgentLetter              uint64
	kicked                    []*Player // to leave at the end of the turn
	awaited                   []*Player // may have commands waiting for them, which run at the end of the turn
	loaded, restoring, ending bool
	mustSave                  bool // a command that is always durable has run inside this input
	dirty, readOnly           bool
	clockRead                 bool // game code has asked for the wall-clock time in this turn
	hasTravelers              bool // has had, in this life
	clockMoved                bool // by quiet ticks, which leave dirty as it is
	timers                    timers
	effects                   Effects

	game *Game

	choice      experience.Choice
	byUser      map[string]*Player // the seats
	entering    string
	deed        Deed
	handler     Deed
	replies     replies
	source      rand.PCG
	savedSource rand.PCG
	random      *rand.Rand

	lastSeat, visits uint64
	outboxBytes      int64
	inStoredCommand  bool
	failingAlarms    map[uint64]error
	receivedChanges  changeSet
	records          records
	guard            growthGuard

	setup     Setup
	actions   actionSet
	input     keymap.Table
	callbacks [Low + 1][]func()
	switching *[Low + 1][]func() // while a switch loads, the callbacks that wait for its end
	starts    uint64

	request    *Request // the command that is running
	work       []*Work  // in the background
	lastWork   uint64
	sizeChecks sizeChecks
}

// Event is an event on its way to subscribers.
type Event struct {
	Type  *EventType
	Value any
	Tick  uint64
	User  string // empty for everyone
}

// NewCheckpoint returns the state of a world that has never run.
func NewCheckpoint(seed, origin uint64) *Checkpoint {
	c := &Checkpoint{Mail: Mail{Origin: origin}, Visitors: Visitors{Counted: true}}
	c.Reseed(seed)
	return c
}

// Reseed starts the world's random numbers anew.
func (c *Checkpoint) Reseed(seed uint64) {
	c.Random, _ = rand.NewPCG(seed, 0).MarshalBinary() // it cannot fail
}

// New returns a world in the state of a checkpoint, which it takes over, with nothing active.
func New(host *Host, c *Checkpoint, choice experience.Choice) (*World, error) {
	w := &World{host: host, game: host.Game, stored: c, choice: choice, restoring: c.Experience != ""}
	if err := w.source.UnmarshalBinary(c.Random); err != nil {
		return nil, fmt.Errorf("%w: the random state: %w", saveload.ErrCorrupt, err)
	}
	if err := w.game.checkPacked(c); err != nil {
		return nil, err
	}
	w.savedSource, w.random = w.source, rand.New(&w.source)
	w.components.dormant, c.Components = c.Components, nil
	w.timers.restore(c)
	w.replies.restore(c)
	w.restoreMail()
	w.restoreSeats()
	return w, nil
}

// tick advances the world by one step: due timers, then the world's components, then each player's and its pawn's.
func (w *World) tick() {
	if w.QuietTicks() > 0 {
		w.pass(1)
		return
	}
	w.dirty = true
	w.stored.Tick++
	w.stored.Time += w.exactStep()
	w.fireTimers()
	w.components.tick(w.owner())
	for _, p := range w.players {
		p.advance()
		p.profile.tick(p.owner())
		if p.state == GameplayReady {
			p.pawn.tick(p.owner())
		}
	}
	w.expireSeats()
}

func (s *set) tick(o Owner) {
	for _, c := range s.live {
		if c.kind.Hooks.Tick != nil {
			o.World.running = running{c, o.Player}
			c.kind.Hooks.Tick(c.value, o)
		}
	}
}

// End marks a world whose state will not be saved again, and returns the requests that it still owed an answer.
func (w *World) End() (owed []*Request) {
	w.ending, w.readOnly = true, false
	for _, answer := range w.effects.Answers {
		owed = append(owed, answer.Request)
	}
	if w.request != nil {
		owed = append(owed, w.request)
	}
	for _, work := range w.work {
		if work.request != nil {
			owed = append(owed, work.request)
		}
	}
	w.work, w.request, w.effects = nil, nil, Effects{}
	return owed
}

func (w *World) owner() Owner { return Owner{World: w} }

func (w *World) trace(verb, subject string, p *Player) {
	if w.host.Observe == nil {
		return
	}
	if p != nil {
		subject += " of " + p.User()
	}
	w.host.Observe(Trace{World: w.host.Name, Verb: verb, Subject: subject})
}

// mutate guards what a query must not do.
func (w *World) mutate(what string) {
	if w.readOnly {
		panic("a query must not " + what)
	}
}

// Dirty reports whether anything may have changed since the last capture.
func (w *World) Dirty() bool { return w.dirty || w.clockMoved }

// Busy reports whether background work or mail is under way.
func (w *World) Busy() bool { return len(w.work) > 0 || len(w.stored.Mail.Outbox) > 0 }

// Working reports whether background work is under way.
func (w *World) Working() bool { return len(w.work) > 0 }

// Occupied reports whether a seat is taken by, or held for, anyone but a bot.
func (w *World) Occupied() bool {
	return slices.ContainsFunc(w.seats, func(p *Player) bool { return !p.Bot() })
}

// Visits counts the seats that players other than bots have given up in this life.
func (w *World) Visits() uint64 { return w.visits }

// Name returns the world's name.
func (w *World) Name() string { return w.host.Name }

// Ticks returns how many ticks the world has run.
func (w *World) Ticks() uint64 { return w.stored.Tick }

// Time returns the world time.
func (w *World) Time() time.Duration { return w.stored.Time }

// Step returns the world time of one tick.
func (w *World) Step() time.Duration { return time.Second / time.Duration(w.stored.TickRate) }

// exactStep adds the nanoseconds that Step rounds off, so that any TickRate ticks in a row make one second.
func (w *World) exactStep() time.Duration {
	rate := time.Duration(w.stored.TickRate)
	before := time.Duration(w.stored.Tick-1) % rate
	return (before+1)*time.Second/rate - before*time.Second/rate
}

// Restoring reports whether the world is being set up from a checkpoint.
func (w *World) Restoring() bool { return w.restoring }

// Choice returns the experience that is loaded or loading, and its URL.
func (w *World) Choice() experience.Choice {
	if w.setup.Experience != nil {
		return w.setup.Experience.Choice
	}
	return w.choice
}

// Experience returns the name of the experience.
func (w *World) Experience() string { return w.Choice().Experience }

// Assets returns the loaded assets.
func (w *World) Assets() Assets { return w.setup.Assets }

// Log returns the host's logger, with the world's name.
func (w *World) Log() *slog.Logger { return w.host.Log.With("world", w.host.Name) }

// Saves returns the runtime's save slots.
func (w *World) Saves() saveload.Saves { return w.host.Saves }

// Rand returns the saved random source. A query gets a copy, so that reading a world never changes its course.
func (w *World) Rand() *rand.Rand {
	if !w.readOnly {
		return w.random
	}
	if w.scratch == nil {
		w.scratch = rand.New(new(w.source))
	}
	return w.scratch
}

// Emit queues an event for one user's subscribers, or with no user for all.
func (w *World) Emit(user string, kind *EventType, value any) {
	w.mutate("emit an event")
	copied, err := kind.Clone(value)
	if err != nil {
		panic(fmt.Errorf("the event %s: %w", kind.Name, err))
	}
	w.effects.Events = append(w.effects.Events, Event{Type: kind, Value: copied, Tick: w.stored.Tick, User: user})
}

// Game returns the world's registered types.
func (w *World) Game() *Game { return w.game }
