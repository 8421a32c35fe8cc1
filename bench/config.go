package bench

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/text/suggest"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// Workload names what a run does.
type Workload string

// The workloads.
const (
	// Save overwrites slots that already hold a value.
	Save Workload = "save"
	// Load reads slots. Its results are "warm", and "reopened": each slot once, after the store was reopened.
	// With [Target.KeepOpen] only the runtime restarts, so the store's caches stay warm, and a Setting says so.
	Load Workload = "load"
	// Mixed saves and loads. Its results are "saves" and "loads".
	Mixed Workload = "mixed"
	// HotSlot has every client save to one slot. It has a result for each policy, unless the Config names one.
	HotSlot Workload = "hot-slot"
	// Storm has all worlds save at the same instant, again and again. The time between storms does not count.
	Storm Workload = "storm"
	// Worlds ticks worlds in real time with autosave. An operation is a checkpoint.
	Worlds Workload = "worlds"
	// Open opens worlds until their experience has loaded. Its results are "create" and "resume".
	Open Workload = "open"
	// Drain stops a runtime that has running worlds and a save in flight from each client. Latency is the time to
	// stop, and an operation is a world or a save that the stop made durable.
	Drain Workload = "drain"
	// Durable has clients give durable transfers to one world, which has a table of accounts and changes a share of
	// them in each tick. It ignores Game.
	Durable Workload = "durable"
	// Clients has players watch moving rows through a gateway on loopback. An operation is a patch that a client has applied, and
	// its latency counts from the start of its tick. The clients run in a second process, for which the program must import
	// the package bench/clients. It ignores Game.
	Clients Workload = "clients"
)

// Config describes a run. A zero field has its default, and one that the workload does not use is ignored.
type Config struct {
	Workload Workload
	// Target is what is measured. Default: the default store, in the folder for temporary files.
	Target Target

	// Size is the bytes in one payload, or in the state of one stock world. Each save is a fresh slice of Payloads.
	// Default: whole files of Payloads, and without those 4,096.
	Size int
	// Payloads holds the files that payloads come from, at most 1 GiB. Default: made-up bytes that resemble a save.
	Payloads fs.FS
	// Values replaces Size and Payloads in slots with values of your own type.
	Values Values
	// Game replaces the stock game, whose worlds hold one payload and change it every tick.
	Game Game

	// Clients is how many operations may be under way at once. Default: 64. For the workload Clients it is the
	// connections to all worlds together, and by default 200.
	Clients int
	// Slots is how many slots the clients use. Default: 40 for each client, and 1 for HotSlot.
	Slots int
	// Skew, from 0 to 4, is the exponent of a Zipf distribution over the slots: 0 is uniform, and 1 is usual for
	// popularity. Clients save to the same slots only if there is skew, or if there are fewer slots than clients.
	Skew float64
	// Policy is for saves that meet in a slot. Default: [saveload.Queue].
	Policy saveload.Policy
	// LoadShare is the part of Mixed that loads, between 0 and 1. Default: 0.8.
	LoadShare float64

	// Worlds is how many worlds are open at once. Default: 1,000, and 1 for Clients.
	Worlds int
	// TickRate is the ticks in a second. Default: 20.
	TickRate int
	// Autosave is the time between a world's checkpoints in Worlds. Default: what follows from Rate, or else 5 s or
	// Duration, whichever is less.
	Autosave time.Duration

	// Rows is how many accounts the world of Durable has, each of six fields. Default: 1,000,000.
	// For Clients it is the rows of each world's table, and by default 1,000.
	Rows int
	// Changed is the share of those that each tick changes, up to 1. Default: 0.01, and 0.1 for Clients. Negative means none.
	Changed float64
	// Active is how many of the Rows of Clients can move and be seen. Changed is a share of those. Default: all.
	Active int
	// Sees is how many of those each client sees. Default: all.
	Sees int

	// Rate is how many operations to start in a second. Zero means as many as the target takes. Open, Drain and Clients have none.
	Rate float64
	// Duration is how long to measure. Default: 10 s.
	Duration time.Duration
	// Warmup is how long to run before that. Default: a fifth of Duration, and at most 2 s. Negative means none.
	Warmup time.Duration
	// Seed decides each client's slots and payloads.
	Seed uint64

	// Progress, unless nil, is called as the run goes on, one call at a time.
	Progress func(Progress)
}

// Game is the game that the workloads with worlds run.
type Game struct {
	Content  fs.FS
	Registry *world.Registry
	// URL is what each world is opened with.
	URL string
}

// Progress is where a run stands.
type Progress struct {
	// Name is that of the coming result.
	Name string
	// Phase is "filling", "warming up", "measuring" or "verifying".
	Phase string
	// Sample is the last interval's, while measuring.
	Sample Sample
}

const (
	maxPayloadBytes = 64 << 20
	maxClients      = 1 << 16
	maxSlots        = 1 << 24
	maxRows         = 20_000_000
	maxWorlds       = 100_000
	maxDuration     = 24 * time.Hour
)

func (w Workload) hasWorlds() bool {
	return w == Storm || w == Worlds || w == Open || w == Drain || w == Durable || w == Clients
}

// settled checks c and fills in its defaults.
func (c Config) settled() (Config, error) {
	if err := c.check(); err != nil {
		return c, fmt.Errorf("%w: %w", saveload.ErrInvalid, err)
	}
	if c.Workload == Clients {
		if err := c.settleClients(); err != nil {
			return c, fmt.Errorf("%w: %w", saveload.ErrInvalid, err)
		}
	}
	c.Clients = cmp.Or(c.Clients, 64)
	if c.Workload == HotSlot {
		c.Slots = cmp.Or(c.Slots, 1)
	} else {
		c.Policy = cmp.Or(c.Policy, saveload.Queue)
	}
	c.Slots = cmp.Or(c.Slots, 40*c.Clients)
	if c.Payloads == nil {
		c.Size = cmp.Or(c.Size, 4096)
	}
	c.LoadShare = cmp.Or(c.LoadShare, 0.8)
	c.Worlds, c.TickRate = cmp.Or(c.Worlds, 1000), cmp.Or(c.TickRate, 20)
	if c.Workload == Durable {
		c.Worlds, c.Rows, c.Changed = 1, cmp.Or(c.Rows, 1_000_000), max(0, cmp.Or(c.Changed, 0.01))
	}
	if c.Rate > 0 {
		c.Autosave = c.roundTime()
	}
	c.Duration = cmp.Or(c.Duration, 10*time.Second)
	c.Autosave = cmp.Or(c.Autosave, min(5*time.Second, c.Duration))
	c.Warmup = max(0, cmp.Or(c.Warmup, min(c.Duration/5, 2*time.Second)))
	c.Target = c.Target.settled()
	return c, nil
}

// roundTime is the time in which every world saves once, at the Rate.
func (c Config) roundTime() time.Duration {
	return time.Duration(float64(c.Worlds) / c.Rate * float64(time.Second))
}

func (c Config) check() error {
	known := []string{string(Save), string(Load), string(Mixed), string(HotSlot), string(Storm), string(Worlds), string(Open), string(Drain), string(Durable), string(Clients)}
	switch direct := c.Target.Direct != nil; {
	case !slices.Contains(known, string(c.Workload)):
		return fmt.Errorf("unknown workload %q%s", c.Workload, suggest.Hint(string(c.Workload), known))
	case direct && c.Target.Store != nil:
		return errors.New("the target has both Store and Direct")
	case direct && (c.Workload.hasWorlds() || c.Workload == HotSlot || c.Values != nil):
		return errors.New("a Direct target runs only save, load and mixed, with bytes")
	case c.Rate != 0 && (c.Workload == Open || c.Workload == Drain || c.Workload == Clients):
		return fmt.Errorf("the workload %s has no rate", c.Workload)
	case c.Rate != 0 && c.Autosave != 0 && c.Workload == Worlds:
		return errors.New("the rate sets the autosave interval, so give one of the two")
	case c.Policy > saveload.Latest:
		return fmt.Errorf("there is no %v", c.Policy)
	case (c.Game.Content == nil) != (c.Game.Registry == nil):
		return errors.New("a game needs both content and a registry")
	}
	return cmp.Or(
		within("size", c.Size, 1, maxPayloadBytes), within("clients", c.Clients, 1, maxClients), within("slots", c.Slots, 1, maxSlots),
		within("skew", c.Skew, 0, 4), within("load share", c.LoadShare, 0, 1), within("worlds", c.Worlds, 1, maxWorlds),
		within("tick rate", c.TickRate, 1, 1000), within("autosave", c.Autosave, time.Millisecond, maxDuration),
		within("rate", c.Rate, 0.01, 1e9), within("duration", c.Duration, time.Millisecond, maxDuration),
		within("warm-up", max(c.Warmup, 0), 0, maxDuration),
		within("rows", c.Rows, 1, maxRows), within("the changed share", max(c.Changed, 0), 0, 1),
	)
}

// within lets zero pass, since that asks for the default, and refuses NaN.
func within[T cmp.Ordered](name string, value, least, most T) error {
	var zero T
	if value == zero || value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("%s is %v, and must be from %v to %v", name, value, least, most)
}

// settings lists what the workload uses of c, for a report.
func (c Config) settings(payloads string) []Setting {
	var all []Setting
	add := func(when bool, name string, value any) {
		if when {
			all = append(all, Setting{name, fmt.Sprint(value)})
		}
	}
	worlds := c.Workload.hasWorlds()
	tables := c.Workload == Durable || c.Workload == Clients
	ownGame := worlds && !tables && c.Game.Content != nil
	ownValues := !worlds && c.Values != nil
	add(ownGame, "game", "own "+c.Game.URL)
	add(ownValues, "values", c.Values)
	hasPayloads := !ownGame && !ownValues && !tables
	add(hasPayloads, "payloads", payloads)
	add(hasPayloads && c.Size > 0, "size", c.Size)
	add(tables, "rows", c.Rows)
	add(tables, "changed", c.Changed)
	add(c.Workload == Clients, "active", c.Active)
	add(c.Workload == Clients, "sees", c.Sees)
	add(c.Workload != Storm && c.Workload != Worlds, "clients", c.Clients)
	add(!worlds, "slots", c.Slots)
	add(!worlds && c.Skew > 0, "skew", c.Skew)
	add(!worlds && c.Workload != Load && c.sharesSlots(), "policy", c.Policy)
	add(c.Workload == Mixed, "load-share", c.LoadShare)
	add(worlds && c.Workload != Durable, "worlds", c.Worlds)
	add(worlds, "tick-rate", c.TickRate)
	add(c.Workload == Worlds, "autosave", c.Autosave)
	add(c.Rate > 0, "rate", c.Rate)
	add(true, "duration", c.Duration)
	add(true, "warmup", c.Warmup)
	add(true, "seed", c.Seed)
	return all
}

func (c Config) sharesSlots() bool {
	return c.Workload == HotSlot || c.Skew > 0 || c.Slots < c.Clients
}
