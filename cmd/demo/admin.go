package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/runtime"
)

// admin serves the inspector, and Prometheus metrics beside it.
type admin struct {
	listener net.Listener
	registry *prometheus.Registry
	meters   *metric.MeterProvider
	server   http.Server
}

// listen comes before the runtime starts, which needs the meters, and so that a bad address changes nothing.
func listen(address string) (*admin, error) {
	a := &admin{registry: prometheus.NewRegistry(), server: http.Server{ReadHeaderTimeout: 10 * time.Second}}
	reader, err := exporter.New(exporter.WithRegisterer(a.registry), exporter.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	a.listener, err = net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--inspect: %w", err)
	}
	a.meters = metric.NewMeterProvider(metric.WithReader(reader))
	return a, nil
}

func (a *admin) serve(rt *runtime.Runtime, out *report) {
	mux := http.NewServeMux()
	mux.Handle("/{$}", inspect.Handler(rt, inspect.Options{ShowData: true})) // the colony has no secrets
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.registry, promhttp.HandlerOpts{}))
	a.server.Handler = mux
	out.note("the inspector is at http://%s/ and the metrics are at http://%[1]s/metrics", a.listener.Addr())
	go func() {
		if err := a.server.Serve(a.listener); !errors.Is(err, http.ErrServerClosed) {
			out.note("the inspector has stopped: %v", err)
		}
	}()
}

// close reports nothing, since nothing here needs saving.
func (a *admin) close() {
	_ = a.server.Close()
	_ = a.listener.Close() // it may never have been served
	_ = a.meters.Shutdown(context.Background())
}
