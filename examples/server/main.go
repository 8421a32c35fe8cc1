// Server is an HTTP game server in which players trade in two towns, north and south.
//
// A player connects by opening an event stream, whose first event holds a token for commands:
//
//	go run ./examples/server
//	curl -N '127.0.0.1:8080/towns/north/events?user=ana'
//	curl -H "Authorization: Bearer $TOKEN" -d '{"good":"wool","count":3,"price":20}' 127.0.0.1:8080/commands/Sell
//	curl -H "Authorization: Bearer $TOKEN" -H 'Idempotency-Key: a1' -d '{"offer":1}' 127.0.0.1:8080/commands/Buy
//	curl -H "Authorization: Bearer $TOKEN" -X POST 127.0.0.1:8080/leave
//
// It has no login, and believes the name that a client gives, so it listens on loopback unless told otherwise.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/greenroom/greenroom/runtime"
)

//go:embed content
var content embed.FS

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to listen on")
	data := flag.String("data", "data", "the `folder` of the saves")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	listener, err := net.Listen("tcp", *address)
	if err == nil {
		err = serve(ctx, listener, runtime.Config{DataDir: *data, Logger: slog.Default()})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "server:", err)
		os.Exit(1)
	}
}

// serve runs the game on the store that config names, until ctx ends.
func serve(ctx context.Context, listener net.Listener, config runtime.Config) error {
	config.Content, config.Registry = content, newRegistry()
	rt, err := runtime.Start(ctx, config)
	if err != nil {
		return err
	}
	afterwards := context.WithoutCancel(ctx)
	towns := map[string]*runtime.World{}
	for _, name := range []string{"north", "south"} {
		towns[name], err = rt.Open(ctx, name, "B_Market")
		if err != nil {
			return errors.Join(err, rt.Stop(afterwards))
		}
	}

	server := &http.Server{Handler: newGateway(config.Registry, towns), ReadHeaderTimeout: patience}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	config.Logger.Info("listening", "address", listener.Addr().String())
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	// The runtime stops first. That ends the event streams, which Shutdown would wait for.
	err = errors.Join(err, rt.Stop(afterwards))
	closing, cancel := context.WithTimeout(afterwards, patience)
	defer cancel()
	return errors.Join(err, server.Shutdown(closing))
}
