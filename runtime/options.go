package runtime

import (
	"fmt"
	"time"

	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	defaultTickRate   = 20
	defaultMaxPlayers = 1024
	defaultAutosave   = 10 * time.Second
	maxTickRate       = 1_000_000
)

// WorldOption adjusts how a world is opened. Besides the functions that return one, a [Pace] is an option. Options have no
// effect on a world that is already open, unless only a command from world.Send has opened it. That one takes the pace,
// [Paused], [Autosave], [SleepAfter] and [ShowOnlyDurable] of the next Open.
type WorldOption interface {
	adjust(*messages.WorldOptions) error
}

type worldOption func(*messages.WorldOptions) error

func (f worldOption) adjust(o *messages.WorldOptions) error { return f(o) }

func withOptions(o messages.WorldOptions, options []WorldOption) (messages.WorldOptions, error) {
	for _, option := range options {
		if err := option.adjust(&o); err != nil {
			return o, err
		}
	}
	return o, nil
}

func invalidUnless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%w: %s", saveload.ErrInvalid, fmt.Sprintf(format, args...))
}

func setting(set func(*messages.WorldOptions), invalid error) WorldOption {
	return worldOption(func(o *messages.WorldOptions) error {
		set(o)
		return invalid
	})
}

// Pace says what makes a world tick. The step in world time is the same at every pace.
type Pace uint8

// The paces.
const (
	// RealTime ticks by the clock. It is the default.
	RealTime = Pace(messages.RealTime)
	// Fast ticks as fast as the machine can, and serves requests in between.
	Fast = Pace(messages.Fast)
	// Stepped ticks only in [World.Step].
	Stepped = Pace(messages.Stepped)
)

// String returns "real time", "fast" or "stepped".
func (p Pace) String() string {
	if p > Stepped {
		return fmt.Sprintf("Pace(%d)", p)
	}
	return [...]string{"real time", "fast", "stepped"}[p]
}

func (p Pace) adjust(o *messages.WorldOptions) error {
	o.Pace = messages.Pace(p)
	return invalidUnless(p <= Stepped, "there is no %v", p)
}

// TickRate sets the ticks in a second of world time. It is saved with the world. Default: 20.
func TickRate(perSecond int) WorldOption {
	return setting(func(o *messages.WorldOptions) { o.TickRate = perSecond },
		invalidUnless(perSecond >= 1 && perSecond <= maxTickRate, "the tick rate is %d, and must be from 1 to %d", perSecond, maxTickRate))
}

// MaxPlayers sets the number of seats, bots' and held ones included. It is saved with the world. Default: the playlist's
// cap, else 1,024.
func MaxPlayers(seats int) WorldOption {
	return setting(func(o *messages.WorldOptions) { o.MaxPlayers = seats }, invalidUnless(seats >= 1, "MaxPlayers is %d, and must be at least 1", seats))
}

// Autosave sets the time between checkpoints, by the clock. Zero turns autosave off. Default: 10 s.
func Autosave(interval time.Duration) WorldOption {
	return setting(func(o *messages.WorldOptions) { o.Autosave = interval }, invalidUnless(interval >= 0, "the autosave interval %v is negative", interval))
}

// SleepAfter puts a world to sleep once it has had no request, background work or unsent command for about this long. It is
// saved and unloaded, its time stands still, and its next request wakes it. Zero, the default, means never.
// Players do not keep it awake: for that, use [SleepWhenEmpty].
func SleepAfter(idle time.Duration) WorldOption {
	return setting(func(o *messages.WorldOptions) { o.SleepAfter, o.IdleRule = idle, messages.SleepWhenUnused },
		invalidUnless(idle == 0 || idle >= time.Millisecond, "SleepAfter is %v, and must be 0 or at least 1ms", idle))
}

// SleepWhenEmpty is [SleepAfter] for a world that also stays awake while it has a player, or holds the seat of one who has
// dropped. Bots do not count. Of SleepAfter, SleepWhenEmpty and [CloseWhenEmpty], the last that is given holds.
func SleepWhenEmpty(after time.Duration) WorldOption {
	return whenEmpty(messages.SleepWhenEmpty, after)
}

// CloseWhenEmpty closes a world once it has had no player, no held seat and no background work for about this long, whatever
// other requests it gets. Bots do not count. The time also runs before the first player comes.
func CloseWhenEmpty(after time.Duration) WorldOption {
	return whenEmpty(messages.CloseWhenEmpty, after)
}

func whenEmpty(rule messages.IdleRule, after time.Duration) WorldOption {
	return setting(func(o *messages.WorldOptions) { o.SleepAfter, o.IdleRule = after, rule },
		invalidUnless(after >= time.Millisecond, "the time for which a world stays empty is %v, and must be at least 1ms", after))
}

// Ephemeral makes a world whose state is never stored, such as a dungeon or a match. Its players' profiles are saved as in any
// world, and its commands to others are delivered. It never sleeps, restarts or resumes: a panic, a crash or a move to another
// node ends it. Open fails with [ErrExists] if a stored world has the name.
func Ephemeral() WorldOption {
	return setting(func(o *messages.WorldOptions) { o.Ephemeral = true }, nil)
}

// Paused opens a world with its clock stopped, until [World.Unpause].
func Paused() WorldOption {
	return setting(func(o *messages.WorldOptions) { o.Paused = true }, nil)
}

// Seed sets the random source of a new world. A resumed world goes on with its own. Default: a random one.
func Seed(seed uint64) WorldOption {
	return setting(func(o *messages.WorldOptions) { o.Seed, o.Seeded = seed, true }, nil)
}

// ResumeOnly fails with saveload.ErrNotFound rather than create the world.
func ResumeOnly() WorldOption {
	return setting(func(o *messages.WorldOptions) { o.ResumeOnly = true }, nil)
}

// Revive makes [Runtime.Open] close a world that has given up restarting, and open it anew. Without it, such a world stays
// failed until it is closed.
func Revive() WorldOption {
	return setting(func(o *messages.WorldOptions) { o.Revive = true }, nil)
}

// Rechoose makes a resumed world choose its experience as a new one would, instead of keeping its checkpoint's.
func Rechoose() WorldOption {
	return setting(func(o *messages.WorldOptions) { o.Rechoose = true }, nil)
}

// Assigned gives a world its matchmaking assignment, which comes before every source but a checkpoint.
func Assigned(experience string) WorldOption {
	return setting(func(o *messages.WorldOptions) { o.Assigned = experience }, nil)
}

// AwaitAssignment makes a new world wait for [World.Assign], and fail with [ErrTimeout] if that does not come in time.
// Open it with [Runtime.OpenAsync], to have its handle meanwhile.
func AwaitAssignment(timeout time.Duration) WorldOption {
	return setting(func(o *messages.WorldOptions) { o.AwaitAssignment = timeout },
		invalidUnless(timeout > 0, "the timeout for an assignment is %v, and must be positive", timeout))
}
