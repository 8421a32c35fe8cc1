package simharbor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

var harbors, users = []string{"east", "west"}, []string{"ana", "bo"}

func day(b bug, withInvariants bool) func(*simtest.Sim) {
	return func(s *simtest.Sim) {
		charges := bank{}
		cfg := runtime.Config{Content: content, Registry: newRegistry(s, b, charges), Worlds: []runtime.WorldOption{runtime.TickRate(1)}}
		cfg.Saves.ClaimWait = time.Millisecond
		server := s.Start(cfg)
		if withInvariants {
			s.AlwaysStored("the books balance", func() error { return balance(s) })
			s.Always("an order is charged once", charges.once)
		}
		for _, name := range harbors {
			_, err := server.Runtime().Open(s.Context(), name, "")
			require.NoError(s, err)
		}
		s.Faults(simtest.Crash | simtest.LostReply | simtest.ServiceFails)
		for _, user := range users {
			s.Go(user, func() { play(s, server, user) })
		}
	}
}

func play(s *simtest.Sim, server *simtest.Server, user string) {
	session, here, orders := s.Session(user, harbors[0], server), 0, 0
	session.Timeout = 500 * time.Millisecond
	// A refusal is part of the game.
	give := func(command any) { _, _ = simtest.Retry[any](session, command, runtime.Durable(), session.NewKey()) }
	topUp := func() TopUp { orders++; return TopUp{fmt.Sprint(user, orders)} }
	s.Play(6,
		simtest.Action{Name: "buys", Do: func() { give(Buy{}) }},
		simtest.Action{Name: "bids", Do: func() { give(Bid{}) }},
		simtest.Action{Name: "looks", Do: func() { give(Look{}) }},
		simtest.Action{Name: "tops up", Do: func() { give(topUp()) }},
		simtest.Action{Name: "ships", Do: func() { give(Ship{harbors[1-here]}) }},
		simtest.Action{Name: "waits", Do: func() { s.Sleep(2 * time.Second) }},
		simtest.Action{Name: "tops up in a hurry, and sails", Do: func() {
			attempts := session.Attempts
			session.Attempts = 1
			give(topUp())
			here, session.Attempts = 1-here, attempts
			session.MoveTo(harbors[here])
		}})
}

func (b bank) once() error {
	for order, count := range world.Sorted(b) {
		if count > 1 {
			return fmt.Errorf("%d charges for %s", count, order)
		}
	}
	return nil
}

func balance(s *simtest.Sim) error {
	coins, fish, receipts := 0, 0, 0
	for _, name := range harbors {
		market, stored := simtest.LookupWorld[Market](s, name)
		if !stored {
			continue
		}
		fish += market.Fish + len(simtest.StoredMail[Crate](s, name)) - fishPerHarbor
		receipts += market.Receipts.Len()
		for _, held := range []map[string]int{market.Bids, simtest.StoredWorld[Ledger](s, name).Takings} {
			for _, n := range held {
				coins += n
			}
		}
	}
	for _, user := range users {
		if wallet, stored := simtest.LookupProfile[Wallet](s, user); stored {
			coins, fish, receipts = coins+wallet.Coins-startingCoins-len(wallet.Orders), fish+wallet.Fish, receipts-wallet.Fish
		}
	}
	if coins != 0 || fish != 0 || receipts != 0 {
		return fmt.Errorf("they are off by %d coins, %d fish and %d receipts", coins, fish, receipts)
	}
	return nil
}

var everyContract = simtest.Check(simtest.ErrorsChangeNothing)

func TestTheGameWithNoBugPasses(t *testing.T) {
	simtest.Run(t, day(noBug, true), everyContract, simtest.Seeds(25), simtest.MustReach("server started again", "mail reached a world", "fault ServiceFails"))
}

func TestEachBugIsCaughtAndNamed(t *testing.T) {
	for b, c := range map[bug]struct {
		needsInvariants bool
		says            string
	}{
		changedLies:     {false, "was last changed by the handler of Auction"},
		snapshotShares:  {false, "Ledger.Snapshot must copy"},
		queryWrites:     {false, "the query Look has changed the state"},
		counterIsLost:   {false, "Market.lastReceipt was 1, and is 0"},
		timerInStart:    {false, "a second timer for Auction"},
		tieByMapOrder:   {false, "in the handler of Auction"},
		paysThenFails:   {false, "the handler of Buy has changed the state and then failed"},
		playerHasParted: {false, "nil pointer dereference"},
		crateIsDropped:  {true, "takes back the letter Crate"},
		chargedTwice:    {true, "the bank: takes effect"},
	} {
		t.Run(string(b), func(t *testing.T) {
			// Most show within ten seeds, and none has needed 200. But a change to the runtime shifts the schedules, and Go's
			// own chance decides when a walk over a map shows.
			const seeds = 5000
			report, err := simtest.Explore(day(b, c.needsInvariants), everyContract, simtest.Seeds(seeds))
			require.NoError(t, err)
			require.NotNil(t, report.Failure)
			told := report.Failure.String()
			t.Log(told)
			assert.Contains(t, told, c.says)
			if b != tieByMapOrder && b != playerHasParted { // the one cannot be shrunk, and the other has a stack
				assert.LessOrEqual(t, strings.Count(told, "\n"), 60)
			}
		})
	}
}
