//go:build unix

// Cluster is a trading game on several nodes, and the proof that failures lose none of its items.
//
// It starts PostgreSQL, etcd and three nodes on loopback. While bots trade, it kills, adds, pauses and drains nodes and
// crashes the database. Then it counts the items, looks for every trade that was acknowledged, and stops all that it
// started. A backend's own part is in node.go and game.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// postgresVariable gives a node the store's URL, which holds a password and so stays off the command line.
const postgresVariable = "GREENROOM_EXAMPLE_POSTGRES"

func main() {
	etcd := flag.String("node", "", "run one node, with etcd at this `host:port` and the store's URL in $"+postgresVariable)
	rounds := flag.Int("rounds", 1, "how often to go through the failures")
	flag.Parse()
	if flag.NArg() > 0 || *rounds < 1 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *etcd != "" {
		err = runNode(ctx, os.Getenv(postgresVariable), *etcd)
	} else {
		err = prove(ctx, *rounds)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func prove(ctx context.Context, rounds int) (err error) {
	s, err := startServers(ctx)
	if err != nil {
		return err
	}
	f := &fleet{servers: s}
	defer func() {
		f.killAll()
		s.stop()
		if err == nil || ctx.Err() != nil {
			err = errors.Join(err, os.RemoveAll(s.dir))
		} else {
			err = fmt.Errorf("%w (the logs are in %s)", err, s.dir)
		}
	}()

	type trial struct {
		name string
		do   func(context.Context) error
	}
	add := trial{"add a node", f.add}
	trials := []trial{{"start three nodes", func(ctx context.Context) error { return errors.Join(f.add(ctx), f.add(ctx), f.add(ctx)) }}}
	for range rounds {
		trials = append(trials, trial{"kill -9 a node", f.kill}, add, trial{"pause a node", f.freeze}, add,
			trial{"drain a node", f.drain}, add, trial{"crash the database", s.crashPostgres})
	}
	for _, t := range trials {
		began := time.Now()
		if err := t.do(ctx); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		if err := f.settle(ctx); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		fmt.Printf("%-20s all %d worlds run on %d nodes after %.1fs\n", t.name, worlds, len(f.live), time.Since(began).Seconds())
		if err := f.awaitTrades(ctx); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	for len(f.live) > 0 {
		if err := f.drain(ctx); err != nil {
			return err
		}
	}
	return audit(ctx, s.postgresURL, f.receipts)
}

// await polls until done, for at most limit.
func await(ctx context.Context, what string, limit time.Duration, done func() bool) error {
	for deadline := time.Now().Add(limit); !done(); pause(ctx, 20*time.Millisecond) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %v for %s", limit, what)
		}
	}
	return nil
}
