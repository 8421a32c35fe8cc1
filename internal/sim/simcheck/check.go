// Package simcheck holds the checks that every simulation makes. They see a run from outside: its steps, the events that
// actors show to an observer, and what lands in the store.
package simcheck

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// The names of the checks.
const (
	OneInFlight  = "one save in flight per slot"
	NothingLost  = "nothing acknowledged is lost"
	Linearizable = "slot histories are linearizable"
	LoadOrder    = "load states go in order"
	Mirrored     = "teardown mirrors set-up"
	Answered     = "every request is answered"
	RoundTrip    = "state survives saving and loading"
	NothingLeft  = "nothing is left at the end"

	StoredIsLive        = "a checkpoint holds the live state"
	QueriesRead         = "a query changes nothing"
	ErrorsChangeNothing = "a handler that fails changes nothing"
	ResumesAlike        = "a resumed world behaves as the unbroken one"
)

// Contracts says which of the checks on game code a run makes.
type Contracts struct {
	Stored  bool // StoredIsLive
	Rows    bool // the part of StoredIsLive that keeps a copy of every row
	Queries bool
	Errors  bool
}

// Checker checks one run.
type Checker struct {
	// Fail is told of each broken check, and Reach of each state that is worth reporting.
	Fail  func(check, message string)
	Reach func(state string)
	// Memo may be shared by runs that follow one another.
	Memo      *Memo
	Contracts Contracts
	// Checkpoint reads a world from the store.
	Checkpoint func(world string) *driver.Checkpoint
	// LastWriter, if set, names the call that last changed a field of a world, or returns "".
	LastWriter func(world, path string) string

	landed    *instant // of the checkpoint in the transaction that is landing
	step      int
	histories map[saveload.Key]*history
	keysSeen  map[[3]string]bool
}

// Memo keeps what is slow to work out and the same in every run.
type Memo struct {
	replies  map[reflect.Type][]int // the index of each request's Reply
	flat     map[reflect.Type]bool
	faithful map[savedValue]bool
	profiles map[string]driver.Profile // by their payloads
}

// NewMemo returns an empty memo.
func NewMemo() *Memo {
	return &Memo{
		replies: map[reflect.Type][]int{}, flat: map[reflect.Type]bool{}, faithful: map[savedValue]bool{}, profiles: map[string]driver.Profile{},
	}
}

// Node checks one runtime.
type Node struct {
	*Checker
	name     string
	commits  map[uint64]*commit
	loads    map[uint64]*load
	slots    map[saveload.Key]*slot
	crowded  []saveload.Key // had two commits in flight at some point of this step
	worlds   map[string]*world
	opened   []*world
	requests []engine.Request
	roles    []role // by the ID of the task
}

// role is what a task is to the checks.
type role struct {
	kind  roleKind
	world *world // of a GameState or a GameMode
}

type roleKind uint8

const (
	roleUnknown roleKind = iota // the task has not run yet
	roleOther
	roleInstance
	roleMode
	roleState
)

// NewNode returns the checks of a new runtime.
func (c *Checker) NewNode(name string) *Node {
	const usualRequests = 128
	return &Node{
		Checker: c, name: name, commits: map[uint64]*commit{}, loads: map[uint64]*load{},
		slots: map[saveload.Key]*slot{}, worlds: map[string]*world{}, requests: make([]engine.Request, 0, usualRequests),
	}
}

func (c *Checker) failf(check, format string, args ...any) {
	c.Fail(check, fmt.Sprintf(format, args...))
}

// Before sees a step of the node that is about to run.
func (n *Node) Before(step engine.Step) {
	n.step++
	if step.Message == nil {
		return
	}
	if request, ok := step.Message.(engine.Request); ok {
		n.requests = append(n.requests, request)
	}
	switch r := n.roleOf(step.Task); r.kind {
	case roleState:
		if !r.world.isCopy { // a copy is never stored, so no promise about a world's checkpoints holds for it
			r.world.stateGets(step.Message)
		}
	case roleMode:
		r.world.modeGets(step.Message)
	case roleInstance:
		if open, ok := step.Message.(*messages.Open); ok {
			n.world(open.Name).isCopy = open.Options.CopyOf != ""
			open.Reply.OnResolve(n.watchClose)
		}
	}
}

func (n *Node) roleOf(task *engine.Task) role {
	if missing := task.ID + 1 - len(n.roles); missing > 0 {
		n.roles = append(n.roles, make([]role, missing)...)
	}
	r := &n.roles[task.ID]
	if r.kind != roleUnknown {
		return *r
	}
	r.kind = roleOther
	if name, ok := strings.CutPrefix(task.Name, "GameState "); ok {
		*r = role{roleState, n.world(name)}
	} else if name, ok := strings.CutPrefix(task.Name, "GameMode "); ok {
		*r = role{roleMode, n.world(name)}
	} else if task.Name == "GameInstance" {
		r.kind = roleInstance
	}
	return *r
}

// Starts sees a task that one of the node's steps has just made. The job of a checkpoint is made straight after its capture.
func (n *Node) Starts(task *engine.Task) {
	if name, ok := strings.CutPrefix(task.Name, "checkpoint of "); ok && n.Contracts.Stored && n.world(name).life != nil {
		n.world(name).takeInstant()
	}
}

// After ends a step. A slot passes from one commit to the next within a step, so only now must each have one at most.
func (n *Node) After() {
	for _, key := range n.crowded {
		if count := n.slots[key].inFlight; count > 1 {
			n.failf(OneInFlight, "%v has %d saves in flight", key, count)
		}
	}
	n.crowded = n.crowded[:0]
}

// Observe sees one of the node's events.
func (n *Node) Observe(event any) {
	switch e := event.(type) {
	case driver.Played:
		w := n.world(e.World.Name())
		w.life, w.playedAt = e.World, n.step
	case driver.Trace:
		n.world(e.World).trace(e)
	case driver.Captured:
		n.world(e.World).captured(e)
	case *engine.PanicError:
		for _, w := range n.opened {
			w.changedAt = 0 // a world that panics drops what it has not saved
		}
	default:
		n.observeSaves(event)
	}
}

// Running returns the node's worlds that are running, in the order of their first opening.
func (n *Node) Running() (running []*driver.World) {
	for _, w := range n.opened {
		if w.life != nil && w.life.Running() {
			running = append(running, w.life)
		}
	}
	return running
}

// End checks a runtime that has stopped, once nothing more can happen.
func (n *Node) End(census engine.Census) {
	for _, request := range n.requests {
		if reply := n.Memo.replyOf(request); reply != nil && !reply.Done() {
			n.failf(Answered, "%s stopped without answering a %s", n.name, reflect.TypeOf(request).Elem().Name())
		}
	}
	if census != (engine.Census{}) {
		n.failf(NothingLeft, "%s has stopped, and still has %d actors, %d timers and %d jobs", n.name, census.Actors, census.Timers, census.Jobs)
	}
}

type promise interface{ Done() bool }

// replyOf goes by reflection, so that a new kind of request is checked without anyone thinking of it.
func (m *Memo) replyOf(request engine.Request) promise {
	value := reflect.Indirect(reflect.ValueOf(request))
	index, known := m.replies[value.Type()]
	if !known {
		field, _ := value.Type().FieldByName("Reply")
		index, m.replies[value.Type()] = field.Index, field.Index
	}
	if index == nil || value.FieldByIndex(index).IsZero() {
		return nil
	}
	reply, _ := reflect.TypeAssert[promise](value.FieldByIndex(index))
	return reply
}
