package gateway

import (
	"cmp"
	"context"
	"embed"
	"io/fs"
	"log/slog"
	"net/http"
	"path"
	goruntime "runtime"
	"slices"
	"sync"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
)

//go:embed client/*.js
var modules embed.FS

// Gateway is the [http.Handler] that players connect to. It also serves the JavaScript client, as greenroom.js under any
// path that it is mounted at.
//
// It keeps nothing for a player who is not connected. The world holds the seat, the profile holds the receipts of commands, and
// the client holds the rest. That is why a session can go on at another gateway, or after a restart.
type Gateway struct {
	rt          *runtime.Runtime
	cfg         Config
	game        *driver.Game
	log         *slog.Logger
	users       users
	experiences *experiences
	senders     senders

	mu          sync.Mutex
	connections map[*connection]struct{} // nil once the gateway is closed
	running     sync.WaitGroup           // counts the connections
}

// New returns a gateway to a runtime. Close it before you stop the runtime. It refuses a runtime whose Limits.Receipts is 128
// or less, since a command that a client sends again could then run twice.
func New(rt *runtime.Runtime, cfg Config) (*Gateway, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	if err := checkReceipts(rt); err != nil {
		return nil, err
	}
	game, err := compile(cfg.Registry)
	if err != nil {
		return nil, err
	}
	cfg.Limits, cfg.Origins = cfg.Limits.withDefaults(), slices.Clone(cfg.Origins)
	return &Gateway{
		rt: rt, cfg: cfg, game: game, log: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)),
		experiences: watchExperiences(rt), senders: senders{cores: goruntime.GOMAXPROCS(0)}, connections: map[*connection]struct{}{},
	}, nil
}

// ServeHTTP returns once the player has joined or was refused. The connection goes on by itself, so that it holds neither
// the request nor its goroutine.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path.Ext(r.URL.Path) == ".js" {
		serveModule(w, r)
		return
	}
	c, err := accept(g, w, r)
	if err != nil {
		g.log.Debug("a request was not upgraded to a WebSocket", "error", err)
		return
	}
	refused := g.add(c)
	if refused == nil {
		refused = c.enter(r)
	}
	if refused != nil {
		c.end(refused)
	}
	c.release()
}

func serveModule(w http.ResponseWriter, r *http.Request) {
	name := "client/" + path.Base(r.URL.Path)
	if _, err := fs.Stat(modules, name); err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("Access-Control-Allow-Origin", "*") // the code is public, and a page on another site needs this to import it
	http.ServeFileFS(w, r, modules, name)
}

func (g *Gateway) add(c *connection) *Error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.connections == nil {
		return &Error{Code: codeStopped}
	}
	if limit := g.cfg.Limits.Connections; len(g.connections) >= limit {
		return refusal(codeTooManyConnections, "the gateway takes %d connections", limit)
	}
	g.connections[c] = struct{}{}
	g.running.Add(1)
	c.onGone(func() {
		g.mu.Lock()
		delete(g.connections, c)
		g.mu.Unlock()
		g.running.Done()
	})
	return nil
}

// Connections counts the sockets that are open.
func (g *Gateway) Connections() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.connections)
}

// Close tells every client to come back later, drops its player, and waits until the sockets are closed or ctx ends.
// An http.Server's Shutdown does none of that, since it does not know of WebSockets. It may be called more than once.
func (g *Gateway) Close(ctx context.Context) error {
	g.mu.Lock()
	open := g.connections
	g.connections = nil
	g.mu.Unlock()
	for c := range open {
		c.end(&Error{Code: codeStopped})
	}
	closed := make(chan struct{})
	go func() {
		g.running.Wait()
		g.experiences.close()
		close(closed)
	}()
	select {
	case <-closed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
