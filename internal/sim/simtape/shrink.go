package simtape

import (
	"cmp"
	"maps"
	"slices"
)

// Trial runs a tape for at most maxSteps. It returns what the run recorded, its steps, and whether it failed as before.
type Trial func(tape Tape, maxSteps int) (recorded Tape, steps int, failed bool)

// Shrink looks for a tape that fails alike in fewer steps, or with fewer and smaller choices. It gives up when its trials
// have used budget steps, so its result does not depend on the machine.
func Shrink(tape Tape, steps, budget int, trial Trial) Tape {
	s := &shrinker{best: tape, cost: costOf(tape, steps), budget: budget, trial: trial}
	for before := (cost{}); before != s.cost && s.budget > 0; {
		before = s.cost
		s.dropKinds()
		for _, stream := range s.best.streams() {
			s.try(stream, nil)
		}
		for _, stream := range s.best.streams() {
			s.simplify(stream)
		}
		for _, stream := range s.best.streams() {
			for at := 0; stream.Kind == Number && at < len(s.best[stream]); at++ {
				s.dropAndShift(stream, at)
			}
		}
	}
	return s.best
}

type shrinker struct {
	best   Tape
	cost   cost
	budget int
	trial  Trial
}

// cost is compared from left to right: steps, choices that are not zero, their sum, and the length of the streams.
type cost [4]int

func costOf(tape Tape, steps int) cost {
	c := cost{steps}
	for _, values := range tape {
		for _, value := range values {
			c[1] += min(value, 1)
			c[2] += value
		}
		c[3] += len(values)
	}
	return c
}

// streams puts the choices of the next task last, since few of them matter once the other streams are small.
func (t Tape) streams() []Stream {
	isOrder := func(s Stream) int {
		if s.Kind == Order {
			return 1
		}
		return 0
	}
	return slices.SortedFunc(maps.Keys(t), func(a, b Stream) int {
		return cmp.Or(cmp.Compare(isOrder(a), isOrder(b)), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Of, b.Of))
	})
}

func (s *shrinker) accept(candidate Tape) bool {
	const setUpSteps = 50
	if s.budget <= 0 {
		return false
	}
	// The engine also counts the clock's moves as steps.
	recorded, steps, failed := s.trial(candidate, 4*s.cost[0]+setUpSteps)
	s.budget -= steps + setUpSteps
	c := costOf(recorded, steps)
	if !failed || slices.Compare(c[:], s.cost[:]) >= 0 {
		return false
	}
	s.best, s.cost = recorded, c
	return true
}

func (s *shrinker) try(stream Stream, values []int) bool {
	if slices.Equal(values, s.best[stream]) {
		return false
	}
	candidate := maps.Clone(s.best)
	candidate[stream] = values
	return s.accept(candidate)
}

func (s *shrinker) dropKinds() {
	streams := slices.CompactFunc(s.best.streams(), func(a, b Stream) bool { return a.Kind == b.Kind })
	for _, one := range slices.Backward(streams) {
		candidate := maps.Clone(s.best)
		maps.DeleteFunc(candidate, func(stream Stream, _ []int) bool { return stream.Kind == one.Kind })
		s.accept(candidate)
	}
}

// simplify cuts out and zeroes ever smaller blocks of a stream, and then lowers what is left.
func (s *shrinker) simplify(stream Stream) {
	for size := (len(s.best[stream]) + 1) / 2; size > 0 && s.budget > 0; size = smaller(size) {
		for at := 0; at < len(s.best[stream]) && s.budget > 0; {
			values := s.best[stream]
			end := min(at+size, len(values))
			if s.try(stream, slices.Concat(values[:at], values[end:])) {
				continue
			}
			s.try(stream, slices.Concat(values[:at], make([]int, end-at), values[end:]))
			at = end
		}
	}
	for at := 0; at < len(s.best[stream]); at++ {
		for _, lower := range []int{1, s.best[stream][at] / 2, s.best[stream][at] - 1} {
			if values := slices.Clone(s.best[stream]); at < len(values) && lower > 0 && lower < values[at] {
				values[at] = lower
				s.try(stream, values)
			}
		}
	}
}

// dropAndShift zeroes one of the scenario's choices, and brings the faults forward by the chances that went with it.
func (s *shrinker) dropAndShift(numbers Stream, at int) {
	const maxShift = 16
	if s.best[numbers][at] == 0 {
		return
	}
	without := maps.Clone(s.best)
	without[numbers] = slices.Clone(without[numbers])
	without[numbers][at] = 0
	for shift := 1; shift <= maxShift; shift++ {
		all, shifted := maps.Clone(without), 0
		for _, stream := range without.streams() {
			values := without[stream]
			if stream.Kind == Number || stream.Kind == Order || len(values) <= shift || slices.Max(values[:shift]) > 0 {
				continue
			}
			one := maps.Clone(without)
			one[stream], all[stream] = values[shift:], values[shift:]
			shifted++
			if s.accept(one) {
				return
			}
		}
		if shifted == 0 || shifted > 1 && s.accept(all) {
			return
		}
	}
}

func smaller(size int) int {
	if size <= 4 {
		return size - 1
	}
	return size / 2
}
