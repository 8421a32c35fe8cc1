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

// shownLines bounds a trace in a terminal.
const shownLines = 100

// Report says what a scenario's runs came to.
type Report struct {
	// Runs counts the seeds that ran, the one that failed included, and Steps their steps before any shrinking.
	Runs, Steps int
	// Reached says in how many runs each state or fault came about, those of [Sim.Reached] included.
	Reached map[string]int
	// Failure is nil if every run passed.
	Failure *Failure

	misfit string // of a schedule that is too old to be held to its scenario
}

// String lists what was reached.
func (r Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d runs, %d steps. Runs that reached each state:", r.Runs, r.Steps)
	for _, state := range slices.Sorted(maps.Keys(r.Reached)) {
		fmt.Fprintf(&text, "\n%8d  %s", r.Reached[state], terminal.Line(state))
	}
	if r.misfit != "" {
		fmt.Fprintf(&text, "\nWARNING: %s", terminal.Lines(r.misfit))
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

	kind       string   // tells the failures of one check apart, so that shrinking keeps to one
	callers    []string // of an assertion
	story      []line
	foundAfter int // steps, before shrinking
	tape       simtape.Tape
	shapes     map[simtape.Stream]string
	command    string // that replays it, if it is known
}

// Step is one thing that happened in a run: an actor handled a message, or a client or a job ran until it had to wait.
type Step struct {
	// At is the virtual time.
	At time.Duration
	// Server is empty for a client.
	Server, Actor, Event string
	// Notes say what came of it: changes of state, replies, writes, faults and [Sim.Logf].
	Notes []string

	task   int // tells actors and clients of one name apart
	faulty bool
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

// String returns the broken check, and the shrunk run in the game's words: commands, replies, timeouts, letters, timers, faults,
// [Sim.Logf], and changes to live and stored fields. It says so if it leaves out part of a long one.
func (f *Failure) String() string {
	var text strings.Builder
	f.writeHeading(&text)
	if len(f.story) == 0 {
		f.writeSteps(&text, shownLines)
		return text.String()
	}
	fmt.Fprintf(&text, "What the game saw of %s:\n", f.length())
	leftOut := 0
	for i, shown := range linesToShow(f.story) {
		if !shown {
			leftOut++
			continue
		}
		if leftOut > 0 {
			fmt.Fprintf(&text, "      … %d lines are left out here; SIMTEST_TRACE=full prints all\n", leftOut)
		}
		l := f.story[i]
		fmt.Fprintf(&text, "%5d  %s\n", l.step, terminal.Line(fmt.Sprintf("%-8v %s: %v", l.at, l.who, l)))
		leftOut = 0
	}
	return text.String()
}

// Full returns the broken check and every step of the shrunk run, the runtime's own too.
func (f *Failure) Full() string {
	var text strings.Builder
	f.writeHeading(&text)
	f.writeSteps(&text, len(f.Steps))
	return text.String()
}

func (f *Failure) writeHeading(text *strings.Builder) {
	if f.Check == checkReaches {
		fmt.Fprintf(text, "the search breaks %q:\n", f.Check)
	} else {
		fmt.Fprintf(text, "seed %d breaks %q:\n", f.Seed, f.Check)
	}
	for line := range strings.Lines(f.explanation()) {
		fmt.Fprintf(text, "    %s\n", terminal.Line(strings.TrimSuffix(line, "\n")))
	}
}

func (f *Failure) explanation() string {
	if len(f.callers) == 0 {
		return f.Message
	}
	return f.Message + "\ncalled from " + strings.Join(f.callers, ", from ")
}

// writeSteps writes the last steps.
func (f *Failure) writeSteps(text *strings.Builder, shown int) {
	if len(f.Steps) == 0 {
		return
	}
	fmt.Fprintf(text, "%s:\n", f.length())
	first := max(0, len(f.Steps)-shown)
	if first > 0 {
		fmt.Fprintf(text, "      … the first %d steps are left out; SIMTEST_TRACE=full prints all\n", first)
	}
	for i := first; i < len(f.Steps); i++ {
		fmt.Fprintf(text, "%5d  %v\n", i+1, f.Steps[i])
	}
}

func (f *Failure) length() string {
	if f.foundAfter > len(f.Steps) {
		return fmt.Sprintf("%d steps, shrunk from %d", len(f.Steps), f.foundAfter)
	}
	return fmt.Sprintf("%d steps", len(f.Steps))
}
