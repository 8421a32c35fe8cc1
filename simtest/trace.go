package simtest

import (
	"context"
	"fmt"
	"hash/crc32"
	"log/slog"
	"reflect"
	"strings"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// trace describes a run in words, at two levels: every step with its notes, and the story, which has only what the game's
// authors would recognise. One seed must give one trace, so nothing that varies, such as an address, may enter it.
type trace struct {
	sim   *Sim
	steps []Step
	story []*line
	// commands holds the commands that wait for their replies, with the line of the handler once that has run.
	commands map[*driver.Request]*line
	stored   map[saveload.Key]simstate.State // as last told
}

func newTrace(s *Sim) *trace {
	return &trace{sim: s, commands: map[*driver.Request]*line{}, stored: map[saveload.Key]simstate.State{}}
}

func (t *trace) add(on *process, task *engine.Task, event string) {
	step := Step{At: t.sim.core.Elapsed(), Actor: task.Name, Event: event}
	if on != nil {
		step.Server = on.name
	}
	if on == nil || task.IsActor() {
		step.task = task.ID // a runtime's many jobs of one name share a lane
	}
	t.steps = append(t.steps, step)
}

// note adds to the present step, and not to the story.
func (t *trace) note(text string) {
	if last := len(t.steps) - 1; last >= 0 {
		t.steps[last].Notes = append(t.steps[last].Notes, text)
	}
}

// tell adds to the story, and not to the present step.
func (t *trace) tell(who, text string) *line {
	l := &line{step: len(t.steps), at: t.sim.core.Elapsed(), who: who, text: text}
	t.story = append(t.story, l)
	return l
}

func (t *trace) tellAndNote(who, text string) *line {
	t.note(text)
	return t.tell(who, text)
}

// log tells what the running task has said.
func (t *trace) log(text string) *line {
	who := "scenario"
	if last := len(t.steps) - 1; last >= 0 {
		who = t.sim.onServer(strings.TrimPrefix(t.steps[last].Actor, "GameState "))
	}
	return t.tellAndNote(who, text)
}

func (t *trace) fault(text string) {
	t.note("fault: " + text)
	t.markFault(t.tell("fault", text))
}

func (t *trace) markFault(l *line) {
	l.kind = lineFault
	if l.step > 0 {
		t.steps[l.step-1].faulty = true
	}
}

func (t *trace) addChanges(l *line, changes []simstate.Change) {
	for _, change := range changes {
		t.note(change.String())
	}
	l.changes = append(l.changes, changes...)
}

func (t *trace) addResult(l *line, text string) {
	t.note(text)
	l.results = append(l.results, text)
}

// tellLoaded puts the components that come into a world in one step on one line.
func (t *trace) tellLoaded(who string, component simstate.Change) {
	const loads = "loads"
	last := len(t.story) - 1
	if last < 0 || t.story[last].step != len(t.steps) || t.story[last].text != loads {
		t.tell(who, loads)
	}
	t.addChanges(t.story[len(t.story)-1], []simstate.Change{component})
}

func (t *trace) tellCall(who string, call driver.GameCall, nested bool) *line {
	if call.Type == nil {
		l := t.tell(who, call.String())
		if call.User != "" {
			l.text += " for " + call.User
		}
		l.kind = lineHook
		if call.Hook == "Tick" {
			l.kind = lineTick
		}
		return l
	}
	var words string
	switch {
	case call.Hook != "":
		words = "takes back the letter"
	case call.Request != nil:
		words = senderOf(call.User) + " gives"
	case nested || call.User != "":
		words = "game code, as " + senderOf(call.User) + ", gives"
	case call.InLetter:
		words = "a letter brings"
	default:
		words = "a timer gives"
	}
	l := t.tellAndNote(who, words+" "+describeCommand(call.Type, call.Command))
	if _, waits := t.commands[call.Request]; waits {
		t.commands[call.Request] = l
	}
	return l
}

func (t *trace) endCall(l *line, call driver.GameCall, err error) {
	if err != nil && call.Request == nil { // a caller's error is told with the reply
		t.addResult(l, "fails: "+err.Error())
	}
	if last := len(t.story) - 1; t.story[last] == l && l.isEmptyHook() {
		t.story = t.story[:last]
	}
}

func senderOf(user string) string {
	if user == "" {
		return "the host"
	}
	return user
}

func (t *trace) begin(on *process, step engine.Step) {
	t.add(on, step.Task, eventOf(step))
	switch m := step.Message.(type) {
	case nil, actor.SystemMessage, actor.AutoReceiveMessage:
	case *messages.Command:
		// A cluster's relay gets the command too, but only passes it on.
		if world, isWorld := strings.CutPrefix(step.Task.Name, "GameState "); isWorld {
			t.awaitReply(t.sim.onServer(world), m)
		}
	default:
		if on == nil { // it is one of the test's own actors
			t.tell(step.Task.Name, eventOf(step))
		}
	}
}

func (t *trace) awaitReply(who string, m *messages.Command) {
	if _, known := t.commands[&m.Request]; known {
		return
	}
	t.commands[&m.Request] = nil
	m.Reply.OnResolve(func(reply any, err error) {
		handled, result := t.commands[&m.Request], "replies "+simstate.Show(reply)
		delete(t.commands, &m.Request)
		if err != nil {
			result = "fails: " + err.Error()
		} else if m.Durable {
			result += ", as durable"
		}
		switch {
		case handled == nil:
			handled = t.tell(who, fmt.Sprintf("%s of %s reaches no handler", describeCommand(m.Request.Type, m.Request.Command), senderOf(m.User)))
		case handled.step != len(t.steps):
			handled = t.tell(who, fmt.Sprintf("%s of %s, from step %d", m.Request.Type.Name, senderOf(m.User), handled.step))
		}
		t.note(m.Request.Type.Name + " " + result)
		handled.results = append(handled.results, result)
	})
}

func eventOf(step engine.Step) string {
	if step.Message == nil {
		return "runs"
	}
	return "gets " + describe(step.Payload())
}

func describe(message any) string {
	switch m := message.(type) {
	case *actor.MessageEnvelope:
		return describe(m.Message)
	case *messages.Command:
		text := fmt.Sprintf("command %s %s", m.Request.Type.Name, simstate.Show(m.Request.Command))
		if m.User != "" {
			text += " from " + m.User
		}
		return text
	case *messages.Commit:
		keys := make([]string, len(m.Changes))
		for i := range m.Changes {
			keys[i] = m.Changes[i].Key.String()
		}
		return "Commit of " + strings.Join(keys, ", ")
	case *messages.Load:
		return "Load of " + m.Key.String()
	case *messages.Open:
		return "Open of " + m.Name
	case *messages.Join:
		return "Join of " + m.User
	case *messages.Leave:
		return "Leave of " + m.User
	case *messages.Evict:
		return "Evict of " + m.User
	case messages.Progress:
		return "Progress to " + m.State.String()
	case interface{ TraceText() string }: // what cluster nodes say to each other
		return m.TraceText()
	case string:
		return fmt.Sprintf("%q", m)
	}
	name := strings.TrimLeft(reflect.TypeOf(message).String(), "*")
	return name[strings.Index(name, ".")+1:]
}

func describeCommand(t *driver.CommandType, command any) string {
	data, _ := codec.Marshal(command) // it has been copied, which is as strict
	return withValue(t.Name, data)
}

// withValue puts an encoded value after its name, unless it has no fields.
func withValue(name string, data []byte) string {
	if value := simstate.ShowData(data); value != "{}" {
		return name + " " + value
	}
	return name
}

func describeWrite(w *saveload.Write) string {
	if w.Kind != saveload.WritePut {
		return fmt.Sprintf("a write to %v", w.Key)
	}
	return fmt.Sprintf("%v (%d bytes, checksum %08x)", w.Key, len(w.Record.Data), crc32.ChecksumIEEE(w.Record.Data))
}

func (t *trace) landed(w *saveload.Write, head saveload.Head) {
	switch w.Kind {
	case saveload.WritePut:
		t.note(fmt.Sprintf("stored as revision %d: %s", head.Revision, describeWrite(w)))
	case saveload.WriteDelete:
		t.note(fmt.Sprintf("stored: %v is deleted", w.Key))
	case saveload.WriteClaim:
		t.note(fmt.Sprintf("stored: %v is under claim %d", w.Key, head.Epoch))
	}
	if w.Release {
		t.note(fmt.Sprintf("stored: %v is released", w.Key))
	}
}

// committed tells, on one line, the fields that a transaction has changed in the store.
func (t *trace) committed(txn saveload.Txn) {
	var changes []simstate.Change
	var keys []string
	for i := range txn.Writes {
		w := &txn.Writes[i]
		if w.Kind != saveload.WritePut && w.Kind != saveload.WriteDelete {
			continue
		}
		before, now, known := t.stored[w.Key], t.sim.storedState(w), len(changes)
		t.stored[w.Key] = now
		for _, c := range now {
			earlier, _ := before.Find(c.Place)
			changes = append(changes, simstate.Diff(simstate.Name(c.Place), earlier, c.Data)...)
		}
		for _, c := range before {
			if _, kept := now.Find(c.Place); !kept {
				changes = append(changes, simstate.Diff(simstate.Name(c.Place), c.Data, nil)...)
			}
		}
		if len(changes) > known && w.Key.Space == saveload.SpaceWorlds {
			keys = append(keys, w.Key.Name)
		}
	}
	if len(changes) > 0 {
		t.addChanges(t.tell("store", strings.Join(append([]string{"saves"}, keys...), " ")), changes)
	}
}

// logNotes puts a runtime's warnings and errors in the full trace.
type logNotes struct{ sim *Sim }

func (l logNotes) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (l logNotes) WithAttrs([]slog.Attr) slog.Handler               { return l }
func (l logNotes) WithGroup(string) slog.Handler                    { return l }

func (l logNotes) Handle(_ context.Context, r slog.Record) error {
	text := r.Message
	r.Attrs(func(a slog.Attr) bool {
		if a.Key == "error" || a.Key == "panic" {
			text += ": " + a.Value.String()
		}
		return true
	})
	l.sim.notef("logs: %s", text)
	return nil
}

// notef adds to the full trace alone.
func (s *Sim) notef(format string, args ...any) {
	if s.trace != nil {
		s.trace.note(fmt.Sprintf(format, args...))
	}
}

// faultf tells of a fault.
func (s *Sim) faultf(format string, args ...any) {
	if s.trace != nil {
		s.trace.fault(fmt.Sprintf(format, args...))
	}
}
