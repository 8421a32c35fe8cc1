package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

const (
	maxCommandBytes = 4 << 10
	patience        = 10 * time.Second // with a world, and with a client that does not read
)

var (
	errNoTown  = errors.New("there is no such town")
	errNoToken = errors.New("send the token of an open event stream, as Authorization: Bearer TOKEN")
)

// gateway turns HTTP into commands, and events into server-sent events. A player is connected for as long as the stream is.
type gateway struct {
	registry *world.Registry
	towns    map[string]*runtime.World

	mu      sync.Mutex
	players map[string]*runtime.Player // by token
}

func newGateway(registry *world.Registry, towns map[string]*runtime.World) http.Handler {
	g := &gateway{registry: registry, towns: towns, players: map[string]*runtime.Player{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /towns/{town}/events", g.connect)
	mux.HandleFunc("POST /commands/{name}", g.command)
	mux.HandleFunc("POST /leave", g.leave)
	return mux
}

func (g *gateway) connect(w http.ResponseWriter, r *http.Request) {
	town := g.towns[r.PathValue("town")]
	if town == nil {
		answer(w, nil, errNoTown)
		return
	}
	if r.Header.Get("Last-Event-ID") == finalID {
		w.WriteHeader(http.StatusNoContent) // the answer that stops a browser from trying again
		return
	}
	joining, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	player, err := town.Join(joining, r.FormValue("user")) // a real server takes the user from its own login
	if err != nil {
		answer(w, nil, err)
		return
	}
	token := rand.Text()
	g.mu.Lock()
	g.players[token] = player
	g.mu.Unlock()
	defer g.disconnect(token, player)
	stream(r.Context(), w, player, token)
}

// disconnect keeps the seat for the grace period, so that a client that reconnects loses nothing.
func (g *gateway) disconnect(token string, player *runtime.Player) {
	g.mu.Lock()
	delete(g.players, token)
	g.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = player.Drop(ctx) // nobody is left to tell
}

func (g *gateway) player(r *http.Request) (*runtime.Player, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if player := g.players[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]; player != nil {
		return player, nil
	}
	return nil, errNoToken
}

func (g *gateway) command(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxCommandBytes)
	reply, err := g.ask(r)
	answer(w, reply, err)
}

// ask answers only once the effect is durable. A client that got no answer sends the same Idempotency-Key again.
func (g *gateway) ask(r *http.Request) (any, error) {
	player, err := g.player(r)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	command, err := g.registry.DecodeCommand(r.PathValue("name"), body)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	return runtime.Ask[any](ctx, player, command, runtime.Durable(), runtime.IdempotencyKey(r.Header.Get("Idempotency-Key")))
}

func (g *gateway) leave(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	player, err := g.player(r)
	if err == nil {
		err = player.Leave(ctx)
	}
	answer(w, struct{}{}, err)
}

type failure struct {
	Error string `json:"error"`
}

func answer(w http.ResponseWriter, reply any, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		w.WriteHeader(statusOf(err))
		reply = failure{err.Error()}
	}
	_ = json.NewEncoder(w).Encode(reply) // it fails only if the client has gone
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, runtime.ErrOutcomeUnknown): // first, since it matches its cause too
		return http.StatusGatewayTimeout
	case errors.Is(err, errNoToken), errors.Is(err, runtime.ErrStale):
		return http.StatusUnauthorized
	case errors.Is(err, errNoTown), errors.Is(err, runtime.ErrUnknownCommand):
		return http.StatusNotFound
	case errors.Is(err, runtime.ErrNotGranted):
		return http.StatusForbidden
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, saveload.ErrInvalid), errors.Is(err, saveload.ErrTooLarge):
		return http.StatusBadRequest
	case errors.Is(err, runtime.ErrNotRun), errors.Is(err, runtime.ErrWorldFull), errors.As(err, new(*saveload.Error)):
		return http.StatusServiceUnavailable
	}
	return http.StatusConflict // the game said no
}
