// Package inspect serves a live, read-only status page for a runtime: its worlds, their loads and checkpoints, the rate and
// latency of saves, and the save slots with their history.
//
//	mux.Handle("/debug/greenroom/", inspect.Handler(rt, inspect.Options{}))
//
// The page has no login and shows the names of users, so serve it on loopback or behind your own authentication.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// requestTimeout bounds the wait for the store.
const requestTimeout = 5 * time.Second

// Options say what the page may show.
type Options struct {
	// ShowData shows the payloads of saves, and the state of components in checkpoints. Without it, neither leaves the process.
	ShowData bool
}

// Handler returns the page for a runtime. It can be mounted under any path, since its views differ only in the query. It
// changes nothing, wakes no world, runs no game code, and does no work between requests, so it needs no closing.
func Handler(rt *runtime.Runtime, options Options) http.Handler {
	return &inspector{rt: rt, options: options}
}

type inspector struct {
	rt         *runtime.Runtime
	options    Options
	saves      samples
	unanswered unanswered
}

func (in *inspector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		render(w, http.StatusMethodNotAllowed, problem(errors.New("the inspector is read-only"), false))
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	p, err := in.view(ctx, r.URL.Query())
	switch {
	case err == nil:
		render(w, http.StatusOK, p)
	case errors.Is(err, saveload.ErrInvalid), errors.Is(err, saveload.ErrTooLarge):
		render(w, http.StatusBadRequest, problem(err, false))
	case errors.Is(err, saveload.ErrNotFound):
		render(w, http.StatusNotFound, problem(err, true))
	case errors.Is(err, saveload.ErrCorrupt), errors.Is(err, saveload.ErrTooNew):
		render(w, http.StatusInternalServerError, problem(err, false))
	default:
		render(w, http.StatusServiceUnavailable, problem(err, true))
	}
}

func (in *inspector) view(ctx context.Context, query url.Values) (page, error) {
	switch view := query.Get("view"); view {
	case "", "worlds":
		return in.worlds(ctx, query)
	case "world":
		return in.world(ctx, query.Get("name"))
	case "stored":
		return in.stored(ctx, query)
	case "checkpoint":
		return in.checkpoint(ctx, query)
	case "slots":
		return in.slots(ctx, query)
	case "slot":
		return in.slot(ctx, query)
	default:
		return page{}, fmt.Errorf("%w: there is no view %q", saveload.ErrInvalid, view)
	}
}

// problem is the page for an error. If the error may be temporary, the page keeps refreshing.
func problem(err error, temporary bool) page {
	return page{template: "problem", Title: "Not available", Live: temporary, Data: err}
}
