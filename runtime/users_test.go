package runtime_test

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func TestAProfileIsReadWithoutDisturbingItsPlayer(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		_, err := runtime.Profile[Pocket](r.ctx, rt, "ana")
		assert.ErrorIs(t, err, saveload.ErrNotFound)
		ana := r.join(r.open(rt, "town"), "ana")
		ask[int](r.lab, ana, Mint{5}, runtime.Durable())
		ask[int](r.lab, ana, Mint{2})

		assert.Equal(t, 5, r.storedPocket(rt, "ana").Gold, "as last saved")
		assert.Equal(t, 7, r.pocket(ana).Gold)
		_, err = runtime.Profile[Hall](r.ctx, rt, "ana")
		assert.ErrorIs(t, err, saveload.ErrInvalid)
	})
}

func TestAProfileIsReadThroughItsMigrations(t *testing.T) {
	type wallet struct{ Cents int }
	inRealm(t, func(r *realm) {
		rt := r.start()
		ask[int](r.lab, r.join(r.open(rt, "town"), "ana"), Mint{5}, runtime.Durable())
		reg := world.NewRegistry()
		world.PlayerComponent[wallet](reg, "Wallet", world.Formerly("Pocket"),
			world.Version(2, saveload.Migrate(1, func(old Pocket) (wallet, error) { return wallet{100 * old.Gold}, nil })))
		tool := r.start(func(c *runtime.Config) { c.Content, c.Registry = nil, reg })

		got, err := runtime.Profile[wallet](r.ctx, tool, "ana")
		require.NoError(t, err)
		assert.Equal(t, wallet{500}, got)
	})
}

func TestAHostLearnsWhereAUserIsAndWas(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		assert.Zero(t, r.locate(rt, "ana"))
		require.NoError(t, r.join(r.open(rt, "town"), "ana").Leave(r.ctx))
		assert.Equal(t, runtime.Whereabouts{Last: "town"}, r.locate(rt, "ana"))
		cave := r.open(rt, "cave", runtime.Ephemeral())
		ask[int](r.lab, r.join(cave, "ana"), Mint{1}, runtime.Durable())
		assert.Equal(t, runtime.Whereabouts{World: "cave", Last: "town"}, r.locate(rt, "ana"))

		r.kill(rt)
		assert.Equal(t, runtime.Whereabouts{Last: "town"}, r.locate(r.start(), "ana"), "the claim of a dead runtime is no presence")
	})
}

func TestAVisitThatChangesNothingDoesNotEntangleAWorld(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start(func(c *runtime.Config) { c.Saves.History = 10 })
		require.NoError(t, r.join(r.open(rt, "home"), "ana").Leave(r.ctx))
		town := r.open(rt, "town")
		before := r.save(town)
		require.NoError(t, r.join(town, "ana").Leave(r.ctx))
		r.close(town)
		_, err := rt.Rollback(r.ctx, "town", before, runtime.RollbackOptions{})
		assert.NoError(t, err)
	})
}

func (r *realm) give(rt *runtime.Runtime, user, note string, options ...runtime.AskOption) {
	r.Helper()
	require.NoError(r, runtime.SendToPlayer(r.ctx, rt, user, Gift{1, note}, options...))
}

func TestAHostsCommandsRunOnceAndInOrderNowOrAtTheNextJoin(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		r.give(rt, "ana", "first", runtime.IdempotencyKey("k"))
		r.give(rt, "ana", "second")
		r.give(rt, "ana", "first again", runtime.Receipt("k"))
		r.kill(rt)

		rt = r.start()
		town := r.open(rt, "town")
		ana := r.join(town, "ana")
		r.give(rt, "ana", "third")
		want := []string{"first", "second", "third"}
		assert.Equal(t, want, r.storedPocket(rt, "ana").Log, "it has run, durably, when the call returns")
		_, err := runtime.Ask[struct{}](r.ctx, ana, Gift{1, "forged"})
		assert.ErrorIs(t, err, runtime.ErrNotGranted)
		assert.Equal(t, want, r.pocket(r.join(r.open(rt, "port"), "ana")).Log)
	})
}

func TestSendToPlayerRefusesWhatCouldNeverRun(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		for want, err := range map[error]error{
			runtime.ErrUnknownCommand: runtime.SendToPlayer(r.ctx, rt, "ana", "text"),
			runtime.ErrNotGranted:     runtime.SendToPlayer(r.ctx, rt, "ana", Deposit{}),
			saveload.ErrInvalid:       runtime.SendToPlayer(r.ctx, rt, "", Gift{}),
			saveload.ErrTooLarge:      runtime.SendToPlayer(r.ctx, rt, "ana", Gift{Note: strings.Repeat("x", 1<<20)}),
		} {
			assert.ErrorIs(t, err, want)
			assert.ErrorIs(t, err, runtime.ErrNotRun)
		}
		assert.Empty(t, r.storedKeys(saveload.SpaceProfiles))
	})
}

func TestConcurrentSendersAllReachOneInbox(t *testing.T) {
	inRealm(t, func(r *realm) {
		runtimes := []*runtime.Runtime{r.start(), r.start()}
		var senders sync.WaitGroup
		for i := range 200 {
			senders.Go(func() { assert.NoError(t, runtime.SendToPlayer(r.ctx, runtimes[i%2], "ana", Gift{Gold: 1})) })
		}
		senders.Wait()
		assert.Equal(t, 200, r.pocket(r.join(r.open(runtimes[0], "town"), "ana")).Gold)
	})
}

func TestAnInboxWaitsForAWorldThatHasTheComponent(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		lobby, err := rt.Open(r.ctx, "lobby", "Lobby")
		require.NoError(t, err)
		ana := r.join(lobby, "ana")
		r.give(rt, "ana", "held")
		assert.Contains(t, r.log.String(), "waits for a world that can run its next command")
		require.NoError(t, lobby.Switch(r.ctx, "Town"))
		assert.Equal(t, []string{"held"}, r.pocket(ana).Log)
	})
}

func TestACommandWakesItsPlayersWorldAndOutlastsItsRestart(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		town := r.open(rt, "town", runtime.SleepAfter(time.Second), runtime.Stepped)
		ana := r.join(town, "ana")
		time.Sleep(time.Minute)
		require.True(t, r.status(town).Asleep)
		r.give(rt, "ana", "bomb")
		r.give(rt, "ana", "after")
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"after"}, r.pocket(ana).Log, "a command that keeps panicking is passed over")
		assert.Equal(t, 2, r.status(town).Restarts)
	})
}

func TestAFullInboxRefusesUntilItsCommandsHaveRun(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start(func(c *runtime.Config) { c.Limits.Inbox = 2 })
		town := r.open(rt, "town")
		r.give(rt, "ana", "1")
		r.give(rt, "ana", "2")
		err := runtime.SendToPlayer(r.ctx, rt, "ana", Gift{1, "3"})
		assert.ErrorIs(t, err, runtime.ErrOverloaded)
		assert.ErrorIs(t, err, runtime.ErrNotRun)
		ask[int](r.lab, r.join(town, "bo"), Tip{"ana", Gift{7, "4"}})
		synctest.Wait()
		assert.Equal(t, Hall{Gold: 7, Log: []string{"returned: overloaded"}}, r.hall(town))

		ana := r.join(town, "ana")
		synctest.Wait()
		r.give(rt, "ana", "5")
		assert.Equal(t, []string{"1", "2", "5"}, r.pocket(ana).Log)
	})
}

func TestGameCodeGivesToAnOfflinePlayerAndGetsBackWhatIsRefused(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		town := r.open(rt, "town")
		bo := r.join(town, "bo")
		ask[int](r.lab, bo, Tip{"ana", Gift{3, "from bo"}})
		ask[int](r.lab, bo, Tip{"ana", Gift{4, "unwanted"}})
		r.close(town)

		assert.Equal(t, Pocket{3, []string{"from bo"}}, r.pocket(r.join(r.open(rt, "port"), "ana")))
		synctest.Wait()
		assert.Equal(t, Hall{Gold: 4, Log: []string{"returned: unwanted"}}, r.hall(r.open(rt, "town")))
	})
}

func TestALetterThatIsSentAgainAfterACrashEntersTheInboxOnce(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		ask[int](r.lab, r.join(r.open(rt, "town"), "bo"), Tip{"ana", Gift{3, "from bo"}})
		r.kill(rt) // the letter is in the inbox, and still in the stored outbox
		rt = r.start()
		town := r.open(rt, "town")
		synctest.Wait()
		assert.Zero(t, r.status(town).Outbox)
		assert.Equal(t, 3, r.pocket(r.join(town, "ana")).Gold)
	})
}

func TestErasingAUserRemovesTheirInboxAndTheLettersToIt(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		r.give(rt, "ana", "secret")
		require.Equal(t, []string{"inbox of ana"}, r.storedKeys(saveload.SpaceProfiles))
		town := r.open(rt, "town")
		r.store.set(func(txn saveload.Txn) error {
			if txn.Writes[0].Key.User == "ana" {
				return errDisk
			}
			return nil
		})
		r.do(town, func(_ *Hall, w *world.World) { require.NoError(t, world.SendToPlayer(w, "ana", Gift{})) })
		synctest.Wait()
		assert.ErrorContains(t, r.status(town).OutboxErr, `player "ana"`)
		require.NoError(t, saveload.Erase(r.ctx, rt.Saves(), "ana"))
		r.store.set(nil)
		time.Sleep(time.Minute)
		assert.Empty(t, r.storedKeys(saveload.SpaceProfiles))
	})
}

func TestCheckStoredFindsAWaitingCommandThatABuildLacks(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		r.give(rt, "ana", "waiting")
		problems, err := rt.CheckStored(r.ctx)
		require.NoError(t, err)
		assert.Empty(t, problems)
		problems, err = r.lab.start().CheckStored(r.ctx)
		require.NoError(t, err)
		require.Len(t, problems, 1)
		assert.EqualError(t, problems[0], `inbox of ana: unknown command "Gift"`)
	})
}

func TestAReceiptFollowsItsPlayer(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start(func(c *runtime.Config) { c.Limits.Receipts = 2 })
		town := r.open(rt, "town")
		assert.Equal(t, 5, ask[int](r.lab, r.join(town, "ana"), Mint{5}, runtime.Receipt("order")))
		ana := r.join(r.open(rt, "port"), "ana")
		ask[int](r.lab, ana, Mint{1}, runtime.Receipt("second"))
		assert.Equal(t, 5, ask[int](r.lab, ana, Mint{5}, runtime.Receipt("order")), "the first reply")
		assert.Equal(t, 6, r.pocket(ana).Gold)
		assert.Equal(t, 5, ask[int](r.lab, r.join(town, "bo"), Mint{5}, runtime.Receipt("order")), "each player has their own")

		_, err := runtime.Ask[int](r.ctx, ana, Tip{To: "bo"}, runtime.Receipt("order"))
		assert.ErrorIs(t, err, saveload.ErrInvalid, "it was for another command")
		_, err = runtime.Ask[int](r.ctx, town, Deposit{}, runtime.Receipt("order"))
		assert.ErrorContains(t, err, "use IdempotencyKey")
		ask[int](r.lab, ana, Mint{1}, runtime.Receipt("third"))
		assert.Equal(t, 12, ask[int](r.lab, ana, Mint{5}, runtime.Receipt("order")), "the oldest is forgotten past the limit")

		bot := r.join(town, "bot", runtime.AsBot())
		ask[int](r.lab, bot, Mint{5}, runtime.Receipt("order"))
		assert.Equal(t, 5, ask[int](r.lab, bot, Mint{5}, runtime.Receipt("order")), "the world keeps a bot's")
	})
}

func TestAGiftThatACrashLeftInAnOutboxArrivesWithoutItsWorldBeingOpened(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		r.store.set(func(txn saveload.Txn) error {
			if txn.Writes[0].Key.User == "ana" {
				return errDisk
			}
			return nil
		})
		ask[int](r.lab, r.join(r.open(rt, "town"), "bo"), Tip{"ana", Gift{3, "from bo"}}, runtime.Durable())
		r.kill(rt)
		rt = r.start()
		ana := r.join(r.open(rt, "port"), "ana")
		time.Sleep(time.Minute)
		assert.Equal(t, 3, r.pocket(ana).Gold)
		assert.False(t, r.isOpen(rt, "town"))
	})
}

func TestRejoinTakesAUserBackToTheirWorld(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		_, err := rt.Rejoin(r.ctx, "ana")
		assert.ErrorIs(t, err, saveload.ErrNotFound)
		town, cave := r.open(rt, "town"), r.open(rt, "cave", runtime.Ephemeral())
		r.join(town, "ana")
		r.join(cave, "ana")
		r.close(town)
		for _, want := range []string{"cave", "town"} {
			ana, err := rt.Rejoin(r.ctx, "ana")
			require.NoError(t, err)
			assert.Equal(t, want, ana.World().Name())
			r.close(cave)
		}
	})
}

func TestReviveOpensAWorldThatHasGivenUp(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start(func(c *runtime.Config) { c.Limits.Restarts = -1 })
		town := r.open(rt, "town")
		ask[int](r.lab, town, Deposit{4}, runtime.Durable())
		_, err := runtime.Ask[struct{}](r.ctx, town, Chime{"bomb"})
		require.ErrorIs(t, err, runtime.ErrFailed)
		synctest.Wait()
		_, err = rt.Open(r.ctx, "town", "")
		assert.ErrorIs(t, err, runtime.ErrFailed)
		assert.Equal(t, 4, r.hall(r.open(rt, "town", runtime.Revive())).Gold)
	})
}

func TestSendToPlayerRefusesAKeyThatWasUsedForAnotherCommand(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		r.give(rt, "ana", "first", runtime.Receipt("k"))
		err := runtime.SendToPlayer(r.ctx, rt, "ana", Mint{5}, runtime.Receipt("k"))
		assert.ErrorIs(t, err, saveload.ErrInvalid)
		assert.ErrorIs(t, err, runtime.ErrNotRun)
		assert.ErrorContains(t, err, `the key "k" was used for Gift`)

		ana := r.join(r.open(rt, "town"), "ana")
		assert.Equal(t, 6, ask[int](r.lab, ana, Mint{5}, runtime.Receipt("k")), "Ask has keys of its own")

		reg := world.NewRegistry()
		world.PlayerComponent[Pocket](reg, "Pocket")
		world.Handle(reg, "Present", (*Pocket).gift, world.Formerly("Gift"))
		renamed := r.start(func(c *runtime.Config) { c.Content, c.Registry = nil, reg })
		r.give(renamed, "ana", "first", runtime.Receipt("k"))
	})
}

func TestTheCommandsThatWaitForInboxesAreLimitedInBytes(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start(func(c *runtime.Config) { c.Saves.MaxWaitingBytes = 250 << 10 })
		large, release := Gift{Note: strings.Repeat("x", 100<<10)}, make(chan struct{})
		r.store.set(func(saveload.Txn) error {
			<-release
			return nil
		})
		var senders sync.WaitGroup
		for range 2 {
			senders.Go(func() { assert.NoError(t, runtime.SendToPlayer(r.ctx, rt, "ana", large)) })
		}
		synctest.Wait()
		err := runtime.SendToPlayer(r.ctx, rt, "bo", large)
		assert.ErrorIs(t, err, runtime.ErrOverloaded)
		assert.ErrorIs(t, err, runtime.ErrNotRun)
		assert.ErrorContains(t, err, "MaxWaitingBytes")

		close(release)
		senders.Wait()
		for range 2 {
			senders.Go(func() { assert.NoError(t, runtime.SendToPlayer(r.ctx, rt, "bo", large), "the room is free again") })
		}
		senders.Wait()
	})
}
