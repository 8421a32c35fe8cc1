// Package clients supplies the gateway and the clients for the workload bench.Clients. Import it for that effect alone:
//
//	import _ "github.com/greenroom/greenroom/bench/clients"
//
// The workload starts the program a second time, with GREENROOM_BENCH_CLIENTS set. That process runs the clients as soon as this
// package is initialized, and never reaches main.
package clients

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"time"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/internal/measure/benchherd"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

func init() { benchherd.Serve = serve }

// crowd is a benchherd.Crowd.
type crowd struct {
	gateway *gateway.Gateway
	server  *http.Server
	process *process
	url     string
	clients int
}

// serve lets in only those who know a secret path, since every user of the machine can reach loopback.
func serve(ctx context.Context, rt *runtime.Runtime, registry *world.Registry, clients int) (_ benchherd.Crowd, err error) {
	c := &crowd{clients: clients}
	c.gateway, err = gateway.New(rt, gateway.Config{
		Registry: registry, Limits: gateway.Limits{Connections: 2 * clients},
		Login: func(r *http.Request) (gateway.Login, error) {
			return gateway.Login{User: r.FormValue("user"), World: r.FormValue("world")}, nil
		},
	})
	if err != nil {
		return nil, err
	}
	path, routes := "/"+rand.Text(), http.NewServeMux()
	routes.Handle(path, c.gateway)
	c.server = &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		go func() { _ = c.server.Serve(listener) }() // the clients say so if it fails
		c.url = "ws://" + listener.Addr().String() + path
		c.process, err = startProcess(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *crowd) Connect(worlds []string, timeOneIn int) (benchherd.Report, error) {
	return c.process.ask(order{Connect: &plan{URL: c.url, Clients: c.clients, Worlds: worlds, TimeOneIn: timeOneIn}})
}

func (c *crowd) Report() (benchherd.Report, error) { return c.process.ask(order{}) }

func (c *crowd) Verify(digests [][]benchherd.Digest, patience time.Duration) error {
	_, err := c.process.ask(order{Verify: digests, Patience: patience})
	return err
}

func (c *crowd) Close() {
	if c.process != nil {
		c.process.stop()
	}
	_ = c.server.Close()                      // nothing is left to lose
	_ = c.gateway.Close(context.Background()) // it fails only when its context ends
}
