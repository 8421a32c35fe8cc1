package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

//go:embed content
var content embed.FS

const (
	startingZone = "forest"
	sleepDelay   = 30 * time.Second
)

// Each zone has the name of its experience in the content.
var zones = []string{startingZone, "quarry", "shore"}

// newConfig returns all that a runtime needs but its store.
func newConfig(craftTime time.Duration) runtime.Config {
	return runtime.Config{
		Content:                content,
		Registry:               newRegistry(craftTime),
		Worlds:                 []runtime.WorldOption{runtime.SleepWhenEmpty(sleepDelay)},
		RefuseWorldsInOverload: true,
	}
}

// openWorlds creates or resumes the lasting worlds. Call it at each start: parcels and scores that a stop or a crash
// has left in a zone's outbox go only while that zone is open.
func openWorlds(ctx context.Context, rt *runtime.Runtime) error {
	for _, name := range append([]string{leaderboardWorld}, zones...) {
		if _, err := open(ctx, rt, name, name); err != nil {
			return fmt.Errorf("opening %s: %w", name, err)
		}
	}
	return nil
}

// open is rt.Open that also revives a world which has given up restarting. Such a world stays failed until it is closed.
func open(ctx context.Context, rt *runtime.Runtime, name, url string, options ...runtime.WorldOption) (*runtime.World, error) {
	w, err := rt.Open(ctx, name, url, options...)
	if !errors.Is(err, runtime.ErrFailed) {
		return w, err
	}
	failed, err := rt.OpenAsync(ctx, name, url, options...)
	if err != nil {
		return nil, err
	}
	if err := failed.Close(ctx); err != nil {
		return nil, err
	}
	return rt.Open(ctx, name, url, options...)
}

// logIn puts a user back where they were. If that is a dungeon which has ended, they get the zone that they entered it from.
func logIn(ctx context.Context, rt *runtime.Runtime, user string) (*runtime.Player, error) {
	where, err := runtime.LocatePlayer(ctx, rt, user)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{where.World, where.Last, startingZone} {
		if name == "" {
			continue
		}
		w, err := open(ctx, rt, name, "", runtime.ResumeOnly())
		if errors.Is(err, saveload.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		return w.Join(ctx, user)
	}
	return nil, fmt.Errorf("the zone %s has not been created", startingZone)
}

// purchase charges once for an order, however often it is called and wherever the player is by then.
func purchase(ctx context.Context, p *runtime.Player, order string, item Item) (coinsLeft int, err error) {
	return runtime.Ask[int](ctx, p, Buy{Item: item}, runtime.Receipt(order))
}

// reward pays a user, online or not, once for an occasion.
func reward(ctx context.Context, rt *runtime.Runtime, user, occasion string, coins int) error {
	return runtime.SendToPlayer(ctx, rt, user, Reward{Coins: coins}, runtime.IdempotencyKey(occasion))
}

// peek shows the owner's backpack, as it was last saved, to one of the owner's friends. It wakes no world.
func peek(ctx context.Context, rt *runtime.Runtime, viewer, owner string) (Items, error) {
	friends, err := runtime.Profile[Friends](ctx, rt, owner)
	if err != nil {
		return nil, err
	}
	if !friends.include(viewer) {
		return nil, errNotFriends
	}
	backpack, err := runtime.Profile[Backpack](ctx, rt, owner)
	return backpack.Items, err
}

// topScores may be behind the zones by one autosave.
func topScores(ctx context.Context, rt *runtime.Runtime) ([]Score, error) {
	board, err := open(ctx, rt, leaderboardWorld, "", runtime.ResumeOnly())
	if err != nil {
		return nil, err
	}
	return runtime.Ask[[]Score](ctx, board, Top{})
}
