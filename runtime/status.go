package runtime

import (
	"context"
	"slices"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/messages"
)

// LoadState is where a world's experience stands.
type LoadState uint8

// The load states, under Lyra's names and in the order of a load. A state with nothing to do is skipped. Failed follows
// the Deactivating of a load that failed, and is also the state of a world that has given up restarting.
const (
	Unloaded                 = LoadState(loading.Unloaded)
	Loading                  = LoadState(loading.Loading)
	LoadingGameFeatures      = LoadState(loading.LoadingGameFeatures)
	LoadingChaosTestingDelay = LoadState(loading.LoadingChaosTestingDelay)
	ExecutingActions         = LoadState(loading.ExecutingActions)
	Loaded                   = LoadState(loading.Loaded)
	Deactivating             = LoadState(loading.Deactivating)
	Failed                   = LoadState(loading.Failed)
)

// String returns the name of the state's constant.
func (s LoadState) String() string { return loading.State(s).String() }

// Progress is how far a load has come.
type Progress struct {
	State LoadState
	// Switching says that State is that of the next experience, while the present one goes on.
	Switching bool
	// Waiting says what the world waits for, if anything. Done and Total count the assets and features of the state.
	Waiting     string
	Done, Total int
}

// Mark is a load's entry into a state.
type Mark struct {
	State LoadState
	At    time.Time
}

// Restart says when and why a world went back to a checkpoint. Stack is empty unless the cause was a panic.
type Restart struct {
	At           time.Time
	Cause, Stack string
}

// Status describes an open world. Reading it never holds the world up.
type Status struct {
	Name string
	Progress
	// Timeline holds the states of the last load or switch.
	Timeline []Mark
	Asleep   bool
	// Stuck says that one call into game code has taken longer than Timeouts.Stuck.
	Stuck    bool
	Restarts int
	// LastRestarts holds the last five restarts, the newest first.
	LastRestarts []Restart
	// Err is the last failure, until the world has loaded again.
	Err error
	// ReadingSince is when the world began to wait for its claim and its checkpoint. It is zero unless the world waits for them.
	ReadingSince time.Time

	Experience string
	Source     experience.Source
	URL        string
	// ContentVersion is the version of the content that the world loaded.
	ContentVersion string
	// Features are the active game features, in the order of activation.
	Features []string

	Players int
	// CommandsWaiting counts the requests that have not been answered.
	CommandsWaiting int
	// Outbox counts the commands to other worlds that have not been confirmed. OutboxErr says why some of them wait, if they do.
	Outbox    int
	OutboxErr error
	// AlarmErr is the error of an alarm that keeps failing, until that has succeeded or is cancelled.
	AlarmErr error

	Pace     Pace
	Paused   bool
	TickRate int
	Tick     uint64
	// Lateness is how long after its time the last tick began. LateTicks counts those that began over one period late,
	// and SkippedTicks those that were dropped rather than caught up.
	Lateness                time.Duration
	LateTicks, SkippedTicks uint64

	// Revision, SavedTick and SavedAt are the last checkpoint's, and zero until there is one.
	Revision, SavedTick uint64
	SavedAt             time.Time
	// StoredBytes is the size of that checkpoint, with its base and its deltas, before compression.
	StoredBytes int64
	// SaveErr is why the last checkpoint failed, if it did. It matches ErrOutcomeUnknown while one has had no outcome for
	// Saves.ResolveTimeout.
	SaveErr error
	// SavingSince is when the checkpoint in flight began, and is zero if there is none.
	SavingSince time.Time
	// NotSaving says that SaveErr is set, or that the store has not confirmed the checkpoint in flight after five seconds.
	NotSaving bool
}

// slowCheckpoint is how long a checkpoint may be in flight before its world counts as not saving.
const slowCheckpoint = 5 * time.Second

func notSaving(a *messages.Activity, now time.Time) bool {
	return a.SaveErr != nil || !a.SavingSince.IsZero() && now.Sub(a.SavingSince) >= slowCheckpoint
}

func progressOf(p *messages.Phase) Progress {
	return Progress{State: LoadState(p.State), Switching: p.Switching, Waiting: p.Waiting, Done: p.Done, Total: p.Total}
}

func statusOf(s messages.Status, now time.Time) Status {
	status := Status{
		Name: s.Name, Progress: progressOf(&s.Phase), Asleep: s.Asleep, Stuck: s.Stuck, Restarts: s.Restarts, Err: s.Err,
		Experience: s.Choice.Experience, Source: s.Choice.Source, URL: s.Choice.URL.String(), ContentVersion: s.Content,
		Features: slices.Clone(s.Features), Players: s.Players, CommandsWaiting: s.Commands, Outbox: s.Outbox, OutboxErr: s.OutboxErr, AlarmErr: s.AlarmErr,
		Pace: Pace(s.Pace), Paused: s.Paused, TickRate: s.TickRate, Tick: s.Tick,
		Lateness: time.Duration(s.Lateness), LateTicks: s.Late, SkippedTicks: s.Skipped,
		Revision: s.Revision, SavedTick: s.SavedTick, SavedAt: s.SavedAt, StoredBytes: s.StoredBytes, SaveErr: s.SaveErr,
		ReadingSince: s.ReadingSince, SavingSince: s.SavingSince, NotSaving: notSaving(&s.Activity, now),
	}
	for _, restart := range s.LastRestarts {
		status.LastRestarts = append(status.LastRestarts, Restart(restart))
	}
	for _, mark := range s.Timeline {
		status.Timeline = append(status.Timeline, Mark{State: LoadState(mark.State), At: mark.At})
	}
	return status
}

// Status describes the world, also while it loads, sleeps or is stuck.
func (w *World) Status(ctx context.Context) (Status, error) {
	status, err := askWorld(ctx, w, &messages.Inspect{})
	if err != nil {
		return Status{}, err
	}
	return statusOf(status, w.rt.engine.Now()), nil
}

// Worlds describes the open worlds, in the order in which they were opened.
func (rt *Runtime) Worlds(ctx context.Context) ([]Status, error) {
	statuses := []Status{}
	err := rt.EachWorld(ctx, func(status Status) { statuses = append(statuses, status) })
	return statuses, err
}

// EachWorld calls visit with the status of each open world, in the order of [Runtime.Worlds], without holding them all in memory.
func (rt *Runtime) EachWorld(ctx context.Context, visit func(Status)) error {
	worlds, err := rt.openWorlds(ctx)
	now := rt.engine.Now()
	for w := range worlds.Open {
		visit(statusOf(w.Status(), now))
	}
	return err
}
