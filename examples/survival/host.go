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
		Worlds:                 []runtime.WorldOption{runtime.SleepWhenEmpty(sleepDelay), runtime.Revive()},
		RefuseWorldsInOverload: true,
	}
}

// openWorlds creates or resumes the lasting worlds. Call it at each start: scores that a stop or a crash has left
// in a zone's outbox go only while that zone is open.
func openWorlds(ctx context.Context, rt *runtime.Runtime) error {
	for _, name := range append([]string{leaderboardWorld}, zones...) {
		if _, err := rt.Open(ctx, name, name); err != nil {
			return fmt.Errorf("opening %s: %w", name, err)
		}
	}
	return nil
}

// logIn puts a user back where they were, or a new one in the starting zone.
func logIn(ctx context.Context, rt *runtime.Runtime, user string) (*runtime.Player, error) {
	p, err := rt.Rejoin(ctx, user)
	if !errors.Is(err, saveload.ErrNotFound) {
		return p, err
	}
	start, err := rt.Open(ctx, startingZone, startingZone)
	if err != nil {
		return nil, err
	}
	return start.Join(ctx, user)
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
	board, err := rt.Open(ctx, leaderboardWorld, "", runtime.ResumeOnly())
	if err != nil {
		return nil, err
	}
	return runtime.Ask[[]Score](ctx, board, Top{})
}
