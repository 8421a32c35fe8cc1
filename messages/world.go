package messages

import (
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/measure/metrics"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// World is how to reach one opening of a world, and how to read its status without asking it. It stays the same across
// sleep and restart.
type World struct {
	Name                  string
	Instance, Mode, State *engine.Ref
	// IsCopy says that the world is a copy in memory, which stays on its node and is no business of a cluster.
	IsCopy bool
	// Permits bounds the requests that wait for the world.
	Permits *engine.Permits
	// Shares bounds those of each player.
	Shares *engine.Shares
	// Opened resolves when the first load has ended, and Closed when the actors have: with what is not durable.
	Opened, Closed *engine.Promise[struct{}]

	Started  engine.Cell[bool]     // published by GameMode, once Mode and State are set
	Phase    engine.Cell[Phase]    // published by GameMode
	Activity engine.Cell[Activity] // published by GameState
	Wanted   engine.Cell[bool]     // published by GameState, once a handle has used a world that was opened for its alarms
	Clock    metrics.Clock
}

// NewWorld returns the link to a world that admits so many requests, of which one player may have a quarter.
func NewWorld(e *engine.Engine, name string, requests int) *World {
	return &World{
		Name: name, Permits: engine.NewPermits(int64(requests)), Shares: engine.NewShares(max(1, requests/4)),
		Opened: engine.NewPromise[struct{}](e, "a world to load"),
		Closed: engine.NewPromise[struct{}](e, "a world to close"),
	}
}

// Status is a world at one instant.
type Status struct {
	Name string
	Phase
	Activity
	Tick, Late, Skipped uint64
	Lateness            int64
	Stuck               bool
	Commands            int
}

// Status reads what the world's actors have published.
func (w *World) Status() Status {
	tick, late := w.Clock.Tick()
	return Status{
		Name: w.Name, Phase: w.Phase.Get(), Activity: w.Activity.Get(), Commands: int(w.Permits.Used()),
		Tick: tick, Late: w.Clock.Late.Load(), Skipped: w.Clock.Skipped.Load(),
		Lateness: int64(late), Stuck: w.Clock.Stuck.Load(),
	}
}

// Phase is where a world stands in its life.
type Phase struct {
	State       loading.State
	Switching   bool
	Asleep      bool
	Waiting     string
	Done, Total int
	Timeline    []Mark // of the last load or switch

	Choice   experience.Choice
	Content  string
	Features []string
	Restarts int
	Err      error // of the last failure, until the next load succeeds
	Ended    error // why the world takes no more requests

	LastRestarts []Restart // the newest first
	ReadingSince time.Time // when it began to wait for its claim and checkpoint; zero unless it does
}

// Restart says when and why a world went back to a checkpoint.
type Restart struct {
	At           time.Time
	Cause, Stack string
}

// Mark is the entry into a state.
type Mark struct {
	State loading.State
	At    time.Time
}

// Activity is what goes on in a world.
type Activity struct {
	Players  int
	TickRate int
	Pace     Pace
	Paused   bool
	ForMail  bool // only a letter has opened the world, and the host has not set its clock

	Outbox    int
	OutboxErr error // why some of its letters wait

	AlarmErr error // of an alarm that keeps failing

	Revision, SavedTick uint64
	SavedAt             time.Time
	SavingSince         time.Time // when the checkpoint in flight began; zero if there is none
	StoredBytes         int64
	SaveErr             error // of the last checkpoint
	ReleaseErr          error // why a claim that the world has given up may still be held
	Unsaved             bool  // the world is running, so it may hold what is not durable
}

// Pace says what makes a world tick.
type Pace uint8

// The paces.
const (
	RealTime Pace = iota
	Fast
	Stepped
)

// IdleRule says when a world counts as idle, and what it does then.
type IdleRule uint8

// The idle rules.
const (
	SleepWhenUnused IdleRule = iota // it has had no request
	SleepWhenEmpty                  // it has had neither a request nor a player
	CloseWhenEmpty                  // it has had no player
)

// WorldOptions are how a world is opened. A zero TickRate or MaxPlayers leaves it to the checkpoint, then the default.
type WorldOptions struct {
	TickRate, MaxPlayers int
	Pace                 Pace
	Paused               bool
	Autosave, SleepAfter time.Duration // 0 for never
	IdleRule             IdleRule      // says what SleepAfter stands for
	Ephemeral            bool
	Seed                 uint64
	Seeded               bool
	ShowOnlyDurable      bool
	Record               driver.Retention // its Keep is 0 in a world that is not recorded

	ResumeOnly, Rechoose bool
	// ForMail opens a world for its letters. A clock that was stopped stays so, and the next other Open sets the options.
	ForMail bool
	// ForAlarm, with ForMail, opens a world for its alarms. It closes again unless something else asks for it.
	ForAlarm bool
	// Revive makes Open close a world that has given up restarting, and open it anew.
	Revive bool
	// Polite gives up on a world that another runtime holds.
	Polite          bool
	Assigned        string
	AwaitAssignment time.Duration
	// CopyOf, if set, names the world of which this is a copy in memory. A copy claims nothing and is never stored.
	CopyOf string
}

// Event is a game's event, which readers must copy, or else a reset after a restart.
type Event struct {
	Type  *driver.EventType
	Value any
	Tick  uint64
	Reset error // why the world went back to a checkpoint
}

// NoticeKind says what a Notice reports.
type NoticeKind uint8

// The kinds of notice. Package runtime documents them.
const (
	NoticeState NoticeKind = iota + 1
	NoticeLoaded
	NoticeSwitched
	NoticeSaved
	NoticeSaveFailed
	NoticeFailed
	NoticeStuck
	NoticeAsleep
	NoticeClosed
	NoticeAlarmFailed
)

// Notice tells the host's watchers about a world.
type Notice struct {
	Kind           NoticeKind
	World          string
	Phase          Phase
	Tick, Revision uint64
	Err            error
}
