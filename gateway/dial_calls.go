package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/runtime"
)

const (
	// maxCalls bounds a client's unanswered requests, sent or not.
	maxCalls = 1024
	// maxLead bounds the commands with receipts that follow an unanswered one. More could push its receipt out of the profile
	// while it may still be sent again.
	maxLead = 128
	// pressWait is how long a key press waits for a connection. Any later, it would no longer be what the player wants.
	pressWait = time.Second
)

// call is one request of a [Client].
type call struct {
	message clientMessage
	resend  bool
	sends   int // on all connections
	serial  int // among the calls that leave receipts, from 1; 0 for any other

	done  chan struct{}
	reply json.RawMessage
	err   error
}

// fail says, with the cause, whether an earlier send may have run.
func (c *call) fail(cause error) {
	refused, isRefusal := errors.AsType[*Error](cause)
	switch {
	case isRefusal && c.sends == 0:
		c.err = refused.with(outcomeNotRun)
	case isRefusal:
		c.err = refused.with(outcomeUnknown)
	case c.sends == 0:
		c.err = worlderr.NotRun(cause)
	default:
		c.err = fmt.Errorf("%w: %w", runtime.ErrOutcomeUnknown, cause)
	}
	close(c.done)
}

// calls holds a client's unanswered requests, and sends them in order and within the gateway's limits.
type calls struct {
	sending sync.Mutex // is held from taking a request until it is written, which keeps the order

	mu      sync.Mutex
	list    []*call // oldest first
	sent    int     // so many of the list have been sent on the present connection
	lastID  uint64
	serials int
	ws      *websocket.Conn // nil while there is no connection
	session string
	limits  statedLimits
	due     time.Time   // when the next request may go
	timer   *time.Timer // waits for that
	ended   error
}

func (cs *calls) add(c *call) {
	c.done = make(chan struct{})
	cs.mu.Lock()
	switch {
	case cs.ended != nil:
		c.fail(cs.ended)
	case len(cs.list) == maxCalls:
		c.fail(refusal(codeTooManyRequests, "a client holds %d unanswered requests", maxCalls))
	default:
		cs.lastID++
		c.message.ID = cs.lastID
		if c.message.Type == typeAsk && c.resend {
			cs.serials++
			c.serial = cs.serials
			c.message.Receipt = cmp.Or(c.message.Receipt, cs.session+"."+strconv.FormatUint(cs.lastID, 10))
		}
		cs.list = append(cs.list, c)
		if cs.ws == nil && !c.resend {
			cs.expire(c)
		}
	}
	cs.mu.Unlock()
	cs.send()
}

// expire gives a key press a short time in which to be sent.
func (cs *calls) expire(c *call) {
	time.AfterFunc(pressWait, func() {
		if cs.withdraw(c) {
			c.fail(&Error{Code: codeDisconnected})
		}
	})
}

// withdraw takes back a request that was never sent.
func (cs *calls) withdraw(c *call) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	i := slices.Index(cs.list, c)
	if i < 0 || c.sends > 0 {
		return false
	}
	cs.list = slices.Delete(cs.list, i, i+1)
	return true
}

func (cs *calls) send() {
	cs.sending.Lock()
	defer cs.sending.Unlock()
	for ws, data := cs.next(); ws != nil; ws, data = cs.next() {
		if ws.Write(context.Background(), websocket.MessageText, data) != nil {
			return // the reader finds out too
		}
	}
}

// next counts a request as sent, and returns it with its socket. It returns nil if none may go now.
func (cs *calls) next() (*websocket.Conn, []byte) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for cs.ws != nil && cs.sent < min(len(cs.list), cs.limits.Pending) && cs.withinLead(cs.list[cs.sent]) && cs.withinRate() {
		c := cs.list[cs.sent]
		data, _ := json.Marshal(c.message) // its value has been encoded before
		if len(data) <= cs.limits.MessageBytes {
			c.sends++
			cs.sent++
			return cs.ws, data
		}
		cs.list = slices.Delete(cs.list, cs.sent, cs.sent+1)
		c.fail(refusal(codeTooLarge, "the request has %d bytes, and the limit is %d", len(data), cs.limits.MessageBytes))
	}
	return nil, nil
}

func (cs *calls) withinLead(c *call) bool {
	for _, oldest := range cs.list[:cs.sent] {
		if oldest.serial > 0 {
			return c.serial-oldest.serial <= maxLead
		}
	}
	return true
}

// withinRate lets one second's worth of requests go at once. That is half of what the gateway allows, since the network may
// bunch them. If it is too early, it sets the timer.
func (cs *calls) withinRate() bool {
	now := time.Now()
	if wait := cs.due.Sub(now); wait > 0 {
		if cs.timer == nil {
			cs.timer = time.AfterFunc(wait, cs.send)
		} else {
			cs.timer.Reset(wait)
		}
		return false
	}
	if earliest := now.Add(-time.Second); cs.due.Before(earliest) {
		cs.due = earliest
	}
	cs.due = cs.due.Add(time.Second / time.Duration(cs.limits.Rate))
	return true
}

func (cs *calls) answered(id uint64, reply json.RawMessage, refused *Error) {
	cs.mu.Lock()
	if i := slices.IndexFunc(cs.list[:cs.sent], func(c *call) bool { return c.message.ID == id }); i >= 0 {
		c := cs.list[i]
		cs.list, cs.sent = slices.Delete(cs.list, i, i+1), cs.sent-1
		c.reply = reply
		if refused != nil && refused.Outcome == outcomeNotRun && c.sends > 1 {
			c.err = refused.with(outcomeUnknown) // the gateway speaks only of the last send
		} else if refused != nil {
			c.err = refused
		}
		close(c.done)
	}
	cs.mu.Unlock()
	cs.send()
}

func (cs *calls) connected(ws *websocket.Conn, session string, limits statedLimits) {
	cs.mu.Lock()
	cs.ws, cs.session, cs.limits = ws, session, limits
	cs.mu.Unlock()
	cs.send()
}

func (cs *calls) disconnected() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.ws == nil {
		return
	}
	cs.ws, cs.sent = nil, 0
	cs.list = slices.DeleteFunc(cs.list, func(c *call) (failed bool) {
		switch {
		case c.resend:
		case c.sends == 0:
			cs.expire(c)
		default:
			c.fail(&Error{Code: codeDisconnected})
			return true
		}
		return false
	})
}

func (cs *calls) end(cause error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.list {
		c.fail(cause)
	}
	cs.list, cs.sent, cs.ws, cs.ended = nil, 0, nil, cause
}
