package simtape

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
)

// Trial runs a tape for at most maxSteps. It returns what the run recorded, its steps, and whether it failed as before.
type Trial func(tape Tape, maxSteps int) (recorded Tape, steps int, failed bool)

// Shrink looks for a tape that fails alike with fewer faults, then with fewer actions, and then in fewer steps. It gives up when
// its trials have used budget steps, so its result does not depend on the machine.
func Shrink(tape Tape, steps, budget int, trial Trial) Tape {
	s := &shrinker{whole: tape, best: tape.trimmed(), cost: costOf(tape.trimmed(), steps), budget: budget, trial: trial, random: rand.New(rand.NewPCG(1, 5))}
	for before := (cost{}); before != s.cost && s.budget > 0; {
		before = s.cost
		s.dropKinds()
		for _, stream := range s.best.streams() {
			s.try(stream, nil)
		}
		s.simplifyAll(func(stream Stream) bool { return stream.Kind != Order })
		s.dropAndScatter()
		s.simplifyAll(func(stream Stream) bool { return stream.Kind == Order })
		for _, stream := range s.best.streams() {
			for at := 0; (stream.Kind == Number || stream.Kind == Action) && at < len(s.best[stream]); at++ {
				s.dropAndShift(stream, at)
			}
		}
	}
	return s.best
}

type shrinker struct {
	whole  Tape // the best as it was recorded
	best   Tape
	cost   cost
	budget int
	trial  Trial
	random *rand.Rand
}

// cost is compared from left to right: faults, actions, steps, choices that are not zero, their sum, and the length of the
// streams. Steps do not come first, since a needless fault often makes a run shorter.
type cost [6]int

const costFaults, costActions, costSteps, costChoices, costSum, costLength = 0, 1, 2, 3, 4, 5

func costOf(tape Tape, steps int) cost {
	c := cost{costSteps: steps}
	for stream, values := range tape {
		for _, value := range values {
			c[costChoices] += min(value, 1)
			c[costSum] += value
			if stream.isFault() {
				c[costFaults] += min(value, 1)
			} else if stream.Kind == Action {
				c[costActions] += min(value, 1)
			}
		}
		c[costLength] += len(values)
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
	recorded, steps, failed := s.trial(candidate, 4*s.cost[costSteps]+setUpSteps)
	s.budget -= steps + setUpSteps
	trimmed := recorded.trimmed()
	c := costOf(trimmed, steps)
	if !failed || slices.Compare(c[:], s.cost[:]) >= 0 {
		return false
	}
	s.whole, s.best, s.cost = recorded, trimmed, c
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

func (s *shrinker) simplifyAll(wanted func(Stream) bool) {
	for _, stream := range s.best.streams() {
		if wanted(stream) {
			s.simplify(stream)
		}
	}
}

// dropAndScatter takes some faults or one action away, and tries the faults that are left at other chances. A needless fault or
// action shifts the chances of all that follow it, so it can seldom be taken away by itself.
func (s *shrinker) dropAndScatter() {
	const patience = 300
	for misses := 0; misses < patience && s.budget > 0; misses++ {
		faults := s.best.choices(Stream.isFault)
		actions := s.best.choices(func(stream Stream) bool { return stream.Kind == Action })
		if len(faults) == 0 || len(faults)+len(actions) == 1 {
			return
		}
		keepsOrder := s.random.IntN(2) == 0
		candidate := maps.Clone(s.best)
		maps.DeleteFunc(candidate, func(stream Stream, _ []int) bool { return stream.isFault() || stream.Kind == Order && !keepsOrder })
		if len(faults) == 1 || len(actions) > 0 && misses%2 == 1 {
			dropped := actions[s.random.IntN(len(actions))]
			candidate.set(dropped.Stream, dropped.Index, 0)
		} else {
			s.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
			faults = faults[:1+min(s.random.IntN(len(faults)-1), s.random.IntN(len(faults)-1))]
		}
		for _, fault := range faults {
			switch s.random.IntN(3) {
			case 1:
				fault.Index = s.random.IntN(fault.Index + 3)
			case 2:
				fault.Stream, fault.Index = s.anyChance(fault.Kind)
			}
			candidate.set(fault.Stream, fault.Index, fault.Value)
		}
		if s.accept(candidate) {
			misses = 0
		}
	}
}

// anyChance returns one of the chances that a kind of fault has had in the best run, in whichever task.
func (s *shrinker) anyChance(kind string) (Stream, int) {
	streams := slices.DeleteFunc(s.whole.streams(), func(stream Stream) bool { return stream.Kind != kind || len(s.whole[stream]) == 0 })
	stream := streams[s.random.IntN(len(streams))]
	return stream, s.random.IntN(len(s.whole[stream]))
}

// set leaves the stream's old values as they are, since other tapes share them.
func (t Tape) set(stream Stream, index, value int) {
	values := make([]int, max(len(t[stream]), index+1))
	copy(values, t[stream])
	values[index] = value
	t[stream] = values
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
			if !stream.isFault() || len(values) <= shift || slices.Max(values[:shift]) > 0 {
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
