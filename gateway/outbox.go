package gateway

import (
	"encoding/json"
	"sync"
)

// maxUnsentNotices bounds the messages in an outbox other than the answers to accepted requests, which Limits.Pending bounds.
const maxUnsentNotices = 256

// outbox writes text messages in order, for senders who must not wait for the client. It has a goroutine only while it has messages.
type outbox struct {
	conn *connection

	mu      sync.Mutex
	queue   []unsent
	writing bool
	sealed  bool // it has its last message
}

// unsent is a message, with what to do when its turn has come.
type unsent struct {
	message outgoing
	taken   func() // before it is written; may be nil
	written func() // after that, also if it failed; may be nil
}

func (o *outbox) push(m outgoing) { o.add(unsent{message: m}) }

// pushLast returns once the message is written, or the socket has failed.
func (o *outbox) pushLast(m outgoing) {
	written := make(chan struct{})
	o.mu.Lock()
	o.enqueue(unsent{message: m, written: func() { close(written) }})
	o.sealed = true
	o.mu.Unlock()
	<-written
}

func (o *outbox) add(u unsent) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.sealed:
	case len(o.queue) >= maxUnsentNotices+o.conn.gateway.cfg.Limits.Pending:
		o.conn.end(refusal(codeTooSlow, "%d messages were waiting for the client to read them", len(o.queue)))
	default:
		o.enqueue(u)
	}
}

// enqueue needs the lock.
func (o *outbox) enqueue(u unsent) {
	o.queue = append(o.queue, u)
	if !o.writing {
		o.writing = true
		go o.drain()
	}
}

func (o *outbox) drain() {
	for u, found := o.take(); found; u, found = o.take() {
		if u.taken != nil {
			u.taken()
		}
		o.conn.write(u.message)
		if u.written != nil {
			u.written()
		}
	}
}

func (o *outbox) take() (u unsent, found bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		o.queue, o.writing = nil, false
		return u, false
	}
	u, o.queue[0] = o.queue[0], unsent{}
	o.queue = o.queue[1:]
	return u, true
}

// write waits for the client. If the game's value has no form in JSON, the client is told that something is missing.
func (c *connection) write(m outgoing) {
	var data []byte
	err := c.guard("encoding a message", func() (err error) {
		data, err = json.Marshal(m)
		return err
	})
	if err == nil {
		if c.socket.writeText(data) != nil {
			c.broke()
		}
		return
	}
	c.gateway.log.Error("a value cannot be sent to a client as JSON", "type", m.Type, "name", m.Name, "error", err)
	if m.Type == typeReply {
		c.write(outgoing{Type: typeReply, ID: m.ID, Error: &Error{Code: codeReplyLost, Outcome: outcomeUnknown}})
	} else {
		c.write(outgoing{Type: typeGap, Cause: gapUnsendable})
	}
}
