package simtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/sim/simtape"
	"github.com/greenroom/greenroom/internal/text/terminal"
)

// shownSteps bounds a trace in a terminal.
const shownSteps = 200

// Report says what a scenario's runs came to.
type Report struct {
	// Runs counts the seeds that ran, the one that failed included, and Steps their steps before any shrinking.
	Runs, Steps int
	// Reached says in how many runs each state or fault came about, those of [Sim.Reached] included.
	Reached map[string]int
	// Failure is nil if every run passed.
	Failure *Failure
}

// String lists what was reached.
func (r Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d runs, %d steps. Runs that reached each state:", r.Runs, r.Steps)
	for _, state := range slices.Sorted(maps.Keys(r.Reached)) {
		fmt.Fprintf(&text, "\n%8d  %s", r.Reached[state], terminal.Line(state))
	}
	return text.String()
}

// Failure is a run that broke a check.
type Failure struct {
	Seed uint64
	// Check names the invariant, the assertion or the built-in check, and Message says how it was broken.
	Check, Message string
	// Steps is the shrunk trace, whose last step broke the check. It is empty on threads, and for code that blocks.
	Steps []Step

	foundAfter int // steps, before shrinking
	tape       simtape.Tape
}

// Step is one thing that happened in a run: an actor handled a message, or a client or a job ran until it had to wait.
type Step struct {
	// At is the virtual time.
	At time.Duration
	// Server is empty for a client.
	Server, Actor, Event string
	// Notes say what came of it: changes of state, replies, writes, faults and [Sim.Logf].
	Notes []string
}

// String returns the step and its notes, a line each.
func (s Step) String() string {
	line := terminal.Line(fmt.Sprintf("%-8v %s %s", s.At, s.lane(), s.Event))
	for _, note := range s.Notes {
		line += "\n                 · " + terminal.Line(note)
	}
	return line
}

func (s Step) lane() string {
	if s.Server == "" {
		return s.Actor
	}
	return s.Server + ": " + s.Actor
}

// String returns the broken check and the numbered trace, or the end of a long one.
func (f *Failure) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d breaks %q:\n", f.Seed, f.Check)
	for line := range strings.Lines(f.Message) {
		fmt.Fprintf(&text, "    %s\n", terminal.Line(strings.TrimSuffix(line, "\n")))
	}
	if len(f.Steps) > 0 {
		fmt.Fprintf(&text, "%s:\n", f.length())
	}
	for i := max(0, len(f.Steps)-shownSteps); i < len(f.Steps); i++ {
		fmt.Fprintf(&text, "%5d  %v\n", i+1, f.Steps[i])
	}
	return text.String()
}

func (f *Failure) length() string {
	if f.foundAfter > len(f.Steps) {
		return fmt.Sprintf("%d steps, shrunk from %d", len(f.Steps), f.foundAfter)
	}
	return fmt.Sprintf("%d steps", len(f.Steps))
}

// divergence compares two traces of one seed.
func divergence(seed uint64, first, second []Step) *Failure {
	same := 0
	for ; same < min(len(first), len(second)); same++ {
		a, b := &first[same], &second[same]
		if a.At != b.At || a.Server != b.Server || a.Actor != b.Actor || a.Event != b.Event || !slices.Equal(a.Notes, b.Notes) {
			break
		}
	}
	if same == len(first) && same == len(second) {
		return nil
	}
	show := func(steps []Step) string {
		if same == len(steps) {
			return "(the run has ended)"
		}
		return steps[same].String()
	}
	return &Failure{
		Seed: seed, Check: checkDeterministic, Steps: first[:min(same+1, len(first))],
		Message: fmt.Sprintf("two runs of this seed first differ at step %d. Look there for a walk over a map, the real clock, "+
			"a goroutine, a random number or state that outlasts a run.\n one:  %s\n then: %s", same+1, show(first), show(second)),
	}
}
