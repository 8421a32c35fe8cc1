package gateway

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
)

const (
	// answerWait is how long a connection that ends waits for the answers to its requests.
	answerWait = 500 * time.Millisecond
	// closeWait is how long it then has to tell the client why.
	closeWait = 2 * time.Second
)

// connection is one socket, from its upgrade until it is closed.
//
// While it is idle it has two goroutines, which wait for a message and for an event. Requests and their answers each get
// another for as long as there are any. Patches are written by the gateway's [senders].
type connection struct {
	gateway *Gateway
	socket  socket
	ctx     context.Context //nolint:containedctx // it ends all that the connection waits for
	cancel  context.CancelFunc

	outbox   outbox
	requests requests
	ended    atomic.Bool
	pace     pace
	rate     bucket               // the reader's own
	seat     atomic.Pointer[seat] // nil until the player has joined

	mu      sync.Mutex
	holders int      // the goroutines that must finish before the cleanups run
	cleanup []func() // in the reverse of the order in which they run
}

// accept returns a connection that the caller holds, and must release.
func accept(g *Gateway, w http.ResponseWriter, r *http.Request) (*connection, error) {
	c := &connection{gateway: g, holders: 2, rate: newBucket(g.cfg.Limits.Rate, time.Now())} // the caller, and finish
	socket, err := upgrade(w, r, g.cfg.Origins, func() { c.withinRate() })
	if err != nil {
		return nil, err
	}
	c.socket = socket
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.outbox.conn = c
	c.requests.conn, c.requests.slots = c, make(chan struct{}, g.cfg.Limits.Pending)
	c.pace.conn, c.pace.answered = c, make(chan struct{}, 1)
	return c, nil
}

// onGone runs fn once the connection has ended and its goroutines have finished. The caller must hold the connection.
func (c *connection) onGone(fn func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanup = append(c.cleanup, fn)
}

// spawn runs fn in a goroutine that holds the connection. The caller must hold it too.
func (c *connection) spawn(fn func()) {
	c.mu.Lock()
	c.holders++
	c.mu.Unlock()
	go func() {
		defer c.release()
		fn()
	}()
}

func (c *connection) release() {
	c.mu.Lock()
	c.holders--
	last := c.holders == 0
	c.mu.Unlock()
	if last {
		for _, fn := range slices.Backward(c.cleanup) {
			fn()
		}
	}
}

// end starts to close the connection, and never blocks. The first reason counts.
func (c *connection) end(why *Error) {
	if !c.ended.Swap(true) {
		c.cancel()
		go c.finish(why)
	}
}

// broke ends a connection whose client can be told nothing.
func (c *connection) broke() { c.end(&Error{Code: codeDisconnected}) }

func (c *connection) finish(why *Error) {
	defer c.release()
	if why.Code == codeDisconnected {
		c.socket.giveUpAfter(0)
	} else {
		c.socket.giveUpAfter(answerWait + closeWait)
		c.requests.awaitAnswers(answerWait)
		c.outbox.pushLast(outgoing{Type: typeEnd, Error: why, Retry: why.temporary()})
	}
	c.socket.close(why)
}

// fail ends the connection for an error of the runtime or the game, whose text goes only to the log.
func (c *connection) fail(err error) {
	if c.ctx.Err() == nil {
		c.end(c.explain(err))
	}
}

func (c *connection) explain(err error) *Error {
	why := describe(c.gateway.game, err)
	if why.Code == codeInternal && c.ctx.Err() == nil {
		c.gateway.log.Error("a connection has failed", "error", err)
	} else {
		c.gateway.log.Debug("a connection has ended", "error", err)
	}
	return why
}

// next returns a message, or why there will be no more.
func (c *connection) next() (clientMessage, *Error) {
	m, err := c.socket.read(c.gateway.cfg.Limits.MessageBytes)
	if err == nil {
		return m, nil
	}
	if refused, ok := errors.AsType[*Error](err); ok {
		return m, refused
	}
	return m, &Error{Code: codeDisconnected}
}

// read takes the client's messages after its hello.
func (c *connection) read() {
	for c.ctx.Err() == nil {
		m, refused := c.next()
		switch {
		case refused != nil:
			c.end(refused)
		case m.Type == typePong:
			c.pace.ponged()
		case m.Type == typeHello || c.seat.Load() == nil:
			c.end(refusal(codeProtocol, "a client says hello once, and then waits for the welcome"))
		case !c.withinRate() && m.Type != typeLeave:
			c.requests.refuse(m, refusal(codeTooFast, "a client may make %d requests a second", c.gateway.cfg.Limits.Rate))
		default:
			c.requests.add(m)
		}
	}
}

// withinRate counts a message. A client that goes on in spite of many refusals loses its connection.
func (c *connection) withinRate() bool {
	verdict := c.rate.take(time.Now())
	if verdict == flooding {
		c.end(refusal(codeTooFast, "a client may make %d requests a second", c.gateway.cfg.Limits.Rate))
	}
	return verdict == allowed
}

// guard runs the host's or the game's code, such as a marshaler, and turns its panic into an error.
func (c *connection) guard(what string, fn func() error) error {
	err := engine.Catch(fn)
	if panicked, ok := errors.AsType[*engine.PanicError](err); ok {
		c.gateway.log.Error(what+" panicked", "error", panicked, "stack", panicked.Stack)
	}
	return err
}
