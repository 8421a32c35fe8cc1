package driver

import (
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// Request is the [Input] of a command from outside the world.
type Request struct {
	Type    *CommandType
	Command any
	User    string // empty for the host
	Key     string // for idempotency, or empty
	Receipt string // the same, but kept in the sender's profile
	// Origin is GameState's own; it comes back with the Answer.
	Origin any

	immediate bool // it cannot be answered later
	forgotten bool // its sender was erased meanwhile
}

// leavesKey reports whether the request's success is remembered.
func (r *Request) leavesKey() bool {
	return (r.Key != "" || r.Receipt != "") && !r.Type.ReadOnly && !r.forgotten
}

// Answer is the result of a Request.
type Answer struct {
	Request *Request
	Reply   any
	Err     error
}

func (r *Request) applyTo(w *World) Outcome {
	if r.Key != "" || r.Receipt != "" {
		if outcome, seen := w.recall(r); seen {
			return outcome
		}
	}
	o := w.owner()
	if r.User != "" {
		o.Player, w.deed = w.Player(r.User), Deed{r.User, r.Type.Name}
	}
	component, err := w.receiver(r.Type, o)
	if err != nil {
		return Outcome{Err: worlderr.NotRun(err)}
	}
	if err := w.mayGrow(r.Type); err != nil {
		return Outcome{Err: err}
	}
	before := w.extent()
	w.request, w.readOnly, w.dirty = r, r.Type.ReadOnly, w.dirty || !r.Type.ReadOnly
	w.running = running{component, o.Player}
	reply, err := o.handle(r.Type, component, r.Command)
	w.readOnly = false
	w.noteGrowth(r.Type, before)
	if w.request == nil {
		return Outcome{Deferred: true}
	}
	answer := w.answer(reply, err)
	return Outcome{Reply: answer.Reply, Err: answer.Err}
}

// conclude leaves the running request's answer in the effects, unless background work has taken the request over.
func (w *World) conclude(reply any, err error) {
	if w.request != nil {
		w.effects.Answers = append(w.effects.Answers, w.answer(reply, err))
	}
}

func (w *World) answer(reply any, err error) Answer {
	r := w.request
	answer := Answer{Request: r, Err: err}
	if err == nil {
		answer.Reply = r.Type.CopyOfReply(reply)
		if r.leavesKey() {
			w.remember(r, reply)
		}
	} else if p := w.Player(r.User); p != nil && r.Receipt != "" && r.leavesKey() {
		p.dropUnfinished(r.Receipt) // the player may have left and come back during the work
	}
	w.request = nil
	return answer
}

// receiver returns the component that handles a command from o, or why o may not give it.
func (w *World) receiver(t *CommandType, o Owner) (*instance, error) {
	switch p := o.Player; {
	case p == nil && t.ForPlayers:
		return nil, fmt.Errorf("%w: %s is a player's command", worlderr.ErrNotGranted, t.Name)
	case p == nil:
	case !t.ForPlayers:
		return nil, fmt.Errorf("%w: %s is for the host only", worlderr.ErrNotGranted, t.Name)
	case t.AlwaysGranted:
	case !w.input.Grants(p.pawnData(), t.Name):
		return nil, fmt.Errorf("%w: %s is not among the pawn's abilities in %s", worlderr.ErrNotGranted, t.Name, w.Experience())
	case p.state != GameplayReady:
		return nil, fmt.Errorf("%w: it is at %v", worlderr.ErrNotReady, p.state)
	}
	return w.handlerOf(t, o)
}

// handlerOf is receiver for a command that has the host's authority.
func (w *World) handlerOf(t *CommandType, o Owner) (*instance, error) {
	c := o.setOf(t.receiver.Scope).find(t.Receiver)
	if c == nil || c.started == 0 {
		return nil, fmt.Errorf("%w: %s needs the component %s, which %s does not add", worlderr.ErrUnknownCommand, t.Name, t.receiver.Name, w.Experience())
	}
	return c, nil
}

// Do runs a command from inside the world: for a timer, a letter, a key or a bot.
func (o Owner) Do(t *CommandType, command any) (any, error) {
	w := o.World
	if !t.ReadOnly {
		w.mutate("give a command")
	}
	if o.Player != nil && !o.Player.Present() {
		return nil, worlderr.NotRun(worlderr.ErrStale)
	}
	component, err := w.receiver(t, o)
	if err != nil {
		return nil, worlderr.NotRun(err)
	}
	return o.run(t, component, command)
}

// run runs a command that nobody outside the world waits for.
func (o Owner) run(t *CommandType, component *instance, command any) (any, error) {
	w := o.World
	outer, readOnly, caller := w.request, w.readOnly, w.running
	w.request, w.readOnly, w.running = &Request{Type: t, immediate: true}, t.ReadOnly, running{component, o.Player}
	// On a panic too, so that End finds the caller's request.
	defer func() { w.request, w.readOnly, w.running = outer, readOnly, caller }()
	reply, err := o.handle(t, component, command)
	w.mustSave = w.mustSave || t.AlwaysDurable && err == nil
	return reply, err
}

// CopyOfReply panics if the reply cannot be copied. Its handler has run, and only a restart undoes that.
func (t *CommandType) CopyOfReply(reply any) any {
	copied, err := t.CloneReply(reply)
	if err != nil {
		panic(fmt.Errorf("the reply to %s: %w", t.Name, err))
	}
	return copied
}

// handle runs a command's handler. If that panics, [World.Handler] names it.
func (o Owner) handle(t *CommandType, component *instance, command any) (any, error) {
	w, outer := o.World, o.World.handler
	w.handler = Deed{What: t.Name}
	if o.Player != nil {
		w.handler.User = o.Player.User()
	}
	reply, err := t.Run(component.value, o, command)
	w.handler = outer
	return reply, err
}

// Handler returns the innermost command that was running when the world failed, whoever gave it: a timer or a letter too.
func (w *World) Handler() Deed { return w.handler }

// CheckReply refuses a type that the command's reply cannot be returned as.
func (t *CommandType) CheckReply(as reflect.Type) error {
	if as == t.Reply || as.Kind() == reflect.Interface && t.Reply.Implements(as) {
		return nil
	}
	return fmt.Errorf("%w: the reply to %s is a %v, not a %v", saveload.ErrInvalid, t.Name, t.Reply, as)
}
