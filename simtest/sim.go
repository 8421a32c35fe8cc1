package simtest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simcheck"
	"github.com/greenroom/greenroom/internal/sim/simtape"
	"github.com/greenroom/greenroom/world"
)

// Sim is one run of a scenario. Clients, invariants and game code may all call it. It has the methods that testify's
// assert and require need, so pass it to them in place of the *testing.T.
type Sim struct {
	*explorer
	core    *engine.Sim // nil on threads
	clients *engine.Engine
	ctx     context.Context //nolint:containedctx // it is the run's, as testing.T has one
	cancel  context.CancelFunc
	began   time.Time
	store   *store
	wires   *wires
	checks  *simcheck.Checker
	on      *process // of the task that was picked last; nil for a client
	steps   int
	running atomic.Int64 // clients
	keys    atomic.Int64 // that sessions have made
	armed   atomic.Uint32

	trace *trace // nil unless the run is traced
	// These three are for a run that is traced, or compared with another.
	journal  *journal
	narrator *narrator
	resumer  resumer

	mu        sync.Mutex // for what follows, and the explorer's caches; it is contended only on threads
	chooser   *simtape.Chooser
	draws     int                     // by the scenario
	shapes    shapes                  // nil unless they are recorded
	moves     map[*engine.Task]string // the stream of each client that is in an action
	movesMade map[simtape.Stream]int
	landedBy  time.Duration // when every request to a service has had its effect
	faultState
	servers            []*Server
	processes          []*process
	always, whenStored []invariant
	foreign            []*actor.PID
	reached            []string
	failure            *Failure
	over               bool
}

type invariant struct {
	name  string
	check func() error
}

// Context returns the context for the run's calls. A runtime that is started with it runs in the simulation.
func (s *Sim) Context() context.Context { return s.ctx }

// Go starts a client. Its name is its lane in traces. The run ends once the scenario and all its clients have returned.
func (s *Sim) Go(name string, client func()) {
	s.running.Add(1)
	s.clients.Go(name, func() {
		defer s.running.Add(-1)
		client()
	})
}

// Wait blocks until every client has returned.
func (s *Sim) Wait() { s.Until("the clients to return", func() bool { return s.running.Load() == 0 }) }

// Until blocks until condition holds. It is tried between steps, and must not block or change anything. what ends the
// sentence "waits for ..." in the report of a deadlock.
func (s *Sim) Until(what string, condition func() bool) {
	if s.core != nil {
		_ = s.core.Until(context.Background(), what, condition) // only a context can make it fail
		return
	}
	for !condition() {
		s.Sleep(time.Millisecond)
	}
}

// Sleep blocks for a span of virtual time. Sleep(0) only lets others run.
func (s *Sim) Sleep(d time.Duration) {
	if s.pause(s.ctx, d) != nil {
		s.FailNow() // on threads, a failure elsewhere ends the run so
	}
}

func (s *Sim) pause(ctx context.Context, d time.Duration) error {
	switch {
	case d > 0:
		return s.clients.Sleep(ctx, d)
	case s.core != nil:
		s.core.Yield()
	}
	return ctx.Err()
}

// Elapsed returns the virtual time since the run began.
func (s *Sim) Elapsed() time.Duration { return s.clients.Now().Sub(s.began) }

// WithTimeout is context.WithTimeout on the virtual clock.
func (s *Sim) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return s.clients.WithTimeout(ctx, d)
}

// IntN returns a number from 0 to n-1 that follows from the seed. Shrinking moves it toward 0, so let 0 stand for the
// plainest case, or for doing nothing. It panics unless n is positive.
func (s *Sim) IntN(n int) int {
	if n <= 0 {
		panic(fmt.Sprintf("simtest: IntN(%d) needs a positive number", n))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stream := s.stream(simtape.Number)
	if len(s.moves) > 0 {
		stream.Of = cmp.Or(s.moves[s.core.Current()], stream.Of)
	}
	return s.drawn(stream, n, s.chooser.IntN(stream, n))
}

// drawn notes one of the scenario's own choices, made by the caller of its caller.
func (s *Sim) drawn(stream simtape.Stream, n, value int) int {
	s.draws++
	if s.shapes != nil {
		_, file, line, _ := runtime.Caller(2)
		s.shapes.add(stream, draw{n: n, site: site{file, line}, step: s.steps})
	}
	if s.journal != nil {
		s.journal.text("it draws " + strconv.Itoa(value))
	}
	return value
}

func (s *Sim) stream(kind string) simtape.Stream {
	if s.core == nil || s.core.Current() == nil {
		return simtape.Stream{Kind: kind}
	}
	return simtape.Stream{Kind: kind, Of: s.core.Current().Name}
}

// Call stands for a call to a service outside the game, such as payments. It takes a seeded time of at most slowest. It
// returns ctx's error if that ends first, and under [ServiceFails] sometimes [ErrInjected].
func (s *Sim) Call(ctx context.Context, service string, slowest time.Duration) error {
	const grades = 16
	delay := slowest / grades * time.Duration(s.IntN(grades+1))
	s.Logf("calls %s, which takes %v", service, delay)
	if err := s.pause(ctx, delay); err != nil {
		return err
	}
	if s.strikes(ServiceFails, 1) > 0 {
		s.faultf("the call to %s fails", service)
		return fmt.Errorf("%s: %w", service, ErrInjected)
	}
	return nil
}

// Always adds an invariant that is checked after every step. It may read the test's own variables, [Sim.Worlds] and what
// is stored. It must not block or change anything. It is not checked on threads.
func (s *Sim) Always(name string, check func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.always = append(s.always, invariant{name, check})
}

// AlwaysStored adds an invariant that is checked after every transaction that lands in the store: that is, in every state
// that a crash could leave. It reads with [StoredWorld], [StoredProfile], [StoredMail] and [StoredSave].
func (s *Sim) AlwaysStored(name string, check func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.whenStored = append(s.whenStored, invariant{name, check})
}

func (s *Sim) verify(invariants []invariant) {
	for _, rule := range invariants {
		if err := engine.Catch(rule.check); err != nil {
			s.fail(rule.name, withStack(err))
		}
	}
}

// Worlds returns the worlds that are running now, on all servers, for reading only. A world that another server has taken
// over is among them until it finds out. On threads there are none.
func (s *Sim) Worlds() (worlds []*world.World) {
	if s.core == nil {
		return nil
	}
	for _, p := range s.processes {
		if !p.crashed.Load() {
			for _, w := range p.checks.Running() {
				worlds = append(worlds, (*world.World)(w))
			}
		}
	}
	return worlds
}

// Logf adds a line to the trace.
func (s *Sim) Logf(format string, args ...any) {
	if s.narrator == nil {
		return
	}
	text := fmt.Sprintf(format, args...)
	if s.trace != nil {
		s.trace.log(text)
	}
	s.journal.text(text)
}

// Reached counts a state in the report, which says in how many runs it came about.
func (s *Sim) Reached(state string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reach(state)
}

func (s *Sim) reach(state string) {
	if !s.over && !slices.Contains(s.reached, state) {
		s.reached = append(s.reached, state)
	}
}

func silent() *slog.Logger { return slog.New(slog.DiscardHandler) }
