package main

import (
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
)

const (
	startingCoins  = 100
	shortCraftTime = 3 * time.Second
	stormLength    = 10 * time.Second
)

var users = []string{"ana", "bo"}

func TestItemsAreConservedUnderFaults(t *testing.T) {
	simtest.Run(t, func(s *simtest.Sim) {
		playThroughStorm(s, simtest.AllFaults, s.Start(newConfig(shortCraftTime)))
	}, simtest.Seeds(200), simtest.MustReach("main.Craft", "main.Give", "main.Buy", "main.Loot", "a command is retried"))
}

func TestItemsAreConservedOnTwoNodes(t *testing.T) {
	simtest.Run(t, func(s *simtest.Sim) {
		var nodes []*simtest.Server
		for range 2 {
			cfg := newConfig(shortCraftTime)
			cfg.Cluster = cluster.New(cluster.Config{})
			nodes = append(nodes, s.Start(cfg))
		}
		playThroughStorm(s, simtest.AllFaults|simtest.ClusterFaults, nodes...)
	}, simtest.Seeds(8))
}

func playThroughStorm(s *simtest.Sim, faults simtest.Fault, servers ...*simtest.Server) {
	g := game{Sim: s, server: servers[0]}
	require.NoError(s, openWorlds(s.Context(), g.server.Runtime()))
	ana, bo := g.twoFriends()
	for _, p := range []*runtime.Player{ana, bo} {
		require.NoError(s, reward(s.Context(), g.server.Runtime(), p.User(), "welcome", startingCoins))
		g.do(p, Gather{}, Gather{}, Gather{})
		g.logOut(p)
	}
	s.AlwaysStored("items are conserved", func() error { return accountsFor(s, carried(s), underWay(s)) })

	s.Faults(faults)
	var clients []*client
	for i, user := range users {
		c := &client{s: s, servers: servers, user: user, friend: users[1-i], logIns: i}
		clients = append(clients, c)
		s.Go(user, c.play)
	}
	s.Sleep(stormLength)
	s.Faults(simtest.NoFaults)
	s.Wait()

	s.Eventually("all is delivered", 5*time.Minute, func() error {
		rt, potions := g.server.Runtime(), 0
		if err := openWorlds(s.Context(), rt); err != nil {
			return err
		}
		for _, c := range clients {
			if err := errors.Join(c.logIn(), c.logOut()); err != nil {
				return err
			}
			potions += c.potionsBought
		}
		if got := carried(s)[Potion]; got != potions {
			return fmt.Errorf("%d potions were bought, and %d are carried", potions, got)
		}
		return errors.Join(accountsFor(s, carried(s)), leaderboardIsCurrent(s))
	})
}

// accountsFor checks that the holdings are made of exactly what was harvested, looted and rewarded.
func accountsFor(s *simtest.Sim, holdings ...Items) error {
	balance := Items{
		Wood:  simtest.StoredWorld[Zone](s, "forest").Harvested,
		Stone: simtest.StoredWorld[Zone](s, "quarry").Harvested,
	}
	for _, user := range users {
		balance[Gem] += simtest.StoredProfile[Record](s, user).Looted
		balance[Coin] += startingCoins
	}
	madeOf := map[Item]Items{Axe: recipes[Axe], Potion: {Coin: prices[Potion]}}
	for _, items := range holdings {
		for item, count := range items {
			if madeOf[item] == nil {
				balance[item] -= count
			}
			for part, each := range madeOf[item] {
				balance[part] -= count * each
			}
		}
	}
	maps.DeleteFunc(balance, func(_ Item, missing int) bool { return missing == 0 })
	if len(balance) > 0 {
		return fmt.Errorf("missing, or doubled if negative: %v", balance)
	}
	return nil
}

func carried(s *simtest.Sim) Items {
	all := Backpack{Items: Items{}}
	for _, user := range users {
		all.add(simtest.StoredProfile[Backpack](s, user).Items)
	}
	return all.Items
}

func underWay(s *simtest.Sim) Items {
	var parcels []Parcel
	for _, user := range users {
		parcels = append(parcels, simtest.StoredForPlayer[Parcel](s, user)...)
	}
	for _, zone := range zones {
		parcels = append(parcels, simtest.StoredMail[Parcel](s, zone)...)
		for _, parcel := range simtest.StoredWorld[Post](s, zone).Held.All() {
			parcels = append(parcels, parcel)
		}
	}
	all := Backpack{Items: Items{}}
	for _, parcel := range parcels {
		all.add(parcel.Items)
	}
	return all.Items
}

func leaderboardIsCurrent(s *simtest.Sim) error {
	for _, user := range users {
		record := simtest.StoredProfile[Record](s, user)
		if shown, _ := simtest.StoredWorld[Leaderboard](s, leaderboardWorld).Points.Get(user); shown != record.points() {
			return fmt.Errorf("%s has %d points, and the leaderboard shows %d", user, record.points(), shown)
		}
	}
	return nil
}

// client plays at random. It reconnects through logIn, where a simtest.Session would go back to a fixed world.
type client struct {
	s            *simtest.Sim
	servers      []*simtest.Server
	user, friend string
	player       *runtime.Player

	logIns, commands, potionsBought int
}

func (c *client) play() {
	action := func(name string, commands ...any) simtest.Action {
		return simtest.Action{Name: name, Do: func() {
			c.s.Sleep(time.Duration(c.s.IntN(1000)) * time.Millisecond)
			for _, command := range commands {
				c.insist(command)
			}
		}}
	}
	c.s.Play(6,
		action("gather", Gather{}),
		action("craft", Walk{To: forestToQuarry}, Gather{}, Craft{Item: Axe}),
		action("walk home", Walk{To: quarryToForest}),
		action("give", Give{To: c.friend, Item: Wood, Count: 1}),
		action("shop", Buy{Item: Potion}),
		action("raid alone", Delve{}, Loot{}, ClimbOut{}),
		action("raid together", Delve{With: []string{c.friend}}, Loot{}, ClimbOut{}),
		simtest.Action{Name: "log out", Do: func() { _ = c.logOut() }},
	)
}

// insist sends a command under one receipt until the game has accepted or refused it.
func (c *client) insist(command any) {
	c.commands++
	receipt := runtime.Receipt(fmt.Sprint(c.commands))
	var err error
	for attempt := range 60 {
		c.s.Sleep(time.Duration(attempt) * time.Second)
		if c.player == nil {
			if err = c.logIn(); err != nil {
				continue
			}
		}
		ctx, cancel := c.s.WithTimeout(c.s.Context(), 10*time.Second)
		_, err = runtime.Ask[any](ctx, c.player, command, receipt)
		cancel()
		switch {
		case err == nil:
			c.s.Reached(fmt.Sprintf("%T", command))
			if _, bought := command.(Buy); bought {
				c.potionsBought++
			}
			return
		case !worthRetrying(err):
			return
		}
		c.s.Reached("a command is retried")
		c.player = nil
	}
	c.s.Errorf("%s gave up on %T: %v", c.user, command, err)
}

func worthRetrying(err error) bool {
	if errors.Is(err, runtime.ErrNotGranted) || errors.Is(err, runtime.ErrUnknownCommand) {
		return false
	}
	return errors.Is(err, runtime.ErrNotRun) || errors.Is(err, runtime.ErrOutcomeUnknown)
}

func (c *client) logIn() (err error) {
	c.logIns++
	rt := c.servers[c.logIns%len(c.servers)].Runtime()
	ctx, cancel := c.s.WithTimeout(c.s.Context(), time.Minute)
	defer cancel()
	c.player, err = logIn(ctx, rt, c.user)
	return err
}

func (c *client) logOut() error {
	player := c.player
	if player == nil {
		return nil
	}
	c.player = nil
	ctx, cancel := c.s.WithTimeout(c.s.Context(), time.Minute)
	defer cancel()
	return player.Leave(ctx)
}
