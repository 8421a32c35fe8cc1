package engine

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// simEpoch is when every simulation starts.
var simEpoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// System is a Proto.Actor system that simulations use one after another, since making one takes milliseconds.
type System struct{ proto *actor.ActorSystem }

// NewSystem returns a system for one goroutine's simulations.
func NewSystem() *System { return &System{proto: newSystem()} }

// Step is one thing that a simulation did.
type Step struct {
	At      time.Duration
	Task    *Task
	Message any // nil when a coroutine ran
}

// String describes the step without anything that differs between two runs of one seed.
func (s Step) String() string {
	message := s.Message
	if timer, ok := message.(*Timer); ok {
		message = timer.message
	}
	if message == nil {
		return fmt.Sprintf("%v %s runs", s.At, s.Task.Name)
	}
	return fmt.Sprintf("%v %s gets %T", s.At, s.Task.Name, message)
}

// Sim runs actors, jobs and clients one step at a time on one goroutine. The clock moves only when nothing can run.
type Sim struct {
	// Pick chooses which of two or more ready tasks runs. It starts as a seeded random walk.
	Pick func(ready []*Task) int
	// OnStep, if set, sees each step before it runs.
	OnStep func(Step)

	system  *System
	random  *rand.Rand
	elapsed time.Duration
	timers  timerQueue
	nodes   []*simNode
	ready   []*Task
	parked  []*Task
	current *Task
	tasks   int
}

// NewSim returns a simulation in which everything follows from seed.
func NewSim(system *System, seed uint64) *Sim {
	order := rand.New(rand.NewPCG(seed, 1))
	return &Sim{
		system: system,
		random: rand.New(rand.NewPCG(seed, 2)),
		Pick:   func(ready []*Task) int { return order.IntN(len(ready)) },
	}
}

// NewEngine adds an engine, which stands for one process.
func (s *Sim) NewEngine(log *slog.Logger) *Engine {
	node := &simNode{sim: s}
	node.engine = &Engine{form: node, system: s.system.proto, log: log}
	s.nodes = append(s.nodes, node)
	return node.engine
}

// Run runs main as a client until it returns and nothing else can run at that instant. It fails on a deadlock, and after
// maxSteps.
func (s *Sim) Run(maxSteps int, main func(ctx context.Context, client *Engine)) error {
	client := s.NewEngine(slog.New(slog.DiscardHandler))
	finished := false
	client.form.start("main", func() {
		main(WithFactory(context.Background(), s.NewEngine), client)
		finished = true
	})
	for range maxSteps {
		if s.step() {
			continue
		}
		if finished {
			return nil
		}
		if !s.advance() {
			return fmt.Errorf("deadlock: %s", s.waiting())
		}
	}
	return fmt.Errorf("still running after %d steps: %s", maxSteps, s.waiting())
}

// Close ends all that is left, and frees the System for the next simulation.
func (s *Sim) Close() {
	for _, node := range s.nodes {
		s.Crash(node.engine)
	}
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
	s.current = task
	task.step(s)
	s.current = nil
	return true
}

func (s *Sim) wakeParked() {
	s.parked = slices.DeleteFunc(s.parked, func(task *Task) bool {
		if !task.wait.over() {
			return false
		}
		s.ready = append(s.ready, task)
		return true
	})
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

func (s *Sim) waiting() string {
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
	for _, box := range node.boxes {
		if pid := box.owner.pid.Load(); pid != nil {
			s.system.proto.ProcessRegistry.Remove(pid)
		}
	}
}
