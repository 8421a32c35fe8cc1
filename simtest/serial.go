package simtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simcheck"
	"github.com/greenroom/greenroom/internal/sim/simtape"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/viewstream"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

// plan says how to make one run.
type plan struct {
	seed     uint64
	tape     simtape.Tape // nil when the seed decides
	maxSteps int          // 0 for the explorer's

	record   bool // the tape
	shaped   bool // record the shapes of the scenario's draws
	traced   bool
	thorough bool // keep a journal, and make the costly checks
	resumes  bool // it fails only when repeated with resumes
	// repeat is for a run that is only compared with one that has passed the checks.
	repeat      bool
	resumeEvery int
}

// outcome is what came of a plan.
type outcome struct {
	failure  *Failure
	steps    int
	tape     simtape.Tape
	trace    []Step
	story    []line
	reached  []string
	marks    []mark
	resumer  resumer
	chances  mapChances
	shapes   map[simtape.Stream]string
	unused   []simtape.Choice // of a tape that was followed
	refitted simtape.Tape
}

func (x *explorer) newSim(p plan) *Sim {
	s := &Sim{explorer: x, chooser: simtape.FromSeed(p.seed), faultState: faultsOf(p.seed)}
	if p.tape != nil {
		s.chooser = simtape.FromTape(p.tape)
	}
	s.wires = newWires(s)
	s.store = &store{
		Store: memstore.New(), sim: s, heads: map[saveload.Key]saveload.Head{}, documents: map[saveload.Key]document{},
		unsaved: newStoredWorld(new(driver.Checkpoint)),
	}
	return s
}

// setClients gives the run the engine that its clients wait through.
func (s *Sim) setClients(ctx context.Context, clients *engine.Engine) {
	s.clients, s.began = clients, clients.Now()
	clients.SetObserverWithoutTurns(s.observePanic)
	s.ctx = engine.WithFactory(s.wires.connect(ctx, nil), func(log *slog.Logger) *engine.Engine { return s.boot(&process{name: "runtime"}, log) })
}

// main is a run's first task.
func (s *Sim) main() {
	s.scenario(s)
	s.Wait()
	s.stopServers()
}

func (s *Sim) stopServers() {
	s.mu.Lock()
	s.injected = NoFaults
	servers, calm := s.servers, s.core != nil && !s.struck && len(s.processes) == 1
	s.mu.Unlock()
	s.Faults(NoFaults)
	for _, server := range servers {
		// An earlier fault, or another runtime, may still keep something from being saved.
		if err := server.Stop(context.WithoutCancel(s.ctx)); err != nil && calm {
			s.fail(checkStops, fmt.Sprintf("%s: %v", server.name, err))
		}
	}
}

// serial runs the scenario one step at a time.
func (x *explorer) serial(p plan) outcome {
	s := x.newSim(p)
	s.core = engine.NewSim(x.system, p.seed)
	s.checks = &simcheck.Checker{Fail: s.fail, Reach: s.reach, Memo: x.memo, Checkpoint: s.checkpoint}
	if !p.repeat {
		s.checks.Contracts = x.contracts.checks(p.thorough)
	}
	if p.thorough || p.traced {
		s.journal, s.narrator, s.resumer = &journal{sim: s, marks: make([]mark, 0, x.roomForMarks)}, newNarrator(s), newResumer(p.resumeEvery)
	}
	if p.shaped {
		s.shapes = shapes{}
	}
	if p.record {
		s.chooser.Record()
	}
	if p.traced {
		s.trace, s.checks.LastWriter = newTrace(s), s.narrator.lastWriter
	}
	if p.maxSteps == 0 {
		p.maxSteps = x.maxSteps
	}
	x.seed.Store(p.seed)
	s.reach("order by " + s.chooser.Strategy())
	s.setClients(context.Background(), s.core.NewEngine(silent()))
	s.schedule()
	s.runToEnd(p.maxSteps)

	out := outcome{failure: s.failure, steps: s.steps, reached: s.reached, resumer: s.resumer}
	if s.journal != nil {
		out.marks, out.chances = s.journal.marks, s.narrator.chances
		x.roomForMarks = len(out.marks) + len(out.marks)/8
	}
	if p.shaped {
		out.shapes, out.unused = s.shapes.texts(s.steps), s.chooser.Unused()
		out.refitted = s.chooser.Refitted()
	}
	if p.record {
		out.tape = s.chooser.Tape()
	}
	if p.traced {
		out.trace, out.story = s.trace.steps, condense(s.trace.story)
	}
	s.over, s.trace, s.journal, s.narrator, s.core.OnReady, s.core.OnStart, s.core.OnGiveUp = true, nil, nil, nil, nil, nil, nil
	s.armed.Store(0)
	s.core.Close()
	for _, pid := range s.foreign {
		s.clients.Forget(pid)
	}
	return out
}

// schedule puts the chooser, the faults and the checks around each step.
func (s *Sim) schedule() {
	s.core.Pick, s.core.OnReady = s.chooser.Pick, s.chooser.Ready
	s.core.Hold = func(task *engine.Task) time.Duration {
		s.chooser.Ran(task)
		s.on = s.processOf(task)
		if s.on == nil {
			return 0
		}
		return s.disturb(s.on, task)
	}
	s.core.OnStart = func(task *engine.Task) {
		if s.on != nil {
			s.on.checks.Starts(task)
		}
	}
	if s.trace != nil {
		s.core.OnGiveUp = func(what string, cause error) {
			polls := what == viewstream.WaitsFor && errors.Is(cause, context.DeadlineExceeded) // nothing has changed, which is no news
			if s.on == nil && s.trace != nil && !polls {
				s.trace.log(fmt.Sprintf("gives up waiting for %s: %v", what, cause))
			}
		}
	}
	s.core.OnStep = func(step engine.Step) {
		s.steps++
		if s.trace != nil {
			s.trace.begin(s.on, step)
		}
		if s.narrator != nil {
			s.narrator.stepBegins(step)
			s.journal.step(step)
		}
		if s.on != nil {
			s.on.checks.Before(step)
		}
	}
	s.core.AfterStep = func() {
		if s.on != nil {
			s.on.checks.After()
		}
		s.verify(s.always)
		if s.narrator != nil && s.narrator.world != nil && s.on != nil && !s.on.crashed.Load() {
			s.resumer.afterTurn(s, s.narrator.world)
		}
	}
}

func (s *Sim) processOf(task *engine.Task) *process {
	for i := len(s.processes) - 1; i >= 0; i-- {
		if s.processes[i].engine == task.Engine() {
			return s.processes[i]
		}
	}
	return nil
}

// disturb gives the faults that come between steps their chance, and returns for how long the task stalls.
func (s *Sim) disturb(p *process, task *engine.Task) time.Duration {
	if paused := s.pausedFor(p, task.Name); paused > 0 {
		return paused
	}
	if p.server != nil && s.strikesAt(Crash, task.Name, 1) > 0 {
		s.interject(p, task, "is about to run")
		s.crash(p)
		return 0
	}
	variant := s.strikesAt(Stall, task.Name, len(spans))
	if variant == 0 {
		return 0
	}
	s.interject(p, task, "stalls for "+s.span(variant).String())
	s.faultf("%s stalls for %v", s.onServer(task.Name), s.span(variant))
	s.noteStall(s.span(variant))
	return s.span(variant)
}

func (s *Sim) interject(p *process, task *engine.Task, event string) {
	s.steps++
	if s.trace != nil {
		s.trace.add(p, task, event)
	}
}

func (s *Sim) runToEnd(maxSteps int) {
	finished := false
	s.clients.Go("scenario", func() {
		s.main()
		finished = true
	})
	err := s.core.RunUntil(maxSteps, func() bool { return finished })
	if s.core.Halted() {
		return
	}
	for _, p := range s.processes {
		if err == nil && finished && p.server == nil && !s.core.Closed(p.engine) {
			s.fail(simcheck.NothingLeft, "the scenario started a runtime itself, and did not stop it")
		}
	}
	if err == nil {
		err = s.core.RunUntil(maxSteps, s.core.Idle)
	}
	switch {
	case errors.Is(err, engine.ErrDeadlock):
		s.fail(checkDeadlock, err.Error())
	case err != nil:
		s.fail(checkEnds, err.Error())
	case s.failure == nil:
		s.checkEnd()
	}
}

func (s *Sim) checkEnd() {
	if waiting := s.core.Waiting(); waiting != "" {
		s.fail(simcheck.NothingLeft, fmt.Sprintf("every server has stopped, and %s", waiting))
	}
	for _, p := range s.processes {
		if !p.crashed.Load() {
			p.checks.End(p.engine.Census())
		}
	}
}
