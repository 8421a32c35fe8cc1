package simtest

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"sync/atomic"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simcheck"
	"github.com/greenroom/greenroom/internal/sim/simtape"
)

const (
	defaultSeeds = 200
	// The first seeds, and then one in so many, get the checks that need a second run. It is odd, to meet both strategies.
	firstThorough, thoroughEvery = defaultSeeds, 101
	shrinkBudgetSteps            = 1_500_000
)

// Explore is [Run] without a test: it returns what it found, and reads no environment variable. The error is for an
// option or a schedule that cannot be used.
func Explore(scenario func(*Sim), opts ...Option) (Report, error) {
	o := options{first: 1, seeds: defaultSeeds, maxSteps: 1_000_000, contracts: defaultContracts}
	for _, option := range opts {
		if err := option.apply(&o); err != nil {
			return Report{}, fmt.Errorf("simtest: %w", err)
		}
	}
	if o.threads && o.replay != nil {
		return Report{}, errors.New("simtest: a schedule cannot be replayed on threads")
	}
	if o.replay != nil {
		o.first, o.seeds, o.mustReach = o.replay.seed, 1, nil
	}
	return newSearch(o).run(scenario), nil
}

// explorer makes runs of one scenario, one after another, and holds what they share. A parallel search has one for each core.
type explorer struct {
	options
	scenario func(*Sim)
	system   *engine.System // nil on threads

	// These two are shared with the watchdog.
	seed      atomic.Uint64
	abandoned atomic.Bool

	memo       *simcheck.Memo
	hash       maphash.Seed
	contents   map[contentKey]*experience.Content
	chancesMet map[mapChance]int // by so many runs
	// roomForMarks is a little more than the last journal needed, so that the next seldom has to grow.
	roomForMarks int
}

func newExplorer(o options, scenario func(*Sim)) *explorer {
	x := &explorer{
		options: o, scenario: scenario, hash: maphash.MakeSeed(), memo: simcheck.NewMemo(),
		contents: map[contentKey]*experience.Content{}, chancesMet: map[mapChance]int{},
	}
	if !o.threads {
		x.system = engine.NewSystem()
	}
	return x
}

// try runs one seed. A failure that it returns has not been shrunk yet, since a lower seed may be failing on another core.
func (x *explorer) try(seed uint64) result {
	if x.threads {
		return result{seed: seed, outcome: x.threaded(seed)}
	}
	p := plan{seed: seed, thorough: seed-x.first < firstThorough || seed%thoroughEvery == 0, traced: x.onTrace != nil}
	// State that outlasts a run may show only between the very first two, so those are traced.
	p.traced = p.traced || seed == x.first
	if x.replay != nil {
		p.tape, p.shaped = x.replay.tape, true
	}
	r := result{seed: seed, outcome: x.serial(p)}
	// A fix often takes steps away. The schedule's faults must still strike, or the replay would test nothing.
	for x.replay != nil && x.replay.shapes != nil && r.failure == nil && r.refitted != nil {
		p.tape = r.refitted
		r.outcome = x.serial(p)
	}
	if r.failure == nil && p.thorough {
		r.failure, p.resumes = x.repeat(p, r.outcome)
	}
	if failure := r.failure; failure != nil {
		r.explain = func() *Failure { return x.explainWatched(p, failure) }
	} else if x.replay != nil {
		r.failure, r.misfit = x.replay.judge(r.outcome)
	}
	r.marks = nil
	return r
}

// repeat runs a seed that has passed once more, and says whether a failure is one that needs resumes.
func (x *explorer) repeat(p plan, first outcome) (failure *Failure, needsResumes bool) {
	// A seed that runs alone is being replayed, and must show a walk over a map as surely as a search does.
	repeats := 1 + min(first.chances.extraRepeats(x.chancesMet), repeatsFor(first, 1))
	if x.seeds == 1 {
		repeats = repeatsFor(first, 1)
	}
	if x.contracts&ResumesAlike != 0 && first.resumer.turns > 0 {
		out, found := x.resumed(p, first)
		if out.failure != nil {
			return out.failure, true
		}
		switch found {
		case alikeToTheEnd:
			repeats--
		case unexplained:
			repeats = repeatsFor(first, 1)
		case changedByResume:
		}
	}
	return x.diverges(p, first, repeats), false
}

// repeatsFor returns how often a run is repeated to tell whether it is deterministic, with so many times the usual effort.
func repeatsFor(out outcome, effort int) int {
	const maxRepeats, budgetSteps = 40, 60_000
	return min(effort*maxRepeats, 1+effort*budgetSteps/(1+out.steps))
}

// diverges returns a failure if one of so many repeats of a run is unlike it.
func (x *explorer) diverges(p plan, first outcome, repeats int) *Failure {
	p.repeat = first.failure == nil
	for range repeats {
		again := x.serial(p)
		if d := firstDifference(first.marks, again.marks, math.MaxInt); d != nil {
			f := &Failure{Seed: p.seed, Check: checkDeterministic, Message: fmt.Sprintf("two runs of this seed first differ %s\n"+
				"Look there for a walk over a map, the real clock, a goroutine, a random number or state that outlasts a run.",
				d.describe("in one run", "in another"))}
			f.Steps, f.story = d.upTo(first)
			return f
		}
		if first.failure == nil && again.failure != nil {
			return failedOnlyOnce(again.failure)
		}
	}
	return nil
}

func failedOnlyOnce(failure *Failure) *Failure {
	return &Failure{Check: checkDeterministic, Message: fmt.Sprintf(
		"one run broke %q, and another of the same seed did not; does something outlast a run?\n%s", failure.Check, failure.Message)}
}

func (x *explorer) explainWatched(p plan, failure *Failure) *Failure {
	var explained *Failure
	if stuck := x.watched(func() { explained = x.explain(p, failure) }); stuck != nil {
		return stuck
	}
	explained.Seed = p.seed
	return explained
}

// judge makes the runs that a plan needs to fail.
func (x *explorer) judge(p plan) outcome {
	out := x.serial(p)
	if p.resumes && out.failure == nil {
		steps := out.steps
		out, _ = x.resumed(p, out)
		out.steps = steps
	}
	return out
}

// explain runs a failure again, shrinks it and traces it. One that does not come again is a failure of determinism.
func (x *explorer) explain(p plan, failure *Failure) *Failure {
	if failure.Check == checkDeterministic && len(failure.Steps) > 0 {
		return failure
	}
	alike := func(out outcome) bool {
		return out.failure != nil && out.failure.Check == failure.Check && out.failure.kind == failure.kind
	}
	p.record, p.traced, p.shaped = true, true, true
	out, repeats := x.serial(p), 1
	if failure.Check == checkDeterministic {
		repeats = repeatsFor(out, 5) // it is known to differ, and the search ends as soon as it does
	} else if !alike(out) {
		repeats = repeatsFor(out, 1)
	}
	if differs := x.diverges(p, out, repeats); differs != nil {
		return differs
	}
	if p.resumes {
		out = x.judge(p)
	}
	switch {
	case failure.Check == checkDeterministic:
		return failure
	case !alike(out):
		return failedOnlyOnce(failure)
	}
	found := out.steps
	if p.tape == nil && failure.Check != checkEnds {
		p.tape = simtape.Shrink(out.tape, out.steps, shrinkBudgetSteps, func(tape simtape.Tape, maxSteps int) (simtape.Tape, int, bool) {
			trial := x.judge(plan{
				seed: p.seed, tape: tape, record: true, maxSteps: min(maxSteps, x.maxSteps),
				thorough: p.resumes || failure.Check == simcheck.StoredIsLive && p.thorough, resumes: p.resumes,
			})
			return trial.tape, trial.steps, alike(trial)
		})
		if shrunk := x.judge(p); alike(shrunk) {
			out = shrunk
		}
	}
	failure = out.failure
	failure.Steps, failure.story, failure.foundAfter, failure.tape, failure.shapes = out.trace, out.story, found, out.tape, out.shapes
	return failure
}
