package simtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simcheck"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
)

// Server is a machine that runs one runtime at a time, and starts another after a crash or a stop.
type Server struct {
	sim     *Sim
	name    string
	cfg     runtime.Config
	starts  int
	current *process // nil while it is down
}

// process is one runtime, from its start to its stop or crash.
type process struct {
	name    string
	server  *Server // nil if the scenario called runtime.Start itself
	engine  *engine.Engine
	checks  *simcheck.Node // nil on threads
	started *engine.Promise[*runtime.Runtime]

	crashed, disconnected atomic.Bool
	resigned              atomic.Bool // it is out of its cluster
	pausedUntil           time.Duration
}

// Start starts a server on the simulation's store, which all of a run's servers share. cfg is as for runtime.Start, but
// with no DataDir or Store. The content is read once for all runs, so its definitions must not change meanwhile.
// A mistake in cfg fails the run.
//
// Servers that each have a Config.Cluster, from a cluster.New of their own, form a cluster. The simulation stands in for
// etcd and the network, so cluster.Config needs no addresses.
func (s *Sim) Start(cfg runtime.Config) *Server {
	if cfg.DataDir != "" || cfg.Store != nil {
		s.fail(checkSetUp, "the simulation brings its own store: leave Config.DataDir and Store empty")
		s.FailNow()
	}
	if cfg.Content != nil {
		cfg.Content = s.contentOf(cfg.Content)
	}
	s.mu.Lock()
	server := &Server{sim: s, name: fmt.Sprintf("server %c", 'A'+len(s.servers)), cfg: cfg}
	s.servers = append(s.servers, server)
	s.mu.Unlock()
	server.Runtime()
	return server
}

// Runtime returns the server's runtime, and first starts one if the server is down. Calls on a runtime that has crashed
// fail, so a client reconnects by calling Runtime and opening its world again. A runtime that its cluster has evicted
// is stopped and replaced here too.
func (v *Server) Runtime() *runtime.Runtime {
	s := v.sim
	for {
		p, isNew := v.process()
		if isNew {
			v.start(p)
		}
		rt, err := p.started.Wait(s.ctx)
		switch {
		case err == nil && p.resigned.Load() && !p.crashed.Load():
			s.Reached("server left its cluster, and is started again")
			_ = rt.Stop(s.ctx) // the others have taken its worlds over, or will
			v.drop(p)
		case err == nil && !p.crashed.Load():
			return rt
		case p.crashed.Load() || errors.Is(err, ErrInjected) || errors.Is(err, runtime.ErrTimeout):
			s.Sleep(10 * time.Millisecond)
		default:
			s.fail(checkSetUp, fmt.Sprintf("%s cannot start: %v", v.name, err))
			s.FailNow()
		}
	}
}

func (v *Server) process() (p *process, isNew bool) {
	v.sim.mu.Lock()
	defer v.sim.mu.Unlock()
	if isNew = v.current == nil; isNew {
		v.current = &process{name: v.name, server: v, started: engine.NewPromise[*runtime.Runtime](v.sim.clients, "a server to start")}
		v.starts++
		if v.starts > 1 {
			v.current.name = fmt.Sprintf("%s (start %d)", v.name, v.starts)
			v.sim.reach("server started again")
		}
	}
	return v.current, isNew
}

func (v *Server) start(p *process) {
	cfg := v.cfg
	cfg.Store = connection{v.sim.store, p}
	cfg.Registry = v.sim.intercepted(cfg.Registry)
	rt, err := runtime.Start(engine.WithFactory(v.sim.wires.connect(v.sim.ctx, p), func(log *slog.Logger) *engine.Engine { return v.sim.boot(p, log) }), cfg)
	if err != nil {
		v.drop(p)
	}
	p.started.Resolve(rt, err)
}

func (v *Server) drop(p *process) {
	v.sim.mu.Lock()
	defer v.sim.mu.Unlock()
	if v.current == p {
		v.current = nil
	}
}

func (v *Server) running() *process {
	v.sim.mu.Lock()
	defer v.sim.mu.Unlock()
	return v.current
}

// Stop stops the server's runtime in good order, and returns what its Stop does. It does nothing to a server that is
// down. Servers that still run at the end of a run are stopped then, with no faults.
func (v *Server) Stop(ctx context.Context) error {
	p := v.running()
	if p == nil {
		return nil
	}
	defer v.drop(p)
	rt, err := p.started.Wait(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	return rt.Stop(ctx)
}

// Crash kills the server's runtime where it stands, with its worlds and its jobs. Its claims stay in the store. Clients
// live on, and those that wait for it get runtime.ErrOutcomeUnknown.
func (v *Server) Crash() {
	if p := v.running(); p != nil {
		v.sim.crash(p)
	}
}

func (s *Sim) crash(p *process) {
	if p.crashed.Swap(true) {
		return
	}
	p.server.drop(p)
	s.faultf("%s crashes", p.name)
	if s.core != nil {
		s.core.Crash(p.engine)
		return
	}
	// Threads cannot be killed. The process has lost the store, and is told to give everything up.
	s.Go("the end of "+p.name, func() {
		expired, cancel := context.WithCancel(context.Background())
		cancel()
		if rt, err := p.started.Wait(context.Background()); err == nil {
			_ = rt.Stop(expired) // nothing can become durable now
		}
	})
}

// boot gives a process its engine.
func (s *Sim) boot(p *process, log *slog.Logger) *engine.Engine {
	if s.core == nil {
		p.engine = engine.New(log)
	} else {
		if s.trace != nil {
			log = slog.New(slog.NewMultiHandler(log.Handler(), logNotes{sim: s}))
		}
		p.engine, p.checks = s.core.NewEngine(log), s.checks.NewNode(p.name)
	}
	p.engine.SetObserverWithoutTurns(func(event any) { s.observe(p, event) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processes = append(s.processes, p)
	return p.engine
}

func (s *Sim) observe(p *process, event any) {
	if p.crashed.Load() {
		return
	}
	s.observePanic(event)
	if p.checks != nil {
		p.checks.Observe(event)
	}
	played, isPlayed := event.(driver.Played)
	if !isPlayed {
		return
	}
	if s.narrator != nil {
		s.narrator.played(played.World)
	}
	if s.strikes(Panic, 1) > 0 {
		s.faultf("game code in %s is made to panic", s.nameOf(played.World))
		panic(ErrInjected)
	}
}
