package loading

import (
	"errors"
	"slices"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Goal is an experience to load, or to switch to.
type Goal struct {
	Edition    *Edition
	Experience *driver.Experience
	Chaos      time.Duration
	// FeaturesOnly keeps the loaded experience's own assets and actions.
	FeaturesOnly bool
}

// Effect is something that a Machine wants done. [Enter] and [Ended] are news. Any other is a step, of which one runs at
// a time and ends in a call to Machine.Done.
type Effect interface{ effect() }

type (
	// Enter reports a state. While Switching, the state is that of the new experience, and the old one is still loaded.
	Enter struct {
		State     State
		Switching bool
	}
	// Acquire takes a lease from the library.
	Acquire struct {
		Lease uint64
		Items []Item
	}
	// Release gives a lease back.
	Release struct{ Lease uint64 }
	// Delay waits.
	Delay struct{ For time.Duration }
	// Prepare makes an action, and registers and loads it.
	Prepare struct {
		Def    *experience.Action
		Assets driver.Assets
	}
	// Dispose unloads and unregisters an action.
	Dispose struct{ Action *driver.Action }
	// Apply has the world activate and deactivate actions.
	Apply struct {
		Setup driver.Setup
		Undo  bool // it only takes away
	}
	// Interrupt asks the running step to end soon.
	Interrupt struct{}
	// Ended reports that a Load has succeeded, or has failed and been undone.
	Ended struct{ Err error }
)

func (Enter) effect()     {}
func (Acquire) effect()   {}
func (Release) effect()   {}
func (Delay) effect()     {}
func (Prepare) effect()   {}
func (Dispose) effect()   {}
func (Apply) effect()     {}
func (Interrupt) effect() {}
func (Ended) effect()     {}

// Result is how a step ended.
type Result struct {
	Grant  Grant          // of an Acquire
	Action *driver.Action // of a Prepare
	Err    error
}

// ErrInterrupted ends a load that a teardown overtook.
var ErrInterrupted = errors.New("the experience was torn down while it loaded")

// Machine takes one world through loading, switching and teardown.
//
// Invariant: all that was acquired or prepared is recorded in a holding before the next step starts, so the way down
// from any state is that holding's undo.
type Machine struct {
	current, next *holding
	script        []step
	running       *step
	failure       error // why next is being given up
	loading       bool  // a Load has yet to end
	unloading     bool
	leases        uint64
	effects       []Effect
}

// step makes its effect only when its turn comes, since it may need the results of earlier ones.
type step struct {
	start func() Effect // nil for nothing to do
	done  func(Result)
	// undoes marks a step of the way down, whose error changes nothing and which is never interrupted.
	undoes bool
}

// Busy reports whether a load or a teardown is under way.
func (m *Machine) Busy() bool { return m.running != nil }

// Load starts a load or, if an experience is loaded, a switch. The machine must not be busy.
func (m *Machine) Load(goal Goal) []Effect {
	m.loading, m.next = true, &holding{}
	if goal.FeaturesOnly {
		m.script = m.toggleScript(goal)
	} else {
		m.script = m.loadScript(goal, m.current != nil)
	}
	return m.run()
}

// Done ends the running step.
func (m *Machine) Done(r Result) []Effect {
	ended := m.running
	m.running = nil
	if r.Err == nil && ended.done != nil {
		ended.done(r)
	}
	if !ended.undoes && m.next != nil && (r.Err != nil || m.failure != nil) {
		m.giveUp(r.Err)
	}
	return m.run()
}

// Abort fails the load that is under way, unless it is past its point of no return.
func (m *Machine) Abort(cause error) []Effect {
	if m.next == nil || m.failure != nil {
		return nil
	}
	m.failure = cause
	return []Effect{Interrupt{}}
}

// Teardown undoes everything, from any state, and ends by entering Unloaded.
func (m *Machine) Teardown() []Effect {
	m.unloading = true
	if m.Busy() {
		return m.Abort(ErrInterrupted)
	}
	return m.run()
}

func (m *Machine) giveUp(err error) {
	if m.failure == nil {
		m.failure = err
	}
	failed := m.next
	m.next = nil
	if m.current != nil {
		m.script = failed.undo(false)
		return
	}
	m.script = slices.Concat(m.enter(Deactivating, false), failed.undo(true))
	if !m.unloading {
		m.script = append(m.script, m.enter(Failed, false)...)
	}
}

// run starts steps until one has to be waited for.
func (m *Machine) run() []Effect {
	for m.running == nil && (len(m.script) > 0 || m.finish()) {
		if len(m.script) == 0 {
			continue
		}
		next := m.script[0]
		m.script = m.script[1:]
		switch effect := next.start(); effect.(type) {
		case nil:
		case Enter:
			m.effects = append(m.effects, effect)
		default:
			m.effects, m.running = append(m.effects, effect), &next
		}
	}
	effects := m.effects
	m.effects = nil
	return effects
}

// finish follows the end of a script, and reports whether there may be more to do.
func (m *Machine) finish() bool {
	m.script = nil
	switch {
	case m.loading:
		m.effects = append(m.effects, Ended{Err: m.failure})
		m.loading, m.failure = false, nil
	case m.unloading && m.current != nil:
		m.script = slices.Concat(m.enter(Deactivating, false), m.current.undo(true))
		m.current = nil
	case m.unloading:
		m.effects = append(m.effects, Enter{State: Unloaded})
		m.unloading = false
	default:
		return false
	}
	return true
}

func (m *Machine) enter(state State, switching bool) []step {
	return []step{{start: func() Effect { return Enter{State: state, Switching: switching} }}}
}
