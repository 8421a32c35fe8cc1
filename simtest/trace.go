package simtest

import (
	"context"
	"fmt"
	"hash/crc32"
	"log/slog"
	"reflect"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const maxValueBytes = 160

// trace describes a run in words. Two runs are alike if their traces are, so nothing that varies, such as an address or a
// generated name, may enter it, and all that game code decides should.
type trace struct {
	steps  []Step
	states map[string]string // the bytes of each component as last noted
}

func (t *trace) add(at time.Duration, on *process, task *engine.Task, event string) {
	step := Step{At: at, Actor: task.Name, Event: event}
	if on != nil {
		step.Server = on.name
	}
	t.steps = append(t.steps, step)
}

func (t *trace) note(text string) {
	if last := len(t.steps) - 1; last >= 0 {
		t.steps[last].Notes = append(t.steps[last].Notes, text)
	}
}

func (t *trace) begin(on *process, step engine.Step) {
	if step.Message == nil {
		t.add(step.At, on, step.Task, "runs")
		return
	}
	t.add(step.At, on, step.Task, "gets "+describe(step.Payload()))
	if m, ok := step.Message.(*messages.Command); ok {
		m.Reply.OnResolve(func(reply any, err error) {
			if err != nil {
				t.note(fmt.Sprintf("%s fails: %v", m.Request.Type.Name, err))
			} else {
				t.note(fmt.Sprintf("%s is answered with %s", m.Request.Type.Name, show(reply)))
			}
		})
	}
}

func describe(message any) string {
	switch m := message.(type) {
	case *actor.MessageEnvelope:
		return describe(m.Message)
	case *messages.Command:
		text := fmt.Sprintf("command %s %s", m.Request.Type.Name, show(m.Request.Command))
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

func show(value any) string {
	if value == nil {
		return "null"
	}
	data, _ := codec.Marshal(value) // a checkpoint reports a value that cannot be saved
	return showBytes(data)
}

// showBytes cuts a long value short, and adds a checksum so that two that differ still look different.
func showBytes(data []byte) string {
	text, err := codec.ToJSON(data)
	if err == nil && len(text) <= maxValueBytes {
		return string(text)
	}
	start := strings.ToValidUTF8(string(text[:min(len(text), maxValueBytes)]), "")
	return fmt.Sprintf("%s… (%d bytes, checksum %08x)", start, len(data), crc32.ChecksumIEEE(data))
}

func (t *trace) observe(event any) {
	played, ok := event.(driver.Played)
	if !ok {
		return
	}
	played.World.EachComponent(func(name, user string, value any) {
		if user != "" {
			name += " of " + user
		}
		data, _ := codec.Marshal(value) // as in show
		if key := played.World.Name() + "\x00" + name; t.states[key] != string(data) {
			t.states[key] = string(data)
			t.note(name + " = " + showBytes(data))
		}
	})
}

func (t *trace) landed(w *saveload.Write, head saveload.Head) {
	switch w.Kind {
	case saveload.WritePut:
		t.note(fmt.Sprintf("stored: %v, revision %d (checksum %08x)", w.Key, head.Revision, crc32.ChecksumIEEE(w.Record.Data)))
	case saveload.WriteDelete:
		t.note(fmt.Sprintf("stored: %v is deleted", w.Key))
	case saveload.WriteClaim:
		t.note(fmt.Sprintf("stored: %v is under claim %d", w.Key, head.Epoch))
	}
	if w.Release {
		t.note(fmt.Sprintf("stored: %v is released", w.Key))
	}
}

// logNotes puts a runtime's warnings and errors in the trace.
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
	l.sim.Logf("logs: %s", text)
	return nil
}
