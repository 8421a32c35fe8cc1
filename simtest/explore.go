package simtest

import (
	"errors"
	"fmt"
	"hash/maphash"
	"sync/atomic"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simcheck"
	"github.com/greenroom/greenroom/internal/sim/simtape"
)

const (
	// The first seeds, and then one in so many, run twice to see that they run alike. It is odd, to meet both strategies.
	firstRepeated, repeatEvery = 8, 101
	shrinkBudgetSteps          = 1_500_000
)

// Explore is [Run] without a test: it returns what it found, and reads no environment variable. The error is for an
// option or a schedule that cannot be used.
func Explore(scenario func(*Sim), opts ...Option) (Report, error) {
	o := options{first: 1, seeds: 200, maxSteps: 1_000_000}
	for _, option := range opts {
		if err := option.apply(&o); err != nil {
			return Report{}, fmt.Errorf("simtest: %w", err)
		}
	}
	if o.threads && o.replay != nil {
		return Report{}, errors.New("simtest: a schedule cannot be replayed on threads")
	}
	if o.replay != nil {
		o.first, o.seeds = o.replay.seed, 1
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

	memo     *simcheck.Memo
	hash     maphash.Seed
	contents map[contentKey]*experience.Content
}

func newExplorer(o options, scenario func(*Sim)) *explorer {
	x := &explorer{options: o, scenario: scenario, hash: maphash.MakeSeed(), memo: simcheck.NewMemo(), contents: map[contentKey]*experience.Content{}}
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
	twice := seed-x.first < firstRepeated || seed%repeatEvery == 0
	p := plan{seed: seed, traced: twice || x.onTrace != nil}
	if x.replay != nil {
		p.tape = x.replay.tape
	}
	r := result{seed: seed, outcome: x.serial(p)}
	switch failure := r.failure; {
	case failure != nil:
		r.explain = func() *Failure { return x.explainWatched(p, failure) }
	case twice:
		r.failure = divergence(seed, r.trace, x.serial(p).trace)
	}
	return r
}

func (x *explorer) explainWatched(p plan, failure *Failure) *Failure {
	var explained *Failure
	if stuck := x.watched(func() { explained = x.explain(p, failure) }); stuck != nil {
		return stuck
	}
	return explained
}

// explain runs a failure again, shrinks it and traces it. One that does not come again is a failure of determinism.
func (x *explorer) explain(p plan, failure *Failure) *Failure {
	const attempts = 20
	alike := func(out outcome) bool { return out.failure != nil && out.failure.Check == failure.Check }
	p.record, p.traced = true, true
	out := x.serial(p)
	for i := 0; i == 0 || i < attempts && !alike(out); i++ {
		if differs := divergence(p.seed, out.trace, x.serial(p).trace); differs != nil {
			return differs
		}
	}
	if !alike(out) {
		return &Failure{Seed: p.seed, Check: checkDeterministic, Message: fmt.Sprintf(
			"one run broke %q, and the same seed then did not; does something outlast a run?\n%s", failure.Check, failure.Message)}
	}
	found := out.steps
	if p.tape == nil && failure.Check != checkEnds {
		p.tape = simtape.Shrink(out.tape, out.steps, shrinkBudgetSteps, func(tape simtape.Tape, maxSteps int) (simtape.Tape, int, bool) {
			trial := x.serial(plan{seed: p.seed, tape: tape, record: true, maxSteps: min(maxSteps, x.maxSteps)})
			return trial.tape, trial.steps, alike(trial)
		})
		if shrunk := x.serial(p); alike(shrunk) {
			out = shrunk
		}
	}
	failure = out.failure
	failure.Seed, failure.Steps, failure.foundAfter, failure.tape = p.seed, out.trace, found, out.tape
	return failure
}
