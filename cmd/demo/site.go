package main

import (
	"embed"
	"net/http"
	"path"
	"strings"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/runtime"
)

//go:embed web
var web embed.FS

// site serves the page, the gateway and the inspector.
func site(rt *runtime.Runtime, gw *gateway.Gateway) http.Handler {
	inspector := inspect.Handler(rt, inspect.Options{ShowData: true}) // the colony has no secrets
	mux := http.NewServeMux()
	mux.Handle("GET /play/", gw)
	mux.HandleFunc("GET /inspect", func(w http.ResponseWriter, r *http.Request) { inspector.ServeHTTP(framed{w}, r) })
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
		http.ServeFileFS(w, r, web, path.Join("web", r.URL.Path))
	})
	return mux
}

// framed lets the demo's own page show the inspector in a frame, which the inspector's policy forbids.
type framed struct{ http.ResponseWriter }

func (f framed) WriteHeader(status int) {
	const policy = "Content-Security-Policy"
	f.Header().Set(policy, strings.Replace(f.Header().Get(policy), "frame-ancestors 'none'", "frame-ancestors 'self'", 1))
	f.ResponseWriter.WriteHeader(status)
}
