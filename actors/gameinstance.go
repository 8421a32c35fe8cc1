package actors

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

const loadWorkers = 2

// gameInstance opens each world once, routes what worlds say to each other, and orders the shutdown.
type gameInstance struct {
	*env
	worlds   map[string]*openWorld
	byMode   map[*engine.Ref]*openWorld
	list     worldList
	openings uint64
	watchdog *engine.Timer
	shutdown

	started *engine.Promise[Tree]
	stopped *engine.Promise[struct{}]
}

type openWorld struct {
	*messages.World
	number    uint64
	reachable *engine.Promise[*messages.World] // GameMode resolves it once it has its children
	tentative bool                             // it was opened only to resume, which may fail where an Open that can create it would not
	forMail   bool                             // only letters have opened it
	forAlarm  bool                             // only its alarms have asked for it
	closing   bool
	flushing  bool             // it is closing, but delivers its letters first, and takes others' meanwhile
	reopens   []*messages.Open // came while it was closing, and are served once it has ended
	turn      uint64           // the turn that GameState was in at the watchdog's last round
	tick      uint64           // the last tick that it had run then
}

type watchdogRound struct{}

func (g *gameInstance) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		g.start(c)
	case *messages.Open:
		g.open(c, m)
	case messages.Close:
		g.close(m.World, m.Cause)
	case messages.AlarmsOver:
		if w := g.worlds[m.World.Name]; w != nil && w.forAlarm && !w.Wanted.Get() && !w.closing {
			g.close(m.World, worlderr.ErrClosed)
		}
	case messages.Ending:
		if w := g.worlds[m.World.Name]; w != nil && w.World == m.World {
			w.closing = true
		}
	case *messages.Lookup:
		if w := g.worlds[m.Name]; w != nil {
			w.reachable.OnResolve(m.Reply.Resolve)
		} else {
			m.Reply.Resolve(nil, nil)
		}
	case *messages.ListWorlds:
		m.Reply.Resolve(messages.ListOf(g.list.worlds), nil)
	case *messages.Evict:
		forward(g.worlds[m.World], m, m.Reply, true)
	case *messages.Probe:
		forward(g.worlds[m.World], m, m.Reply, false)
	case *messages.CheckInbox:
		forward(g.worlds[m.World], m, m.Reply, false)
	case *messages.Peek:
		forward(g.worlds[m.World], m, m.Reply, nil)
	case *messages.Deliver:
		g.deliver(c, m)
	case watchdogRound:
		g.findStuck(c)
	case engine.Terminated:
		g.childEnded(c, m)
	case engine.Stopping:
		g.abandon(m.Cause)
	default:
		g.continueShutdown(c, message)
	}
}

func (g *gameInstance) start(c *engine.Context) {
	cfg := saveConfig{Store: g.Store, Options: g.Runtime.Saves, Metrics: g.Metrics, StoreCopies: g.StoreCopies}
	var loaders []*engine.Ref
	for i := range loadWorkers {
		loaders = append(loaders, c.Spawn(fmt.Sprint("LoadWorker ", i+1), newLoadWorker(cfg)))
	}
	g.GameInstance = c.Self()
	g.SaveWorker = c.Spawn("SaveWorker", newSaveWorker(cfg, loaders))
	g.FeatureManager = c.Spawn("FeatureManager", newFeatureManager(g.Runtime))
	g.Tree.Saves = g.NewSaves(g.SaveWorker)
	g.PostOffice = c.Spawn("PostOffice", &postOffice{env: g.env, untold: map[string]retelling{}})
	g.AlarmClock = c.Spawn("AlarmClock", &alarmClock{env: g.env})
	g.Archivist = c.Spawn("Archivist", &archivist{env: g.env})
	g.watchdog = c.NewTimer(watchdogRound{})
	g.started.Resolve(g.Tree, nil)
}

func (g *gameInstance) open(c *engine.Context, m *messages.Open) {
	w := g.worlds[m.Name]
	if w != nil && !m.Options.ForAlarm {
		w.forAlarm = false
	}
	switch {
	case g.stopping:
		m.Refuse(engine.ErrStopped)
	case w == nil && len(g.worlds) >= g.MaxWorlds:
		m.Refuse(fmt.Errorf("%w: %d worlds are open, which is Limits.Worlds", engine.ErrOverloaded, len(g.worlds)))
	case w == nil && g.RefuseWorldsInOverload && c.Overloaded():
		m.Refuse(fmt.Errorf("%w: more ticks are due than the machine can run, and Config.RefuseWorldsInOverload is set", engine.ErrOverloaded))
	case w == nil:
		g.spawn(c, m).reachable.OnResolve(m.Reply.Resolve)
	case w.closing && (!w.flushing || !m.Options.ForMail):
		w.reopens = append(w.reopens, m)
	case w.tentative && !m.Options.Polite && !w.Opened.Done():
		self := c.Self()
		w.Opened.OnResolve(func(struct{}, error) { self.Tell(m) })
	case w.forMail && !m.Options.ForMail:
		w.forMail = false
		w.reopen(c.Engine, m)
	default:
		w.reachable.OnResolve(m.Reply.Resolve)
	}
}

// reopen answers an Open once the world has taken its options.
func (w *openWorld) reopen(e *engine.Engine, m *messages.Open) {
	w.reachable.OnResolve(func(world *messages.World, err error) {
		if err != nil {
			m.Refuse(err)
			return
		}
		reopen := &messages.Reopen{Options: m.Options}
		reopen.Reply = engine.NewPromise[struct{}](e, "a world to take its options")
		reopen.Reply.OnResolve(func(struct{}, error) { m.Reply.Resolve(world, nil) })
		world.State.Tell(reopen)
	})
}

func (g *gameInstance) spawn(c *engine.Context, m *messages.Open) *openWorld {
	g.openings++
	w := &openWorld{
		World:     messages.NewWorld(c.Engine, m.Name, g.MaxCommands),
		number:    g.openings,
		reachable: engine.NewPromise[*messages.World](c.Engine, "a world to start"),
		tentative: m.Options.ResumeOnly,
		forMail:   m.Options.ForMail,
		forAlarm:  m.Options.ForAlarm,
	}
	w.Instance, w.IsCopy = c.Self(), m.Options.CopyOf != ""
	g.list.add(w.World)
	mode := c.Spawn("GameMode "+m.Name, newGameMode(g.env, w, m))
	g.worlds[m.Name], g.byMode[mode] = w, w
	if !g.watchdog.Armed() {
		g.watchdog.Reset(g.StuckAfter)
	}
	return w
}

func (g *gameInstance) close(world *messages.World, cause error) {
	if w := g.worlds[world.Name]; w != nil && w.World == world {
		flush := errors.Is(cause, worlderr.ErrClosed) && w.Activity.Get().Outbox > 0
		w.closing, w.flushing = true, flush
		w.reachable.OnResolve(func(world *messages.World, err error) {
			if err != nil {
				return
			}
			if !flush {
				world.Mode.Tell(messages.Shutdown{Cause: cause})
				return
			}
			flushed := engine.NewPromise[struct{}](w.Opened.Engine(), "a world's letters to go")
			flushed.OnResolve(func(struct{}, error) { world.Mode.Tell(messages.Shutdown{Cause: cause}) })
			world.State.Tell(&messages.Flush{Ask: messages.Ask[struct{}]{Reply: flushed}})
		})
	}
}

// inOrder returns the worlds in the order of their opening, for whatever sends messages.
func (g *gameInstance) inOrder() (worlds []*openWorld) {
	for _, w := range g.list.notClosed() {
		worlds = append(worlds, g.worlds[w.Name])
	}
	return worlds
}

// forward passes a request on to a world's GameState, or answers it if there is none. The world may be nil.
func forward[T any](w *openWorld, request engine.Request, reply *engine.Promise[T], ifAbsent T) {
	if w != nil && w.reachable.Done() {
		w.State.Tell(request)
		return
	}
	reply.Resolve(ifAbsent, nil)
}

// deliver opens the receiver if it has to, but never creates it or takes it from another runtime.
func (g *gameInstance) deliver(c *engine.Context, m *messages.Deliver) {
	open := &messages.Open{Name: m.To, Options: g.mailOptions()}
	open.Reply = engine.NewPromise[*messages.World](c.Engine, "a letter's receiver")
	open.Reply.OnResolve(func(world *messages.World, err error) {
		if err != nil {
			m.Refuse(worlderr.NotRun(err))
			return
		}
		world.State.Tell(m)
	})
	g.open(c, open)
}

// findStuck reports each world that has been in one turn for a whole round, and has ended no tick. A turn that catches up
// runs several ticks.
func (g *gameInstance) findStuck(c *engine.Context) {
	var stuck []*openWorld
	for _, w := range g.worlds {
		if !w.reachable.Done() {
			continue
		}
		turn, tick := w.State.Turn(), w.Clock.LastRun()
		isStuck := turn != 0 && turn == w.turn && tick == w.tick
		w.turn, w.tick = turn, tick
		if wasStuck := w.Clock.Stuck.Swap(isStuck); isStuck && !wasStuck {
			stuck = append(stuck, w)
		}
	}
	slices.SortFunc(stuck, func(a, b *openWorld) int { return cmp.Compare(a.number, b.number) })
	for _, w := range stuck {
		c.Log().Error("a world is stuck in game code", "world", w.Name, "for", g.StuckAfter)
		g.Notices.Publish(noticeOf(w.World, messages.NoticeStuck, nil))
	}
	if len(g.worlds) > 0 {
		g.watchdog.Reset(g.StuckAfter)
	}
}

func (g *gameInstance) childEnded(c *engine.Context, m engine.Terminated) {
	w := g.byMode[m.Child]
	if w == nil {
		g.failure = cmp.Or(g.failure, fmt.Errorf("%s failed: %w", m.Child.Name(), cmp.Or(m.Cause, engine.ErrStopped)))
		c.Log().Error("the runtime stops, because one of its workers failed", "error", g.failure)
		g.continueShutdown(c, messages.Stop{})
		return
	}
	delete(g.byMode, m.Child)
	delete(g.worlds, w.Name)
	if len(g.worlds) == 0 {
		g.watchdog.Stop()
	}
	if unsaved := g.conclude(w, m.Cause); unsaved != nil && g.stopping {
		g.notDurable(driver.WorldKey(w.Name), unsaved)
	}
	g.list.noteClosed()
	for _, reopen := range w.reopens {
		g.open(c, reopen)
	}
	g.drainIfEmpty(c)
}

// conclude answers all who wait on a world whose actors have ended, and returns why it is not durable, if it is not.
func (g *gameInstance) conclude(w *openWorld, panicked error) (unsaved error) {
	cause := cmp.Or(w.Phase.Get().Ended, panicked, engine.ErrStopped)
	if activity := w.Activity.Get(); activity.Unsaved {
		unsaved = fmt.Errorf("%v is not durable: %w", driver.WorldKey(w.Name), cmp.Or(activity.SaveErr, cause))
	}
	g.Notices.Publish(noticeOf(w.World, messages.NoticeClosed, unsaved))
	w.reachable.Fail(cause)
	w.Opened.Fail(cause)
	if held := w.Activity.Get().ReleaseErr; unsaved == nil && held != nil {
		w.Closed.Fail(fmt.Errorf("it is closed and saved, but a claim may still be held: %w", held))
	} else {
		w.Closed.Resolve(struct{}{}, unsaved)
	}
	return unsaved
}

func noticeOf(w *messages.World, kind messages.NoticeKind, err error) messages.Notice {
	tick, _ := w.Clock.Tick()
	return messages.Notice{Kind: kind, World: w.Name, Phase: w.Phase.Get(), Tick: tick, Err: err}
}
