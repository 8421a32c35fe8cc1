package replay

import (
	"cmp"
	"fmt"

	"github.com/greenroom/greenroom/internal/text/terminal"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// unreplayed counts the inputs that a playhead has passed over. A run that has missed some does not show that a bug is mended.
type unreplayed struct {
	inputs int
	gap    string // describes the gap that the playhead is in, or is empty
	first  string // describes the first gap that has cost an input
}

// follow takes note of a move, and of whether the playhead was adrift before it.
func (u *unreplayed) follow(m move, wasAdrift bool) {
	switch {
	case m.kind == restored:
		u.gap = ""
		return
	case m.kind != lost && !wasAdrift:
		return
	case u.gap == "" && (m.kind == lost || m.item.Kind == tape.Gap):
		u.gap = describeGap(m.item)
	}
	// A panic in a gap counts even if the gap has swallowed the input that caused it.
	if m.item.Kind.IsInput() || m.item.Kind == tape.Panic && u.gap != "" && u.inputs == 0 {
		u.inputs++
		if u.first == "" {
			u.first = cmp.Or(u.gap, describeGap(m.item))
		}
	}
}

func describeGap(item *recording.Item) string {
	why := "no kept checkpoint leads up to it"
	switch {
	case item.Kind == tape.Gap && item.Name == recording.ErasedInput:
		why = "a user was erased"
	case item.Kind == tape.Gap:
		why = terminal.Line(item.Error)
	case item.Name == "WorkDone":
		why = "background work ends that began before the kept checkpoint"
	}
	return fmt.Sprintf("the gap at tick %d at %s (%s)", item.Tick, item.Time.UTC().Format(recording.TimeLayout), why)
}

// err is nil if every input was run.
func (u *unreplayed) err() error {
	if u.inputs == 0 {
		return nil
	}
	return fmt.Errorf("%w: nothing has failed, but %d of the inputs could not be run, starting with %s; export a span that has no gap",
		ErrNotRecorded, u.inputs, u.first)
}
