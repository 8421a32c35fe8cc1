package replay

import (
	"fmt"
	"strings"

	"github.com/greenroom/greenroom/internal/text/terminal"
)

// Report is what [Replay.Verify] has found.
type Report struct {
	World string
	// Differences holds the first after each kept checkpoint. It is empty if the replay went as production did.
	Differences []Difference
	// Tick is the one at which the recording ends.
	Tick uint64
	// Ticks and Inputs count what was run, and Comparisons how often the state agreed with the recording.
	Ticks               uint64
	Inputs, Comparisons int
	// Gaps counts those of the recording, such as the inputs that a crash has kept out of it. Skipped counts the inputs that were not run, between a gap or a difference and the next
	// kept checkpoint.
	Gaps, Skipped int
	// NotCompared names the fields of this build of which the recording knows nothing.
	NotCompared []string
}

// Same reports whether nothing differs in what was run. Gaps and Skipped say how much was not.
func (r Report) Same() bool { return len(r.Differences) == 0 }

// String sums the report up, and explains its first difference.
func (r Report) String() string {
	text := fmt.Sprintf("world %q: %d ticks and %d inputs were run, and the state agreed with the recording %d times", r.World, r.Ticks, r.Inputs, r.Comparisons)
	if r.Gaps+r.Skipped > 0 {
		text += fmt.Sprintf("; %d gaps, %d inputs passed over", r.Gaps, r.Skipped)
	}
	if len(r.NotCompared) > 0 {
		text += "; not compared: " + strings.Join(r.NotCompared, ", ")
	}
	if !r.Same() {
		text += fmt.Sprintf("\nThe first of %d differences is at %v", len(r.Differences), r.Differences[0])
	}
	return text
}

// Difference is a place at which a replay does not go as production did.
type Difference struct {
	// Input is the first that differs, if Exact. Otherwise the recording has no checksums just before and after it. The difference
	// then arose at or after FromTick, and Input is the first since then that changes the field: see [Replay.WriteBaseline].
	Input    Input
	Exact    bool
	FromTick uint64
	// Component and Field are empty if it is the input's outcome that differs. The runtime's own state has no component.
	Component, Field string
	// What says in words how the two differ.
	What  string
	Cause Cause
	// Hint, unless empty, names fused floating point as a possible cause.
	Hint string
}

// String explains the difference in a few lines.
func (d Difference) String() string {
	lines := []string{d.Input.String(), terminal.Line(d.What) + "."}
	if !d.Exact {
		lines = append(lines, fmt.Sprintf("The state last agreed at tick %d, and that input is the first suspect since then.", d.FromTick))
	}
	lines = append(lines, d.Cause.String())
	if d.Hint != "" {
		lines = append(lines, d.Hint)
	}
	return strings.Join(lines, "\n\t")
}

// Cause is why a replay differs.
type Cause uint8

// The causes. All but NotDeterministic mean that the replay came out the same each time that it was run.
const (
	NewBuild         Cause = iota + 1 // another program made the recording
	NewContent                        // the same program did, with other content
	NotDeterministic                  // the same inputs have given this build different results
	Unrecorded                        // the same program and content depend on something that is not an input
	Secrets                           // game code was given commands without their secret fields
)

// String explains the cause in a sentence or two.
func (c Cause) String() string {
	return map[Cause]string{
		NewBuild:   "Another build made the recording, and this one gives the same result each time: the code has changed.",
		NewContent: "The recording was made with other content.",
		NotDeterministic: "The game code is not deterministic: the same inputs give it different results. " +
			"Look for a walk over a map, time.Now, the global rand or a goroutine; greenroom-vet finds those.",
		Unrecorded: "This very build made the recording, and gives the same result each time now. So the game code depends on something " +
			"that is not recorded, such as a global variable, a file, the date, or an unexported field that Start does not rebuild.",
		Secrets: `The recording leaves out fields with the tag record:"-", and the game code may depend on them.`,
	}[c]
}
