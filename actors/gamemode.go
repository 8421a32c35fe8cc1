package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/life"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// gameMode picks a world's experience, fetches its players' profiles, and carries out what the world's life asks for.
type gameMode struct {
	*env
	c       *engine.Context
	entry   *openWorld // until it has started
	world   *messages.World
	manager *engine.Ref
	jobs    context.Context //nolint:containedctx // it ends the claims that wait when the world does
	endJobs context.CancelFunc

	life     life.Life
	phase    messages.Phase // as published
	timer    *engine.Timer  // for an assignment or a restart
	stored   storedWorld
	chooser  experienceChooser
	switches []engine.Request // wait their turn
	change   *change          // the switch that is under way
}

// change is a switch of the experience or of a feature.
type change struct {
	goal  loading.Goal
	reply *engine.Promise[struct{}]
}

type (
	worldRead struct {
		stored storedWorld
		err    error
	}
	assignmentOverdue struct{}
	lifeBegun         struct{ err error }
	experienceLoaded  struct{ err error }
	halted            struct{ err error }
	tornDown          struct{}
	restartDue        struct{}
)

func newGameMode(env *env, entry *openWorld, m *messages.Open) *gameMode {
	g := &gameMode{env: env, entry: entry, world: entry.World, life: life.Life{MaxRestarts: env.MaxRestarts}}
	g.chooser = experienceChooser{env: env, world: m.Name, url: m.URL, options: m.Options}
	if m.Options.CopyOf != "" {
		g.stored.checkpoint, g.life.MaxRestarts = take(&m.State), 0 // there is no checkpoint to restart from
	}
	if m.Options.Ephemeral {
		g.life.MaxRestarts = 0
	}
	g.jobs, g.endJobs = context.WithCancel(context.Background())
	return g
}

func (g *gameMode) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		g.start(c)
	case worldRead:
		g.read(m)
	case *messages.Assign:
		g.assign(m)
	case assignmentOverdue:
		g.fail(fmt.Errorf("%w after %v, waiting for a matchmaking assignment", worlderr.ErrTimeout, g.chooser.options.AwaitAssignment))
	case lifeBegun:
		g.begun(m.err)
	case experienceLoaded:
		g.loaded(m.err)
	case messages.Progress:
		g.progress(m)
	case *messages.Switch, *messages.SetFeature:
		g.queueSwitch(m.(engine.Request))
	case *messages.Admit:
		k, ctx, state := g.claimant(), g.jobs, g.world.State
		askingJob("admit "+m.User, m.Reply, func() (messages.Admitted, error) { return k.admit(ctx, state, m.User, m.Private) })
	case *messages.Inspect:
		m.Reply.Resolve(g.world.Status(), nil)
	case messages.Broken:
		g.fail(m.Cause)
	case messages.Idle:
		g.carryOut(g.life.Idle())
	case messages.Wake:
		g.carryOut(g.life.Wake())
	case messages.Shutdown:
		g.carryOut(g.life.Close(m.Cause))
	case halted:
		g.carryOut(g.life.Halted(m.err != nil))
	case tornDown:
		g.world.State.Tell(messages.Discard{})
		g.phase.Waiting = ""
		g.carryOut(g.life.TornDown())
	case restartDue:
		g.carryOut(g.life.Restart())
	case engine.Terminated:
		g.refuseAll(fmt.Errorf("%w: %s: %w", worlderr.ErrFailed, m.Child.Name(), cmp.Or(m.Cause, engine.ErrStopped)))
		c.Self().Stop()
	case engine.Stopping:
		g.refuseAll(cmp.Or(m.Cause, engine.ErrStopped))
		if g.change != nil {
			g.change.reply.Fail(fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, g.phase.Ended))
		}
	}
}

func (g *gameMode) carryOut(effects []life.Effect) {
	for _, e := range effects {
		switch e.Kind {
		case life.Reread:
			k, ctx, epoch := g.claimant(), g.jobs, g.stored.epoch
			read := func() (storedWorld, error) { return k.reread(ctx, epoch) }
			if cause := g.phase.Err; g.chooser.options.Ephemeral {
				read = func() (storedWorld, error) {
					return storedWorld{epoch: epoch}, fmt.Errorf("an ephemeral world cannot go back to a checkpoint after: %v", cause) //nolint:errorlint // a cause that passes must not count as one
				}
			}
			g.startReading(read)
		case life.AwaitAssignment:
			g.phase.Waiting = "a matchmaking assignment"
			g.timer = g.c.After(g.chooser.options.AwaitAssignment, assignmentOverdue{})
			g.announce(messages.NoticeState, nil)
		case life.Begin:
			g.begin()
		case life.TakeSwitches:
			g.nextSwitch()
		case life.HaltToSleep, life.HaltToRestart, life.HaltForGood:
			g.timer.Stop()
			g.world.State.Tell(&messages.Halt{
				Ask:   askThen(g.c, func(_ struct{}, err error) any { return halted{err} }),
				Sleep: e.Kind == life.HaltToSleep, Final: g.phase.Ended, Epoch: g.stored.epoch,
			})
		case life.TearDown:
			g.manager.Tell(&messages.Teardown{Ask: askThen(g.c, func(struct{}, error) any { return tornDown{} })})
		case life.RefuseAll:
			g.refuseAll(e.Err)
		case life.AnnounceEnding:
			g.GameInstance.Tell(messages.Ending{World: g.world})
		case life.ReportFailure:
			g.reportFailure(e.Err)
		case life.ReportAsleep:
			g.phase.Asleep = true
			g.announce(messages.NoticeAsleep, nil)
		case life.ReportGivenUp:
			g.phase.State = loading.Failed
			g.announce(messages.NoticeState, g.phase.Ended)
			if options := &g.chooser.options; options.Ephemeral || options.IdleRule == messages.CloseWhenEmpty {
				g.GameInstance.Tell(messages.Close{World: g.world, Cause: g.phase.Ended})
			}
		case life.RestartAfter:
			g.phase.Waiting = "its restart"
			g.noteRestart()
			g.Metrics.Restarted()
			g.publish()
			g.timer = g.c.After(e.Delay, restartDue{})
		case life.Stop:
			g.c.Self().Stop()
		}
	}
}

func (g *gameMode) start(c *engine.Context) {
	name, entry := g.world.Name, take(&g.entry)
	g.c, g.world.Mode = c, c.Self()
	g.world.State = c.Spawn("GameState "+name, newGameState(g.env, g.world, g.chooser.options))
	g.manager = c.Spawn("ExperienceManager "+name, &experienceManager{env: g.env, world: g.world, holder: entry.number})
	g.chooser.start(c)
	if k, ctx, options := g.claimant(), g.jobs, g.chooser.options; options.CopyOf == "" {
		g.startReading(func() (storedWorld, error) { return k.claimWorld(ctx, options) })
	} else {
		g.read(worldRead{stored: g.stored})
	}
	g.world.Started.Set(true)
	entry.reachable.Resolve(g.world, nil)
}

func (g *gameMode) claimant() claimant {
	return claimant{env: g.env, engine: g.c.Engine, world: g.world.Name}
}

func (g *gameMode) startReading(read func() (storedWorld, error)) {
	g.phase.Waiting, g.phase.Asleep, g.phase.ReadingSince = "its claim and checkpoint", false, g.c.Now()
	g.publish()
	engine.Job("read "+g.world.Name, engine.Answer(g.c, func(stored storedWorld, err error) any { return worldRead{stored, err} }), read)
}

func (g *gameMode) read(m worldRead) {
	g.stored, g.phase.ReadingSince = m.stored, time.Time{}
	g.publish()
	if m.err != nil && g.life.State() == life.Reading {
		g.fail(m.err)
		return
	}
	g.carryOut(g.life.Read(g.chooser.awaitsAssignment(m.stored.checkpoint)))
}

func (g *gameMode) assign(m *messages.Assign) {
	err := g.chooser.assign(m.Experience, g.life.State() <= life.Matchmaking)
	m.Reply.Resolve(struct{}{}, err)
	if err == nil && g.life.State() == life.Matchmaking {
		g.timer.Stop()
		g.carryOut(g.life.Read(false))
	}
}

// begin hands the checkpoint to GameState.
func (g *gameMode) begin() {
	checkpoint, choice, err := g.chooser.choose(g.c.Log(), take(&g.stored.checkpoint), g.stored.revision)
	if err != nil {
		g.fail(err)
		return
	}
	inherited := take(&g.stored.remains)
	if inherited != nil {
		checkpoint.Mail = *inherited
	}
	g.describe()
	g.world.State.Tell(&messages.Begin{
		Ask:        askThen(g.c, func(_ struct{}, err error) any { return lifeBegun{err} }),
		Checkpoint: checkpoint, Position: take(&g.stored.position), Choice: choice,
		Epoch: g.stored.epoch, Revision: g.stored.revision, SavedAt: g.stored.savedAt, HasRemains: inherited != nil,
		AfterCrash: g.stored.afterCrash,
	})
}

func (g *gameMode) begun(err error) {
	switch {
	case g.life.State() != life.Loading:
	case err != nil:
		g.fail(err)
	default:
		g.askManager(g.chooser.goal)
	}
}

func (g *gameMode) askManager(goal loading.Goal) {
	if !goal.FeaturesOnly {
		goal.Chaos = g.chooser.chaosDelay()
	}
	g.manager.Tell(&messages.LoadExperience{Ask: askThen(g.c, func(_ struct{}, err error) any { return experienceLoaded{err} }), Goal: goal})
}

func (g *gameMode) loaded(err error) {
	switch {
	case g.change != nil:
		g.endSwitch(err)
	case g.life.State() != life.Loading:
		return
	case err != nil:
		g.fail(err)
		return
	default:
		g.phase.Err = nil
		g.publish()
		g.world.Opened.Resolve(struct{}{}, nil)
	}
	g.carryOut(g.life.Loaded(g.c.Now()))
}

func (g *gameMode) queueSwitch(m engine.Request) {
	if g.phase.Ended != nil {
		m.Refuse(g.phase.Ended)
		return
	}
	g.switches = append(g.switches, m)
	g.carryOut(g.life.Wake())
	g.nextSwitch()
}

func (g *gameMode) nextSwitch() {
	for g.life.State() == life.Running && len(g.switches) > 0 {
		var next change
		var err error
		switch m := g.switches[0].(type) {
		case *messages.Switch:
			next.reply = m.Reply
			next.goal, err = g.chooser.switchGoal(m.URL)
		case *messages.SetFeature:
			next.reply = m.Reply
			next.goal, err = g.chooser.featureGoal(m.Name, m.On)
		}
		g.switches = g.switches[1:]
		if err != nil {
			next.reply.Fail(err)
			continue
		}
		g.change = &next
		g.life.Switch()
		g.world.State.Tell(messages.Switching{UnderWay: true})
		g.askManager(next.goal)
	}
}

func (g *gameMode) endSwitch(err error) {
	ended := take(&g.change)
	g.world.State.Tell(messages.Switching{})
	g.phase.Switching = false
	if g.life.State() == life.Switching {
		g.phase.State, g.phase.Waiting, g.phase.Done, g.phase.Total = loading.Loaded, "", 0, 0
	}
	if errors.Is(err, loading.ErrInterrupted) {
		err = worlderr.NotRun(cmp.Or(g.phase.Ended, g.phase.Err, err))
	}
	if err == nil {
		g.chooser.goal = loading.Goal{Edition: ended.goal.Edition, Experience: ended.goal.Experience}
		g.describe()
		g.announce(messages.NoticeSwitched, nil)
	} else {
		g.c.Log().Warn("a switch failed", "world", g.world.Name, "error", err)
		g.publish()
	}
	ended.reply.Resolve(struct{}{}, err)
}

func (g *gameMode) fail(cause error) { g.carryOut(g.life.Fail(cause, g.c.Now())) }

// reportFailure keeps quiet about a world that was only looked for, and does not exist.
func (g *gameMode) reportFailure(cause error) {
	g.phase.Err = cause
	if g.world.Opened.Done() || !errors.Is(cause, saveload.ErrNotFound) {
		g.c.Log().Error("a world failed", "world", g.world.Name, "error", cause, "restarting", g.phase.Ended == nil)
		g.announce(messages.NoticeFailed, cause)
	}
}

// noteRestart remembers why the world restarts, since its error is cleared as soon as it has loaded again.
func (g *gameMode) noteRestart() {
	const remembered = 5
	restart := messages.Restart{At: g.c.Now(), Cause: fmt.Sprint(g.phase.Err)}
	if panicked, ok := errors.AsType[*engine.PanicError](g.phase.Err); ok {
		restart.Stack = panicked.Stack
	}
	earlier := g.phase.LastRestarts[:min(len(g.phase.LastRestarts), remembered-1)]
	g.phase.LastRestarts = append([]messages.Restart{restart}, earlier...)
	g.phase.Restarts++
}

// refuseAll makes the world refuse all that comes from now on. The first cause stays.
func (g *gameMode) refuseAll(cause error) {
	g.phase.Ended = cmp.Or(g.phase.Ended, cause)
	g.publish()
	g.endJobs()
	for _, waiting := range take(&g.switches) {
		waiting.Refuse(g.phase.Ended)
	}
}

func (g *gameMode) progress(p messages.Progress) {
	if p.State == loading.Unloaded && (g.phase.State == loading.Unloaded || g.phase.State == loading.Failed) {
		return
	}
	if p.Waiting == "" {
		if p.State == loading.Loading {
			g.phase.Timeline = nil
		}
		// Readers hold the published slice, so it is clipped. The cap keeps toggling features from growing it.
		g.phase.Timeline = append(slices.Clip(g.phase.Timeline[:min(len(g.phase.Timeline), 8)]), messages.Mark{State: p.State, At: g.c.Now()})
	}
	g.phase.State, g.phase.Switching = p.State, p.Switching
	g.phase.Waiting, g.phase.Done, g.phase.Total = p.Waiting, p.Done, p.Total
	g.announce(messages.NoticeState, nil)
}

// describe publishes the goal as the world's experience.
func (g *gameMode) describe() {
	x := g.chooser.goal.Experience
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
