package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/simtest"
)

const realCraftTime = 2 * time.Hour

var (
	quarryToForest = Spot{X: 0, Y: 5}
	forestToShore  = Spot{X: 0, Y: 9}
)

// game is one server on a virtual clock, on which two hours pass at once.
type game struct {
	*simtest.Sim
	server *simtest.Server
}

func play(t *testing.T, script func(game)) {
	t.Helper()
	playWith(t, newConfig(realCraftTime), script)
}

func playWith(t *testing.T, cfg runtime.Config, script func(game)) {
	t.Helper()
	simtest.Run(t, func(s *simtest.Sim) {
		g := game{Sim: s, server: s.Start(cfg)}
		require.NoError(s, openWorlds(s.Context(), g.server.Runtime()))
		script(g)
	}, simtest.Seeds(4), simtest.Check(simtest.ErrorsChangeNothing))
}

func (g game) logIn(user string) *runtime.Player {
	p, err := logIn(g.Context(), g.server.Runtime(), user)
	require.NoError(g, err)
	return p
}

func (g game) logOut(p *runtime.Player) { require.NoError(g, p.Leave(g.Context())) }

func (g game) twoFriends() (ana, bo *runtime.Player) {
	ana, bo = g.logIn("ana"), g.logIn("bo")
	g.do(ana, Befriend{User: "bo"})
	g.do(bo, Befriend{User: "ana"})
	return ana, bo
}

func (g game) do(p *runtime.Player, commands ...any) {
	for _, command := range commands {
		_, err := runtime.Ask[any](g.Context(), p, command)
		require.NoError(g, err, "%T", command)
	}
}

func (g game) refuses(p *runtime.Player, command any, want error) {
	_, err := runtime.Ask[any](g.Context(), p, command)
	require.ErrorIs(g, err, want, "%#v", command)
}

func (g game) look(p *runtime.Player) Sight {
	sight, err := runtime.Ask[Sight](g.Context(), p, Look{})
	require.NoError(g, err)
	return sight
}

func (g game) asleep(w *runtime.World) bool {
	status, err := w.Status(g.Context())
	require.NoError(g, err)
	return status.Asleep
}

func TestOnlyEmptyZonesSleep(t *testing.T) {
	play(t, func(g game) {
		ana := g.logIn("ana")
		forest := ana.World()
		g.do(ana, Walk{To: forestToQuarry})
		g.Sleep(3 * sleepDelay)
		require.True(g, g.asleep(forest))
		require.False(g, g.asleep(ana.World()))

		g.do(ana, Walk{To: quarryToForest})
		require.Equal(g, Sight{World: "forest", Spot: forestToQuarry, Items: Items{}}, g.look(ana))
	})
}

func TestAReturningPlayerIsWhereTheyWere(t *testing.T) {
	play(t, func(g game) {
		ana := g.logIn("ana")
		g.do(ana, Walk{To: forestToQuarry}, Walk{To: campfire}, Gather{})
		g.logOut(ana)
		g.server.Crash()
		require.Equal(g, Sight{World: "quarry", Spot: campfire, Items: Items{Stone: 1}}, g.look(g.logIn("ana")))
	})
}

func TestACraftFinishesAfterTwoHoursInAClosedZone(t *testing.T) {
	play(t, func(g game) {
		ana := g.logIn("ana")
		g.do(ana, Gather{}, Gather{}, Walk{To: forestToQuarry}, Gather{}, Craft{Item: Axe})
		g.logOut(ana)
		require.NoError(g, g.server.Stop(g.Context()))
		g.server.Runtime() // This runtime has no world open.

		g.Sleep(realCraftTime - time.Minute)
		require.Empty(g, simtest.StoredForPlayer[Parcel](g.Sim, "ana"))
		g.Sleep(2 * time.Minute)
		require.Len(g, simtest.StoredForPlayer[Parcel](g.Sim, "ana"), 1)
		require.Equal(g, Items{Axe: 1}, g.look(g.logIn("ana")).Items)
	})
}

func TestGiftsReachFriendsOnlineOrNot(t *testing.T) {
	play(t, func(g game) {
		ana, bo := g.twoFriends()
		g.do(bo, Walk{To: forestToQuarry})
		g.do(ana, Gather{}, Gather{}, Gather{}, Give{To: "bo", Item: Wood, Count: 1})
		g.Sleep(time.Second)
		require.Equal(g, Items{Wood: 1}, g.look(bo).Items)

		g.logOut(bo)
		g.do(ana, Give{To: "bo", Item: Wood, Count: 2})
		g.Sleep(time.Second)
		require.Equal(g, Items{Wood: 3}, g.look(g.logIn("bo")).Items)
		require.Empty(g, g.look(ana).Items)
	})
}

func TestAGiftToAFullInboxComesBack(t *testing.T) {
	cfg := newConfig(realCraftTime)
	cfg.Limits.Inbox = 1
	playWith(t, cfg, func(g game) {
		ana, bo := g.twoFriends()
		g.logOut(bo)
		gift := Give{To: "bo", Item: Wood, Count: 1}
		g.do(ana, Gather{}, Gather{}, gift, gift)
		g.Sleep(2 * returnDelay)
		require.Equal(g, Items{Wood: 1}, g.look(ana).Items)
		require.Equal(g, Items{Wood: 1}, g.look(g.logIn("bo")).Items)
	})
}

func TestOnlyFriendsSeeAnOfflineBackpack(t *testing.T) {
	play(t, func(g game) {
		_, bo := g.twoFriends()
		g.do(bo, Gather{})
		g.logOut(bo)
		items, err := peek(g.Context(), g.server.Runtime(), "ana", "bo")
		require.NoError(g, err)
		require.Equal(g, Items{Wood: 1}, items)
		_, err = peek(g.Context(), g.server.Runtime(), "cy", "bo")
		require.ErrorIs(g, err, errNotFriends)
	})
}

func TestAnOrderIsChargedOnceWhereverItIsRetried(t *testing.T) {
	play(t, func(g game) {
		require.NoError(g, reward(g.Context(), g.server.Runtime(), "ana", "welcome", 50))
		for _, move := range []any{Walk{To: forestToQuarry}, Delve{}, Look{}} {
			ana := g.logIn("ana")
			coinsLeft, err := purchase(g.Context(), ana, "order-1", Potion)
			require.NoError(g, err)
			require.Equal(g, 40, coinsLeft)
			g.do(ana, move)
			require.Equal(g, Items{Coin: 40, Potion: 1}, g.look(ana).Items)
		}
	})
}

func TestOnlyTheHostRewardsAndOnlyOnce(t *testing.T) {
	play(t, func(g game) {
		ana := g.logIn("ana")
		for _, forged := range []any{Reward{Coins: 9}, Parcel{Items: Items{Gem: 9}}, Score{User: "ana", Points: 9}, Arrive{}, Dispatch{}} {
			g.refuses(ana, forged, runtime.ErrNotRun)
		}
		for range 2 {
			require.NoError(g, reward(g.Context(), g.server.Runtime(), "ana", "welcome", 50))
		}
		require.Equal(g, Items{Coin: 50}, g.look(ana).Items)
	})
}

func TestTheLeaderboardCoversAllZones(t *testing.T) {
	play(t, func(g game) {
		ana, bo := g.twoFriends()
		g.do(ana, Gather{}, Gather{})
		g.do(bo, Gather{}, Walk{To: forestToQuarry}, Gather{}, Delve{}, Loot{})
		g.Sleep(time.Minute)
		scores, err := topScores(g.Context(), g.server.Runtime())
		require.NoError(g, err)
		require.Equal(g, []Score{{User: "bo", Points: 17}, {User: "ana", Points: 2}}, scores)
	})
}

func TestADungeonGoesAndItsLootStays(t *testing.T) {
	play(t, func(g game) {
		ana, bo := g.twoFriends()
		g.do(ana, Walk{To: campfire}, Delve{With: []string{"bo"}}, Loot{})
		g.refuses(ana, Loot{}, errShareTaken)
		g.do(bo, Loot{})
		dungeon := g.look(ana).World
		require.Equal(g, dungeon, g.look(bo).World)

		g.do(ana, ClimbOut{})
		g.logOut(bo)
		g.Sleep(time.Minute)
		_, err := g.server.Runtime().Open(g.Context(), dungeon, "", runtime.ResumeOnly())
		require.ErrorIs(g, err, saveload.ErrNotFound)
		require.Equal(g, Sight{World: "forest", Spot: campfire, Items: Items{Gem: 3}}, g.look(ana))
		require.Equal(g, Sight{World: "forest", Items: Items{Gem: 3}}, g.look(g.logIn("bo")))
	})
}

func TestLootOutlastsACrashInTheDungeon(t *testing.T) {
	play(t, func(g game) {
		g.do(g.logIn("ana"), Walk{To: forestToQuarry}, Delve{}, Loot{})
		g.server.Crash()
		require.Equal(g, Sight{World: "quarry", Spot: quarryToForest, Items: Items{Gem: 3}}, g.look(g.logIn("ana")))
	})
}

func TestBadCommandsAreRefused(t *testing.T) {
	play(t, func(g game) {
		ana, _ := g.twoFriends()
		g.logIn("cy")
		g.refuses(ana, Walk{To: Spot{X: zoneSize}}, errOffTheMap)
		g.refuses(ana, Craft{Item: Axe}, errTooFew)
		g.refuses(ana, Craft{Item: Gem}, errNoRecipe)
		g.refuses(ana, Buy{Item: Potion}, errTooFew)
		g.refuses(ana, Buy{Item: Gem}, errNotForSale)
		g.refuses(ana, Befriend{User: "nobody"}, errNotHere)
		g.refuses(ana, Give{To: "cy", Item: Wood, Count: 1}, errNotFriends)
		g.refuses(ana, Give{To: "bo", Item: Wood, Count: -1}, errEmptyGift)
		g.refuses(ana, Give{To: "bo", Item: Wood, Count: 1}, errTooFew)
		g.refuses(ana, Delve{With: []string{"bo", "cy"}}, errNotFriends)
		g.do(ana, Walk{To: forestToShore}, Gather{}, Gather{}, Gather{}, Gather{}, Gather{})
		g.refuses(ana, Gather{}, errExhausted)
	})
}

func TestTheScriptedDay(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, 100*time.Millisecond))
	require.Contains(t, out.String(), "ana is back\n    in quarry at {4 4} with map[axe:1 coin:15 gem:3 potion:1]")
	require.Contains(t, out.String(), "bo is back\n    in forest at {0 0} with map[gem:3 wood:1]")
}
