package saveload_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/saveload"
)

func TestOfTwoSavesAtOneInstantExactlyOneRuns(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.slowCommits(time.Millisecond)
		var errs [2]error
		s.together(2, func(i int) { errs[i] = s.trySave(ana, fmt.Sprint(i)) })
		winner := 0
		if errs[0] != nil {
			winner = 1
		}
		s.NoError(errs[winner])
		s.failsOn(ana, saveload.ErrSaveInFlight, errs[1-winner])
		s.Equal(fmt.Sprint(winner), s.load(ana))
		s.Len(s.store.commits, 1)
	})
}

func TestSavingAgainFromTheCompletionWorks(t *testing.T) {
	simulate(t, saveload.Options{MaxWaitingRequests: 1}, func(s *simulation) {
		again := engine.NewPromise[uint64](s.client, "the second save")
		text.SaveAsync(s.saves, ana, "first").Then(func(uint64, error) {
			text.SaveAsync(s.saves, ana, "second").Then(again.Resolve)
		})
		revision, err := again.Wait(s.ctx)
		s.NoError(err)
		s.EqualValues(2, revision)
	})
}

func TestTheValueIsCapturedBeforeTheCallReturns(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		bags := saveload.Schema[map[string]int]{Name: "bag"}
		bag, raw, third := map[string]int{"ore": 1}, []byte("old"), saveload.Slot{Name: "third"}
		bags.SaveAsync(s.saves, ana, bag)
		saveload.Raw.SaveAsync(s.saves, bo, raw)
		change := saveload.Raw.Change(third, raw)
		bag["ore"], raw[0] = 2, 'X'
		saveload.CommitAsync(s.saves, change)

		bag, _, err := bags.Load(s.ctx, s.saves, ana)
		s.NoError(err)
		s.Equal(map[string]int{"ore": 1}, bag)
		for _, slot := range []saveload.Slot{bo, third, bo} {
			raw, _, err = saveload.Raw.Load(s.ctx, s.saves, slot)
			s.NoError(err)
			s.Equal("old", string(raw))
			raw[0] = 'X' // nor is a loaded value shared with the store
		}
	})
}

func TestALoadRightAfterAnAsyncSaveSeesIt(t *testing.T) {
	simulate(t, saveload.Options{Policy: saveload.Queue}, func(s *simulation) {
		s.slowCommits(time.Second)
		text.SaveAsync(s.saves, ana, "first")
		text.SaveAsync(s.saves, ana, "second")
		exists, load := saveload.ExistsAsync(s.saves, ana), text.LoadAsync(s.saves, ana)
		s.Zero(s.took(func() { s.ErrorIs(s.tryLoad(bo), saveload.ErrNotFound) }), "another slot's load does not wait")
		loaded, err := load.Wait(s.ctx)
		s.NoError(err)
		s.Equal("second", loaded.Value)
		s.EqualValues(2, loaded.Info.Revision)
		found, err := exists.Wait(s.ctx)
		s.NoError(err)
		s.True(found)
	})
}

func TestLatestMergesWaitingSavesAndTellsEachItsRevision(t *testing.T) {
	simulate(t, saveload.Options{Policy: saveload.Latest}, func(s *simulation) {
		s.slowCommits(time.Second)
		ops := []*saveload.Op[uint64]{
			text.SaveAsync(s.saves, ana, "running"),
			text.SaveAsync(s.saves, ana, "merged"),
			text.SaveAsync(s.saves, ana, "merged"),
			text.SaveAsync(s.saves, ana, "covers"),
			text.SaveAsync(s.saves, ana, "conditional", saveload.IfRevision(2)),
			text.SaveAsync(s.saves, ana, "before a transaction"),
		}
		transaction := saveload.CommitAsync(s.saves, text.Change(ana, "transaction", saveload.Latest))
		ops = append(ops, text.SaveAsync(s.saves, ana, "queued", saveload.Queue), text.SaveAsync(s.saves, ana, "last"))
		var revisions []uint64
		for _, op := range ops {
			revisions = append(revisions, s.revision(op))
		}
		s.Equal([]uint64{1, 2, 2, 2, 3, 4, 6, 7}, revisions)
		revisions, err := transaction.Wait(s.ctx)
		s.NoError(err)
		s.Equal([]uint64{5}, revisions)
		s.Equal("last", s.load(ana))
	})
}

func TestAMergedSaveFailsWithTheOneInItsPlace(t *testing.T) {
	simulate(t, saveload.Options{Policy: saveload.Latest}, func(s *simulation) {
		s.store.next(func(txns []saveload.Txn) []saveload.Outcome {
			s.sleep(time.Second)
			s.store.commit = full
			return s.store.land(txns)
		})
		text.SaveAsync(s.saves, ana, "kept")
		merged := text.SaveAsync(s.saves, ana, "merged")
		s.failsOn(ana, saveload.ErrFull, s.trySave(ana, "newest"))
		s.failsOn(ana, saveload.ErrFull, errOf(merged.Wait(s.ctx)))
		s.Equal("kept", s.load(ana))
	})
}

func TestASaveThatWouldBeRefusedDoesNotMergeAGoodOneAway(t *testing.T) {
	simulate(t, saveload.Options{Policy: saveload.Latest}, func(s *simulation) {
		s.slowCommits(time.Second)
		text.SaveAsync(s.saves, ana, "running")
		good := text.SaveAsync(s.saves, ana, "good")
		s.ErrorIs(errOf(saveload.Raw.Save(s.ctx, s.saves, ana, nil)), saveload.ErrWrongSchema)
		s.EqualValues(2, s.revision(good))
	})
}

func TestTheGlobalScopeAllowsOneSaveAndOneLoadAtATime(t *testing.T) {
	simulate(t, saveload.Options{Scope: saveload.ScopeGlobal}, func(s *simulation) {
		s.slowCommits(time.Second)
		text.SaveAsync(s.saves, ana, "first")
		s.failsOn(bo, saveload.ErrSaveInFlight, s.trySave(bo, "second"))
		load := text.LoadAsync(s.saves, ana)
		s.failsOn(bo, saveload.ErrLoadInFlight, s.tryLoad(bo))
		s.Equal(2*time.Second, s.took(func() { s.save(bo, "queued", saveload.Queue) }))
		s.NoError(errOf(load.Wait(s.ctx)))
		s.Equal("queued", s.load(bo))
		s.Equal("first", s.load(ana))
	})
}

func TestSavesThatWaitShareACommitAndKnownSlotsNeedNoHeads(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.slowCommits(time.Millisecond)
		round := func(i int) { s.save(saveload.Slot{Name: fmt.Sprint(i)}, "v") }
		s.together(100, round)
		s.LessOrEqual(len(s.store.commits), 5)
		s.store.fetches = 0
		s.together(100, round)
		s.Zero(s.store.fetches)
	})
}

func TestGivingUpOnAWaitDoesNotCancelTheSave(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.slowCommits(time.Second)
		ctx, cancel := s.client.WithTimeout(s.ctx, time.Millisecond)
		defer cancel()
		_, err := text.Save(ctx, s.saves, ana, "goes on")
		s.failsOn(ana, context.DeadlineExceeded, err)
		s.ErrorIs(err, saveload.ErrOutcomeUnknown)

		_, err = text.Save(ctx, s.saves, ana, "never starts", saveload.Queue)
		s.failsOn(ana, context.DeadlineExceeded, err)
		s.NotErrorIs(err, saveload.ErrOutcomeUnknown)
		s.Equal("goes on", s.load(ana))
	})
}

func TestWhatIsPastALimitIsRefusedAtOnce(t *testing.T) {
	options := saveload.Options{
		Policy: saveload.Queue, MaxPayloadBytes: 100, MaxNameBytes: 8, MaxWaitingPerSlot: 1, MaxWaitingBytes: 150, MaxWaitingRequests: 4,
	}
	simulate(t, options, func(s *simulation) {
		s.slowCommits(time.Second)
		put := func(name string, size int) *saveload.Op[uint64] {
			return saveload.Raw.SaveAsync(s.saves, saveload.Slot{Name: name}, make([]byte, size))
		}
		refused := func(op *saveload.Op[uint64], cause error, limit string) {
			s.Zero(s.took(func() {
				_, err := op.Wait(s.ctx)
				s.ErrorIs(err, cause)
				s.ErrorContains(err, limit)
				s.Less(len(err.Error()), 500)
			}))
		}
		for range 2 { // the second round needs all the room back
			refused(put("a", 101), saveload.ErrTooLarge, "MaxPayloadBytes")
			refused(put(strings.Repeat("n", 1<<20), 1), saveload.ErrTooLarge, "MaxNameBytes")
			refused(put("\xff", 1), saveload.ErrInvalid, "UTF-8")
			accepted := []*saveload.Op[uint64]{put("12345678", 100), put("12345678", 49)}
			refused(put("12345678", 0), saveload.ErrOverloaded, "MaxWaitingPerSlot")
			refused(put("b", 2), saveload.ErrOverloaded, "MaxWaitingBytes")
			accepted = append(accepted, put("b", 1), put("c", 0))
			refused(put("d", 0), saveload.ErrOverloaded, "MaxWaitingRequests")
			for range 4 {
				saveload.Raw.LoadAsync(s.saves, saveload.Slot{Name: "b"})
			}
			s.failsOn(ana, saveload.ErrOverloaded, s.tryLoad(ana))
			s.ErrorIs(errOf(saveload.List(s.ctx, s.saves, saveload.Query{})), saveload.ErrOverloaded)
			for _, op := range accepted {
				s.revision(op)
			}
		}
		large := make([]byte, 100)
		s.ErrorIs(errOf(saveload.Commit(s.ctx, s.saves, saveload.Raw.Change(ana, large), saveload.Raw.Change(bo, large))), saveload.ErrTooLarge)
	})
}

func TestMergedSavesGiveTheirBytesBack(t *testing.T) {
	simulate(t, saveload.Options{MaxWaitingBytes: 300}, func(s *simulation) {
		s.slowCommits(time.Second)
		var last *saveload.Op[uint64]
		for range 20 {
			last = saveload.Raw.SaveAsync(s.saves, ana, make([]byte, 100), saveload.Latest)
			s.sleep(time.Millisecond)
		}
		s.EqualValues(2, s.revision(last))
		s.ErrorIs(errOf(saveload.Raw.Save(s.ctx, s.saves, bo, make([]byte, 301))), saveload.ErrTooLarge)
		saveload.Raw.SaveAsync(s.saves, ana, make([]byte, 300))
		s.ErrorIs(errOf(saveload.Raw.Save(s.ctx, s.saves, bo, make([]byte, 1))), saveload.ErrOverloaded, "no byte came back twice")
	})
}

func TestStopWaitsForWhatWasAcceptedAndRefusesTheRest(t *testing.T) {
	simulate(t, saveload.Options{Policy: saveload.Queue}, func(s *simulation) {
		s.slowCommits(time.Second)
		s.store.load = func(saveload.Key, *saveload.Record) error { s.sleep(time.Second); return nil }
		text.SaveAsync(s.saves, ana, "first")
		save, load := text.SaveAsync(s.saves, ana, "second"), text.LoadAsync(s.saves, ana)
		s.NoError(s.rt.Stop(s.ctx))
		s.True(save.Done())
		s.EqualValues(2, s.revision(save))
		s.NoError(errOf(load.Wait(s.ctx)))
		s.failsOn(ana, saveload.ErrStopped, s.trySave(ana, "late"))
		s.failsOn(ana, saveload.ErrStopped, s.tryLoad(ana))
	})
}

func TestStopPastItsDeadlineAnswersEveryoneAndNamesWhatIsNotDurable(t *testing.T) {
	simulate(t, saveload.Options{Policy: saveload.Latest}, func(s *simulation) {
		s.slowCommits(5 * time.Second)
		running, merged, waiting := text.SaveAsync(s.saves, ana, "1"), text.SaveAsync(s.saves, ana, "2"), text.SaveAsync(s.saves, ana, "3")
		load := text.LoadAsync(s.saves, ana)
		ctx, cancel := s.client.WithTimeout(s.ctx, time.Second)
		defer cancel()
		s.ErrorContains(s.rt.Stop(ctx), "ana/a")
		s.failsOn(ana, saveload.ErrOutcomeUnknown, errOf(running.Wait(s.ctx)))
		for _, err := range []error{errOf(merged.Wait(s.ctx)), errOf(waiting.Wait(s.ctx)), errOf(load.Wait(s.ctx))} {
			s.failsOn(ana, saveload.ErrStopped, err)
			s.NotErrorIs(err, saveload.ErrOutcomeUnknown)
		}
	})
}
