// Command survival is the backend of a survival game, and plays one scripted day of it.
//
//	go run ./examples/survival                  # an axe takes two seconds
//	go run ./examples/survival -craft-time 2h   # as in the real game
//
// The rules are in zone.go, backpack.go, crafting.go, friends.go, post.go, shop.go, dungeon.go and leaderboard.go.
// What a server calls is in host.go.
package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

func main() {
	craftTime := flag.Duration("craft-time", 2*time.Second, "how long a craft takes")
	flag.Parse()
	if err := run(os.Stdout, *craftTime); err != nil {
		log.Fatal(err)
	}
}

// run plays the day in a temporary folder, since the script is for new players.
func run(out io.Writer, craftTime time.Duration) (err error) {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt)
	defer cancel()

	cfg := newConfig(craftTime)
	cfg.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	cfg.DataDir, err = os.MkdirTemp("", "survival")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(cfg.DataDir)) }()

	rt, err := runtime.Start(ctx, cfg)
	if err != nil {
		return err
	}
	return errors.Join(playDay(ctx, rt, out), rt.Stop(context.WithoutCancel(ctx)))
}
