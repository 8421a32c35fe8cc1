package driver

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// maxRecordedReplyBytes bounds a reply in a recording. A larger one is left out.
const maxRecordedReplyBytes = 4 << 10

// Recorder writes down the inputs of one life of a world, with their outcomes and all else that a replay cannot work out.
// Nothing that goes wrong in it reaches the world: it leaves a gap.
type Recorder struct {
	Tape tape.Writer
	// Broken says that a replay cannot get past the last entries, so that a keyframe should follow.
	Broken bool

	world  *World
	marker marker
	last   tape.Moment // of the newest entry
	users  tape.Users  // who have had an entry in this life

	// These belong to the input that is running.
	running     Input
	entry       tape.Entry
	notes       []tape.Entry
	firstWork   uint64
	unrecorded  error // why the input cannot be described
	data, reply []byte
}

// Record begins to record the world. The world's checkpoints say from now on how much is kept, and a zero retention records nothing.
// afford is asked before each mark: see [MarkBudget].
func (w *World) Record(retention Retention, afford MarkBudget) *Recorder {
	stored := &w.stored.Recorded
	before := *stored
	stored.Retention = retention
	if retention.Keep == 0 {
		return nil
	}
	r := &Recorder{world: w, marker: marker{shared: afford}}
	w.recorder, w.dirty, stored.RolledBack = r, w.dirty || w.loaded, 0
	if before.RolledBack != 0 {
		r.add(&tape.Entry{Kind: tape.Rollback, Moment: tape.Moment{Time: before.RolledBack, Tick: w.stored.Tick, Number: before.Inputs}})
	}
	if before.Inputs > 0 && before.Keep == 0 || w.loaded {
		r.addNow(tape.Entry{Kind: tape.Gap, Error: "the world has run without being recorded"})
	}
	return r
}

// now never goes back within a life, so that its entries are in the order of their times.
func (r *Recorder) now() tape.Moment {
	w := r.world
	return tape.Moment{Time: max(r.last.Time, tape.TimeOf(w.host.Now())), Tick: w.stored.Tick, Number: w.stored.Recorded.Inputs}
}

func (r *Recorder) add(e *tape.Entry) {
	r.Tape.Add(e)
	r.last = e.Moment
}

func (r *Recorder) addNow(e tape.Entry) {
	e.Moment = r.now()
	r.add(&e)
}

// HasTicked reports whether the world has run ticks since the last entry.
func (r *Recorder) HasTicked() bool { return r.world.stored.Tick != r.last.Tick }

func (r *Recorder) apply(input Input) Outcome {
	w := r.world
	r.entry, r.notes, r.unrecorded = tape.Entry{Data: r.data[:0]}, r.notes[:0], nil
	switch in := input.(type) {
	case Pass, Clock, Checkpointed: // game code cannot tell them from ticks, or from nothing
		return w.run(input)
	case Forget:
		return r.forget(in)
	case Tick, Screen:
	case *Request:
		if !in.Type.ReadOnly {
			r.begin(input)
		}
	default:
		r.begin(input)
	}
	r.running, r.entry.Tick, r.firstWork, w.sizeChecks = input, w.stored.Tick, w.lastWork+1, sizeChecks{}
	outcome := w.run(input)
	if outcome.Panic != nil {
		return outcome // GameState calls Panicked
	}
	if r.entry.Kind != 0 || r.tickNeedsEntry() {
		r.end(&outcome)
	}
	r.running = nil
	return outcome
}

// begin describes an input before it runs, since a handler may change its arguments.
func (r *Recorder) begin(input Input) {
	r.entry.Moment = r.now()
	if r.entry.Tick != r.marker.tick { // so that what ticks have done is not blamed on this input
		r.markIfAffordable(r.entry.Moment)
	}
	r.unrecorded = engine.Catch(func() error { return r.world.describe(input, &r.entry) })
}

// tickNeedsEntry is for an input that gets no entry as a rule. A query never does, unless it panics.
func (r *Recorder) tickNeedsEntry() bool {
	w := r.world
	_, isTick := r.running.(Tick)
	return isTick && (r.entry.Now != 0 || len(r.notes) > 0 || w.lastWork >= r.firstWork || len(w.sizeChecks.refusals) > 0)
}

// end writes the entry of the running input, and its notes. The outcome is nil after a panic.
func (r *Recorder) end(outcome *Outcome) {
	w, e := r.world, &r.entry
	isTick := false
	if e.Kind == 0 {
		_, isTick = r.running.(Tick)
		e.Time = r.now().Time
		r.unrecorded = engine.Catch(func() error { return w.describe(r.running, e) })
	}
	if w.dirty {
		w.stored.Recorded.Inputs++
	}
	e.Number = w.stored.Recorded.Inputs
	if w.lastWork >= r.firstWork {
		e.Work = r.firstWork
	}
	if len(w.sizeChecks.refusals) > 0 {
		e.Refusals, _ = codec.Marshal(&w.sizeChecks.refusals) // it holds only numbers and text
	}
	if outcome == nil {
		e.Flags |= tape.Panicked
	} else {
		_ = engine.Catch(func() error { r.describeOutcome(outcome); return nil }) // an outcome that cannot be told is left out
	}
	if r.unrecorded != nil {
		r.add(&tape.Entry{Kind: tape.Gap, Moment: e.Moment, User: e.User, Error: fmt.Sprintf("%s cannot be recorded: %v", cmp.Or(e.Name, "an input"), r.unrecorded)})
		r.Broken, e.Data = true, nil
	}
	r.add(e)
	if cap(e.Data) <= maxRecordedReplyBytes {
		r.data = e.Data
	}
	after := tape.Moment{Time: e.Time, Tick: w.stored.Tick, Number: e.Number}
	for i := range r.notes {
		r.notes[i].Moment = after
		r.add(&r.notes[i])
	}
	if outcome != nil && !isTick {
		r.markIfAffordable(after)
	}
}

func (r *Recorder) describeOutcome(outcome *Outcome) {
	w, e := r.world, &r.entry
	e.Error = errorText(outcome.Err)
	if outcome.Deferred {
		e.Flags |= tape.Deferred
	}
	switch in := r.running.(type) {
	case *Request:
		r.reply = in.Type.recordReply(r.reply[:0], outcome.Reply)
		e.Reply = r.reply
	case Press:
		e.Reply = ReplyOf(in, *outcome)
	case Load:
		if x := in.Setup.Experience; x != nil && r.marker.loaded {
			r.notes = slices.Insert(r.notes, 0, tape.Entry{Kind: tape.Switch, Name: x.Choice.Experience, Key: describeOverrides(x.Overrides), Error: e.Error})
		}
		r.marker.loaded = w.loaded
	case WorkDone:
		if outcome.Effects != nil {
			for _, answer := range outcome.Effects.Answers {
				t := answer.Request.Type
				w.note(tape.Entry{Kind: tape.Reply, User: answer.Request.User, Name: t.Name, Reply: t.recordReply(nil, answer.Reply), Error: errorText(answer.Err)})
			}
		}
	}
}

func describeOverrides(overrides map[string]bool) (text string) {
	for _, feature := range slices.Sorted(maps.Keys(overrides)) {
		text += map[bool]string{true: " +", false: " -"}[overrides[feature]] + feature
	}
	return text
}

// recordReply returns no bytes for a reply that says nothing, is large, or cannot be encoded.
func (t *CommandType) recordReply(buffer []byte, reply any) []byte {
	if reply == nil || t.Reply.Size() == 0 {
		return buffer
	}
	data, err := t.recordedReply.Append(buffer, reply)
	if err != nil || len(data) > maxRecordedReplyBytes {
		return buffer
	}
	return data
}

// forget must not name its user, so a replay cannot repeat it. It leaves a gap, unless it surely changes nothing.
func (r *Recorder) forget(in Forget) Outcome {
	w := r.world
	_, private := w.stored.Private[in.User]
	holds := private || w.seatOf(in.User) != nil || len(w.replies.byKey[in.User]) > 0 || r.users.MayInclude(in.User) ||
		slices.ContainsFunc(w.stored.Mail.Outbox, func(l Letter) bool { return l.ToPlayer && l.To == in.User })
	if holds || w.game.hasForgetHook() {
		r.addNow(tape.Entry{Kind: tape.Gap, Error: "the world has forgotten a user"})
		r.Broken = true
	}
	return w.run(in)
}

// Panicked records a panic, after the input that caused it if there is one.
func (r *Recorder) Panicked(cause *engine.PanicError, deed Deed) {
	if r.running != nil {
		r.end(nil)
		r.running = nil
	}
	r.addNow(tape.Entry{Kind: tape.Panic, User: deed.User, Name: deed.What, Error: cause.Value, Data: plainStack(cause.Stack)})
}

// stackDetails finds what differs between two panics in one place: the goroutine, the arguments and the offsets in the code.
var stackDetails = regexp.MustCompile(`(?m)^goroutine .*\n|\([^()]*\)$| \+0x\w+$| in goroutine \d+$`)

// plainStack returns the calls that lead from the driver to a panic.
func plainStack(stack string) []byte {
	lines := slices.Collect(strings.Lines(stackDetails.ReplaceAllString(stack, "")))
	if last := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "/actors.") }); last > 0 {
		lines = lines[:last]
	}
	if first := slices.Index(lines, "panic\n"); first >= 0 {
		lines = lines[first:]
	}
	return []byte(strings.Join(lines, ""))
}

// Close records the end of the life. A state that is sound gets a last mark.
func (r *Recorder) Close(why string, failure error) {
	if failure == nil {
		r.mark(r.now())
	}
	r.addNow(tape.Entry{Kind: tape.Close, Name: why, Error: errorText(failure)})
}

// Stamp records how far the world has ticked.
func (r *Recorder) Stamp() {
	if at := r.now(); r.HasTicked() && !r.markIfAffordable(at) {
		r.add(&tape.Entry{Kind: tape.Mark, Moment: at})
	}
}

func (r *Recorder) markIfAffordable(at tape.Moment) bool {
	return r.marker.affords(at.Time) && r.mark(at)
}

func (r *Recorder) mark(at tape.Moment) bool {
	data := r.marker.take(r.world, at.Time)
	if data != nil {
		r.add(&tape.Entry{Kind: tape.Mark, Moment: at, Data: data})
	}
	return data != nil
}

// Begin writes the entries that follow a keyframe. kind is tape.Open or tape.Keyframe.
func (r *Recorder) Begin(kind tape.Kind) tape.Moment {
	w, at := r.world, r.now()
	r.add(&tape.Entry{Kind: kind, Moment: at, Name: w.Experience()})
	for _, p := range w.seats {
		r.add(&tape.Entry{Kind: tape.Present, Moment: at, User: p.User()})
		r.users |= tape.UsersOf(p.User())
	}
	r.Broken, r.marker.sums, r.marker.loaded = false, nil, w.loaded
	r.mark(at)
	return at
}

// pendingNote is a note whose outcome is not known yet. The zero value is that of a world which is not recorded.
type pendingNote struct {
	recorder *Recorder
	index    int
}

// note tells the recording's readers what the running input has led to.
func (w *World) note(e tape.Entry) pendingNote {
	r := w.recorder
	if r == nil || r.running == nil {
		return pendingNote{}
	}
	if e.Kind == tape.Join {
		r.users |= tape.UsersOf(e.User)
	}
	r.notes = append(r.notes, e)
	return pendingNote{r, len(r.notes) - 1}
}

// noteCommand is note for a stored command. other is the world at its other end.
func (w *World) noteCommand(kind tape.Kind, user, other string, command Packed) pendingNote {
	if w.recorder == nil {
		return pendingNote{}
	}
	e := tape.Entry{Kind: kind, User: user, Key: other, Name: command.Name}
	command = w.game.withoutSecrets(command, &e)
	e.Version, e.Data = uint64(command.Version), command.Data
	return w.note(e)
}

// ended completes the note, and returns err.
func (n pendingNote) ended(err error) error {
	if n.recorder != nil {
		n.recorder.notes[n.index].Error = errorText(err)
	}
	return err
}
