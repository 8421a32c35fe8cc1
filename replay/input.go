package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/text/terminal"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// Input is one step of a replay: a tick, or something that came to the world from outside.
type Input struct {
	// Time is when it happened in production. That of a tick is worked out from the entries around it.
	Time time.Time
	// Tick is how many ticks the world has run after it.
	Tick uint64
	// Kind is one of the four below, or history's Command, Key, Join, Leave, Letter, Inbox, Alarm or Switch. One input may bring several
	// letters or alarms. With history.Gap the world jumps to the kept checkpoint behind a gap, and with history.Open it goes on from its
	// stored state, as after a crash.
	Kind history.Kind
	// User is who gave it, or whom it is about. Name is that of a command or a key, or of the first among letters or alarms.
	User, Name string
	// Arguments is those of that command.
	Arguments json.RawMessage
	// Err is what it came to in the replay: a handler's error, a panic, or why this build cannot run it.
	Err error
}

// The kinds of input that a history does not list.
const (
	Tick       history.Kind = "tick"
	Connection history.Kind = "connection" // a player drops or comes back
	Work       history.Kind = "work"       // background work has ended
	Runtime    history.Kind = "runtime"    // the runtime updates its own records
)

var inputKinds = map[string]history.Kind{
	"Tick": Tick, "Enter": history.Join, "Screen": history.Join, "Leave": history.Leave, "Connection": Connection,
	"Receive": history.Letter, "ReadInbox": history.Inbox, "Ring": history.Alarm, "WorkDone": Work, "Load": history.Switch,
}

func inputOf(m move, at tape.Moment) Input {
	in := Input{Kind: Tick}
	if m.item != nil {
		in = describe(&m.item.Entry, m.notes)
	}
	in.Time, in.Tick, in.Err = at.Time.UTC(), at.Tick, cmp.Or(m.problem(), m.outcome.Err)
	return in
}

func describe(e *tape.Entry, notes []tape.Entry) Input {
	in := Input{Time: e.Time.UTC(), Tick: e.Tick, Kind: history.Kind(e.Kind.String()), User: e.User}
	switch e.Kind {
	case tape.Command, tape.Press:
		in.Name = e.Name
		in.Arguments, _ = codec.ToJSON(e.Data) // a key has none
	case tape.Input:
		in.Kind = cmp.Or(inputKinds[e.Name], Runtime)
		if in.Kind == history.Letter || in.Kind == history.Inbox || in.Kind == history.Alarm {
			in.Name, in.Arguments = firstCommandOf(notes)
		}
	case tape.Keyframe:
		in.Kind = history.Gap
	}
	return in
}

func firstCommandOf(notes []tape.Entry) (name string, arguments json.RawMessage) {
	for i := range notes {
		switch note := &notes[i]; note.Kind {
		case tape.Letter, tape.Returned, tape.Inbox, tape.Alarm:
			arguments, _ = codec.ToJSON(note.Data) // the codec has written it
			return note.Name, arguments
		}
	}
	return "", nil
}

// String returns one line, such as: tick 120 at 2026-03-01 14:03:07.250Z: command Trade {"Item":"sword"} by "eve".
func (in Input) String() string {
	text := fmt.Sprintf("tick %d at %s", in.Tick, in.Time.Format(recording.TimeLayout))
	if in.Kind != Tick {
		text += ": " + strings.Join(strings.Fields(string(in.Kind)+" "+in.Name), " ")
	}
	if len(in.Arguments) > len("{}") {
		text += fmt.Sprintf(" %.300s", in.Arguments)
	}
	if in.User != "" {
		text += fmt.Sprintf(" by %q", in.User)
	}
	return terminal.Line(text)
}
