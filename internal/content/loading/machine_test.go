package loading

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// TestMachineTranscripts replays testdata/machine; -rewrite renews it.
//
//	load NAME [chaos], toggle NAME [off]    start, and with until=TEXT let steps succeed until one begins with TEXT
//	run [until=TEXT]                        let steps succeed
//	fail, timeout, stop                     fail the running step, abort or tear down; then as run
func TestMachineTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata/machine", func(t *testing.T, path string) {
		var s *stage
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if s == nil || d.HasArg("fresh") {
				s = newStage(t, newEdition(t))
			}
			if d.HasArg("from") {
				var from string
				d.ScanArgs(t, "from", &from)
				s.load(from, 0)
				s.run("")
			}
			s.lines = nil
			s.command(d)
			var until string
			d.MaybeScanArgs(t, "until", &until)
			s.run(until)
			if d.HasArg("quiet") {
				return "... " + s.lines[len(s.lines)-1]
			}
			return strings.Join(s.lines, "\n")
		})
	})
}

func (s *stage) command(d *datadriven.TestData) {
	switch d.Cmd {
	case "load":
		var chaos time.Duration
		if d.HasArg("chaos") {
			chaos = time.Second
		}
		s.load(d.CmdArgs[0].Key, chaos)
	case "toggle":
		s.toggle(d.CmdArgs[0].Key, !d.HasArg("off"))
	case "fail":
		s.finish(errInjected)
	case "timeout":
		s.take(s.machine.Abort(worlderr.ErrTimeout))
	case "stop":
		s.take(s.machine.Teardown())
	default:
		s.Equal("run", d.Cmd)
	}
}

// stage plays the actors around a Machine, and fails on any step that is out of order.
type stage struct {
	*require.Assertions
	edition  *Edition
	machine  Machine
	running  Effect
	lines    []string
	state    State
	loads    int // that have yet to end
	loaded   *driver.Experience
	leases   map[uint64][]*driver.Action
	prepared []*driver.Action
	active   []*driver.Action
}

func newStage(t *testing.T, edition *Edition) *stage {
	return &stage{Assertions: require.New(t), edition: edition, leases: map[uint64][]*driver.Action{}}
}

func (s *stage) load(name string, chaos time.Duration) {
	x, err := s.edition.Resolve(experience.Choice{Experience: name}, nil)
	s.NoError(err)
	s.loads++
	s.take(s.machine.Load(Goal{Edition: s.edition, Experience: x, Chaos: chaos}))
}

func (s *stage) toggle(name string, on bool) {
	x, err := s.edition.Resolve(s.loaded.Choice, map[string]bool{name: on})
	s.NoError(err)
	s.loads++
	s.take(s.machine.Load(Goal{Edition: s.edition, Experience: x, FeaturesOnly: true}))
}

func (s *stage) take(effects []Effect) {
	for _, effect := range effects {
		s.lines = append(s.lines, describe(effect))
		switch e := effect.(type) {
		case Enter:
			s.state = e.State
		case Ended:
			s.loads--
		case Interrupt:
			switch s.running.(type) {
			case Acquire, Delay:
				s.finish(ErrInterrupted)
			}
		default:
			s.Nil(s.running, "two steps at once")
			s.running = effect
		}
	}
}

func (s *stage) run(until string) {
	for s.running != nil && (until == "" || !strings.HasPrefix(describe(s.running), until)) {
		s.finish(nil)
	}
}

func (s *stage) finish(err error) {
	result := Result{Err: err}
	switch e := s.running.(type) {
	case Acquire:
		for _, item := range e.Items {
			if item.Feature != nil && err == nil {
				result.Grant.Actions = append(result.Grant.Actions, actionsOf(item.Feature)...)
			}
		}
		s.leases[e.Lease] = result.Grant.Actions
	case Release:
		s.Contains(s.leases, e.Lease)
		for _, action := range s.leases[e.Lease] {
			s.False(slices.Contains(s.active, action), "%s is released while active", typeOf(action))
		}
		delete(s.leases, e.Lease)
	case Prepare:
		if err == nil {
			result.Action = &driver.Action{Def: e.Def, Phases: gamePhases{}}
			s.prepared = append(s.prepared, result.Action)
		}
	case Dispose:
		i := slices.Index(s.prepared, e.Action)
		s.False(slices.Contains(s.active, e.Action), "%s is disposed of while active", typeOf(e.Action))
		s.prepared = slices.Delete(s.prepared, i, i+1)
	case Apply:
		s.apply(e, err)
	}
	s.running = nil
	s.take(s.machine.Done(result))
}

func (s *stage) apply(e Apply, err error) {
	for _, action := range e.Setup.Actions {
		s.True(!e.Undo || slices.Contains(s.active, action), "an undo activates %s", typeOf(action))
	}
	if err == nil || e.Undo {
		s.active, s.loaded = e.Setup.Actions, e.Setup.Experience
	}
}

func describe(effect Effect) string {
	switch e := effect.(type) {
	case Enter:
		if e.Switching {
			return fmt.Sprintf("== %v (switching)", e.State)
		}
		return fmt.Sprintf("== %v", e.State)
	case Acquire:
		return fmt.Sprintf("acquire %d %s", e.Lease, list(e.Items, short))
	case Release:
		return fmt.Sprintf("release %d", e.Lease)
	case Delay:
		return fmt.Sprintf("delay %v", e.For)
	case Prepare:
		return "prepare " + e.Def.Type
	case Dispose:
		return "dispose " + typeOf(e.Action)
	case Apply:
		verb := "activate "
		if e.Undo {
			verb = "keep only "
		} else if e.Setup.Experience != nil {
			verb = "become " + e.Setup.Experience.Choice.Experience + " "
		}
		return verb + list(e.Setup.Actions, typeOf)
	case Ended:
		if e.Err == nil {
			return "succeeded"
		}
		return "failed: " + e.Err.Error()
	default:
		return "interrupt"
	}
}

func TestAnyCourseOfAMachineEndsWithNothingHeld(t *testing.T) {
	edition := newEdition(t)
	for seed := range uint64(500) {
		s, random := newStage(t, edition), rand.New(rand.NewPCG(seed, 0))
		for range random.IntN(80) {
			switch roll := random.IntN(20); {
			case roll == 0:
				s.take(s.machine.Teardown())
			case roll == 1:
				s.take(s.machine.Abort(worlderr.ErrTimeout))
			case s.machine.Busy() && roll == 2:
				s.finish(errInjected)
			case s.machine.Busy():
				s.finish(nil)
			case s.loaded != nil && roll < 10:
				s.toggle([]string{"Shop", "Duels"}[roll%2], random.IntN(2) == 0)
			default:
				s.load([]string{"Mining", "Arena", "Empty"}[roll%3], time.Duration(random.IntN(2)))
			}
		}
		s.take(s.machine.Teardown())
		s.run("")
		course := fmt.Sprintf("seed %d:\n%s", seed, strings.Join(s.lines, "\n"))
		s.Equal(Unloaded, s.state, course)
		s.Zero(s.loads, course)
		s.Empty(s.leases, course)
		s.Empty(s.prepared, course)
		s.Empty(s.active, course)
	}
}
