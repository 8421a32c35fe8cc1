package actors

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/life"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// gameState owns a world's data, and is the only place where game code touches it.
//
// The actor outlasts the world's lives: a panic or a sleep drops the driver, and keeps the mailbox, the players' sessions
// and the subscribers. That is why handles stay valid and commands stay in order.
//
// It routes each message to one of its parts, and carries out the effects of each input.
type gameState struct {
	// What every tick touches comes first, so that it shares few lines of the processor's cache.
	*env
	c         *engine.Context
	link      *messages.World
	turn      any // the message that is being handled
	phase     life.Phase
	world     *driver.World // nil once an ended life has been torn down
	lives     lifeKeeper
	clock     worldClock
	recording *recordKeeper

	options  messages.WorldOptions
	activity messages.Activity // as published
	host     driver.Host

	held    []engine.Request // wait for the world to serve
	refusal error            // of every request, once the world is ending for good
	failure error            // what ended the last life, until the next has loaded

	commands commandDesk
	players  playerDesk
	saver    checkpointer
	releases releaser
	mail     mailer
	audience audience
	travel   travelDesk
	alarms   alarmKeeper
}

func newGameState(env *env, link *messages.World, options messages.WorldOptions) *gameState {
	s := &gameState{env: env, link: link, options: options, activity: messages.Activity{Pace: options.Pace, Paused: options.Paused, ForMail: options.ForMail}}
	s.clock.state, s.commands.state, s.players.state, s.saver.state, s.mail.state = s, s, s, s, s
	s.releases.state, s.lives.state, s.travel.state, s.alarms.state = s, s, s, s
	s.audience.holdIf(options.ShowOnlyDurable)
	s.publish()
	return s
}

func (s *gameState) Receive(c *engine.Context, message any) {
	if s.clock.coast != nil {
		s.clock.endCoast()
	}
	s.turn = message
	switch m := message.(type) {
	case tickDue:
		if turnIsOver := s.clock.tick(); turnIsOver {
			s.turn = nil
			return
		}
	case *messages.Command:
		s.request(m)
	case engine.Started:
		s.start(c)
	case *messages.Begin:
		s.lives.begin(m)
	case *messages.Apply:
		s.lives.load(m)
	case *messages.Halt:
		s.lives.beginHalt(m)
	case messages.Switching:
		s.alarms.noteUse(m)
		if s.phase.Serves() {
			s.apply(driver.Switching{UnderWay: m.UnderWay})
		}
	case messages.Discard:
		s.world = nil
	case idleCheck:
		s.clock.checkIdle()
	case workDone:
		s.commands.finishWork(m)
	case profileFetched:
		s.players.fetched(m)
	case releaseEnded:
		s.releases.ended(m)
	case releasesDue:
		s.releases.retry()
	case checkpointOverdue:
		s.saver.overdue()
	case checkpointDue:
		s.saver.due(m)
	case checkpointEnded:
		s.saver.ended(m)
	case choreEnded:
		s.saver.choreEnded(m)
	case *messages.Flush:
		s.mail.flush(m)
	case flushOverdue:
		s.mail.endFlush()
	case *messages.Reopen:
		s.reopen(m)
	case claimChecked:
		s.mail.checked(m)
	case mailDue:
		s.mail.due()
	case receiverFound:
		s.mail.greeter.found(m)
	case greetingOver:
		s.mail.greeter.over(m)
	case lettersAnswered:
		s.mail.answered(m)
	case alarmDue:
		s.alarms.due()
	case leaveDue:
		s.alarms.leaveIfDone()
	case inboxDue:
		inboxReader{s}.start(m)
	case handOverDue:
		s.recording.flush()
	case messages.ArchiveGap:
		s.recording.resumeAfterGap()
	case *messages.HandOverRecording:
		s.recording.flush()
		m.Reply.Resolve(struct{}{}, nil)
	case engine.Stopping:
		s.lives.abandon(m.Cause)
	case engine.Request:
		s.request(m)
	}
	s.endTurn()
}

// Interrupted implements engine.Interruptible, for game code that called runtime.Goexit under applyFor or in a capture.
func (s *gameState) Interrupted(message any, cause *engine.PanicError) {
	handled := s.turn == nil
	s.lives.panicked(cause)
	if request, ok := message.(engine.Request); ok && !handled {
		request.Refuse(s.unknown())
	}
	s.endTurn()
}

func (s *gameState) endTurn() {
	turn := take(&s.turn)
	s.players.carryOut()
	s.audience.endTurn(s, turn)
	if s.phase.Serves() {
		s.alarms.endTurn()
	}
	s.saver.startIfDue()
	s.mail.endFlushIfDone()
	if s.recording.isRecording() {
		s.recording.endTurn()
	}
	if s.lives.halt != nil {
		s.lives.continueHalt()
	}
}

func (s *gameState) start(c *engine.Context) {
	s.c = c
	c.Attach(&s.clock.ticker, tickDue{})
	s.host = driver.Host{Name: cmp.Or(s.options.CopyOf, s.link.Name), Game: s.Game, Limits: s.Limits, Log: c.Log(), Saves: s.Tree.Saves, Now: c.Now}
	if s.options.Ephemeral {
		s.host.Ephemeral, s.host.Limits = true, s.Limits.ForEphemeral()
	}
	if c.Observed() && s.options.CopyOf == "" { // a test would take a copy for its original
		s.host.Observe = c.Observe
	}
}

// publish shows the activity to whoever reads the world's status. It comes before any reply that depends on it.
func (s *gameState) publish() { s.link.Activity.Set(s.activity) }

// request serves what needs no running world, and holds the rest until there is one.
func (s *gameState) request(request engine.Request) {
	s.alarms.noteUse(request)
	switch m := request.(type) {
	case *messages.Describe:
		m.Reply.Resolve(s.describe(), nil)
		return
	case *messages.Look:
		onlooker{s}.look(m)
		return
	case *messages.ReadRows:
		onlooker{s}.readRows(m)
		return
	case *messages.Probe:
		// A world whose state cannot be saved would otherwise keep its players for good.
		m.Reply.Resolve((m.User == "" || s.players.roster.Holds(m.User)) && !unsavable(s.activity.SaveErr), nil)
		return
	case *messages.NextPatch:
		s.nextPatch(m)
		return
	case *messages.CloseView:
		s.closeView(m)
		return
	case *messages.AwaitJourney:
		s.travel.await(m)
		return
	case *messages.CheckInbox:
		inboxReader{s}.start(inboxDue{CheckInbox: m})
		return
	case *messages.Peek:
		s.players.peek(m)
		return
	case *messages.Evict:
		if s.players.evictWithoutWorld(m) {
			return
		}
	case *messages.Join:
		if s.phase.Admits() {
			s.clock.markUsed()
			s.players.join(m)
			return
		}
	}
	switch {
	case s.refusal != nil:
		request.Refuse(worlderr.NotRun(s.refusal))
	case s.phase.Serves():
		s.clock.markUsed()
		if !s.travel.turnsAway(request) {
			s.serve(request)
		}
	default:
		s.held = append(s.held, request)
		if len(s.held) == 1 {
			s.link.Mode.Tell(messages.Wake{})
		}
	}
}

// serve has a case for each request that needs a running world.
func (s *gameState) serve(request engine.Request) {
	switch m := request.(type) {
	case *messages.Command:
		s.commands.run(m)
	case *messages.Press:
		s.commands.press(m)
	case *messages.Subscribe:
		m.Reply.Resolve(struct{}{}, s.subscribe(m.Sender, m.Subscriber))
	case *messages.OpenView:
		s.openView(m)
	case *messages.Screen:
		s.players.screen(m)
	case *messages.Remap:
		s.players.remap(m)
	case *messages.Leave:
		s.players.leave(m)
	case *messages.Drop:
		s.players.drop(m)
	case *messages.Evict:
		s.players.evict(m)
	case *messages.Depart:
		s.travel.depart(m)
	case *messages.TurnBack:
		s.travel.turnBack(m)
	case *messages.CatchUp:
		s.travel.catchUp(m)
	case *inboxRead:
		inboxReader{s}.serve(m)
	case *messages.Ring:
		s.alarms.ring(m)
	case *messages.Forget:
		s.players.forget(m)
	case *messages.Deliver:
		s.applyDurably(driver.Receive{From: m.From, Letters: m.Letters}, m.Ask)
	case *messages.Save:
		s.saver.save(m)
	case *messages.Copy:
		s.copy(m)
	case *messages.Step:
		s.clock.step(m)
	case *messages.SetPace:
		s.clock.set(m.Pace, s.activity.Paused, m.Ask)
	case *messages.SetPaused:
		s.clock.set(s.activity.Pace, m.Paused, m.Ask)
	default:
		request.Refuse(worlderr.NotRun(fmt.Errorf("%w: GameState has no case for a %T", saveload.ErrInvalid, request)))
	}
}

// serveHeld gives the held requests another turn, in order.
func (s *gameState) serveHeld() {
	held := s.held
	s.held = nil
	for _, request := range held {
		s.request(request)
	}
}

// apply gives the world an input, and carries out its effects. After a panic or a runtime.Goexit the life has ended, and
// the outcome's Err says that the input's fate is unknown.
func (s *gameState) apply(input driver.Input) driver.Outcome {
	if !driver.RunsGameCode(input) {
		return s.conclude(s.world.Apply(input))
	}
	return s.conclude(isolate(func() driver.Outcome { return s.world.Apply(input) }))
}

// applyFor is apply for the busiest inputs. If the turn is for their message alone, a runtime.Goexit can cut nothing
// else short, so they do without the cost of isolate.
func (s *gameState) applyFor(message any, input driver.Input) driver.Outcome {
	if message != s.turn {
		return s.apply(input)
	}
	return s.conclude(s.world.Apply(input))
}

// isolate turns a runtime.Goexit in a call to the driver into a panic.
func isolate(call func() driver.Outcome) (outcome driver.Outcome) {
	if exited, ok := errors.AsType[*engine.PanicError](engine.Isolate(func() error { outcome = call(); return nil })); ok {
		outcome.Panic = exited
	}
	return outcome
}

func (s *gameState) conclude(outcome driver.Outcome) driver.Outcome {
	if outcome.Panic != nil {
		s.lives.panicked(outcome.Panic)
		outcome.Err = s.unknown()
		return outcome
	}
	s.saver.wantIf(outcome.Durable && s.phase.Serves())
	if outcome.Effects != nil {
		s.carryOut(outcome.Effects, outcome.Durable)
	}
	s.mail.show()
	return outcome
}

// applyDurably answers a request once its input is in a checkpoint.
func (s *gameState) applyDurably(input driver.Input, ask messages.Ask[struct{}]) {
	if err := s.apply(input).Err; err != nil {
		ask.Refuse(err)
		return
	}
	s.saver.await(func(_ uint64, err error) { ask.Reply.Resolve(struct{}{}, err) })
}

func (s *gameState) carryOut(effects *driver.Effects, durable bool) {
	for _, panicked := range effects.Panics {
		s.c.LogPanic("game code panicked in a teardown", panicked, "world", s.link.Name)
	}
	if !s.phase.Alive() {
		return
	}
	for _, event := range effects.Events {
		s.audience.tell(event.User, messages.Event{Type: event.Type, Value: event.Value, Tick: event.Tick})
	}
	if players := len(s.world.Players()); players != s.activity.Players {
		s.activity.Players = players
		s.publish()
	}
	for _, work := range effects.Work {
		s.commands.startWork(work)
	}
	s.players.moved(effects.Departures, effects.Arrivals)
	for _, user := range effects.Travelers {
		s.travel.begin(user)
	}
	for _, answer := range effects.Answers {
		s.commands.answer(answer.Request.Origin.(*messages.Command), driver.Outcome{Reply: answer.Reply, Err: answer.Err, Durable: durable})
	}
}

func (s *gameState) subscribe(sender messages.Sender, stream *eventStream) error {
	if err := s.players.roster.Check(sender); err != nil {
		return err
	}
	return s.audience.add(sender.User, stream, s.MaxSubscribers)
}

func (s *gameState) copy(m *messages.Copy) {
	var checkpoint *driver.Checkpoint
	outcome := isolate(func() (outcome driver.Outcome) {
		checkpoint, outcome = s.world.Copy()
		return outcome
	})
	if outcome.Panic != nil {
		outcome.Err = outcome.Panic // the world has only been read, so it goes on
	}
	m.Reply.Resolve(checkpoint, outcome.Err)
}

func (s *gameState) describe() (d messages.Description) {
	if s.phase.Serves() {
		d.Components = s.world.Describe()
		for _, p := range s.world.Players() {
			d.Players = append(d.Players, p.User())
		}
	}
	return d
}

// take returns what a field holds, and clears the field.
func take[T any](field *T) T {
	value := *field
	*field = *new(T)
	return value
}

// reopen gives a world that only a letter has opened the options of the host's first Open.
func (s *gameState) reopen(m *messages.Reopen) {
	serves := s.phase.Serves()
	if serves {
		s.clock.stop()
		s.saver.autosaveTimer.Stop()
	}
	if s.activity.ForMail {
		s.activity.Pace, s.activity.Paused, s.activity.ForMail = m.Options.Pace, m.Options.Paused, false
	}
	s.audience.holdIf(m.Options.ShowOnlyDurable)
	s.options.Autosave, s.options.SleepAfter, s.options.IdleRule = m.Options.Autosave, m.Options.SleepAfter, m.Options.IdleRule
	s.options.Record = m.Options.Record
	if s.phase.Alive() && !s.recording.isRecording() {
		s.record(driver.Retention{}, recording.Continuation)
	}
	s.publish()
	if serves {
		s.clock.start()
		s.saver.startAutosave()
	}
	m.Reply.Resolve(struct{}{}, nil)
}

// unknown is the answer to a request whose life ended under it.
func (s *gameState) unknown() error {
	if s.failure != nil && !errors.Is(s.failure, worlderr.ErrLost) {
		return fmt.Errorf("%w: %w: %w", engine.ErrOutcomeUnknown, worlderr.ErrFailed, s.failure)
	}
	return fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, cmp.Or(s.failure, s.refusal, worlderr.ErrClosed))
}
