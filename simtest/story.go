package simtest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/sim/simstate"
)

// line is one entry in a run's story: something that the game's authors would recognise, and what came of it.
type line struct {
	step      int
	at        time.Duration
	kind      lineKind
	who, text string
	changes   []simstate.Change
	results   []string
	repeats   int // how many later ticks it stands for too
}

type lineKind uint8

const (
	linePlain lineKind = iota
	lineHook           // left out if nothing came of it
	lineTick           // the same, and merged with those that follow it
	lineFault
)

func (l *line) isEmptyHook() bool {
	return (l.kind == lineHook || l.kind == lineTick) && len(l.changes)+len(l.results) == 0
}

func (l line) heading() string {
	if l.repeats > 0 {
		return fmt.Sprintf("%s, %d times", l.text, l.repeats+1)
	}
	return l.text
}

// outcomes lists what came of it, with at most so many of the changes.
func (l line) outcomes(shown int) (parts []string) {
	for _, change := range l.changes[:min(shown, len(l.changes))] {
		parts = append(parts, change.String())
	}
	if rest := len(l.changes) - shown; rest > 0 {
		parts = append(parts, fmt.Sprintf("%d more fields", rest))
	}
	return append(parts, l.results...)
}

// String returns all but the time and who it is about.
func (l line) String() string {
	const shownChanges = 6
	if parts := l.outcomes(shownChanges); len(parts) > 0 {
		return l.heading() + ": " + strings.Join(parts, "; ")
	}
	return l.heading()
}

// condense leaves out the hooks that did nothing, and merges ticks between which nothing else happened.
func condense(lines []*line) (story []line) {
	ticksFrom := 0 // the story has only ticks from here on
	for _, l := range lines {
		switch {
		case l.isEmptyHook():
		case l.kind != lineTick || len(l.results) > 0:
			story = append(story, *l)
			ticksFrom = len(story)
		default:
			if i := slices.IndexFunc(story[ticksFrom:], func(tick line) bool { return tick.who == l.who && tick.text == l.text }); i >= 0 {
				story[ticksFrom+i].absorb(l)
			} else {
				story = append(story, *l)
			}
		}
	}
	return story
}

// absorb makes a tick's line stand for a later tick too.
func (l *line) absorb(later *line) {
	l.repeats++
	for _, change := range later.changes {
		if i := slices.IndexFunc(l.changes, func(c simstate.Change) bool { return c.Path == change.Path }); i >= 0 {
			l.changes[i].After = change.After
		} else {
			l.changes = append(l.changes, change)
		}
	}
	l.changes = slices.DeleteFunc(l.changes, func(c simstate.Change) bool { return c.Before == c.After })
}

// linesToShow chooses at most shownLines. What goes first is a line that changes nothing and has come twice before, as in a
// client's loop, and then the middle of the story, apart from its faults.
func linesToShow(story []line) []bool {
	const firstLines, lastLines = 20, 10
	shown, count := slices.Repeat([]bool{true}, len(story)), len(story)
	leaveOut := func(isNeedless func(i int) bool) {
		for i := firstLines; i < len(story)-lastLines && count > shownLines; i++ {
			if shown[i] && isNeedless(i) {
				shown[i] = false
				count--
			}
		}
	}
	if count > shownLines {
		seen := map[string]int{}
		for i, l := range story[:len(story)-lastLines] {
			words := digits.ReplaceAllString(l.who+l.String(), "")
			seen[words]++
			if i >= firstLines && seen[words] > 2 && len(l.changes) == 0 && l.kind != lineFault {
				shown[i] = false
				count--
			}
		}
	}
	leaveOut(func(i int) bool { return story[i].kind != lineFault })
	leaveOut(func(int) bool { return true })
	return shown
}
