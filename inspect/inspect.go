// Package inspect serves a live, read-only status page for a runtime: its worlds and what is wrong with them, their players, tables,
// checkpoints and history, its users, and the save slots.
//
//	mux.Handle("/debug/greenroom/", inspect.Handler(rt, inspect.Options{}))
//
// The page has no login and shows the names of users, so serve it on loopback or behind your own authentication.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

const (
	// requestTimeout bounds the wait for the store.
	requestTimeout = 5 * time.Second
	// partTimeout bounds each part of a page that can hang while the rest is still worth showing.
	partTimeout = 400 * time.Millisecond
	// scanLimit bounds how many stored names one request reads.
	scanLimit = 50_000
)

// Options say what the page may show.
type Options struct {
	// ShowData shows the payloads of saves, the state of components, the rows of tables, and the arguments and outcomes of commands,
	// and lets people download incidents. Without it, none of them leaves the process.
	ShowData bool
	// Cluster, which is the runtime's *cluster.Cluster if it has one, lets the page name the node of a world that is not open here.
	Cluster interface{ Locate(world string) string }
}

// Handler returns the page for a runtime. It can be mounted under any path, since its views differ only in the query. It
// changes nothing, wakes no world, and does no work between requests, so it needs no closing.
func Handler(rt *runtime.Runtime, options Options) http.Handler {
	return &inspector{rt: rt, options: options, partTimeout: partTimeout, scanLimit: scanLimit}
}

type inspector struct {
	rt          *runtime.Runtime
	options     Options
	partTimeout time.Duration
	scanLimit   int

	saves      samples
	orders     keptOrders
	unanswered unanswered
}

// view is one kind of page.
type view struct {
	tab     string // unless the page names another
	timeout time.Duration
	make    func(*inspector, context.Context, url.Values) (page, error)
}

var views = map[string]view{
	"worlds":     {"worlds", requestTimeout, (*inspector).worlds},
	"world":      {"worlds", requestTimeout, (*inspector).world},
	"table":      {"worlds", requestTimeout, (*inspector).table},
	"checkpoint": {"worlds", requestTimeout, (*inspector).checkpoint},
	"history":    {"worlds", requestTimeout, (*inspector).history},
	"incident":   {"worlds", incidentTimeout, (*inspector).incident},
	"stored":     {"stored", requestTimeout, (*inspector).stored},
	"users":      {"users", requestTimeout, (*inspector).users},
	"user":       {"users", requestTimeout, (*inspector).user},
	"slots":      {"slots", requestTimeout, (*inspector).slots},
	"slot":       {"slots", requestTimeout, (*inspector).slot},
}

func (in *inspector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		render(w, page{template: "problem", status: http.StatusMethodNotAllowed, Title: "Not allowed", Data: problemView{Err: errors.New("the inspector is read-only")}})
		return
	}
	query := r.URL.Query()
	v, known := views[cmp.Or(query.Get("view"), "worlds")]
	if !known {
		render(w, problem(fmt.Errorf("%w: there is no view %q", saveload.ErrInvalid, query.Get("view")), nil))
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), v.timeout)
	defer cancel()
	p, err := v.make(in, ctx, query)
	if err != nil {
		p = problem(err, query)
	}
	p.Tab = cmp.Or(p.Tab, v.tab)
	render(w, p)
}
