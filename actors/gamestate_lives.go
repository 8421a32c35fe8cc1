package actors

import (
	"cmp"
	"errors"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/checkpointing"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/life"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

var errNotIdle = errors.New("the world is in use again")

// lifeKeeper begins, switches and ends a world's lives, as GameMode and ExperienceManager ask. It takes the steps that
// GameState's phase calls for.
type lifeKeeper struct {
	state *gameState
	halt  *messages.Halt  // waits for the phase Down
	swap  *messages.Apply // waits in the phase SwitchHeld
}

// on moves the phase on, and takes the steps that it asks for.
func (k *lifeKeeper) on(event life.Event) {
	s := k.state
	for _, step := range s.phase.On(event) {
		switch step {
		case life.StartServing:
			s.activity.Unsaved = s.options.CopyOf == ""
			s.publish()
			s.clock.start()
			s.saver.startAutosave()
			s.mail.retry()
			s.commands.finishLateWork()
			s.serveHeld()
		case life.StopServing:
			s.clock.stop()
			s.saver.autosaveTimer.Stop()
			s.saver.chores.cutShort()
			s.mail.timer.Stop()
		case life.ApplySwitch:
			k.load(take(&k.swap))
		case life.RefuseSwitch:
			take(&k.swap).Refuse(cmp.Or(s.refusal, s.unknown()))
		case life.SaveLast:
			s.saver.wantIf(s.refusal != nil || s.saver.behind())
		case life.EndLife:
			unknown := s.unknown()
			s.recording.endLife()
			s.commands.endLife(unknown)
			s.clock.endLife(unknown)
			s.saver.endLife(unknown)
			s.mail.endLife()
			s.alarms.endLife()
			s.players.roster.LifeEnded(unknown)
			s.activity.Players = 0
			s.publish()
		case life.AnswerHalt:
			take(&k.halt).Reply.Resolve(struct{}{}, nil)
		case life.RefuseHalt:
			take(&k.halt).Refuse(s.activity.SaveErr)
		}
	}
}

func (k *lifeKeeper) begin(m *messages.Begin) {
	s := k.state
	s.activity.TickRate, s.activity.SavedTick = m.Checkpoint.TickRate, m.Checkpoint.Tick
	s.saver.writer = chain.NewWriter(s.link.Name, m.Position, chain.Limits{MaxPayloadBytes: s.Runtime.Saves.MaxPayloadBytes})
	s.activity.Revision, s.activity.SavedAt, s.activity.StoredBytes = m.Revision, m.SavedAt, s.saver.writer.Bytes()
	s.publish()
	s.link.Clock.SetTick(m.Checkpoint.Tick, 0)
	s.saver.epoch = m.Epoch
	s.saver.remains = remains{stored: m.HasRemains}
	s.alarms.begin(m.Checkpoint)
	s.mail.begin(m.Checkpoint)
	s.clock.begin(m.Checkpoint.Clock)
	// Waiting commands are decoded here, perhaps by the game's own unmarshalers.
	err := catchLogged(s.c.Engine, "world "+s.link.Name, func() (err error) {
		s.world, err = driver.New(&s.host, m.Checkpoint, m.Choice)
		return err
	})
	if err == nil {
		begins := recording.Opening
		if m.AfterCrash {
			begins = recording.CrashOpening
		}
		s.record(m.Checkpoint.Recorded.Retention, begins)
		s.mail.show()
		k.on(life.Begun)
		s.serveHeld()
	}
	m.Reply.Resolve(struct{}{}, err)
}

// load makes a setup active: a step of the first load, a switch, or a step of the teardown.
func (k *lifeKeeper) load(m *messages.Apply) {
	s := k.state
	switching := s.phase.Serves() && !m.Undo
	switch {
	case m.Undo:
		k.on(life.Broke) // if the life has not ended yet, its first load has failed
	case switching && s.saver.schedule.InFlight():
		k.swap = m
		k.on(life.SwitchAsked)
		return
	case switching && s.saver.behind():
		s.saver.start() // should the switch panic, the world goes back to this instant
	}
	if s.world == nil || !m.Undo && !s.phase.Admits() {
		m.Refuse(cmp.Or(s.failure, s.refusal, worlderr.ErrClosed))
		return
	}
	outcome := s.apply(driver.Load{Setup: m.Setup, Waiting: s.players.roster.Waiting()})
	if outcome.Panic != nil {
		outcome.Err = s.failure
	}
	if loaded := m.Setup.Experience; outcome.Err == nil && loaded != nil && s.phase.Admits() {
		// The store must learn of a new experience. A world that only resumed has nothing new to say.
		s.saver.wantIf(switching || loaded.Choice.Source != experience.SourceCheckpoint)
		if !switching {
			k.announceLoaded()
		}
		k.on(life.Loaded)
	}
	m.Reply.Resolve(struct{}{}, outcome.Err)
}

func (k *lifeKeeper) announceLoaded() {
	s := k.state
	s.Notices.Publish(noticeOf(s.link, messages.NoticeLoaded, nil))
	if failure := take(&s.failure); failure != nil {
		s.audience.tell("", messages.Event{Tick: s.world.Ticks(), Reset: failure})
	}
}

func (k *lifeKeeper) panicked(panicked *engine.PanicError) {
	s := k.state
	attrs := []any{"world", s.link.Name, "tick", s.world.Ticks(), "ticks_undone", s.world.Ticks() - s.saver.capturedTick()}
	handler := s.world.Handler()
	deed := driver.Deed{What: cmp.Or(handler.What, s.world.Deed().What), User: cmp.Or(handler.User, s.world.Deed().User)}
	if deed.What != "" {
		attrs = append(attrs, "command", deed.What)
	}
	if deed.User != "" {
		attrs = append(attrs, "user", deed.User)
	}
	s.recording.panicked(panicked, deed)
	s.c.LogPanic("game code panicked", panicked, attrs...)
	if s.world.FailedInStoredCommand() {
		k.breakLife(life.LettersFault{Cause: panicked})
		return
	}
	k.breakLife(s.players.blame(panicked))
}

// breakLife drops a state that must never be saved.
func (k *lifeKeeper) breakLife(cause error) {
	s := k.state
	if !s.phase.Alive() {
		return
	}
	s.failure = cause
	if s.refusal != nil || errors.Is(cause, engine.ErrStopped) || errors.Is(cause, worlderr.ErrLost) {
		s.activity.SaveErr = cause // the world stays marked as unsaved, so that Stop and Close name it
	} else {
		s.activity.Unsaved = false
	}
	s.players.roster.Blame(s.world.Entering(), s.unknown())
	k.on(life.Broke)
	s.link.Mode.Tell(messages.Broken{Cause: cause})
}

func (k *lifeKeeper) beginHalt(m *messages.Halt) {
	s := k.state
	if m.Sleep && s.phase.Serves() && (s.clock.inUse() || s.saver.chores.running()) {
		m.Refuse(errNotIdle)
		return
	}
	k.halt = m
	if m.Final != nil {
		s.refusal, s.saver.epoch = m.Final, m.Epoch
	}
	if m.Sleep {
		k.on(life.SleepAsked)
	} else {
		k.on(life.HaltAsked)
	}
	if m.Final != nil {
		s.serveHeld()
	}
}

// continueHalt takes a halt as far as the writes in flight allow.
func (k *lifeKeeper) continueHalt() {
	s := k.state
	if s.saver.schedule.State() != checkpointing.Idle || s.saver.chores.running() {
		return
	}
	if s.phase.SavesLast() {
		s.activity.Unsaved = false
		k.on(life.AllSaved)
	}
	if s.refusal != nil {
		s.serveHeld()
		s.audience.dismissAll(s.refusal)
		s.travel.dismissAll(s.refusal)
		s.saver.releaseWorld()
		s.players.roster.Close(s.refusal)
	}
	s.players.carryOut()
	if members := &s.players.roster; !s.releases.holdsUp() && !members.Releasing() && (s.refusal == nil || members.Empty()) {
		k.on(life.AllReleased)
	}
}

// abandon is for a stop that skips the halt.
func (k *lifeKeeper) abandon(panicked error) {
	s := k.state
	s.refusal = cmp.Or(s.refusal, panicked, engine.ErrStopped)
	k.on(life.Broke)
	s.saver.abandon(s.unknown())
	s.serveHeld()
	s.audience.dismissAll(s.refusal)
	s.travel.dismissAll(s.refusal)
	s.players.roster.Abandon(s.unknown())
	if k.halt != nil {
		take(&k.halt).Refuse(s.refusal)
	}
}
