package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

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
	// Kind is "tick", "command", "key", "join", "leave", "connection", "letters", "inbox", "alarms", "work" (the end of background
	// work), "switch", "gap" (the world jumps to the kept checkpoint behind a gap), "open" (the world goes on from its stored state, as
	// after a crash) or "runtime" (the runtime's own books).
	Kind string
	// User is who gave it, or whom it is about. Name is that of a command or a key.
	User, Name string
	// Arguments is those of a command.
	Arguments json.RawMessage
	// Err is what it came to in the replay: a handler's error, a panic, or why this build cannot run it.
	Err error
}

var inputKinds = map[string]string{
	"Tick": "tick", "Enter": "join", "Screen": "join", "Leave": "leave", "Connection": "connection", "Receive": "letters",
	"ReadInbox": "inbox", "Ring": "alarms", "WorkDone": "work", "Load": "switch",
}

func inputOf(m move, at tape.Moment) Input {
	in := Input{Kind: "tick"}
	if m.item != nil {
		in = describe(&m.item.Entry)
	}
	in.Time, in.Tick, in.Err = at.Time.UTC(), at.Tick, cmp.Or(m.problem(), m.outcome.Err)
	return in
}

func describe(e *tape.Entry) Input {
	in := Input{Time: e.Time.UTC(), Tick: e.Tick, Kind: e.Kind.String(), User: e.User}
	switch e.Kind {
	case tape.Command, tape.Press:
		in.Name = e.Name
		in.Arguments, _ = codec.ToJSON(e.Data) // a key has none
	case tape.Input:
		in.Kind = cmp.Or(inputKinds[e.Name], "runtime")
	case tape.Keyframe:
		in.Kind = "gap"
	}
	return in
}

// String returns one line, such as: tick 120 at 2026-03-01 14:03:07.250Z: command Trade {"Item":"sword"} by "eve".
func (in Input) String() string {
	text := fmt.Sprintf("tick %d at %s", in.Tick, in.Time.Format(recording.TimeLayout))
	if in.Kind != "tick" {
		text += ": " + strings.Join(strings.Fields(in.Kind+" "+in.Name), " ")
	}
	if len(in.Arguments) > len("{}") {
		text += fmt.Sprintf(" %.300s", in.Arguments)
	}
	if in.User != "" {
		text += fmt.Sprintf(" by %q", in.User)
	}
	return terminal.Line(text)
}
