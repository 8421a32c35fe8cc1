package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// simEpoch is when a simulation starts, unless it sets its clock.
var simEpoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// System is a Proto.Actor system that simulations use one after another, since making one takes milliseconds.
type System struct {
	proto *actor.ActorSystem
	idle  []*coroutine
	keep  bool
	// Watch is what another goroutine may read while a simulation runs.
	Watch Watch
}

// NewSystem returns a system for one goroutine's simulations.
func NewSystem() *System { return &System{proto: NewProto()} }

// Step is one thing that a simulation did.
type Step struct {
	At      time.Duration
	Task    *Task
	Message any // nil when a coroutine ran
}

// Payload returns the message, or for a timer or a ticker the message that it carries.
func (s Step) Payload() any {
	switch m := s.Message.(type) {
	case *Timer:
		return m.message
	case *Ticker:
		return m.message
	}
	return s.Message
}

// String describes the step without anything that differs between two runs of one seed.
func (s Step) String() string {
	message := s.Payload()
	if message == nil {
		return fmt.Sprintf("%v %s runs", s.At, s.Task.Name)
	}
	return fmt.Sprintf("%v %s gets %T", s.At, s.Task.Name, message)
}

// Sim runs actors, jobs and clients one step at a time. The clock moves only when nothing can run.
type Sim struct {
	// Pick chooses which of two or more ready tasks runs. It starts as a seeded random walk.
	Pick func(ready []*Task) int
	// OnStep, if set, sees each step before it runs.
	OnStep func(Step)
	// AfterStep, if set, runs after each step.
	AfterStep func()
	// OnReady, if set, sees each task that becomes ready.
	OnReady func(*Task)
	// OnStart, if set, sees each job or client as it is started.
	OnStart func(*Task)
	// OnGiveUp, if set, sees the running task end a wait without what it waited for.
	OnGiveUp func(what string, cause error)
	// Hold, if set, may keep the task that was picked from running for a while. It may also crash the task's engine.
	Hold func(*Task) time.Duration

	system  *System
	random  *rand.Rand
	epoch   time.Time
	elapsed time.Duration
	timers  timerQueue
	nodes   []*simNode
	ready   []*Task
	parked  []*Task
	current *Task
	tasks   int
	steps   int
	halted  bool
}

// NewSim returns a simulation in which everything follows from seed.
func NewSim(system *System, seed uint64) *Sim {
	order := rand.New(rand.NewPCG(seed, 1))
	return &Sim{
		system: system,
		epoch:  simEpoch,
		random: rand.New(rand.NewPCG(seed, 2)),
		Pick:   func(ready []*Task) int { return order.IntN(len(ready)) },
	}
}

// SetClock makes it a given time. Timers that are set keep the time that they have left.
func (s *Sim) SetClock(now time.Time) { s.epoch = now.Add(-s.elapsed) }

// NewEngine adds an engine, which stands for one process.
func (s *Sim) NewEngine(log *slog.Logger) *Engine {
	node := &simNode{sim: s}
	node.engine = &Engine{form: node, system: s.system.proto, log: log}
	s.nodes = append(s.nodes, node)
	return node.engine
}

// The ways in which a simulation fails to end.
var (
	ErrDeadlock = errors.New("deadlock")
	ErrEndless  = errors.New("still running")
)

// Run runs main as a client until it returns and nothing else can run at that instant. It fails on a deadlock, and after
// maxSteps.
func (s *Sim) Run(maxSteps int, main func(ctx context.Context, client *Engine)) error {
	client := s.NewEngine(slog.New(slog.DiscardHandler))
	finished := false
	client.form.start("main", func() {
		main(WithFactory(context.Background(), s.NewEngine), client)
		finished = true
	})
	return s.RunUntil(maxSteps, func() bool { return finished })
}

// RunUntil runs until nothing can run and done holds, or until Halt. maxSteps counts from the simulation's start.
func (s *Sim) RunUntil(maxSteps int, done func() bool) error {
	return s.survive(func() error { return s.loop(maxSteps, done) })
}

func (s *Sim) loop(maxSteps int, done func() bool) error {
	for ; !s.halted; s.steps++ {
		if s.steps >= maxSteps {
			return fmt.Errorf("%w after %d steps: %s", ErrEndless, maxSteps, s.Waiting())
		}
		if s.step() {
			continue
		}
		if done() {
			return nil
		}
		if !s.advance() {
			return fmt.Errorf("%w: %s", ErrDeadlock, s.Waiting())
		}
	}
	return nil
}

// Halt makes RunUntil return after the present step.
func (s *Sim) Halt() { s.halted = true }

// Halted reports whether Halt was called.
func (s *Sim) Halted() bool { return s.halted }

// Unwind ends the coroutine or the turn that calls it, past every recover in greenroom.
func (s *Sim) Unwind() { panic(taskKilled{}) }

// Current returns the task that is running, or nil between steps.
func (s *Sim) Current() *Task { return s.current }

// Idle reports whether no timer is set.
func (s *Sim) Idle() bool { return len(s.timers.entries) == 0 }

// Close ends all that is left, and frees the System for the next simulation.
func (s *Sim) Close() {
	for i := 0; i < len(s.nodes); i++ { // a deferred call may add one
		s.Crash(s.nodes[i].engine)
	}
	for _, node := range s.nodes {
		s.freeNames(node) // a client may have started actors on an engine that had crashed
	}
	// The next simulation's actors get the same names, whose places in the registry are still in the processor's cache.
	s.system.proto.ProcessRegistry.SequenceID = 0
	if !s.system.keep {
		s.system.endIdle()
	}
}

func (s *Sim) makeReady(task *Task) {
	if s.OnReady != nil {
		s.OnReady(task)
	}
	s.ready = append(s.ready, task)
}

func (s *Sim) step() bool {
	s.wakeParked()
	if len(s.ready) == 0 {
		return false
	}
	index := 0
	if len(s.ready) > 1 {
		index = s.Pick(s.ready)
	}
	task := s.ready[index]
	s.ready = slices.Delete(s.ready, index, index+1)
	if s.Hold != nil && s.hold(task) {
		return true
	}
	s.current = task
	s.system.Watch.steps.Add(1)
	task.step(s)
	s.endStep()
	return true
}

func (s *Sim) endStep() {
	s.current = nil
	if s.AfterStep != nil {
		s.AfterStep()
	}
}

// hold reports whether the task's turn is put off, or will never come.
func (s *Sim) hold(task *Task) bool {
	s.parked = append(s.parked, task) // where a crash finds it
	delay := s.Hold(task)
	switch {
	case task.node.crashed:
	case delay > 0:
		task.wait = wait{signal: new(signal), node: task.node, what: "the end of a stall"}
		(&Timer{engine: task.node.engine, fire: task.wait.signal.raise}).Reset(delay)
	case s.parked[len(s.parked)-1] == task:
		s.parked = s.parked[:len(s.parked)-1]
		return false
	default:
		s.parked = slices.DeleteFunc(s.parked, func(other *Task) bool { return other == task })
		return false
	}
	return true
}

func (s *Sim) wakeParked() {
	kept := 0
	for i, task := range s.parked {
		if task.wait.over() {
			s.makeReady(task)
			continue
		}
		if kept != i {
			s.parked[kept] = task
		}
		kept++
	}
	s.parked = s.parked[:kept]
}

// advance moves the clock to the next deadline and rings every timer that is due then.
func (s *Sim) advance() bool {
	at, ok := s.timers.next()
	if !ok {
		return false
	}
	s.elapsed = max(s.elapsed, at)
	for t := s.timers.popDue(s.elapsed); t != nil; t = s.timers.popDue(s.elapsed) {
		t.ring()
	}
	return true
}

// Waiting says who waits for what. It is empty if nobody does.
func (s *Sim) Waiting() string {
	var waits []string
	for _, task := range s.parked {
		waits = append(waits, task.Name+" waits for "+task.wait.what)
	}
	return strings.Join(waits, "; ")
}

// Crash ends an engine's actors, timers and jobs where they stand, as the death of its process would. Clients that wait
// on it get ErrOutcomeUnknown.
func (s *Sim) Crash(e *Engine) {
	node := e.form.(*simNode)
	if node.crashed {
		return
	}
	node.crashed = true
	onNode := func(task *Task) bool { return task.node == node }
	doomed := slices.Concat(s.ready, s.parked)
	s.ready, s.parked = slices.DeleteFunc(s.ready, onNode), slices.DeleteFunc(s.parked, onNode)
	for _, task := range doomed {
		if onNode(task) && task.box == nil {
			task.kill(s)
		}
	}
	for _, entry := range slices.Clone(s.timers.entries) {
		if entry.timer.engine == e {
			s.timers.remove(entry.timer)
		}
	}
	s.freeNames(node)
}

func (s *Sim) freeNames(node *simNode) {
	for _, box := range node.boxes {
		if pid := box.owner.pid.Load(); pid != nil {
			s.system.proto.ProcessRegistry.Remove(pid)
		}
	}
}
