package driver

import (
	"github.com/greenroom/greenroom/internal/engine"
)

// Input is something that changes a world. The types in this file, [Request], [Park], [Unpark], [Clock], [Ring],
// [ReadInbox], [Depart] and [TurnBack] are all that there are, and [World.Apply] is the only way to give one.
type Input interface{ applyTo(w *World) Outcome }

// Outcome is what came of an input.
type Outcome struct {
	// Reply and Err answer the input, unless it is Deferred. Then background work answers it, through Effects.Answers.
	Reply    any
	Err      error
	Deferred bool
	// Durable says that game code has given a command that must be in a checkpoint at once, before the input is answered.
	Durable bool
	// Panic is set if game code panicked. The world's state is then unusable, and all that is left is to End it.
	Panic *engine.PanicError
	// Effects is nil if there is nothing else to do.
	Effects *Effects
}

// Effects is what GameState must carry out after an input.
type Effects struct {
	Events     []Event
	Answers    []Answer
	Work       []*Work
	Arrivals   []Arrival
	Departures []Departure
	Travelers  []string             // users whose journeys can begin
	Panics     []*engine.PanicError // in a teardown, which went on past them
}

// settleEvery is how many inputs pass before tables may reuse the room of their deleted rows, if no checkpoint comes first.
const settleEvery = 64

// Apply runs an input to its end.
func (w *World) Apply(input Input) Outcome {
	if w.recorder != nil && !w.ending {
		return w.recorder.apply(input)
	}
	return w.run(input)
}

func (w *World) run(input Input) (outcome Outcome) {
	defer catchPanic(&outcome)
	outcome = input.applyTo(w)
	w.settle()
	outcome.Durable, w.mustSave = w.mustSave, false
	w.inputs++
	if w.inputs%settleEvery == 0 {
		w.eachTable(func(t *trackedTable) { t.Table.Settle() })
	}
	if w.host.Observe != nil && RunsGameCode(input) {
		w.host.Observe(Played{World: w})
	}
	if e := &w.effects; len(e.Events)+len(e.Answers)+len(e.Work)+len(e.Arrivals)+len(e.Departures)+len(e.Travelers)+len(e.Panics) > 0 {
		outcome.Effects, w.effects = new(*e), Effects{}
	}
	return outcome
}

func catchPanic(outcome *Outcome) {
	if value := recover(); value != nil {
		*outcome = Outcome{Panic: engine.Recovered(value)}
	}
}

// RunsGameCode is false for the inputs that only keep the books.
func RunsGameCode(input Input) bool {
	switch input.(type) {
	case Pass, Remap, Connection, Delivered, Vanished, Checkpointed, Park, Unpark, Clock, Depart:
		return false
	}
	return true
}

type (
	// Tick advances the world by one step.
	Tick struct{}
	// Pass stands for so many ticks, which must be among the [World.QuietTicks].
	Pass struct{ Ticks uint64 }
	// Load makes a setup active. Once a first setup is whole, the players who are Waiting take their seats.
	Load struct {
		Setup   Setup
		Waiting []Entrant
	}
	// Switching says that another setup has begun to load, or that this has ended, with a Load or without.
	Switching struct{ UnderWay bool }
	// WorkDone brings the result of background work back into the world.
	WorkDone struct {
		Work   *Work
		Result any
		Err    error
	}

	// Enter seats a player in a world that has loaded. An [Arrival] says how it went.
	Enter struct{ Entrant }
	// Screen asks whether a player would be refused a seat. It changes nothing.
	Screen struct{ Entrant }
	// Leave takes a user's seat away, if there is one. Cause is nil when the host asked for it.
	Leave struct {
		User  string
		Cause error
	}
	// Connection starts or ends a present player's grace period.
	Connection struct {
		User      string
		Connected bool
	}
	// Forget removes a user from the world, and lets game code do the same.
	Forget struct{ User string }
	// Press runs the commands that a player's key stands for. Its reply names those that ran.
	Press struct{ User, Key string }
	// Remap gives one of a player's mappings another key.
	Remap struct{ User, Mapping, Key string }

	// Receive brings letters from another world.
	Receive struct {
		From    string
		Letters []Letter
	}
	// Delivered says that a receiver has made the letters up to a number durable. An inbox may have refused some.
	Delivered struct {
		To      string // as Letter.Address gives it
		UpTo    uint64
		Refused []uint64
	}
	// Vanished says that a receiver did not exist at some time after the letters up to a number were posted.
	Vanished struct {
		To   string
		UpTo uint64
	}
	// Checkpointed says that the last capture is durable, whether it has changed profiles, and how large the stored world is.
	Checkpointed struct {
		Exchanged bool
		Bytes     int64
	}
)

func (Tick) applyTo(w *World) Outcome          { w.tick(); return Outcome{} }
func (in Pass) applyTo(w *World) Outcome       { w.pass(in.Ticks); return Outcome{} }
func (in Load) applyTo(w *World) Outcome       { return Outcome{Err: w.load(in.Setup, in.Waiting)} }
func (in WorkDone) applyTo(w *World) Outcome   { w.finish(in.Work, in.Result, in.Err); return Outcome{} }
func (in Enter) applyTo(w *World) Outcome      { w.arrive(in.Entrant); return Outcome{} }
func (in Connection) applyTo(w *World) Outcome { w.connect(in.User, in.Connected); return Outcome{} }
func (in Forget) applyTo(w *World) Outcome     { w.forget(in.User); return Outcome{} }
func (in Remap) applyTo(w *World) Outcome {
	return Outcome{Err: w.Player(in.User).remap(in.Mapping, in.Key)}
}
func (in Receive) applyTo(w *World) Outcome   { return Outcome{Err: w.receive(in.From, in.Letters)} }
func (in Delivered) applyTo(w *World) Outcome { w.delivered(in); return Outcome{} }
func (in Vanished) applyTo(w *World) Outcome  { w.vanished(in); return Outcome{} }

func (in Leave) applyTo(w *World) Outcome {
	w.deed = Deed{in.User, Visiting}
	w.leave(in.User, in.Cause)
	return Outcome{}
}

func (in Screen) applyTo(w *World) Outcome    { return Outcome{Err: w.screen(in.Entrant)} }
func (in Switching) applyTo(w *World) Outcome { w.awaitSwitch(in.UnderWay); return Outcome{} }

func (in Clock) applyTo(w *World) Outcome {
	w.stored.Clock, w.dirty = in, w.dirty || w.stored.Clock != in
	return Outcome{}
}

func (in Press) applyTo(w *World) Outcome {
	w.deed = Deed{User: in.User}
	ran, err := w.Player(in.User).Press(in.Key)
	return Outcome{Reply: ran, Err: err}
}

func (in Checkpointed) applyTo(w *World) Outcome {
	if in.Exchanged {
		w.stored.Exchanges++
	}
	w.eachTable(func(t *trackedTable) { t.learn(in.Bytes) })
	w.noteCheckpoint(in.Bytes)
	return Outcome{}
}
