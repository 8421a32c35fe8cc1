package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// openWait bounds the time from dialing a gateway to the upgrade. It also stands for Limits.Silence until a welcome states that.
const openWait = 30 * time.Second

// DialOptions adjust a [Client]. Every field may be zero.
//
// The callbacks run one at a time, on the goroutine that reads from the gateway. So they must not wait for a reply, or call Close.
type DialOptions struct {
	// Header goes with every attempt to connect, for the gateway's Login to read.
	Header http.Header
	// HTTPClient makes those attempts. Nil means http.DefaultClient.
	HTTPClient *http.Client
	// FirstDelay is the span within which the first attempt to reconnect comes, at a random time. It doubles with each attempt,
	// up to MaxDelay. Defaults: 1 s and 15 s.
	FirstDelay, MaxDelay time.Duration
	// Registry lets errors.Is match the errors that the game registered. Without it, compare [Error.Registered].
	Registry *world.Registry

	// Mirror gets every patch. Read it in a callback, in [Client.ReadMirror], or once the session has ended. Nil means
	// a mirror of the client's own.
	Mirror *runtime.Mirror
	// OnPatch gets each patch after the mirror. The bytes are reused once it returns.
	OnPatch      func(patch []byte)
	OnEvent      func(Event)
	OnExperience func(Experience)
	// OnConnection is called with nil after each welcome, and with the reason when a connection or an attempt has ended.
	OnConnection func(error)
}

// Event is something that the game emitted, a gap in those events, or the player's arrival in another world.
type Event struct {
	Name  string
	Value json.RawMessage
	Tick  uint64
	// Gap, if set, says why events were lost or undone here: "slow", "restart", "reconnect" or "unsendable".
	Gap string
	// Traveled, if set, names the world that the player is in from here on.
	Traveled string
}

// Client is a player's session with a gateway, for bots, tests and load. It reconnects until the session ends.
// Its methods may be called from any goroutine.
type Client struct {
	url     string
	options DialOptions
	game    *driver.Game // nil without a registry
	calls   calls
	cancel  context.CancelCauseFunc
	ready   chan struct{} // is closed after the first patch
	done    chan struct{}
	err     error // set before done is closed

	// These belong to the goroutine that reads.
	session string
	attempt uint64
	silence time.Duration
	patches uint64 // of all connections

	mirrorMu sync.Mutex

	mu          sync.Mutex
	user, world string
}

// ErrClientClosed is what [Client.Wait] returns after [Client.Close].
var ErrClientClosed = errors.New("the client is closed")

// Dial starts a session at a ws:// or wss:// URL, and returns once the player is in a world and the first patch has come. It makes
// one attempt, which ctx bounds. A refusal is an [*Error].
func Dial(ctx context.Context, url string, options DialOptions) (*Client, error) {
	if options.FirstDelay < 0 || options.MaxDelay < 0 {
		return nil, fmt.Errorf("%w: gateway.DialOptions: a delay is negative", saveload.ErrInvalid)
	}
	var game *driver.Game
	if options.Registry != nil {
		var err error
		if game, err = compile(options.Registry); err != nil {
			return nil, err
		}
	}
	options.Header, options.Mirror = options.Header.Clone(), cmp.Or(options.Mirror, new(runtime.Mirror))
	life, cancel := context.WithCancelCause(context.Background())
	c := &Client{url: url, options: options, game: game, cancel: cancel, ready: make(chan struct{}), done: make(chan struct{}), silence: openWait}
	go c.run(life)
	select {
	case <-c.ready:
		return c, nil
	case <-ctx.Done():
		cancel(ctx.Err())
	case <-c.done:
	}
	<-c.done
	return nil, c.err
}

func (c *Client) run(ctx context.Context) {
	firstDelay, maxDelay := cmp.Or(c.options.FirstDelay, time.Second), cmp.Or(c.options.MaxDelay, 15*time.Second)
	span := firstDelay
	for ctx.Err() == nil {
		patchesBefore := c.patches
		retry, err := c.connect(ctx)
		if c.patches > patchesBefore {
			span = firstDelay
		}
		if !retry || c.patches == 0 {
			c.cancel(err)
		}
		if ctx.Err() == nil {
			c.calls.disconnected()
		} else {
			err = context.Cause(ctx)
		}
		notify(c.options.OnConnection, err)
		select {
		case <-ctx.Done():
		case <-time.After(rand.N(span)):
		}
		span = min(2*span, max(maxDelay, firstDelay))
	}
	c.err = context.Cause(ctx)
	c.calls.end(c.err)
	close(c.done)
}

func notify[T any](callback func(T), value T) {
	if callback != nil {
		callback(value)
	}
}

// connect makes one connection, and returns why it ended.
func (c *Client) connect(ctx context.Context) (retry bool, err error) {
	opening, cancel := context.WithTimeout(ctx, openWait)
	ws, _, err := websocket.Dial(opening, c.url, &websocket.DialOptions{
		HTTPClient: c.options.HTTPClient, HTTPHeader: c.options.Header, Subprotocols: []string{subprotocol},
	})
	cancel()
	if err != nil {
		return true, err
	}
	hangUp := func() { _ = ws.CloseNow() } // it fails only if the socket is closed already
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	watchdog := time.AfterFunc(c.silence, hangUp)
	defer watchdog.Stop()
	ws.SetReadLimit(-1)

	c.attempt++
	hello, _ := json.Marshal(clientMessage{Type: typeHello, Session: c.session, Attempt: c.attempt}) // strings and numbers always encode
	if err := ws.Write(context.Background(), websocket.MessageText, hello); err != nil {
		return true, err
	}
	return c.read(ws, watchdog)
}

// read takes a connection's messages until it ends.
func (c *Client) read(ws *websocket.Conn, watchdog *time.Timer) (retry bool, err error) {
	for buffer := new(bytes.Buffer); ; {
		if buffer.Cap() > maxReusedBytes {
			buffer = new(bytes.Buffer)
		}
		kind, err := readInto(buffer, ws)
		if err != nil {
			return true, err
		}
		if kind == websocket.MessageBinary {
			if err := c.applyPatch(buffer.Bytes()); err != nil {
				return false, fmt.Errorf("applying a patch: %w", err)
			}
		} else {
			var m serverMessage[json.RawMessage]
			if err := json.Unmarshal(buffer.Bytes(), &m); err != nil || !wellFormed(&m) {
				return false, refusal(codeProtocol, "the gateway sent %.100q", buffer.Bytes())
			}
			if m.Error != nil && m.Error.Registered != "" && c.game != nil {
				m.Error.cause = c.game.RegisteredError(m.Error.Registered)
			}
			if m.Type == typeEnd {
				return m.Retry, m.Error
			}
			c.receive(ws, &m)
		}
		watchdog.Reset(c.silence)
	}
}

func readInto(buffer *bytes.Buffer, ws *websocket.Conn) (websocket.MessageType, error) {
	buffer.Reset()
	kind, r, err := ws.Reader(context.Background())
	if err == nil {
		_, err = buffer.ReadFrom(r)
	}
	return kind, err
}

func wellFormed(m *serverMessage[json.RawMessage]) bool {
	switch m.Type {
	case typeWelcome:
		return m.Session != "" && m.Limits != nil && m.Limits.Rate > 0 && m.Limits.SilenceMS > 0
	case typeExperience:
		return m.Experience != nil
	case typeEnd:
		return m.Error != nil
	}
	return true
}

func (c *Client) applyPatch(patch []byte) error {
	c.mirrorMu.Lock()
	err := c.options.Mirror.Apply(patch)
	c.mirrorMu.Unlock()
	if err != nil {
		return err
	}
	notify(c.options.OnPatch, patch)
	c.patches++
	if c.patches == 1 {
		close(c.ready)
	}
	return nil
}

// receive passes over a type that it does not know, since a later gateway may add some.
func (c *Client) receive(ws *websocket.Conn, m *serverMessage[json.RawMessage]) {
	switch m.Type {
	case typeWelcome:
		resumed, before := c.session != "", c.World()
		c.session, c.silence = m.Session, time.Duration(m.Limits.SilenceMS)*time.Millisecond
		c.place(m.User, m.World)
		c.calls.connected(ws, m.Session, *m.Limits)
		notify(c.options.OnConnection, nil)
		if resumed {
			notify(c.options.OnEvent, Event{Gap: gapReconnect})
		}
		if resumed && before != m.World {
			notify(c.options.OnEvent, Event{Traveled: m.World})
		}
	case typePing:
		_ = ws.Write(context.Background(), websocket.MessageText, pong) // the next read fails too
	case typeReply:
		c.calls.answered(m.ID, m.Value, m.Error)
	case typeEvent:
		notify(c.options.OnEvent, Event{Name: m.Name, Value: m.Value, Tick: m.Tick})
	case typeGap:
		notify(c.options.OnEvent, Event{Gap: m.Cause, Tick: m.Tick})
	case typeTravel:
		c.session = cmp.Or(m.Session, c.session)
		c.place(c.User(), m.World)
		notify(c.options.OnEvent, Event{Traveled: m.World})
	case typeExperience:
		notify(c.options.OnExperience, *m.Experience)
	}
}

func (c *Client) place(user, world string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.user, c.world = user, world
}

// User returns the name that the gateway's Login gave the player.
func (c *Client) User() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.user
}

// World returns the name of the player's world.
func (c *Client) World() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.world
}

// ReadMirror calls read with the client's mirror, to which no patch is applied meanwhile.
func (c *Client) ReadMirror(read func(*runtime.Mirror)) {
	c.mirrorMu.Lock()
	defer c.mirrorMu.Unlock()
	read(c.options.Mirror)
}

// Wait returns why the session has ended, or the error of ctx if that ends first.
func (c *Client) Wait(ctx context.Context) error {
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close ends the session. The seat is held for the world's grace period. It may be called more than once.
func (c *Client) Close() {
	c.cancel(ErrClientClosed)
	<-c.done
}
