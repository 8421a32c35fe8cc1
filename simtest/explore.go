package simtest

import (
	"errors"
	"fmt"
	"hash/maphash"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simcheck"
	"github.com/greenroom/greenroom/internal/sim/simtape"
)

const (
	// The first seeds, and then one in so many, run twice to see that they run alike. It is odd, to meet both strategies.
	firstRepeated, repeatEvery = 8, 101
	ballastBytes               = 48 << 20
	shrinkBudgetSteps          = 1_500_000
)

// explorer is what the runs of one scenario share.
type explorer struct {
	options
	scenario func(*Sim)
	system   *engine.System

	// These two are shared with the watchdog.
	seed      atomic.Uint64
	abandoned atomic.Bool

	memo     *simcheck.Memo
	hash     maphash.Seed
	contents map[contentKey]*experience.Content

	report   Report
	counting bool           // the present run counts in the report
	lastRun  map[string]int // in which each state was reached
}

// Explore is [Run] without a test: it returns what it found, and reads no environment variable. The error is for an
// option or a schedule that cannot be used.
func Explore(scenario func(*Sim), opts ...Option) (Report, error) {
	x := &explorer{
		options: options{first: 1, seeds: 200, maxSteps: 1_000_000}, scenario: scenario, hash: maphash.MakeSeed(), memo: simcheck.NewMemo(),
		contents: map[contentKey]*experience.Content{}, report: Report{Reached: map[string]int{}}, lastRun: map[string]int{},
	}
	for _, option := range opts {
		if err := option.apply(&x.options); err != nil {
			return Report{}, fmt.Errorf("simtest: %w", err)
		}
	}
	if x.threads && x.replay != nil {
		return Report{}, errors.New("simtest: a schedule cannot be replayed on threads")
	}
	if !x.threads {
		x.system = engine.NewSystem()
		return x.watched(), nil
	}
	for x.counting = true; x.report.Runs < x.seeds && x.report.Failure == nil; {
		seed := x.first + uint64(x.report.Runs)
		x.report.Runs++
		x.report.Failure = x.threaded(seed)
		if x.report.Failure != nil {
			x.report.Failure.Seed = seed
		}
	}
	return x.report, nil
}

func (x *explorer) reach(state string) {
	if x.counting && x.lastRun[state] != x.report.Runs {
		x.lastRun[state] = x.report.Runs
		x.report.Reached[state]++
	}
}

func (x *explorer) explore() {
	// Runs make much garbage and keep none, so the collector would run every few seeds. This is never touched, and makes
	// it wait without changing a setting of the user's process.
	ballast := make([]byte, ballastBytes)
	defer runtime.KeepAlive(ballast)
	if x.replay != nil {
		x.report.Failure = x.try(plan{seed: x.replay.seed, tape: x.replay.tape}, true)
		return
	}
	for i := 0; i < x.seeds && x.report.Failure == nil && !x.abandoned.Load(); i++ {
		seed := x.first + uint64(i)
		x.report.Failure = x.try(plan{seed: seed}, i < firstRepeated || seed%repeatEvery == 0)
	}
}

func (x *explorer) try(p plan, twice bool) *Failure {
	p.traced = twice || x.onTrace != nil
	x.report.Runs++
	x.counting = true
	out := x.serial(p)
	x.counting = false
	x.report.Steps += out.steps
	if x.onTrace != nil {
		x.onTrace(p.seed, out.trace)
	}
	switch {
	case out.failure != nil:
		return x.explain(p, out.failure)
	case twice:
		return divergence(p.seed, out.trace, x.serial(p).trace)
	}
	return nil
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

// watched explores on a goroutine of its own, which is left behind if it blocks for good.
func (x *explorer) watched() Report {
	const (
		round      = 250 * time.Millisecond
		maxBlocked = 4   // rounds
		maxRunning = 120 // rounds
	)
	done := make(chan *Failure, 1)
	go func() {
		exited := &Failure{Check: checkSetUp, Message: "a goroutine exited, as it does in t.Fatal: pass the Sim to assertions, not the test"}
		defer func() { done <- exited }()
		defer x.system.Adopt()()
		x.explore()
		exited = nil
	}()
	ticker := time.NewTicker(round)
	defer ticker.Stop()
	var steps uint64
	for rounds, blocked := 0, 0; ; rounds++ {
		select {
		case exited := <-done:
			if exited != nil {
				exited.Seed, x.report.Failure = x.seed.Load(), exited
			}
			return x.report
		case <-ticker.C:
		}
		if now := x.system.Watch.Steps(); now != steps {
			steps, rounds, blocked = now, 0, 0
			continue
		}
		state, stack := x.system.Watch.Stack()
		if blocks(state) {
			blocked++
		}
		if blocked >= maxBlocked || rounds >= maxRunning {
			x.abandoned.Store(true)
			// The report so far belongs to the goroutine that is stuck.
			message := fmt.Sprintf("a step has not ended after %v; it is in state %q:\n%s", time.Duration(rounds)*round, state, stack)
			return Report{Failure: &Failure{Seed: x.seed.Load(), Check: checkBlocks, Message: message}}
		}
	}
}

// blocks tells a goroutine that waits for something from one that a busy machine keeps waiting.
func blocks(state string) bool {
	switch state {
	case "chan receive", "chan send", "chan receive (nil chan)", "chan send (nil chan)", "select", "select (no cases)", "sleep",
		"IO wait", "sync.Mutex.Lock", "sync.RWMutex.Lock", "sync.RWMutex.RLock", "sync.WaitGroup.Wait", "sync.Cond.Wait":
		return true
	}
	return false
}
