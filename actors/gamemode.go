package actors

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// stage is where GameMode stands. One life of a world goes from reading to running, and every life ends by winding down.
type stage uint8

const (
	reading     stage = iota // a job claims the world, or rereads its checkpoint
	matchmaking              // it waits for an assignment
	starting                 // GameState takes the checkpoint, and then the experience loads
	running                  // it ticks; a switch may be under way
	windingDown              // GameState halts, and then the experience is torn down
	backingOff               // it waits to restart
	asleep
	failed // for good, until it is closed
)

// gameMode picks a world's experience, fetches its players' profiles, and decides what follows each of its lives.
type gameMode struct {
	*env
	entry   *openWorld
	world   *messages.World
	manager *engine.Ref
	url     experience.URL
	options messages.WorldOptions
	jobs    context.Context //nolint:containedctx // it ends the claims that wait when the world does
	endJobs context.CancelFunc

	stage   stage
	phase   messages.Phase
	timer   *engine.Timer
	stored  storedWorld
	origin  uint64
	first   *firstChoice
	goal    loading.Goal // what is loaded, or being loaded
	loads   uint64
	changes []engine.Request // switches that wait their turn
	change  *change
	lives
}

// firstChoice is how the world was opened. It holds until a checkpoint says otherwise.
type firstChoice struct {
	choice   experience.Choice
	revision uint64
}

type (
	worldRead struct {
		stored storedWorld
		err    error
	}
	assignmentOverdue struct{}
	lifeBegun         struct{ err error }
	experienceLoaded  struct{ err error }
)

func newGameMode(env *env, entry *openWorld, m *messages.Open) *gameMode {
	g := &gameMode{env: env, entry: entry, world: entry.World, url: m.URL, options: m.Options}
	g.jobs, g.endJobs = context.WithCancel(context.Background())
	return g
}

func (g *gameMode) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		g.start(c)
	case worldRead:
		g.read(c, m)
	case *messages.Assign:
		g.assign(c, m)
	case assignmentOverdue:
		g.fail(c, fmt.Errorf("%w after %v, waiting for a matchmaking assignment", worlderr.ErrTimeout, g.options.AwaitAssignment))
	case lifeBegun:
		g.load(c, m.err)
	case experienceLoaded:
		g.loaded(c, m.err)
	case messages.Progress:
		g.progress(c, m)
	case *messages.Switch, *messages.SetFeature:
		g.queueChange(c, m.(engine.Request))
	case *messages.Admit:
		k, ctx := g.claimant(c), g.jobs
		engine.Job("admit "+m.User, m.Reply, func() (messages.Admitted, error) { return k.admit(ctx, m.User, m.Private) })
	case *messages.Inspect:
		m.Reply.Resolve(g.world.Status(), nil)
	default:
		g.receiveLife(c, message)
	}
}

func (g *gameMode) start(c *engine.Context) {
	name := g.world.Name
	g.world.Mode = c.Self()
	g.world.State = c.Spawn("GameState "+name, newGameState(g.env, g.world, g.options))
	g.manager = c.Spawn("ExperienceManager "+name, &experienceManager{env: g.env, world: g.world, holder: g.entry.number})
	g.goal.Edition, g.origin = g.Edition.Get(), c.Random()
	if !g.options.Seeded {
		g.options.Seed = c.Random()
	}
	k, ctx, options := g.claimant(c), g.jobs, g.options
	g.startReading(c, func() (storedWorld, error) { return k.claimWorld(ctx, options) })
	g.entry.reachable.Resolve(g.world, nil)
	g.entry = nil
}

func (g *gameMode) claimant(c *engine.Context) claimant {
	return claimant{env: g.env, engine: c.Engine, world: g.world.Name}
}

func (g *gameMode) startReading(c *engine.Context, read func() (storedWorld, error)) {
	g.stage, g.phase.Waiting, g.phase.Asleep = reading, "its claim and checkpoint", false
	g.publish()
	engine.Job("read "+g.world.Name, engine.Answer(c, func(stored storedWorld, err error) any { return worldRead{stored, err} }), read)
}

func (g *gameMode) read(c *engine.Context, m worldRead) {
	g.stored = m.stored
	choosing := g.first == nil && (m.stored.checkpoint == nil || g.options.Rechoose)
	switch {
	case g.final != nil:
		g.windDown(c, false)
	case m.err != nil:
		g.fail(c, m.err)
	case choosing && g.options.AwaitAssignment > 0 && g.options.Assigned == "":
		g.stage, g.phase.Waiting = matchmaking, "a matchmaking assignment"
		g.timer = c.After(g.options.AwaitAssignment, assignmentOverdue{})
		g.announce(messages.NoticeState, nil)
	default:
		g.begin(c)
	}
}

func (g *gameMode) assign(c *engine.Context, m *messages.Assign) {
	_, err := g.goal.Edition.Content.Plan(m.Experience)
	if err == nil && (g.first != nil || g.stage > matchmaking || g.options.AwaitAssignment == 0) {
		err = fmt.Errorf("%w: the world is not waiting for an assignment; use Switch", worlderr.ErrNotRun)
	}
	if m.Reply.Resolve(struct{}{}, err); err != nil {
		return
	}
	g.options.Assigned = m.Experience
	if g.stage == matchmaking {
		g.timer.Stop()
		g.begin(c)
	}
}

// begin hands the checkpoint to GameState.
func (g *gameMode) begin(c *engine.Context) {
	checkpoint := g.stored.checkpoint
	if g.stored.checkpoint = nil; checkpoint == nil {
		checkpoint = driver.NewCheckpoint(g.options.Seed, g.origin)
	}
	choice, err := g.choose(checkpoint)
	if err == nil {
		overrides := checkpoint.Features
		if choice.Source != experience.SourceCheckpoint {
			overrides = nil
		}
		var restored []string
		if g.goal.Experience, restored, err = g.goal.Edition.Resume(choice, overrides); len(restored) > 0 {
			c.Log().Warn("features that were switched off are on again, since the content needs them", "world", g.world.Name, "features", restored)
		}
	}
	if err != nil {
		g.fail(c, err)
		return
	}
	c.Log().Info("chose an experience", "world", g.world.Name, "experience", choice.Experience, "source", string(choice.Source))
	checkpoint.TickRate = cmp.Or(g.options.TickRate, checkpoint.TickRate, g.Worlds.TickRate)
	checkpoint.MaxPlayers = cmp.Or(g.options.MaxPlayers, choice.MaxPlayers, checkpoint.MaxPlayers, g.Worlds.MaxPlayers)
	g.stage = starting
	g.describe()
	g.world.State.Tell(&messages.Begin{
		Ask:        askThen(c, func(_ struct{}, err error) any { return lifeBegun{err} }),
		Checkpoint: checkpoint, Choice: choice, Epoch: g.stored.epoch, Revision: g.stored.revision, SavedAt: g.stored.savedAt,
	})
}

func (g *gameMode) choose(checkpoint *driver.Checkpoint) (choice experience.Choice, err error) {
	if g.first != nil && g.first.revision == g.stored.revision {
		return g.first.choice, nil
	}
	sources := g.Sources
	sources.URL, sources.Matchmaking = g.url, g.options.Assigned
	if g.first != nil || !g.options.Rechoose {
		sources.Checkpoint = checkpoint.Experience
	}
	if g.first != nil || g.url.String() == "" {
		if sources.URL, err = experience.ParseURL(checkpoint.URL); err != nil {
			return choice, err
		}
	}
	if choice, err = g.goal.Edition.Content.Choose(sources); err == nil && g.first == nil {
		g.first = &firstChoice{choice: choice, revision: g.stored.revision}
	}
	return choice, err
}

func (g *gameMode) load(c *engine.Context, err error) {
	switch {
	case g.stage != starting:
	case err != nil:
		g.fail(c, err)
	default:
		g.askManager(c, g.goal)
	}
}

func (g *gameMode) loaded(c *engine.Context, err error) {
	switch {
	case g.change != nil:
		g.endChange(c, err)
	case g.stage != starting:
	case err != nil:
		g.fail(c, err)
	default:
		g.stage, g.phase.Err, g.runningSince, g.woken = running, nil, c.Now(), false
		g.publish()
		g.world.Opened.Resolve(struct{}{}, nil)
		g.nextChange(c)
	}
}

func (g *gameMode) progress(c *engine.Context, p messages.Progress) {
	if p.State == loading.Unloaded && (g.phase.State == loading.Unloaded || g.phase.State == loading.Failed) {
		return
	}
	if p.Waiting == "" {
		if p.State == loading.Loading {
			g.phase.Timeline = nil
		}
		// Clipped, since readers hold the published slice. The cap keeps toggling features from growing it.
		g.phase.Timeline = append(slices.Clip(g.phase.Timeline[:min(len(g.phase.Timeline), 8)]), messages.Mark{State: p.State, At: c.Now()})
	}
	g.phase.State, g.phase.Switching = p.State, p.Switching
	g.phase.Waiting, g.phase.Done, g.phase.Total = p.Waiting, p.Done, p.Total
	g.announce(messages.NoticeState, nil)
}

// describe publishes the goal as the world's experience.
func (g *gameMode) describe() {
	x := g.goal.Experience
	g.phase.Choice, g.phase.Content, g.phase.Features = x.Choice, x.Content.Version(), nil
	for _, feature := range x.Features.Features {
		g.phase.Features = append(g.phase.Features, feature.Name)
	}
	g.publish()
}

func (g *gameMode) publish() { g.world.Phase.Set(g.phase) }

func (g *gameMode) announce(kind messages.NoticeKind, err error) {
	g.publish()
	g.Notices.Publish(noticeOf(g.world, kind, err))
}

// backOff doubles from first up to a limit.
func backOff(attempt int, first, limit time.Duration) time.Duration {
	return min(first<<min(attempt, 16), limit)
}
