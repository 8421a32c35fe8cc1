package simtest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/sim/simcheck"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// resumesPerRun bounds what the check of ResumesAlike costs in a long run.
const resumesPerRun = 12

// resumer takes worlds through resumes in the middle of a run that repeats an unbroken one. The scenario cannot tell, so the two
// runs must come out alike.
type resumer struct {
	every int // so many turns pass between two resumes; 0 in an unbroken run
	turns int // the steps so far in which a stored world has run game code
	// The marks that the journal had at the first resume, and at the one after which nothing could be compared any more.
	firstAt, incomparableAt int
	lost                    []lostField
}

type lostField struct {
	at   int // the marks that the journal had
	text string
}

func newResumer(every int) resumer {
	return resumer{every: every, firstAt: math.MaxInt, incomparableAt: math.MaxInt}
}

// afterTurn ends a step in which a world has run game code.
func (r *resumer) afterTurn(s *Sim, w *driver.World) {
	// A world that is never stored never resumes.
	if !w.CanRehearseResume() || !s.store.holdsCheckpoint(w.Name()) {
		return
	}
	r.turns++
	if r.every == 0 || r.turns%r.every != 0 || s.failure != nil {
		return
	}
	at := len(s.journal.marks)
	r.firstAt = min(r.firstAt, at)
	journal, draws := s.journal, s.draws
	s.journal = nil // what Start logs is not in the unbroken run
	resume := s.checks.Rehearse(w)
	s.journal = journal
	if !resume.Comparable || s.draws != draws {
		r.incomparableAt = at
		s.core.Halt()
		return
	}
	for _, text := range resume.Lost {
		r.lost = append(r.lost, lostField{at, text})
	}
	s.narrator.resumed(w, resume.Lost)
}

// likeness is how a run with resumes compares with the unbroken one.
type likeness int

const (
	alikeToTheEnd likeness = iota
	// changedByResume means that the runs differ after a resume that changed a field, or left nothing to compare.
	changedByResume
	// unexplained means that they differ though no resume had changed anything, as runs that are not deterministic do.
	unexplained
)

// resumed repeats a run that has passed, with resumes. If the two differ, the outcome has a failure only if the resumes are to
// blame: game code was given the very same, and made something else of it.
func (x *explorer) resumed(p plan, unbroken outcome) (out outcome, _ likeness) {
	p.repeat, p.resumeEvery, p.maxSteps = true, 1+unbroken.resumer.turns/resumesPerRun, x.maxSteps
	out = x.serial(p)
	out.tape, out.shapes = unbroken.tape, unbroken.shapes
	if out.failure != nil && out.failure.Check == simcheck.ResumesAlike {
		return out, changedByResume
	}
	out.failure = nil
	d := firstDifference(unbroken.marks, out.marks, out.resumer.firstAt)
	if d == nil {
		return out, alikeToTheEnd
	}
	var lost []string
	for _, field := range out.resumer.lost {
		if field.at <= d.at && !slices.Contains(lost, field.text) {
			lost = append(lost, field.text)
		}
	}
	if len(lost) == 0 && d.at < out.resumer.incomparableAt {
		return out, unexplained
	}
	isResult := func(m *mark) bool { return m != nil && m.kind == markResult }
	if d.at >= out.resumer.incomparableAt || !isResult(d.first) && !isResult(d.second) || d.first == nil || d.second == nil {
		return out, changedByResume
	}
	const shownFields = 5
	out.trace, out.story = d.upTo(out)
	out.failure = &Failure{Check: simcheck.ResumesAlike, Message: fmt.Sprintf(
		"the run first differs %s\nThe resume has changed these unexported fields. Export them, or rebuild them in Start:\n%s",
		d.describe("when unbroken", "when resumed"), strings.Join(lost[max(0, len(lost)-shownFields):], "\n"))}
	return out, changedByResume
}
