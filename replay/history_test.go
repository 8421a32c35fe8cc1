package replay_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/world/recording"
	armory "github.com/greenroom/greenroom/internal/world/testarmory"
	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func TestHistoryTellsWhatHappenedByWorldUserAndTime(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town")
		n.open("camp")
		eve, bo := n.join(w, "eve"), n.join(w, "bo")
		n.give(eve, armory.Forge{}, armory.Trade{To: "bo"}, armory.Trade{To: "bo"})
		middle := time.Now()
		n.give(w, armory.Post{To: "camp"}, armory.Count{}, armory.Wind{For: time.Millisecond})
		require.NoError(n, runtime.SendToPlayer(n.ctx, n.rt, "bo", armory.Polish{Times: 2}))
		n.give(bo, armory.Appraise{}, armory.Ride{To: "camp"})
		require.NoError(n, w.Switch(n.ctx, "?Experience=Fair"))
		require.NoError(n, eve.Leave(n.ctx))
		require.NoError(n, w.Close(n.ctx))

		all := n.history(history.Query{World: "town"})
		assert.Equal(n, []string{
			"town open Town", "town join eve", "town join bo", "town command eve Forge", "town command eve Trade", "town command eve Trade failed",
			"town command Post", "town sent Parcel", "town command Wind", "town alarm Ring", "town inbox bo Polish",
			"town command bo Appraise", "town reply bo Appraise", "town command bo Ride", "town travel bo Polish", "town leave bo failed",
			"town switch Fair", "town leave eve", "town close closed",
		}, lines(all))
		trade := all[4]
		assert.Equal(n, []string{`{"To":"bo"}`, "0", "you have no sword"}, []string{string(trade.Arguments), string(trade.Reply), all[5].Error})
		assert.Equal(n, `to world "camp"`, all[7].Detail)
		assert.Equal(n, middle.Add(-200*time.Millisecond).UTC(), trade.Time)
		assert.InDelta(n, 2, trade.Tick, 1)

		assert.Equal(n, []string{"camp open Town", "camp letter Parcel", "camp join bo", "camp arrival bo Polish"}, lines(n.history(history.Query{World: "camp"})))
		assert.ElementsMatch(n, []string{
			"town inbox bo Polish", "town command bo Appraise", "town reply bo Appraise", "town command bo Ride", "town travel bo Polish",
			"town leave bo failed", "camp join bo", "camp arrival bo Polish",
		}, lines(n.history(history.Query{User: "bo", From: middle})))
		assert.Equal(n, []string{"town command eve Trade"}, lines(n.history(history.Query{From: trade.Time, To: trade.Time})))
		assert.True(n, slices.IsSortedFunc(n.history(history.Query{}), func(a, b history.Entry) int { return a.Time.Compare(b.Time) }))
		assert.Empty(n, n.history(history.Query{User: "nobody"}))
	})
}

func TestACrashShowsTheCommandsThatItUndid(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town", runtime.Autosave(0))
		eve, bo := n.join(w, "eve"), n.join(w, "bo")
		n.give(eve, armory.Forge{})
		require.NoError(n, bo.Leave(n.ctx)) // which is durable
		n.give(eve, armory.Polish{Times: 1})
		time.Sleep(900 * time.Millisecond)
		n.crash()
		n.open("town")
		assert.Equal(n, []string{"town join eve", "town command eve Forge", "town command eve Polish undone", "town crash"}, lines(n.history(history.Query{User: "eve"})))
		assert.Equal(n, []string{"town join bo", "town leave bo"}, lines(n.history(history.Query{User: "bo"})))
	})
}

func TestInputsThatWereSavedButNotRecordedAreAGap(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town")
		require.NoError(n, n.rt.FlushRecordings(n.ctx))
		_, err := runtime.Ask[int](n.ctx, n.join(w, "eve"), armory.Forge{}, runtime.Durable())
		require.NoError(n, err)
		n.crash()
		n.open("town")
		entries := n.history(history.Query{User: "eve"})
		require.Equal(n, []string{"town gap", "town crash"}, lines(entries))
		assert.Equal(n, "the last 2 inputs before the crash were saved, but not recorded", entries[0].Detail)
	})
}

func TestAPanicIsInTheHistoryOfAllWhoWereThere(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town", runtime.Autosave(0))
		eve := n.join(w, "eve")
		n.join(w, "bo")
		_, err := w.Save(n.ctx)
		require.NoError(n, err)
		n.give(eve, armory.Forge{}, armory.Forge{}, armory.Explode{})
		time.Sleep(time.Second)
		assert.Equal(n, []string{
			"town join eve", "town command eve Forge undone", "town command eve Forge undone", "town command eve Explode undone", "town panic eve Explode", "town join eve",
		}, lines(n.history(history.Query{User: "eve"})))
		entries := n.history(history.Query{User: "bo"})
		require.Equal(n, []string{"town join bo", "town panic eve Explode", "town join bo"}, lines(entries))
		assert.Equal(n, "2 swords clash", entries[1].Error)
		assert.Contains(n, entries[1].Stack, "armory.go")
	})
}

func TestARollbackShowsBeforeAndAfterTheWorldOpensAgain(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town", runtime.Autosave(0))
		n.give(w, armory.Weigh{})
		revision, err := w.Save(n.ctx)
		require.NoError(n, err)
		n.give(w, armory.Ring{})
		require.NoError(n, w.Close(n.ctx))
		time.Sleep(time.Second)
		_, err = n.rt.Rollback(n.ctx, "town", revision, runtime.RollbackOptions{})
		require.NoError(n, err)
		want := []string{"town open Town", "town command Weigh", "town command Ring undone", "town close closed", "town rollback"}
		assert.Equal(n, want, lines(n.history(history.Query{})))
		n.open("town")
		assert.Equal(n, append(want, "town open Town"), lines(n.history(history.Query{})))
		assert.True(n, n.verify(n.rules).Same())
	})
}

func TestAWorldThatAnAlarmOpensIsRecordedAsItsLastLifeWas(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		n.restart()
		w := n.open("town", runtime.Record(time.Hour))
		n.give(w, armory.Wind{For: time.Minute})
		require.NoError(n, w.Close(n.ctx))
		time.Sleep(5 * time.Minute)
		assert.Contains(n, lines(n.history(history.Query{})), "town alarm Ring")

		w = n.open("town")
		n.give(w, armory.Weigh{})
		require.NoError(n, w.Close(n.ctx))
		n.open("town", runtime.Record(time.Hour))
		entries := n.history(history.Query{})
		assert.NotContains(n, lines(entries), "town command Weigh")
		assert.Equal(n, "the world has run without being recorded", entries[len(entries)-2].Detail)
	})
}

func TestARecordingThatFallsBehindHasAGapAndHoldsNothingUp(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town", runtime.Stepped)
		n.give(w, armory.Ring{})
		require.NoError(n, n.rt.FlushRecordings(n.ctx))
		n.link.refusesRecordings.Store(true)
		const commands = 1100 // each in a batch of its own, which is more than may wait
		for range commands {
			began := time.Now()
			_, err := runtime.Ask[struct{}](n.ctx, w, armory.Ring{}, runtime.Durable())
			require.NoError(n, err)
			require.Less(n, time.Since(began), 10*time.Millisecond)
			time.Sleep(time.Second)
		}
		require.Error(n, n.rt.FlushRecordings(n.ctx))
		n.link.refusesRecordings.Store(false)
		time.Sleep(10 * time.Second)
		n.give(w, armory.Weigh{})

		told := lines(n.history(history.Query{}))
		assert.Equal(n, []string{"town open Town", "town command Ring", "town gap", "town command Weigh"}, slices.Compact(slices.Clone(told)))
		assert.Greater(n, len(told), 1000, "what could wait is not lost")
		assert.Contains(n, n.log.text(), "a recording has fallen behind")
		r := n.replay(n.rules)
		require.NoError(n, r.SeekTime(n.ctx, time.Now()))
		assert.Equal(n, 1+commands, smithy(r).Rung)
	})
}

func TestSecretsNeverReachTheStore(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		login := armory.Login{Device: "phone", Keys: []armory.Key{{Name: "main", Token: "hunter2"}}}
		key, err := runtime.Ask[armory.Key](n.ctx, n.join(n.open("town"), "eve"), login)
		require.NoError(n, err)
		assert.Equal(n, "hunter2", key.Token, "the game gets it")
		entry := n.history(history.Query{User: "eve"})[1]
		assert.JSONEq(n, `{"Device":"phone","Keys":[{"Name":"main","Token":""}]}`, string(entry.Arguments))
		assert.NotContains(n, n.everything(), "hunter2")

		require.NoError(n, runtime.SendToPlayer(n.ctx, n.rt, "eve", login))
		require.Len(n, n.history(history.Query{User: "eve"}), 3)
		assert.Equal(n, 1, strings.Count(n.everything(), "hunter2"), "only her inbox has it")
		assert.True(n, n.verify(n.rules).Same())
	})

	key := armory.Key{Name: "main", Token: "hunter2"}
	login := armory.Login{Keys: []armory.Key{key}}
	ask := func(n *town, from runtime.Sender, command any, option runtime.AskOption) {
		reply, err := runtime.Ask[armory.Key](n.ctx, from, command, option)
		require.NoError(n, err)
		assert.Equal(n, key, reply, "the world keeps the whole reply")
	}
	type step func(n *town, w *runtime.World, eve *runtime.Player)
	receipt := func(n *town, _ *runtime.World, eve *runtime.Player) { ask(n, eve, login, runtime.Receipt("r")) }
	keyed := func(n *town, w *runtime.World, _ *runtime.Player) {
		ask(n, w, armory.Unlock{Key: key}, runtime.IdempotencyKey("k"))
	}
	stash := func(in, to string) step {
		return func(n *town, w *runtime.World, _ *runtime.Player) { n.give(w, armory.Stash{In: in, To: to, Key: key}) }
	}
	for name, c := range map[string]struct{ first, again step }{
		"a receipt":          {receipt, receipt},
		"an idempotency key": {keyed, keyed},
		"a timer":            {first: stash("timer", "")},
		"an alarm":           {first: stash("alarm", "")},
		"the outbox":         {first: stash("letter", "nowhere")},
		"a journey":          {first: stash("journey", "camp")},
		"a failed journey":   {first: stash("journey", "nowhere")},
	} {
		t.Run(name, func(t *testing.T) {
			inTown(t, armory.Rules{}, func(n *town) {
				n.open("camp", runtime.TickRate(1))
				w := n.open("town")
				c.first(n, w, n.join(w, "eve"))
				n.restart(runtime.Record(time.Hour))
				w = n.open("town")
				eve := n.join(w, "eve")
				time.Sleep(7 * time.Minute) // so that a checkpoint is kept in the middle of the life
				if c.again != nil {
					c.again(n, w, eve)
				}
				time.Sleep(4 * time.Minute) // so that timers and alarms ring
				report := n.verify(n.rules)
				assert.True(n, report.Same() && report.Skipped == 0, "%v", report)
				assert.Zero(n, strings.Count(n.payloads(recording.IsKey), "hunter2"))
			})
		})
	}
}

func TestVerifyBlamesTheSecretOfATimerThatWasSetBeforeTheKeptCheckpoint(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		n.give(n.open("town"), armory.Stash{In: "timer", Key: armory.Key{Name: "master", Token: "hunter2"}})
		n.restart(runtime.Record(time.Hour))
		n.open("town")
		time.Sleep(11 * time.Minute)
		report := n.verify(n.rules)
		require.NotEmpty(n, report.Differences, "the live timer has kept its token, and the replayed one has none")
		assert.Equal(n, replay.Secrets, report.Differences[0].Cause)
	})
}

func TestErasingAUserReachesTheRecordings(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		camp, w := n.open("camp"), n.open("town")
		n.give(n.join(camp, "mallory"), armory.Polish{Times: 1}, armory.Ride{To: "town"})
		require.NoError(n, camp.Close(n.ctx))
		eve := n.join(w, "eve")
		n.give(eve, armory.Forge{}, armory.Trade{To: "mallory"}, armory.Polish{Times: 3})
		n.restart(runtime.Record(time.Hour))
		w = n.open("town")
		eve = n.join(w, "eve")
		_, err := runtime.Ask[struct{}](n.ctx, n.join(w, "mallory"), armory.Polish{Times: 1}) // which has not been handed over
		require.NoError(n, err)

		require.NoError(n, saveload.Erase(n.ctx, n.rt.Saves(), "mallory"))
		n.give(eve, armory.Forge{})
		assert.Empty(n, n.history(history.Query{User: "mallory"}))
		for range 2 { // so that no kept checkpoint of the world is from before
			n.give(w, armory.Ring{})
			_, err = w.Save(n.ctx)
			require.NoError(n, err)
		}
		require.NoError(n, n.rt.Delete(n.ctx, "camp"))
		assert.NotContains(n, n.everything(), "mallory")
		assert.Subset(n, lines(n.history(history.Query{World: "town"})), []string{"town command eve Forge", "town command eve Polish", "town gap"})
		assert.Empty(n, n.history(history.Query{World: "camp"}), "a recording goes with its world")

		r := n.replay(n.rules)
		require.NoError(n, r.SeekTime(n.ctx, time.Now()))
		assert.Equal(n, 1, swords(r.World(), "eve"), "what came after can be replayed")
	})
}

func (n *town) span() (span history.Span) {
	for s, err := range history.In(n.store).Worlds(n.ctx, "town") {
		require.NoError(n, err)
		span = s
	}
	return span
}

func (n *town) recordingKeys() (count int) {
	require.NoError(n, n.store.Dump(n.ctx, func(e saveload.Entry) error {
		if recording.IsKey(e.Key) {
			count++
		}
		return nil
	}))
	return count
}

func TestARecordingKeepsItsTimeAndThenGoes(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town", runtime.Record(time.Minute), runtime.TickRate(1))
		for range 600 {
			n.give(w, armory.Ring{})
			time.Sleep(900 * time.Millisecond)
		}
		r := n.replay(n.rules)
		require.NoError(n, r.SeekTime(n.ctx, time.Now().Add(-time.Minute+time.Millisecond)))
		assert.Equal(n, 541, smithy(r).Rung)
		assert.WithinDuration(n, time.Now(), n.span().From, 2*time.Minute)
		assert.Less(n, n.recordingKeys(), 16, "its keys are reused")

		require.NoError(n, w.Close(n.ctx))
		time.Sleep(61 * time.Minute)
		assert.Zero(n, n.span())
	})
}

func TestARecordingStaysWithinItsBytes(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		const limit = 64 << 10
		w := n.open("town", runtime.RecordAtMost(limit), runtime.Stepped)
		eve := n.join(w, "eve")
		for i := range 400 {
			n.give(eve, armory.Login{Device: strings.Repeat(fmt.Sprint(i), 400), Keys: []armory.Key{{}}}, armory.Polish{Times: 1})
			require.LessOrEqual(n, n.span().Bytes, int64(limit))
		}
		assert.Greater(n, n.span().Bytes, int64(limit/2))
		report := n.verify(n.rules)
		assert.True(n, report.Same() && report.Inputs > 20, "%v", report)
	})
}

func TestATickingWorldWithNoInputRecordsUnderAKibibyteAMinute(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		n.open("town")
		time.Sleep(time.Minute)
		before := n.span()
		time.Sleep(3 * time.Minute)
		assert.Less(n, n.span().Bytes-before.Bytes, int64(3<<10))
		assert.WithinDuration(n, time.Now(), n.span().To, 11*time.Second)
	})
}

func TestADamagedRecordIsAGapAndLocksNobodyOut(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		for _, command := range []any{armory.Ring{}, armory.Weigh{}, armory.Shuffle{}} {
			w := n.open("town")
			n.give(w, command)
			require.NoError(n, w.Close(n.ctx))
		}
		require.NoError(n, n.rt.FlushRecordings(n.ctx))
		damaged := memstore.New()
		require.NoError(n, n.store.Dump(n.ctx, func(e saveload.Entry) error {
			if recording.IsKey(e.Key) && strings.HasSuffix(e.Key.Name, "\xfe3") {
				e.Records = [][]byte{[]byte("rubbish")}
			}
			return damaged.Fill(n.ctx, []saveload.Entry{e})
		}))
		n.store = damaged
		assert.Equal(n, []string{
			"town open Town", "town command Ring", "town close closed", "town gap", "town open Town", "town command Shuffle", "town close closed",
		}, lines(n.stored(history.Query{})))
	})
}

// damagedRecord is a store in which one record can be listed, but not loaded.
type damagedRecord struct {
	saveload.Store
	key saveload.Key
}

func (s damagedRecord) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	if key == s.key {
		return saveload.Record{}, saveload.ErrCorrupt
	}
	return s.Store.Load(ctx, key, revision)
}

func TestADamagedRecordThatHoldsAUsersJoinIsAGapInTheirHistory(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		w := n.open("town")
		eve := n.join(w, "eve")
		n.give(eve, armory.Forge{})
		require.NoError(n, eve.Leave(n.ctx))
		require.NoError(n, w.Close(n.ctx))
		w = n.open("town")
		n.join(w, "bo")
		require.NoError(n, w.Close(n.ctx))
		require.NoError(n, n.rt.FlushRecordings(n.ctx))
		told := map[string]bool{}
		require.NoError(n, n.store.Dump(n.ctx, func(e saveload.Entry) error {
			if !recording.IsKey(e.Key) {
				return nil
			}
			var entries []history.Entry
			for entry, err := range history.In(damagedRecord{n.store, e.Key}).Entries(n.ctx, history.Query{User: "eve"}) {
				require.NoError(n, err)
				entries = append(entries, entry)
			}
			told[strings.Join(lines(entries), ", ")] = true
			return nil
		}))
		assert.Equal(n, map[string]bool{"town gap": true, "town join eve, town command eve Forge, town leave eve": true}, told)
	})
}

func TestImpossibleRecordingOptionsAreRefused(t *testing.T) {
	inTown(t, armory.Rules{}, func(n *town) {
		for _, option := range []runtime.WorldOption{runtime.Record(-1), runtime.Record(24), runtime.RecordAtMost(100)} {
			_, err := n.rt.Open(n.ctx, "town", "", option)
			assert.ErrorIs(n, err, saveload.ErrInvalid)
		}
	})
}
