package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

var (
	forestToQuarry = Spot{X: 9, Y: 0}
	campfire       = Spot{X: 4, Y: 4}
)

// day stands in for two players' clients.
type day struct {
	rt      *runtime.Runtime
	out     io.Writer
	ana, bo *runtime.Player
}

func playDay(ctx context.Context, rt *runtime.Runtime, out io.Writer) error {
	if err := openWorlds(ctx, rt); err != nil {
		return err
	}
	d := &day{rt: rt, out: out}
	for _, scene := range []func(context.Context) error{d.meet, d.raid, d.shop, d.sendGift, d.craftOvernight, d.returnNextDay} {
		if err := scene(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *day) meet(ctx context.Context) (err error) {
	d.ana, err = logIn(ctx, d.rt, "ana")
	if err != nil {
		return err
	}
	d.bo, err = logIn(ctx, d.rt, "bo")
	if err != nil {
		return err
	}
	return errors.Join(
		d.act(ctx, d.ana, "befriends bo, and chops wood", Befriend{User: "bo"}, Gather{}, Gather{}, Gather{}),
		d.act(ctx, d.bo, "befriends ana", Befriend{User: "ana"}),
	)
}

func (d *day) raid(ctx context.Context) error {
	return errors.Join(
		d.act(ctx, d.ana, "leads bo into a dungeon, and loots", Delve{With: []string{"bo"}}, Loot{}),
		d.act(ctx, d.bo, "loots, and climbs out", Loot{}, ClimbOut{}),
		d.act(ctx, d.ana, "climbs out", ClimbOut{}),
	)
}

func (d *day) shop(ctx context.Context) error {
	_, refusal := runtime.Ask[done](ctx, d.ana, Reward{Coins: 1000})
	d.say("ana's client forges a reward: %v", refusal)
	if err := reward(ctx, d.rt, "ana", "first-raid", 25); err != nil {
		return err
	}
	if _, err := purchase(ctx, d.ana, "order-1", Potion); err != nil {
		return err
	}
	if err := d.act(ctx, d.ana, "gets 25 coins, buys a potion, and takes a portal", Walk{To: forestToQuarry}); err != nil {
		return err
	}
	if _, err := purchase(ctx, d.ana, "order-1", Potion); err != nil {
		return err
	}
	return d.act(ctx, d.ana, "has sent the same order again")
}

func (d *day) sendGift(ctx context.Context) error {
	if err := d.bo.Leave(ctx); err != nil {
		return err
	}
	items, err := peek(ctx, d.rt, "ana", "bo")
	if err != nil {
		return err
	}
	d.say("bo logs out, and ana looks in bo's backpack: %v", items)
	return d.act(ctx, d.ana, "sends bo some wood", Give{To: "bo", Item: Wood, Count: 1})
}

func (d *day) craftOvernight(ctx context.Context) error {
	if err := d.act(ctx, d.ana, "mines, and starts on an axe", Gather{}, Walk{To: campfire}, Craft{Item: Axe}); err != nil {
		return err
	}
	d.say("ana logs out, and the quarry closes")
	quarry := d.ana.World()
	return errors.Join(d.ana.Leave(ctx), quarry.Close(ctx))
}

func (d *day) returnNextDay(ctx context.Context) (err error) {
	d.ana, err = d.logInUntilCarrying(ctx, "ana", Axe)
	if err != nil {
		return err
	}
	d.bo, err = d.logInUntilCarrying(ctx, "bo", Wood)
	if err != nil {
		return err
	}
	scores, err := topScores(ctx, d.rt)
	if err != nil {
		return err
	}
	d.say("leaderboard: %v", scores)
	return nil
}

// logInUntilCarrying looks in once a second, and stays once the item has come.
func (d *day) logInUntilCarrying(ctx context.Context, user string, item Item) (*runtime.Player, error) {
	for {
		time.Sleep(time.Second)
		p, err := logIn(ctx, d.rt, user)
		if err != nil {
			return nil, err
		}
		sight, err := runtime.Ask[Sight](ctx, p, Look{})
		if err != nil {
			return nil, err
		}
		if sight.Items[item] > 0 {
			return p, d.act(ctx, p, "is back")
		}
		if err := p.Leave(ctx); err != nil {
			return nil, err
		}
	}
}

// act gives a player's commands in order, and prints how things stand afterwards.
func (d *day) act(ctx context.Context, p *runtime.Player, what string, commands ...any) error {
	for _, command := range commands {
		if _, err := runtime.Ask[any](ctx, p, command); err != nil {
			return fmt.Errorf("%s %s: %w", p.User(), what, err)
		}
	}
	sight, err := runtime.Ask[Sight](ctx, p, Look{})
	if err != nil {
		return err
	}
	d.say("%s %s\n    in %s at %v with %v", p.User(), what, sight.World, sight.Spot, sight.Items)
	return nil
}

func (d *day) say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }
