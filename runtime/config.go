package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// Config says what a runtime runs on. It needs DataDir or Store; every other field may be zero.
type Config struct {
	// Content is the content tree, and Registry holds the Go types that it names. Saves work without either.
	Content  fs.FS
	Registry *world.Registry

	// DataDir is the folder of the default store, which the runtime opens and closes.
	DataDir string
	// Store is used instead of DataDir. Whoever opened it closes it, after Stop.
	Store saveload.Store
	// Saves holds the policy and limits of saves, and the retention of slots, profiles and worlds. MaxPayloadBytes and the
	// timeouts apply to checkpoints too.
	Saves saveload.Options

	// Worlds holds the options of every world. Those given to Open come on top.
	Worlds   []WorldOption
	Sources  Sources
	Limits   Limits
	Timeouts Timeouts
	// RefuseWorldsInOverload makes opening a world that is not open fail with [ErrOverloaded] while [Runtime.Overloaded].
	RefuseWorldsInOverload bool

	// NoOpenForAlarms keeps the runtime from opening worlds for their alarms. Set it in a tool that runs beside a backend, or on
	// a backup.
	NoOpenForAlarms bool

	// Bundles are the asset bundles to load besides Equipped. Nil means Server, as on a dedicated server.
	Bundles []experience.Bundle
	// Chaos delays every load, to flush out code that counts on its speed.
	Chaos Chaos

	// Cluster, from package cluster, spreads the worlds over several runtimes that share a Store. Nil means one node.
	Cluster Cluster

	// Logger gets all that the runtime has to say. Nil means silence.
	Logger *slog.Logger
	// MeterProvider gets the runtime's OpenTelemetry metrics. Nil means none.
	MeterProvider metric.MeterProvider
}

// Cluster is implemented by package cluster, and by nothing else.
type Cluster interface {
	// Attach is called by Start.
	Attach(ctx context.Context, node settings.Node) (settings.Peers, error)
}

// Sources is the host's say in the choice of an experience. An id that the content lacks fails Start.
type Sources struct {
	// Developer is the developer's override. It counts only with Development.
	Developer   string
	Development bool
	// CommandLine is the experience that the process was started with.
	CommandLine string
	// Playlist is the dedicated server's playlist, used when a URL names none.
	Playlist string
}

// Chaos is a delay of Min plus a share of Range, which follows from Seed and the world's name.
type Chaos struct {
	Min, Range time.Duration
	Seed       uint64
}

// Limits bound what a runtime holds. A zero field has its default. Past a limit, the error matches
// [ErrOverloaded], unless the field says what happens instead.
type Limits struct {
	// Worlds bounds the open worlds, sleeping ones too. Default: 100,000.
	Worlds int
	// Commands bounds one world's unanswered requests. Save, Leave, Drop, Forget, Close and Status do not count.
	// One player may have a quarter of them. Default: 4,096.
	Commands int
	// Subscribers bounds one world's subscriptions. Default: 4,096.
	Subscribers int
	// Events is how many unread events a subscription holds before it drops the oldest. Default: 1,024.
	Events int
	// Background bounds one world's jobs from world.Go and world.Later. Default: 256.
	Background int
	// Outbox bounds one world's unconfirmed commands to others. Those that wait for a missing receiver have as much room
	// again, so that they do not hold up the rest. Default: 4,096.
	Outbox int
	// OutboxBytes bounds their size. Default: 64 MiB.
	OutboxBytes int64
	// IdempotencyKeys is how many keys a world remembers. When it has no room, it forgets the oldest. If one sender holds
	// half of the keys, that sender's own oldest goes first, so that it cannot push out everyone else's. Default: 4,096.
	IdempotencyKeys int
	// ReplyBytes bounds the replies that are remembered with those keys. The oldest replies are dropped, and their keys are kept:
	// a retry then gets [ErrReplyLost]. Default: 64 MiB.
	ReplyBytes int64
	// Receipts is how many receipts a profile keeps. When it has no room, it forgets the oldest. A gateway needs more than 128.
	// Default: 256.
	Receipts int
	// Inbox bounds the commands that wait for one user. They may also take at most 1 MiB together. Default: 1,024.
	Inbox int
	// WorldBytes bounds a world's saved state, before compression: its components, tables, seats, timers, outbox and replies.
	// Past it, new players are refused, and so is every type of command that has made the world grow since, with
	// saveload.ErrTooLarge, until the world has shrunk. Growth of plain fields, of existing rows and of pawns counts once a
	// checkpoint has shown it. A world past this limit is still saved. Default: 2 GiB.
	WorldBytes int64
	// Timers bounds one world's timers and alarms, as WorldBytes bounds its size. Default: 2,000,000.
	Timers int
	// CatchUp is the most ticks that a late world runs at once; it skips the rest. In an overloaded runtime it runs
	// one. Default: 5.
	CatchUp int
	// Restarts is how often a world restarts, with no healthy minute or sleep between, before it stays Failed.
	// Default: 5. A negative number means never.
	Restarts int
}

// Timeouts bound the runtime's own waits. A zero field has its default.
type Timeouts struct {
	// Load bounds a load or a switch of an experience. Default: 30 s.
	Load time.Duration
	// Teardown bounds the wait for each slow action or loader on the way down. Default: 5 s.
	Teardown time.Duration
	// Stop bounds Stop, whatever its context allows. Default: 1 minute.
	Stop time.Duration
	// Stuck is how long one call into game code may take before the world is reported; it takes up to twice that to
	// notice. Default: 5 s.
	Stuck time.Duration
	// Grace is how long, in world time, a seat is held for a player who dropped. Default: 30 s.
	Grace time.Duration
	// Mail is how long a command from world.Send waits for a receiver that does not exist, or has given up restarting. Then it
	// goes back to its sender. Default: 5 minutes.
	Mail time.Duration
	// Flush bounds how long Close and Delete wait for a world's commands to others to be delivered, and how long
	// FlushRecordings waits for the store. Default: 5 s.
	Flush time.Duration
}

func (c *Config) check() error {
	var mistakes []error
	switch {
	case c.DataDir == "" && c.Store == nil:
		mistakes = append(mistakes, errors.New("set DataDir or Store"))
	case c.DataDir != "" && c.Store != nil:
		mistakes = append(mistakes, errors.New("set DataDir or Store, not both"))
	case c.Cluster != nil && c.Store == nil:
		mistakes = append(mistakes, errors.New("a cluster needs a Store that all its nodes share, not DataDir"))
	}
	l, t := c.Limits, c.Timeouts
	if min(l.Worlds, l.Commands, l.Subscribers, l.Events, l.Background, l.Outbox, l.IdempotencyKeys, l.CatchUp, l.Timers, l.Receipts, l.Inbox) < 0 || min(l.OutboxBytes, l.ReplyBytes, l.WorldBytes) < 0 {
		mistakes = append(mistakes, fmt.Errorf("a limit is negative: %+v", l))
	}
	if min(t.Load, t.Teardown, t.Stop, t.Stuck, t.Grace, t.Mail, t.Flush, c.Chaos.Min, c.Chaos.Range) < 0 {
		mistakes = append(mistakes, fmt.Errorf("a timeout or a delay is negative: %+v %+v", t, c.Chaos))
	}
	if len(mistakes) > 0 {
		return fmt.Errorf("%w: runtime.Config: %w", saveload.ErrInvalid, errors.Join(mistakes...))
	}
	return settings.CheckSaves(c.Saves)
}

// settle checks the configuration and fills in its defaults.
func (c *Config) settle() (s *settings.Runtime, err error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	l, t := c.Limits, c.Timeouts
	s = &settings.Runtime{
		Store: c.Store, Saves: settings.SaveDefaults(c.Saves),
		Peers:   new(engine.Cell[settings.Peers]),
		Notices: new(engine.Topic[messages.Notice]), Edition: new(engine.Cell[*loading.Edition]),
		Sources:  experience.Sources{CommandLine: c.Sources.CommandLine, Playlist: c.Sources.Playlist},
		ChaosMin: c.Chaos.Min, ChaosRange: c.Chaos.Range, ChaosSeed: c.Chaos.Seed,
		Worlds: messages.WorldOptions{TickRate: defaultTickRate, MaxPlayers: defaultMaxPlayers, Autosave: defaultAutosave},
		Limits: driver.Limits{
			Grace: cmp.Or(t.Grace, 30*time.Second), Outbox: cmp.Or(l.Outbox, 4096),
			Background: cmp.Or(l.Background, 256), IdempotencyKeys: cmp.Or(l.IdempotencyKeys, 4096),
			Receipts: cmp.Or(l.Receipts, 256), Inbox: cmp.Or(l.Inbox, 1024),
			Timers: cmp.Or(l.Timers, 2_000_000), WorldBytes: cmp.Or(l.WorldBytes, 2<<30),
			OutboxBytes: cmp.Or(l.OutboxBytes, 64<<20), ReplyBytes: cmp.Or(l.ReplyBytes, 64<<20),
		},
		MaxWorlds: cmp.Or(l.Worlds, 100_000), MaxCommands: cmp.Or(l.Commands, 4096), MaxSubscribers: cmp.Or(l.Subscribers, 4096),
		MaxCatchUp: cmp.Or(l.CatchUp, 5), MaxRestarts: max(0, cmp.Or(l.Restarts, 5)),
		LoadTimeout: cmp.Or(t.Load, 30*time.Second), TeardownTimeout: cmp.Or(t.Teardown, 5*time.Second),
		StopTimeout: cmp.Or(t.Stop, time.Minute), StuckAfter: cmp.Or(t.Stuck, 5*time.Second),
		MailTimeout: cmp.Or(t.Mail, 5*time.Minute), FlushTimeout: cmp.Or(t.Flush, 5*time.Second),
		RefuseWorldsInOverload: c.RefuseWorldsInOverload,
	}
	s.Limits.PayloadBytes = s.Saves.MaxPayloadBytes
	if c.Sources.Development {
		s.Sources.Developer = c.Sources.Developer
	}
	s.Worlds, err = withOptions(s.Worlds, c.Worlds)
	if err != nil {
		return nil, err
	}
	s.Game, err = (*driver.Registry)(cmp.Or(c.Registry, world.NewRegistry())).Compile()
	if err != nil {
		return nil, fmt.Errorf("%w: the registry: %w", saveload.ErrInvalid, err)
	}
	return s, nil
}

// readContent reads a content tree, and checks it against the game and the host's choices.
func readContent(files fs.FS, bundles []experience.Bundle, s *settings.Runtime) (*loading.Edition, error) {
	content, err := settings.LoadContent(files, s.Game.Vocabulary())
	if err != nil {
		return nil, err
	}
	for _, sources := range []experience.Sources{
		{Developer: s.Sources.Developer}, {CommandLine: s.Sources.CommandLine}, {Playlist: s.Sources.Playlist},
	} {
		if _, err := content.Choose(sources); errors.Is(err, experience.ErrUnknown) {
			return nil, err
		}
	}
	if bundles == nil {
		bundles = []experience.Bundle{experience.BundleServer}
	}
	return &loading.Edition{Content: content, Files: files, Bundles: bundles}, nil
}
