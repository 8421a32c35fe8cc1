package simtest

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/greenroom/greenroom/internal/text/suggest"
)

// search hands seeds out to explorers, and takes their results in the order of the seeds. So its report is the same on any
// number of cores, and the failure in it is that of the lowest seed.
type search struct {
	options
	began time.Time

	mu      sync.Mutex
	taken   int               // how many seeds have been handed out
	failing bool              // some seed has failed, so no higher one matters
	early   map[uint64]result // those that wait for a lower seed to end
	report  Report
	explain func() *Failure // that of the report's failure
}

// result is what came of one seed.
type result struct {
	outcome
	seed uint64
	// explain, if set, shrinks and traces the failure.
	explain func() *Failure
	misfit  string
}

func newSearch(o options) *search {
	return &search{options: o, began: time.Now(), early: map[uint64]result{}, report: Report{Reached: map[string]int{}}}
}

func (s *search) run(scenario func(*Sim)) Report {
	explorers := 1
	if s.parallel {
		explorers = min(runtime.GOMAXPROCS(0), s.seeds)
	}
	var working sync.WaitGroup
	for range explorers {
		working.Go(func() { s.work(newExplorer(s.options, scenario)) })
	}
	working.Wait()
	if s.explain != nil {
		s.report.Failure = s.explain()
	}
	if s.report.Failure == nil {
		s.report.Failure = s.unreached()
	}
	return s.report
}

// unreached returns a failure if no run has reached a state that one must.
func (s *search) unreached() *Failure {
	var missing []string
	for _, state := range s.mustReach {
		if s.report.Reached[state] == 0 {
			missing = append(missing, strconv.Quote(state)+suggest.Hint(state, slices.Sorted(maps.Keys(s.report.Reached))))
		}
	}
	if missing == nil {
		return nil
	}
	return &Failure{Seed: s.first, Check: checkReaches, Message: fmt.Sprintf("none of %d runs has reached %s", s.report.Runs, strings.Join(missing, "\nnor "))}
}

func (s *search) work(x *explorer) {
	stuck := x.watched(func() {
		for seed, more := s.take(); more; seed, more = s.take() {
			r := x.try(seed)
			if x.abandoned.Load() {
				return
			}
			s.add(r)
		}
	})
	if stuck != nil {
		s.add(result{seed: stuck.Seed, outcome: outcome{failure: stuck}})
	}
}

// take returns the next seed, if there is to be one. The first is run however short the time is.
func (s *search) take() (seed uint64, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failing || s.taken == s.seeds || s.taken > 0 && s.span > 0 && time.Since(s.began) >= s.span {
		return 0, false
	}
	s.taken++
	return s.first + uint64(s.taken-1), true
}

func (s *search) add(r result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.failure != nil {
		r.failure.Seed, s.failing = r.seed, true
	}
	if r.seed-s.first < uint64(s.report.Runs) && s.report.Failure == nil {
		s.report.Failure = r.failure // its explorer exited or got stuck just after the seed was counted
		return
	}
	s.early[r.seed] = r
	for s.report.Failure == nil {
		next, ended := s.early[s.first+uint64(s.report.Runs)]
		if !ended {
			return
		}
		delete(s.early, next.seed)
		s.count(next)
	}
}

func (s *search) count(r result) {
	s.report.Runs++
	s.report.Steps += r.steps
	for _, state := range r.reached {
		s.report.Reached[state]++
	}
	s.report.Failure, s.report.misfit, s.explain = r.failure, r.misfit, r.explain
	if s.onTrace != nil && r.trace != nil {
		s.onTrace(r.seed, r.trace)
	}
}
