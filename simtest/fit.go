package simtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/sim/simtape"
)

// shapes records how a scenario draws its choices. A schedule holds the values by their places, so once the scenario draws in
// another way, they mean something else.
//
// The text of a shape has a word for each draw: its range, and which of the task's call sites has made it, counted in the order
// of their first draws. A bar follows the last draw before a wait. So "4@1 3@2 | 4@1" has no file or line in it, and outlasts
// edits that leave the draws alone.
type shapes map[simtape.Stream][]draw

type draw struct {
	n, step int
	site    site
}

type site struct {
	file string
	line int
}

func (s shapes) add(stream simtape.Stream, d draw) { s[stream] = append(s[stream], d) }

// texts is for a run that has ended at lastStep, perhaps before all of that step's draws.
func (s shapes) texts(lastStep int) map[simtape.Stream]string {
	texts := make(map[simtape.Stream]string, len(s))
	for stream, draws := range s {
		var sites []site
		var words []string
		for i, d := range draws {
			if !slices.Contains(sites, d.site) {
				sites = append(sites, d.site)
			}
			words = append(words, fmt.Sprintf("%d@%d", d.n, 1+slices.Index(sites, d.site)))
			if last := i == len(draws)-1; last && d.step < lastStep || !last && draws[i+1].step != d.step {
				words = append(words, "|")
			}
		}
		texts[stream] = strings.Join(words, " ")
	}
	return texts
}

// judge holds a run that has passed to the schedule that it has followed. A schedule with no shapes was written by a version
// that promised to follow it as far as it fits, so it gets only a warning.
func (s *schedule) judge(out outcome) (failure *Failure, warning string) {
	misfit := s.misfit(out)
	if misfit == "" {
		return nil, ""
	}
	message := "the run has passed, but it is not the run that the schedule was written for, so it says nothing about that bug:\n" + misfit +
		"\nRun seeds with the bug in place, and write the schedule again."
	if s.shapes == nil {
		return nil, message
	}
	return &Failure{Check: checkFits, Message: message}, ""
}

func (s *schedule) misfit(out outcome) string {
	for _, stream := range sortedStreams(s.shapes) {
		was, is := strings.Fields(s.shapes[stream]), strings.Fields(out.shapes[stream])
		draws := 0
		for i := range min(len(was), len(is)) {
			if was[i] != is[i] {
				return fmt.Sprintf("after %d draws, %s %s, and it used to %s", draws, stream.Of, describeDraw(is[i], "s"), describeDraw(was[i], ""))
			}
			if was[i] != "|" {
				draws++
			}
		}
	}
	if len(out.unused) == 0 {
		return ""
	}
	c := out.unused[0]
	if c.Kind == simtape.Number || c.Kind == simtape.Action {
		return fmt.Sprintf("%s never makes its draw number %d", c.Of, c.Index+1)
	}
	return fmt.Sprintf("the fault %s never gets its chance number %d in %s", c.Kind, c.Index+1, c.Of)
}

// describeDraw puts a word of a shape as a verb with the given ending.
func describeDraw(word, ending string) string {
	n, site, isDraw := strings.Cut(word, "@")
	if !isDraw {
		return "wait" + ending
	}
	return fmt.Sprintf("draw%s one of %s values at call site %s", ending, n, site)
}
