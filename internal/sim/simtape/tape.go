// Package simtape makes a simulation's choices: from a seed, or from a tape that an earlier run recorded. It also shrinks
// tapes.
//
// A tape has a stream for each kind of choice and each task, so that taking one task's choices away leaves the others'
// in place. Zero is always the plainest choice, and is what a stream gives past its end.
package simtape

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
)

// Stream names one sequence of choices.
type Stream struct{ Kind, Of string }

// Tape holds a run's choices.
type Tape map[Stream][]int

// The kinds of stream that are not faults.
const (
	// Order says for how many turns a ready task is passed over.
	Order = "order"
	// Number holds the scenario's own choices.
	Number = "number"
	// Action holds which action a client takes at each move. Zero is none.
	Action = "action"
)

func (s Stream) isFault() bool { return s.Kind != Order && s.Kind != Number && s.Kind != Action }

// Choice is one entry of a tape.
type Choice struct {
	Stream
	Index, Value int
}

// choices returns the entries that are not zero, of the streams that are wanted.
func (t Tape) choices(wanted func(Stream) bool) (choices []Choice) {
	for _, stream := range t.streams() {
		for index, value := range t[stream] {
			if value != 0 && wanted(stream) {
				choices = append(choices, Choice{stream, index, value})
			}
		}
	}
	return choices
}

// Chooser makes the choices of one run.
type Chooser struct {
	random *rand.Rand
	replay Tape // nil when the seed decides
	read   map[Stream]int
	record Tape // nil unless recording

	turn    int
	pct     bool
	changes []int // the turns at which PCT lowers the running task
	waiting map[*engine.Task]int
}

// FromSeed returns a chooser that walks at random for an even seed, and by PCT for an odd one.
func FromSeed(seed uint64) *Chooser {
	c := &Chooser{random: rand.New(rand.NewPCG(seed, 3)), pct: seed%2 == 1}
	if c.pct {
		// A seed must stand alone, so it guesses the length of the run, from 8 turns to 4,096.
		length := 8 << c.random.IntN(10)
		for range c.random.IntN(5) {
			c.changes = append(c.changes, c.random.IntN(length))
		}
	}
	return c
}

// FromTape returns a chooser that follows a tape.
func FromTape(tape Tape) *Chooser {
	if tape == nil {
		tape = Tape{}
	}
	return &Chooser{replay: tape, read: map[Stream]int{}}
}

// Strategy names how the order is chosen.
func (c *Chooser) Strategy() string {
	switch {
	case c.replay != nil:
		return "replay"
	case c.pct:
		return "PCT"
	}
	return "random walk"
}

// Record makes the chooser keep its choices for Tape.
func (c *Chooser) Record() { c.record, c.waiting = Tape{}, map[*engine.Task]int{} }

// Tape ends the recording, and returns a tape that repeats the run. It has an entry for every chance that a fault had.
func (c *Chooser) Tape() Tape {
	for task := range c.waiting {
		c.Ran(task) // all that matters is that its turn comes after the last
		c.turn--
	}
	return c.record
}

// Unused returns the faults and the scenario's choices that the tape has, and that the run has not come to.
func (c *Chooser) Unused() []Choice {
	all := c.replay.choices(func(s Stream) bool { return s.Kind != Order })
	return slices.DeleteFunc(all, func(choice Choice) bool { return choice.Index < c.read[choice.Stream] })
}

// Refitted returns the tape with its first unused fault moved to the last chance that the fault did have in its task, or nil if
// there is no such fault.
func (c *Chooser) Refitted() Tape {
	for _, choice := range c.Unused() {
		if chances := c.read[choice.Stream]; choice.isFault() && chances > 0 && c.replay[choice.Stream][chances-1] == 0 {
			tape := maps.Clone(c.replay)
			tape.set(choice.Stream, choice.Index, 0)
			tape.set(choice.Stream, chances-1, choice.Value)
			return tape
		}
	}
	return nil
}

// trimmed returns the tape without the zeros at the ends of its streams.
func (t Tape) trimmed() Tape {
	trimmed := Tape{}
	for stream, values := range t {
		for len(values) > 0 && values[len(values)-1] == 0 {
			values = values[:len(values)-1]
		}
		if len(values) > 0 {
			trimmed[stream] = values
		}
	}
	return trimmed
}

func (c *Chooser) next(stream Stream) int {
	values := c.replay[stream]
	if len(values) == 0 {
		return 0
	}
	at := c.read[stream]
	if at == len(values) {
		return 0
	}
	c.read[stream]++
	return values[at]
}

func (c *Chooser) keep(stream Stream, value int) int {
	if c.record != nil {
		c.record[stream] = append(c.record[stream], value)
	}
	return value
}

// IntN chooses a number from 0 to n-1.
func (c *Chooser) IntN(stream Stream, n int) int {
	if c.replay != nil {
		return c.keep(stream, min(c.next(stream), n-1))
	}
	return c.keep(stream, c.random.IntN(n))
}

// Rarely chooses 0, but once in oneIn times a number from 1 to n. With oneIn 0, only a tape does so.
func (c *Chooser) Rarely(stream Stream, oneIn, n int) (value int) {
	switch {
	case c.replay != nil:
		value = min(c.next(stream), n)
	case oneIn > 0 && c.random.IntN(oneIn) == 0:
		value = 1 + c.random.IntN(n)
	}
	return c.keep(stream, value)
}

// Ready is for engine.Sim.OnReady. The ready task of the lowest rank runs first.
func (c *Chooser) Ready(task *engine.Task) {
	stream := Stream{Order, task.Name}
	switch {
	case c.replay != nil:
		task.Rank = c.turn + c.keep(stream, c.next(stream))
		return
	case c.pct && task.Rank == 0:
		task.Rank = -1 - c.random.IntN(1<<30)
	}
	if c.record != nil {
		task.Mark, c.waiting[task] = c.turn, len(c.record[stream])
		c.keep(stream, 0)
	}
}

// Pick is for engine.Sim.Pick.
func (c *Chooser) Pick(ready []*engine.Task) (index int) {
	if c.replay == nil && !c.pct {
		return c.random.IntN(len(ready))
	}
	for i, task := range ready {
		if task.Rank < ready[index].Rank {
			index = i
		}
	}
	return index
}

// Ran ends a turn: it must be told of each task that is picked.
func (c *Chooser) Ran(task *engine.Task) {
	if c.record != nil && c.replay == nil {
		c.record[Stream{Order, task.Name}][c.waiting[task]] = c.turn - task.Mark
		delete(c.waiting, task)
	}
	for _, at := range c.changes {
		if at == c.turn {
			task.Rank = 1 + c.turn
		}
	}
	c.turn++
}
