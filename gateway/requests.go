package gateway

import (
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
)

const (
	// receiptPrefix keeps a client from using up a receipt that the host is going to give for its player.
	receiptPrefix = driver.ClientReceipts
	// endWait is how long an error that says that the seat has gone is held back. If the connection ends meanwhile, the request
	// stays unanswered, and the client sends it again on its next one.
	endWait = time.Second
)

// requests gives a connection's requests to its player in the order in which they came, and answers them. It has a goroutine
// only while it has requests to give.
type requests struct {
	conn  *connection
	slots chan struct{} // has an element for each request that is not answered

	mu      sync.Mutex
	queue   []clientMessage
	serving bool
}

// add is for the connection's reader.
func (q *requests) add(m clientMessage) {
	if refused := q.check(m); refused != nil {
		q.refuse(m, refused)
		return
	}
	if m.Type != typeLeave {
		select {
		case q.slots <- struct{}{}:
		default:
			q.refuse(m, refusal(codeTooManyRequests, "a client may have %d requests unanswered", cap(q.slots)))
			return
		}
	} else if q.conn.seat.Load().leaving.Swap(true) {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.queue = append(q.queue, m)
	if !q.serving {
		q.serving = true
		q.conn.spawn(q.serve)
	}
}

func (q *requests) check(m clientMessage) *Error {
	limit := q.conn.gateway.cfg.Limits.Depth
	switch {
	case m.Type == typeLeave:
	case max(len(m.Key), len(m.Receipt)) > maxNameBytes:
		return refusal(codeInvalid, "the name of a key or of a receipt may have %d bytes", maxNameBytes)
	case depthOf(m.Value) > limit:
		return refusal(codeTooDeep, "a command may nest %d deep", limit)
	case m.Type == typeRemap && m.Name == "":
		return refusal(codeInvalid, "a remap needs the name of a mapping")
	}
	return nil
}

// refuse answers a request that has no slot. A connection that is ending leaves it for the client to send again.
func (q *requests) refuse(m clientMessage, why *Error) {
	if q.conn.ctx.Err() == nil {
		q.conn.outbox.push(outgoing{Type: typeReply, ID: m.ID, Error: why.with(outcomeNotRun)})
	}
}

func (q *requests) take() (m clientMessage, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.queue) == 0 {
		q.queue, q.serving = nil, false
		return m, false
	}
	m, q.queue[0] = q.queue[0], clientMessage{}
	q.queue = q.queue[1:]
	return m, true
}

func (q *requests) serve() {
	ctx, seat := q.conn.ctx, q.conn.seat.Load()
	for m, found := q.take(); found; m, found = q.take() {
		switch {
		case m.Type == typeLeave:
			seat.leave()
		case ctx.Err() != nil:
			q.freeSlot()
		case m.Type == typeAsk:
			q.ask(seat.player, m)
		case m.Type == typePress:
			ran, err := seat.player.Press(ctx, m.Key)
			q.answer(m.ID, append([]string{}, ran...), err)
		case m.Type == typeKeys:
			keys, err := seat.player.Keys(ctx)
			q.answer(m.ID, keys, err)
		case m.Type == typeRemap:
			q.answer(m.ID, nil, seat.player.Remap(ctx, m.Name, m.Key))
		}
	}
}

func (q *requests) ask(player *runtime.Player, m clientMessage) {
	command, refused := q.decode(m)
	if refused != nil {
		q.reply(outgoing{ID: m.ID, Error: refused.with(outcomeNotRun)})
		return
	}
	var options []runtime.AskOption
	if m.Receipt != "" {
		options = append(options, runtime.Receipt(receiptPrefix+m.Receipt))
	}
	if m.Durable {
		options = append(options, runtime.Durable())
	}
	id := m.ID
	runtime.AskAsync[any](player, command, options...).Then(func(reply any, err error) { q.answer(id, reply, err) })
}

// decode treats the host's commands as if there were none, so that a client learns nothing of them.
func (q *requests) decode(m clientMessage) (command any, refused *Error) {
	g := q.conn.gateway
	if t := g.game.CommandNamed(m.Name); t == nil || !t.ForPlayers {
		return nil, refusal(codeUnknownCommand, "players have no command %.64q", m.Name)
	}
	err := q.conn.guard("decoding a command", func() (err error) {
		command, err = g.cfg.Registry.DecodeCommand(m.Name, m.Value)
		return err
	})
	if err != nil {
		return nil, misfit(m.Name, err)
	}
	return command, nil
}

// misfit says what is wrong with a command in the client's own terms. The decoder's text would name Go types.
func misfit(command string, err error) *Error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return refusal(codeInvalid, "the field %.64q of %s cannot be this %.64s", wrong.Field, command, wrong.Value)
	}
	if _, field, ok := strings.Cut(err.Error(), "json: unknown field "); ok {
		return refusal(codeInvalid, "%s has no field %.64s", command, field)
	}
	return refusal(codeInvalid, "the value does not fit the command %s", command)
}

func (q *requests) answer(id uint64, value any, err error) {
	if err == nil {
		q.reply(outgoing{ID: id, Value: value})
		return
	}
	c := q.conn
	why := describeAnswer(c.gateway.game, err)
	if why.Registered == "" {
		c.gateway.log.Debug("a request has failed", "user", c.seat.Load().player.User(), "error", err)
	}
	if why.Outcome != outcomeFailed && (why.endsSeat() || c.ctx.Err() != nil) {
		go q.replyUnlessEnded(outgoing{ID: id, Error: why})
		return
	}
	q.reply(outgoing{ID: id, Error: why})
}

func (q *requests) replyUnlessEnded(m outgoing) {
	select {
	case <-q.conn.ctx.Done():
		q.freeSlot()
	case <-time.After(endWait):
		q.reply(m)
	}
}

// reply frees the slot just before the write, so that a client can use it as soon as it has the answer.
func (q *requests) reply(m outgoing) {
	m.Type = typeReply
	q.conn.outbox.add(unsent{message: m, taken: q.freeSlot})
}

func (q *requests) freeSlot() { <-q.slots }

// awaitAnswers takes every slot, as each becomes free.
func (q *requests) awaitAnswers(wait time.Duration) {
	timeout := time.After(wait)
	for range cap(q.slots) {
		select {
		case q.slots <- struct{}{}:
		case <-timeout:
			return
		}
	}
}
