package driver

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/saveload"
)

// Request is a command from outside the world.
type Request struct {
	Type    *CommandType
	Command any
	User    string // empty for the host
	Key     string // for idempotency, or empty
	// Origin is GameState's own; it comes back with the Answer.
	Origin any

	immediate bool // it cannot be answered later
}

// Answer is the result of a Request.
type Answer struct {
	Request *Request
	Reply   any
	Err     error
}

// Run runs a request. If it is answered in the same turn, as most are, the answer is returned rather than left in the
// effects.
func (w *World) Run(r *Request) (answer Answer, done bool) {
	if r.Key != "" {
		if answer, done = w.recall(r); done {
			return answer, true
		}
	}
	o := w.owner()
	if r.User != "" {
		o.Player = w.Player(r.User)
	}
	component, err := w.receiver(r.Type, o)
	if err != nil {
		return Answer{Request: r, Err: NotRun(err)}, true
	}
	w.request, w.readOnly, w.dirty = r, r.Type.ReadOnly, w.dirty || !r.Type.ReadOnly
	w.running = running{component, o.Player}
	reply, err := r.Type.Run(component.value, o, r.Command)
	w.readOnly = false
	if done = w.request != nil; done {
		answer = w.answer(reply, err)
	}
	w.settle()
	return answer, done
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
		answer.Reply = r.Type.CloneReply(reply)
		if r.Key != "" && !r.Type.ReadOnly {
			w.remember(r, reply)
		}
	}
	w.request = nil
	return answer
}

// receiver returns the component that handles a command from o, or why o may not give it.
func (w *World) receiver(t *CommandType, o Owner) (*instance, error) {
	switch p := o.Player; {
	case p == nil && t.ForPlayers:
		return nil, fmt.Errorf("%w: %s is a player's command", ErrNotGranted, t.Name)
	case p == nil:
	case !t.ForPlayers:
		return nil, fmt.Errorf("%w: %s is for the host only", ErrNotGranted, t.Name)
	case t.AlwaysGranted:
	case !w.input.Grants(p.pawnData(), t.Name):
		return nil, fmt.Errorf("%w: %s is not among the pawn's abilities in %s", ErrNotGranted, t.Name, w.Experience())
	case p.state != GameplayReady:
		return nil, fmt.Errorf("%w: it is at %v", ErrNotReady, p.state)
	}
	c := o.setOf(t.receiver.Scope).find(t.Receiver)
	if c == nil || c.started == 0 {
		return nil, fmt.Errorf("%w: %s needs the component %s, which %s does not add", ErrUnknownCommand, t.Name, t.receiver.Name, w.Experience())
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
		return nil, NotRun(ErrStale)
	}
	component, err := w.receiver(t, o)
	if err != nil {
		return nil, NotRun(err)
	}
	outer, readOnly, caller := w.request, w.readOnly, w.running
	w.request, w.readOnly, w.running = &Request{Type: t, immediate: true}, t.ReadOnly, running{component, o.Player}
	// On a panic too, so that End finds the caller's request.
	defer func() { w.request, w.readOnly, w.running = outer, readOnly, caller }()
	return t.Run(component.value, o, command)
}

func (w *World) indexReplies() {
	for _, r := range w.stored.Replies {
		w.index(r)
	}
}

func (w *World) index(r Remembered) {
	if w.remembered == nil {
		w.remembered = map[string]map[string]*Remembered{}
	}
	if w.remembered[r.User] == nil {
		w.remembered[r.User] = map[string]*Remembered{}
	}
	w.remembered[r.User][r.Key] = &r
}

func (w *World) remember(r *Request, reply any) {
	data, err := codec.Marshal(reply)
	if err != nil {
		// Forgetting the key would let the command run twice.
		panic(fmt.Errorf("the reply to %s cannot be saved: %w", r.Type.Name, err))
	}
	for len(w.stored.Replies) >= w.host.Limits.IdempotencyKeys {
		w.forgetOneKey(r.User)
	}
	memory := Remembered{User: r.User, Key: r.Key, Command: r.Type.Name, Reply: data}
	w.stored.Replies = append(w.stored.Replies, memory)
	w.index(memory)
}

// forgetOneKey makes room for a sender's key. One that has half of all keys loses its own, so that it cannot push out the rest.
func (w *World) forgetOneKey(sender string) {
	i, limit := 0, w.host.Limits.IdempotencyKeys
	if 2*len(w.remembered[sender]) >= limit {
		i = slices.IndexFunc(w.stored.Replies, func(r Remembered) bool { return r.User == sender })
	}
	oldest := w.stored.Replies[i]
	w.stored.Replies = slices.Delete(w.stored.Replies, i, i+1)
	if delete(w.remembered[oldest.User], oldest.Key); len(w.remembered[oldest.User]) == 0 {
		delete(w.remembered, oldest.User)
	}
}

// recall answers a request whose key the world has seen.
func (w *World) recall(r *Request) (Answer, bool) {
	answer := Answer{Request: r}
	memory := w.remembered[r.User][r.Key]
	switch {
	case memory == nil:
		return answer, false
	case memory.Command != r.Type.Name:
		answer.Err = NotRun(fmt.Errorf("%w: the key %q was used for %s", saveload.ErrInvalid, r.Key, memory.Command))
	default:
		answer.Reply, answer.Err = Unpack(r.Type.Reply, memory.Reply)
	}
	return answer, true
}

// Pending reports whether a request with the same key waits for background work. Its twin must wait too.
func (w *World) Pending(r *Request) bool {
	return r.Key != "" && slices.ContainsFunc(w.work, func(work *Work) bool {
		return work.request != nil && work.request.Key == r.Key && work.request.User == r.User
	})
}

// Unpack decodes a value of a registered type.
func Unpack(t reflect.Type, data []byte) (any, error) {
	value := reflect.New(t)
	if err := codec.Unmarshal(data, value.Interface()); err != nil {
		return nil, fmt.Errorf("%w: %w", saveload.ErrWrongSchema, err)
	}
	return value.Elem().Interface(), nil
}

// pack encodes a host's command for a timer or a letter.
func (g *Game) pack(command any) (Packed, error) {
	t, err := g.Command(command)
	if err != nil {
		return Packed{}, err
	}
	if t.ForPlayers || t.ReadOnly {
		return Packed{}, fmt.Errorf("%w: %s must be a command whose handler takes a *world.World", ErrNotGranted, t.Name)
	}
	data, err := codec.Marshal(command)
	return Packed{Name: t.Name, Data: data}, err
}

func (g *Game) unpack(p Packed) (*CommandType, any, error) {
	t := g.commands[p.Name]
	if t == nil {
		return nil, nil, fmt.Errorf("%w %q", ErrUnknownCommand, p.Name)
	}
	command, err := Unpack(t.GoType, p.Data)
	if err != nil {
		return nil, nil, fmt.Errorf("the saved command %s: %w", p.Name, err)
	}
	return t, command, nil
}

// checkPacked refuses a checkpoint whose waiting commands no longer fit their types. Unknown ones are kept.
func (g *Game) checkPacked(c *Checkpoint) error {
	var commands []Packed
	for _, timer := range c.Timers {
		commands = append(commands, timer.Command)
	}
	for _, letter := range c.Mail.Outbox {
		commands = append(commands, letter.Command)
	}
	for _, packed := range commands {
		if _, _, err := g.unpack(packed); err != nil && !errors.Is(err, ErrUnknownCommand) {
			return err
		}
	}
	return nil
}

// CheckReply refuses a type that the command's reply cannot be returned as.
func (t *CommandType) CheckReply(as reflect.Type) error {
	if as == t.Reply || as.Kind() == reflect.Interface && t.Reply.Implements(as) {
		return nil
	}
	return fmt.Errorf("%w: the reply to %s is a %v, not a %v", saveload.ErrInvalid, t.Name, t.Reply, as)
}
