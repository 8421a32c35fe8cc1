//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

const (
	botsPerNode    = 4
	tradesPerVisit = 5
)

// report is a line that a node prints. It has a receipt, or says that the node is evicted, or else is its status.
type report struct {
	World   string   `json:"world,omitempty"`
	Receipt string   `json:"receipt,omitempty"`
	Evicted bool     `json:"evicted,omitempty"`
	Members int      `json:"members,omitempty"`
	Running []string `json:"running,omitempty"`
}

func (r report) print() {
	_ = json.NewEncoder(os.Stdout).Encode(r) // one write; it fails only when nobody listens any more
}

// runNode is one node of the backend. It runs until ctx ends or it is evicted.
func runNode(ctx context.Context, postgres, etcd string) (err error) {
	store, err := pgstore.Open(ctx, postgres, pgstore.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	member := cluster.New(cluster.Config{Etcd: []string{etcd}, OnEvicted: func(error) {
		report{Evicted: true}.print()
		stop()
	}})
	cfg := backend(store)
	cfg.Cluster, cfg.Logger = member, slog.New(slog.NewTextHandler(os.Stderr, nil))
	rt, err := runtime.Start(ctx, cfg)
	if err != nil {
		return err
	}

	var bots sync.WaitGroup
	for range botsPerNode {
		bots.Go(func() { play(ctx, rt) })
	}
	for ctx.Err() == nil {
		printStatus(ctx, rt, member)
		pause(ctx, 100*time.Millisecond)
	}
	bots.Wait()
	return rt.Stop(context.WithoutCancel(ctx))
}

func printStatus(ctx context.Context, rt *runtime.Runtime, member *cluster.Cluster) {
	here, err := rt.Worlds(ctx)
	if err != nil {
		return
	}
	status := report{Members: len(member.Members())}
	for _, w := range here {
		if w.State == runtime.Loaded {
			status.Running = append(status.Running, w.Name)
		}
	}
	status.print()
}

// play is a bot. The bots of all nodes draw from the same users, so they also take profiles from each other.
func play(ctx context.Context, rt *runtime.Runtime) {
	for ctx.Err() == nil {
		err := visit(ctx, rt, worldName(mathrand.N(worlds)), userName(mathrand.N(users)))
		if err != nil && ctx.Err() == nil && !errors.Is(err, runtime.ErrStale) {
			fmt.Fprintln(os.Stderr, "a visit ended early:", err)
			pause(ctx, 100*time.Millisecond)
		}
	}
}

func visit(ctx context.Context, rt *runtime.Runtime, name, user string) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	market, err := rt.Open(ctx, name, "")
	if err != nil {
		return err
	}
	player, err := market.Join(ctx, user)
	for i := 0; i < tradesPerVisit && err == nil; i++ {
		t := Trade{
			Receipt: rand.Text()[:12], Take: mathrand.N(16) - 5, Give: mathrand.N(3), Ship: mathrand.N(4),
			ShipTo: worldName(mathrand.N(worlds)),
		}
		if player, err = trade(ctx, player, t); err == nil {
			report{World: name, Receipt: t.Receipt}.print()
		} else if errors.Is(err, errTooFew) {
			err = nil
		}
		pause(ctx, 40*time.Millisecond)
	}
	if err != nil || mathrand.N(2) == 0 {
		return err // the player stays until another world asks for the profile
	}
	return player.Leave(ctx)
}

// trade sees a trade through a move of its world. The key makes it safe to send again when the outcome is unknown.
func trade(ctx context.Context, player *runtime.Player, t Trade) (*runtime.Player, error) {
	_, err := runtime.Ask[int](ctx, player, t, runtime.Durable(), runtime.IdempotencyKey(t.Receipt))
	if !errors.Is(err, runtime.ErrStale) && !errors.Is(err, runtime.ErrOutcomeUnknown) {
		return player, err
	}
	if player, err = player.World().Join(ctx, player.User()); err == nil {
		_, err = runtime.Ask[int](ctx, player, t, runtime.Durable(), runtime.IdempotencyKey(t.Receipt))
	}
	return player, err
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
