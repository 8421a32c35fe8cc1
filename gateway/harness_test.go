package gateway_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func TestMain(m *testing.M) {
	if url := os.Getenv(crowdAt); url != "" {
		if err := beCrowd(url); err != nil {
			log.Fatal(err)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

const patience = 30 * time.Second

// server is a gateway on loopback, whose runtime can be restarted and whose network can fail.
type server struct {
	testing.TB
	ctx      context.Context //nolint:containedctx // it is the test's
	http     *httptest.Server
	network  *network
	store    *memstore.Store
	log      lockedBuffer
	gate     chan struct{}
	openGate func()
	adjust   func(*runtime.Config, *gateway.Config)

	rt      *runtime.Runtime
	gateway atomic.Pointer[gateway.Gateway]
}

func serve(t testing.TB, adjust func(*runtime.Config, *gateway.Config)) *server {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	s := &server{TB: t, ctx: ctx, store: memstore.New(), gate: make(chan struct{}), adjust: adjust}
	s.openGate = sync.OnceFunc(func() { close(s.gate) })
	s.start()
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.gateway.Load().ServeHTTP(w, r) }))
	s.network = &network{Listener: s.http.Listener}
	s.http.Listener = s.network
	s.http.Start()
	t.Cleanup(func() {
		cancel()
		s.openGate()
		s.stop()
		s.http.Close()
	})
	return s
}

// serveWrapped is serve for a test that mutes the network or counts its writes.
func serveWrapped(t testing.TB, adjust func(*runtime.Config, *gateway.Config)) *server {
	s := serve(t, adjust)
	s.network.wrapped.Store(true)
	return s
}

func withLimits(limits gateway.Limits) func(*runtime.Config, *gateway.Config) {
	return func(_ *runtime.Config, c *gateway.Config) { c.Limits = limits }
}

// logIn believes the query.
func logIn(r *http.Request) (gateway.Login, error) {
	query := r.URL.Query()
	switch user := query.Get("user"); user {
	case "stranger":
		return gateway.Login{}, errors.New("wrong password, which is " + secret)
	case "outlaw":
		return gateway.Login{}, errBanned
	case "early":
		return gateway.Login{}, saveload.ErrUnavailable
	case "saboteur":
		panic(secret)
	default:
		return gateway.Login{User: user, World: cmp.Or(query.Get("world"), "town"), URL: query.Get("url")}, nil
	}
}

func (s *server) start() {
	reg := newRegistry(s.gate)
	runtimeConfig := runtime.Config{Content: content, Registry: reg, Store: s.store, Worlds: []runtime.WorldOption{runtime.TickRate(200)}}
	config := gateway.Config{Registry: reg, Login: logIn, Logger: slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))}
	if s.adjust != nil {
		s.adjust(&runtimeConfig, &config)
	}
	var err error
	s.rt, err = runtime.Start(s.ctx, runtimeConfig)
	require.NoError(s, err)
	gw, err := gateway.New(s.rt, config)
	require.NoError(s, err)
	s.gateway.Store(gw)
}

func (s *server) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	assert.NoError(s, s.gateway.Load().Close(ctx))
	assert.NoError(s, s.rt.Stop(ctx))
}

func (s *server) url(query string) string {
	return "ws" + strings.TrimPrefix(s.http.URL, "http") + "/play/?" + query
}

func (s *server) world(name string) *runtime.World {
	w, err := s.rt.Open(s.ctx, name, "")
	require.NoError(s, err)
	return w
}

func (s *server) paint(stall, sign string) {
	_, err := runtime.Ask[bool](s.ctx, s.world("town"), Paint{stall, sign})
	require.NoError(s, err)
}

func (s *server) eventually(what string, condition func() bool) {
	s.Helper()
	require.Eventually(s, condition, patience, 2*time.Millisecond, what)
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// network holds the server's ends of the connections.
type network struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
	// wrapped gives the gateway connections that can be muted and whose writes are counted. It treats those as it does TLS.
	wrapped atomic.Bool
	writes  atomic.Int64
}

type faultyConn struct {
	net.Conn
	network *network
	muted   atomic.Bool
}

func (n *network) Accept() (net.Conn, error) {
	conn, err := n.Listener.Accept()
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.wrapped.Load() {
		conn = &faultyConn{Conn: conn, network: n}
	}
	n.conns = append(n.conns, conn)
	return conn, nil
}

func (c *faultyConn) Write(data []byte) (int, error) {
	c.network.writes.Add(1)
	if c.muted.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// mute loses all that the server writes from now on to the connections that it has.
func (n *network) mute() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		conn.(*faultyConn).muted.Store(true)
	}
}

// shrinkBuffers makes the server's sockets take only part of a large message at once.
func (n *network) shrinkBuffers() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		_ = conn.(*net.TCPConn).SetWriteBuffer(64 << 10)
	}
}

func (n *network) cut() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		_ = conn.Close()
	}
	n.conns = nil
}

// player is a Go client, with all that it has been told.
type player struct {
	*gateway.Client
	s           *server
	events      chan gateway.Event
	experiences chan gateway.Experience
	connections chan error
}

func (s *server) dial(query string) (*player, error) {
	p := &player{s: s, events: make(chan gateway.Event, 4096), experiences: make(chan gateway.Experience, 4096), connections: make(chan error, 4096)}
	var err error
	p.Client, err = gateway.Dial(s.ctx, s.url(query), gateway.DialOptions{
		FirstDelay: 5 * time.Millisecond, MaxDelay: 50 * time.Millisecond,
		OnEvent:      func(e gateway.Event) { p.events <- e },
		OnExperience: func(e gateway.Experience) { p.experiences <- e },
		OnConnection: func(err error) { p.connections <- err },
	})
	if err == nil {
		s.Cleanup(p.Close)
	}
	return p, err
}

func (s *server) join(user string) *player {
	p, err := s.dial("user=" + user)
	require.NoError(s, err)
	return p
}

// next returns the first item that fits, and passes over those before it.
func next[T any](s *server, items <-chan T, fits func(T) bool) T {
	s.Helper()
	for {
		select {
		case item := <-items:
			if fits(item) {
				return item
			}
		case <-time.After(patience):
			require.FailNow(s, "nothing that fits has come")
		}
	}
}

func (p *player) nextEvent() gateway.Event {
	p.s.Helper()
	return next(p.s, p.events, func(gateway.Event) bool { return true })
}

func (p *player) earn(options ...gateway.AskOption) int {
	p.s.Helper()
	coins, err := gateway.Ask[int](p.s.ctx, p.Client, "Earn", Earn{}, options...)
	require.NoError(p.s, err)
	return coins
}

func (p *player) do(what, with string) error {
	_, err := gateway.Ask[float64](p.s.ctx, p.Client, "Do", Do{what, with})
	return err
}

// sees waits until the mirror has a row.
func sees[V comparable](p *player, view, key string, want V) {
	p.s.Helper()
	p.s.eventually("the mirror to have "+key+" in "+view, func() (there bool) {
		p.ReadMirror(func(m *runtime.Mirror) {
			row, found, _ := runtime.ViewRow[V](m, view, key)
			there = found && row == want
		})
		return there
	})
}

func (p *player) coins() (purse Purse) {
	p.ReadMirror(func(m *runtime.Mirror) { purse, _, _ = runtime.ViewValue[Purse](m, "purse") })
	return purse
}

func errorOf(t testing.TB, err error) gateway.Error {
	t.Helper()
	refused, ok := errors.AsType[*gateway.Error](err)
	require.True(t, ok, "%v", err)
	return *refused
}

// wire speaks the protocol by hand, as docs/protocol.md gives it.
type wire struct {
	s  *server
	ws *websocket.Conn
}

type message struct {
	Type, Session, Cause string
	ID                   uint64
	Value                json.RawMessage
	Error                gateway.Error
	Retry                bool
	text                 string
}

func (s *server) open(query string) *wire {
	ws, _, err := websocket.Dial(s.ctx, s.url(query), &websocket.DialOptions{Subprotocols: []string{"greenroom.v1"}})
	require.NoError(s, err)
	s.Cleanup(func() { _ = ws.CloseNow() })
	ws.SetReadLimit(-1)
	return &wire{s, ws}
}

func (s *server) greet(user string) (*wire, message) {
	w := s.open("user=" + user)
	w.send(`{"type":"hello"}`)
	return w, w.await("welcome")
}

func (w *wire) send(text string) {
	w.s.Helper()
	require.NoError(w.s, w.ws.Write(w.s.ctx, websocket.MessageText, []byte(text)))
}

// read gives a patch the type "patch".
func (w *wire) read() (m message) {
	w.s.Helper()
	kind, data, err := w.ws.Read(w.s.ctx)
	require.NoError(w.s, err)
	m.Type, m.text = "patch", string(data)
	if kind == websocket.MessageText {
		require.NoError(w.s, json.Unmarshal(data, &m))
	}
	return m
}

// await answers no ping.
func (w *wire) await(kind string) message {
	w.s.Helper()
	for {
		m := w.read()
		if m.Type == kind {
			return m
		}
		require.NotEqual(w.s, "end", m.Type, m.text)
	}
}

// ends requires the connection to end with a code, in the last message and in the close frame.
func (w *wire) ends(code string, retry bool) {
	w.s.Helper()
	m := w.await("end")
	assert.Equal(w.s, code, m.Error.Code, m.text)
	assert.Equal(w.s, retry, m.Retry, m.text)
	assert.NotContains(w.s, m.text, secret)
	var err error
	for err == nil {
		_, _, err = w.ws.Read(w.s.ctx)
	}
	closed, _ := errors.AsType[websocket.CloseError](err)
	assert.Equal(w.s, code, closed.Reason, "%v", err)
}
